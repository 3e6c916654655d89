"""Growing trees, and the flat arrays that hold them."""
