"""The instructions and the system call that numba does not offer.

The bodies here run when compilation is off. Their machine code is in numba_internals.py.
"""

import threading
import time

import numpy as np

from stumpworks.engine.kernels import numba_internals
from stumpworks.engine.kernels.compiling import compiled_as
from stumpworks.engine.kernels.layout import Array

_LOCK = threading.Lock()


@compiled_as(numba_internals.add_to_cell)
def add_to_cell(cells: Array, index: int, terms: tuple) -> None:
    """Add a tuple of float64 or of int64 to an array's ``index``-th stretch of as many numbers.

    It takes one vector instruction. Only kernels call it.
    """
    start = int(index) * len(terms)
    np.frombuffer(cells, np.result_type(terms[0]))[start : start + len(terms)] += terms


@compiled_as(numba_internals.prefetch)
def prefetch(array: Array) -> None:
    """Start loading the beginning of an array into the cache. No address can make it fail."""


@compiled_as(numba_internals.read_shared)
def read_shared(counter: Array) -> int:
    """Read the first number of an array, and see all that was written before it was raised."""
    with _LOCK:
        return counter[0]


@compiled_as(numba_internals.raise_to)
def raise_to(counter: Array, number: int) -> int:
    """Raise the first number of an array to at least this, atomically; return what it was."""
    with _LOCK:
        before = counter[0]
        counter[0] = max(before, number)
    return before


@compiled_as(numba_internals.give_way)
def give_way() -> None:
    """Let another thread have this processor, if any is waiting for it."""
    time.sleep(0)
