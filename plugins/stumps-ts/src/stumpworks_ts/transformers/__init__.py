"""The four kinds of feature."""
