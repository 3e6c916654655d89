"""The tree engine: growing, pruning and routing.

The names here are public. They serve models made of many trees, beside `stumpworks.toolkit`.
"""

import lazy_loader

# Lazy, because the contracts and the engine import each other's modules.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
