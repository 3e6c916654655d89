"""Fixtures that the tests of several members share."""

pytest_plugins = ["tests.databases"]
