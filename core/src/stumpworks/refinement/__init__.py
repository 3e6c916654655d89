"""Improving a greedy tree as a whole."""
