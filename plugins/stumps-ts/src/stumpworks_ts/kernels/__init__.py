"""The compiled loops. They check no bounds: their callers do."""
