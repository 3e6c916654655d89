"""Sequential tests of whether a model still keeps its promises."""
