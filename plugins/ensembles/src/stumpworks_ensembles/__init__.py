"""Forests, boosting and additive models."""
