"""Fair splits, and measures of fairness and privacy."""
