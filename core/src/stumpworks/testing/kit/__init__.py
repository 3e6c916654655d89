"""The checks that any component or model must pass. Each is a plain function."""
