"""Threads over kernels that release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from numbers import Integral
from typing import Any, Self, TypeVar

from joblib import cpu_count

T = TypeVar("T")
MAX_THREADS = 4096

count_processors = cache(cpu_count)  # It reads the limits of the container from files.


def count_threads(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as scikit-learn does: None is 1, and -1 is every processor."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or not 0 < abs(n_jobs) <= MAX_THREADS:
        raise ValueError(f"n_jobs must be None or a non-zero integer up to 4096; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, count_processors() + 1 + n_jobs)


class Threads:
    """A pool that starts no thread until it has more than one task.

    Parameters
    ----------
    count : int
        The number of threads.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count) if count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """Apply a function to each item, and return the results in order."""
        items = list(items)
        if not self._pool or len(items) < 2:
            return list(map(function, items))
        if len(items) > self.count:
            return list(self._pool.map(function, items))
        others = self._pool.map(function, items[1:])  # The caller is awake, so it takes a share.
        return [function(items[0]), *others]

    def shares(self, size: int) -> list[slice]:
        """Cut a range into one slice for each thread."""
        count = min(self.count, size) or 1
        return [slice(*ends) for ends in pairwise(size * i // count for i in range(count + 1))]
