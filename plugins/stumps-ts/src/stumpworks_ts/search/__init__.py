"""How the candidates of a node are drawn, judged and improved."""
