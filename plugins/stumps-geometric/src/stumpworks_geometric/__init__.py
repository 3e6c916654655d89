"""Oblique and pivot stumps."""
