"""Splits on distances to training rows."""
