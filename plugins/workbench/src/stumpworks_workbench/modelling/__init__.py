"""What the commands do with a model: size it, fit it, apply it, measure it and keep it."""
