"""From a classifier's probabilities to calibrated ones, and to decisions."""
