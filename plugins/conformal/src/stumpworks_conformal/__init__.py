"""Conformal prediction, and a guarantee on every rule."""
