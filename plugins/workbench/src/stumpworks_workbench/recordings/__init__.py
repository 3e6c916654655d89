"""Long and wide tables of recordings, as evenly sampled series and windows."""
