"""Reading of users' inputs into typed arrays."""
