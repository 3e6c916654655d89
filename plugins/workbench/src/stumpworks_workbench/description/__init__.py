"""A model as plain, format-neutral data, from which every exporter of code works."""
