"""Discovery of plugins, and the hooks through which they offer components."""
