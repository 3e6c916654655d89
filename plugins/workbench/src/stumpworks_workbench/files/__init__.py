"""Files as people save them: from bytes to cells, from cells to typed columns, and back."""
