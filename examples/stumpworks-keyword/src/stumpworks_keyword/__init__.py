"""A stump that asks whether a text contains a word."""
