"""One description of each shared parameter, for the docstring of every tree that takes it."""

import inspect
import re
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)
_PARAMETERS = re.compile(r"(?<=Parameters\n----------\n)(?:.+\n?)+")


def inherit_parameters(cls: _Class) -> _Class:
    """List all of a class's parameters in its docstring, from those of its base classes."""
    texts = [inspect.cleandoc(each.__doc__ or "") + "\n" for each in cls.__mro__]
    entries: dict[str, str] = {}
    for section in _PARAMETERS.findall("\n".join(reversed(texts))):
        for entry in re.findall(r"^\S.*\n(?: .*\n)*", section, re.MULTILINE):
            entries[entry.partition(" : ")[0]] = entry
    listed = "".join(entries[name] for name in inspect.signature(cls).parameters if name in entries)
    cls.__doc__ = _PARAMETERS.sub(lambda _: listed, texts[0])
    return cls
