"""The compiled loops of the lookahead search."""
