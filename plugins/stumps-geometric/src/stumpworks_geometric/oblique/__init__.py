"""Splits on weighted sums of a few columns."""
