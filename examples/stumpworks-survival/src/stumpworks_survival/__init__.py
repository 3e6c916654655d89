"""Survival trees: log-rank splits and Kaplan-Meier leaves."""
