"""Running a kernel as Python, where NumPy's rules differ from numba's."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a kernel record fields as attributes, wide integers, and arithmetic that never warns."""

    @wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        named = {name: _as_in_numba(value) for name, value in named.items()}
        with np.errstate(all="ignore"):
            return function(*map(_as_in_numba, arguments), **named)

    return run


class _NarrowIntegers(np.ndarray):
    """Yields Python integers: numba computes in 64 bits, where NumPy would wrap at 8 or 32."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return int(item) if isinstance(item, np.integer) else item


def _as_in_numba(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_as_in_numba, value))
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return value.view((np.record, value.dtype))
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.itemsize < 8:
        return value.view(_NarrowIntegers)
    return value
