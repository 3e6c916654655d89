"""Stumps for time series and images."""
