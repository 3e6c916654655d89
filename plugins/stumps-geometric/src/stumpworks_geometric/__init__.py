"""Oblique and pivot stumps for stumpworks."""

import lazy_loader

# Lazy, so that declaring or listing plugins imports no numerics. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
