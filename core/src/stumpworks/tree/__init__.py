"""The read-only fitted tree, how to build and prune one, and the search for it."""
