"""Calling components, whose methods may leave out the arguments that they do not use."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.base import clone

from stumpworks.io.saveable import Saveable

_ANY_KEYWORD = "**"
_PLAIN = (type(None), str, int, float)


def call_with(method: Callable[..., Any], *required: Any, **optional: Any) -> Any:
    """Call a method with the required arguments, and those optional ones that it accepts."""
    return method(*required, **_accepted(_parameters(method), optional))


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
    component.fit(*((X, y) if takes_y else (X,)), **_accepted(names, optional))


def _accepted(names: tuple[str, ...], optional: dict[str, Any]) -> dict[str, Any]:
    """Remove the arguments that a method does not take."""
    for name in _refused(names, tuple(optional)):
        del optional[name]
    return optional


@lru_cache(maxsize=1024)
def _refused(names: tuple[str, ...], offered: tuple[str, ...]) -> set[str]:
    return set() if _ANY_KEYWORD in names else set(offered).difference(names)


def seeded_clone(component: Any, seed: int | None) -> Any:
    """Return an unfitted copy, whose ``random_state`` is the seed if it was None."""
    copy = _unfitted_copy(component)
    if getattr(copy, "random_state", 0) is None:
        copy.random_state = seed
    return copy


def _unfitted_copy(value: Any) -> Any:
    """Do as scikit-learn's clone does, without its reading of each signature at every node."""
    cls: Any = type(value)
    if (names := _settings(cls)) is None:
        return clone(value, safe=False)
    settings = {}
    for name in names:
        own = getattr(value, name)
        settings[name] = own if isinstance(own, _PLAIN) else _unfitted_copy(own)
    return cls(**settings)


@lru_cache(maxsize=1024)
def _settings(cls: Any) -> tuple[str, ...] | None:
    if not issubclass(cls, Saveable):
        return None
    names = () if cls.__init__ is object.__init__ else _parameters(cls.__init__)[1:]
    return tuple(name for name in names if name != _ANY_KEYWORD)


def _parameters(method: Callable[..., Any]) -> tuple[str, ...]:
    return _function_parameters(getattr(method, "__func__", method))


@lru_cache(maxsize=1024)
def _function_parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(_ANY_KEYWORD if p.kind is p.VAR_KEYWORD else p.name for p in parameters)
