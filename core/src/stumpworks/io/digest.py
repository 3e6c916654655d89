"""A digest of a fitted model, which saving and loading leave unchanged."""

import datetime
import hashlib
import inspect
import json
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from stumpworks.io.model import SaveableModel
from stumpworks.io.saveable import Saveable


def model_digest(model: SaveableModel) -> str:
    """Return the SHA-256 of a model's fitted state, in hexadecimal.

    It covers the columns, classes, tests, stumps and node statistics that the model's file holds,
    and is the same on every platform. The model's own parameters, such as ``n_jobs``, play no
    part. It takes one pass over the state, and is not cached.

    Parameters
    ----------
    model : SaveableModel
        A fitted tree or ensemble.
    """
    if not isinstance(model, SaveableModel):
        raise TypeError(f"Only a stumpworks model has a digest, not a {type(model).__name__}.")
    check_is_fitted(model)
    return hashlib.sha256(json.dumps(_canonical(model.get_saved_state())).encode()).hexdigest()


def _canonical(value: Any, in_component: bool = False) -> Any:
    """Reduce a value to JSON types, without the differences that loading may bring."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and not in_component:
        if value.dtype.kind == "f":  # Processors differ in the sign of a NaN.
            value = np.where(np.isnan(value), np.nan, value)
        content = value.astype(value.dtype.newbyteorder("<"), copy=False).tobytes()
        return [value.shape, hashlib.sha256(content).hexdigest()]
    if isinstance(value, np.ndarray | np.generic):  # A component may restore a list as an array.
        value = value.tolist()
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return int(value) if value % 1 == 0 else value
    if isinstance(value, list | tuple | range):
        return [_canonical(item, in_component) for item in value]
    if isinstance(value, dict):
        # That mark only words the rules, and loading may infer it from the parameters.
        pairs = [pair for pair in value.items() if pair[0] != "is_adjusted"]
        return _canonical(sorted(pairs, key=lambda pair: repr(_canonical(pair[0]))), in_component)
    if isinstance(value, Saveable):
        return [_settings(value), _canonical(value.get_saved_state(), True)]
    return value.isoformat() if isinstance(value, datetime.date) else type(value).__name__


def _settings(value: Any) -> Any:
    """List the parameters that are not at their defaults, so that a release may add more."""
    if isinstance(value, list | tuple):
        return list(map(_settings, value))
    if not isinstance(value, Saveable):
        return _canonical(value, True)
    defaults = _defaults(type(value))  # type: ignore[arg-type]
    given = ((name, _settings(each)) for name, each in sorted(value.get_saved_params().items()))
    return [pair for pair in given if pair not in defaults]


@cache
def _defaults(cls: Any) -> list[tuple[str, Any]]:
    parameters = inspect.signature(cls).parameters
    return [(name, _settings(each.default)) for name, each in parameters.items()]
