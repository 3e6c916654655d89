"""The built-in nonconformity scores."""
