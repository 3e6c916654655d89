"""How far series and images are from patterns: exactly for one, and quickly for many."""
