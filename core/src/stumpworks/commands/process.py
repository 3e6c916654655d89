"""The command as a whole process. On a small file, most of its time is imports."""

import atexit
import gc
import importlib
import sys
from types import ModuleType
from typing import Any

from stumpworks.commands.main import main


class DeferredModule(ModuleType):
    """Stands in for a module until it is used. A LazyLoader would yield to a plain ``import``."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


def run() -> None:
    """Run the command, without the start-up work that it does not need."""
    # Imports make a million objects that live to the end, so collecting among them is wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Half of the time that scikit-learn's base classes take to import, and they do not use it.
    sys.modules.setdefault("scipy.stats", DeferredModule("scipy.stats"))
    main(prog_name="stumpworks")
