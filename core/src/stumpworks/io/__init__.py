"""Models as strict JSON."""
