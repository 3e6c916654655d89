"""Uplift trees: treatment effects with honest standard errors."""
