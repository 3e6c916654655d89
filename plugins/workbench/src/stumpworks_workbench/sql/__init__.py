"""Models as SQL. sqlglot writes each name, literal and formula for the dialect."""
