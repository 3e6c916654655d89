"""Saving: describe a model as plain data, and refuse if anything would be lost."""

from typing import Any

import numpy as np

from stumpworks.errors import ModelFileError
from stumpworks.io.document import (
    FORMAT,
    FORMAT_VERSION,
    KINDS,
    count_packed,
    tagged_entries,
    unregistered_reference,
)
from stumpworks.io.reading import build
from stumpworks.io.saveable import Saveable
from stumpworks.io.values import OBJECT, encode
from stumpworks.plugins.registry import registration_of


def to_document(model: Saveable) -> dict[str, Any]:
    """Describe a fitted model in JSON types."""
    writer = _Writer()
    entry = writer.fitted(model)
    count_packed(tagged_entries(entry))  # Raises for a model too large to load.
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "requires": dict(sorted(writer.requires.items())),
        "model": entry,
    }


class _Writer:
    def __init__(self) -> None:
        self.references: dict[type, str] = {}
        self.classes: dict[str, type[Saveable]] = {}
        self.requires: dict[str, str] = {}

    def unfitted(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, Saveable):
            raise ModelFileError(
                f"Cannot save a value of type {type(value).__name__}: a model file holds only "
                "plain data and stumpworks components. Use pickle for this model."
            )
        return {
            OBJECT: self._reference(type(value)),
            "version": value.state_version,
            "params": encode(value.get_saved_params(), self.unfitted),
        }

    def fitted(self, value: Any) -> dict[str, Any]:
        entry, state = self.unfitted(value), value.get_saved_state()
        entry["state"] = encode(state, self.fitted)
        # Whole models are left to their own tests: rebuilding them would double the time.
        if not entry[OBJECT].startswith("model/"):
            _check_nothing_lost(value, build(entry, self.classes))
        return entry

    def _reference(self, cls: type[Saveable]) -> str:
        if cls not in self.references:
            reference = unregistered_reference(cls)
            if found := registration_of(cls, KINDS):
                reference = f"{found.kind}/{found.id}"
                self.requires[found.plugin] = found.distribution
            self.references[cls], self.classes[reference] = reference, cls
        return self.references[cls]


def _check_nothing_lost(original: Saveable, restored: Saveable) -> None:
    transient = (vars(cls).get("_transient", ()) for cls in type(original).__mro__)
    exempt = set(original.get_params(deep=False)).union(*transient)
    kept = vars(restored)
    lost = [
        name
        for name, value in vars(original).items()
        if name not in exempt and (name not in kept or _differ(value, kept[name]))
    ]
    if lost:
        raise ModelFileError(
            f"Saving would lose {', '.join(lost)} of {type(original).__name__}. Return the fitted "
            "state from get_state and restore it in set_state; a splitter lists it in _state."
        )


def _differ(value: Any, restored: Any) -> bool:
    try:
        np.testing.assert_equal(_comparable(value), _comparable(restored))
    except AssertionError:
        return True
    return False


def _comparable(value: Any) -> Any:
    """Reduce a value to what can be compared. Nested components have their own check."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return [_comparable(item) for item in value]
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    return value if value is None or np.isscalar(value) else type(value)
