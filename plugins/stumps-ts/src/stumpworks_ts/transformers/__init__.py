"""The kinds of feature, one for each stump."""
