"""Clustering trees."""
