"""From a messy file to a report and a deployed model: commands, pictures, reports and SQL."""

import lazy_loader

# Lazy, so that listing plugins imports no numerics. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
