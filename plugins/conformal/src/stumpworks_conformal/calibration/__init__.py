"""Calibration on plain arrays: from scores to thresholds, intervals, sets and p-values."""
