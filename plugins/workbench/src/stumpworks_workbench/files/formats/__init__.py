"""From the bytes of each format to batches of cells, which are not yet typed."""
