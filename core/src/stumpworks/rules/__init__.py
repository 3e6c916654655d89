"""A tree as rules: plain data, and the text made from it."""
