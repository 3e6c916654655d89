"""One self-contained HTML page on a model."""
