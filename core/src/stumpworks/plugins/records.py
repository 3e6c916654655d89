"""The frozen records that hooks return and that the registry keeps."""

import inspect
import pkgutil
import re
from dataclasses import dataclass, field
from typing import Any

from stumpworks.constants import DATA_TYPE_TABULAR, MODEL_TYPE_CLF, MODEL_TYPE_REG


@dataclass(frozen=True)
class Offer:
    """One thing that a plugin provides, described without importing it.

    Parameters
    ----------
    name : str
        The short name. The permanent id is ``plugin:name``, and saved models record it.
    target : str
        ``"package.module:attribute"`` of the class or factory, imported on first use.
    summary : str
        One line for listings.
    tasks : tuple of str
        The tasks that it serves.
    data_types : tuple of str
        The data types that it accepts.
    example : dict
        Arguments with which the conformance kit calls the target, if it needs any.
    data : str, optional
        ``"package.module:function"`` that returns the ``(X, y)`` on which the kit checks the
        target, in place of its own sample. The function may take ``task`` and ``data_type``.
        A reader's returns the path of a sample file, and what that holds.
    extensions : tuple of str
        Of an exporter's or a reader's files, in lower case, such as ``(".csv",)``.
    """

    name: str
    target: str
    summary: str = ""
    tasks: tuple[str, ...] = (MODEL_TYPE_CLF, MODEL_TYPE_REG)
    data_types: tuple[str, ...] = (DATA_TYPE_TABULAR,)
    example: dict[str, Any] = field(default_factory=dict, hash=False)
    data: str | None = None
    extensions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise ValueError(f"A name holds letters, digits, '_', '.' and '-'; got {self.name!r}.")
        for path in [self.target] if self.data is None else [self.target, self.data]:
            if not isinstance(path, str) or not re.fullmatch(r"[\w.]+:[\w.]+", path):
                raise ValueError(f"A target is written 'module:attribute'; got {path!r}.")
        if isinstance(self.tasks, str) or isinstance(self.data_types, str):
            raise ValueError(f"The tasks and data types of {self.name!r} must be tuples.")
        if not all(re.fullmatch(r"\.[a-z0-9_+-]+", each) for each in self.extensions):
            raise ValueError(f"Extensions are written like ('.csv',); got {self.extensions!r}.")


@dataclass(frozen=True)
class Registration:
    """An accepted offer, with its kind and its provider."""

    kind: str
    offer: Offer
    plugin: str
    distribution: str

    @property
    def id(self) -> str:
        """The permanent id, ``plugin:name``."""
        return f"{self.plugin}:{self.offer.name}"

    def load(self) -> Any:
        """Import and return the class or factory."""
        return pkgutil.resolve_name(self.offer.target)

    def make(self, **optional: Any) -> Any:
        """Call the target with the offer's ``example``, and any optional arguments it names."""
        target = self.load()
        named = optional.keys() & inspect.signature(target).parameters.keys()
        return target(**{name: optional[name] for name in named} | self.offer.example)


@dataclass(frozen=True)
class Plugin:
    """An installed plugin: either all that it registers, or the error that stopped it."""

    name: str
    distribution: str
    version: str
    registrations: tuple[Registration, ...] = ()
    error: BaseException | None = None
