"""Pictures of trees, matches, coverage and shape functions."""
