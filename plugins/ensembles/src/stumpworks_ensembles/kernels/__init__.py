"""The compiled loops of boosting on quantised gradients."""
