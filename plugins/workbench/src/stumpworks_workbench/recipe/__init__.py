"""The default recipe: choose, grow, calibrate and test a small tree, as one estimator."""
