"""Saved models and predictions, which reveal any later change of behaviour."""
