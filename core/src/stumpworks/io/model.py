"""What every model shares: saving, and showing itself in a notebook."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from stumpworks.errors import ModelFileError
from stumpworks.io.atomic import atomic_write
from stumpworks.io.document import MAX_FILE_BYTES
from stumpworks.io.reading import from_document
from stumpworks.io.saveable import Saveable
from stumpworks.io.writing import to_document
from stumpworks.plugins.registry import list_registered


class SaveableModel(Saveable):
    """An estimator with `save`, `to_dict` and `from_dict`.

    A subclass implements ``get_state`` and ``set_state``, and is offered through
    ``stumpworks_models``.
    """

    def save(self, path: str | os.PathLike[str], *, extra: dict[str, Any] | None = None) -> None:
        """Write the fitted model as JSON. If that fails, an existing file is left as it was.

        ``extra`` holds further fields for the file, in JSON types, which `load` ignores.
        """
        document, extra = self.to_dict(), extra or {}
        if taken := document.keys() & extra.keys():
            raise ValueError(f"extra has {min(taken)!r}, which is one of the model's own fields.")
        text = json.dumps(document | extra, allow_nan=False, separators=(",", ":"))
        if len(text) >= MAX_FILE_BYTES:
            raise ModelFileError("The model is larger than the limit for a model file, 1 GiB.")
        with atomic_write(path) as temporary:
            temporary.write_bytes(f"{text}\n".encode())

    def to_dict(self) -> dict[str, Any]:
        """Return the content of the model's file."""
        check_is_fitted(self)
        return to_document(self)

    @classmethod
    def from_dict(cls, document: dict[str, Any], trusted: Iterable[type] = ()) -> Self:
        """Rebuild a model from `to_dict`. See `load` for ``trusted``."""
        model = from_document(document, [cls, *trusted])
        if not isinstance(model, cls):
            raise ModelFileError(f"This is a {type(model).__name__}, not a {cls.__name__}.")
        return model

    @contextmanager
    def atomic_update(self) -> Iterator[Self]:
        """Yield a shallow copy to change, which the model becomes only if the block succeeds."""
        model = object.__new__(type(self))
        model.__dict__.update(self.__dict__)
        yield model
        self.__dict__ = model.__dict__

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Tell a notebook how to show the model: as scikit-learn would, unless a plugin knows."""
        shown = super()._repr_mimebundle_(**options)
        for display in list_registered("display"):
            shown |= display.load()(self)
        return shown
