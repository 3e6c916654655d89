"""The base classes that plugins implement."""
