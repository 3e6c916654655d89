"""How the candidates of a node are drawn, scored and improved."""
