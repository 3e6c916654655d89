"""What calibration takes from a tree: its leaves, their pools, and its thresholds."""
