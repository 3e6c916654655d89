"""The best tree of axis splits, by branch and bound."""
