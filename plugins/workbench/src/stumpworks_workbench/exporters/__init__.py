"""The formats of ``stumpworks export``, and the description of a model from which they work."""
