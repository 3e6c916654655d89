"""Calling components, whose methods may leave out the arguments that they do not use."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.base import clone

from stumpworks.io.saveable import Saveable

_ANY_KEYWORD = "**"
_PLAIN = (str, int, float)


def call_with(method: Callable[..., Any], *required: Any, **optional: Any) -> Any:
    """Call a method with the required arguments, and those optional ones that it accepts."""
    names = _parameters(method)
    if _ANY_KEYWORD not in names:
        optional = {name: value for name, value in optional.items() if name in names}
    return method(*required, **optional)


def call_fit(
    component: Any,
    X: np.ndarray,
    y: np.ndarray,
    idx: np.ndarray | None,
    sample_weight: np.ndarray | None,
    others: dict[str, Any],
) -> None:
    """Fit a transformer or a stump. One that does not name ``idx`` gets only the node's rows."""
    names = _parameters(component.fit)
    if idx is not None and "idx" not in names:
        X, y, sample_weight = X[idx], y[idx], None if sample_weight is None else sample_weight[idx]
        idx = None
    optional = {"idx": idx, "sample_weight": sample_weight, **others}
    takes_y = len(names) > 2 and names[2] not in optional
    call_with(component.fit, *((X, y) if takes_y else (X,)), **optional)


def seeded_clone(component: Any, seed: int | None) -> Any:
    """Return an unfitted copy, whose ``random_state`` is the seed if it was None."""
    copy = _unfitted_copy(component)
    if getattr(copy, "random_state", 0) is None:
        copy.random_state = seed
    return copy


def _unfitted_copy(value: Any) -> Any:
    """Do as scikit-learn's clone does, without its reading of each signature at every node."""
    if value is None or isinstance(value, _PLAIN):
        return value
    if not isinstance(value, Saveable):
        return clone(value, safe=False)
    cls = type(value)
    return cls(**{name: _unfitted_copy(getattr(value, name)) for name in _settings(cls.__init__)})


@lru_cache(maxsize=1024)
def _settings(constructor: Callable[..., Any]) -> tuple[str, ...]:
    names = () if constructor is object.__init__ else _parameters(constructor)[1:]
    return tuple(name for name in names if name != _ANY_KEYWORD)


def _parameters(method: Callable[..., Any]) -> tuple[str, ...]:
    return _function_parameters(getattr(method, "__func__", method))


@lru_cache(maxsize=1024)
def _function_parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(_ANY_KEYWORD if p.kind is p.VAR_KEYWORD else p.name for p in parameters)
