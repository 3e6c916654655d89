"""The compiled search and routing, and the arrays that they work on."""
