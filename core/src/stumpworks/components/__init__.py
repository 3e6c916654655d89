"""The built-in components, and the stump that pairs a transformer with a splitter."""
