"""Which rows are independent of each other, and how to hold some of them out."""
