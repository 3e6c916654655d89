"""What this plugin offers. It imports no numerics."""

STUMPWORKS_API = 1
