"""Rules that people write: their file, and the tree that they make."""
