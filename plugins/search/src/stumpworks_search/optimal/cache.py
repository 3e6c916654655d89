"""Solved subproblems. Tests in another order, or other tests, often select the same rows."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

_MOST_ENTRIES = 200_000


class Solution(NamedTuple):
    """The best tree of one leaf budget, a lower bound, and the cutoff that they answer."""

    best: Any
    bound: float
    cutoff: float


class Cache:
    """Solutions by rows, depth and leaf budget. Threads may share it: a race only repeats work."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows, self._solutions = n_rows, dict[tuple[bytes, int, int], Solution]()

    @cached_property
    def _tags(self) -> np.ndarray:
        """Zobrist hashing: a set of rows is known by 128 bits, which no two share by chance."""
        return np.random.default_rng(0).integers(2**64, size=(2, self._n_rows), dtype=np.uint64)

    def solve(
        self,
        rows: np.ndarray,
        depth: int,
        cutoffs: dict[int, float],
        solve: Callable[[dict[int, float]], Any],
    ) -> dict[int, Solution]:
        """Return a solution for each budget. ``solve`` runs a solver on the new ones."""
        key = np.bitwise_xor.reduce(self._tags.take(rows, axis=1), axis=1).tobytes()
        known = {k: self._solutions.get((key, depth, k)) for k in cutoffs}
        found = {k: each for k, each in known.items() if each and each.cutoff >= cutoffs[k]}
        if new := {k: cutoff for k, cutoff in cutoffs.items() if k not in found}:
            solver = solve(new)
            if len(self._solutions) > _MOST_ENTRIES:
                self._solutions.clear()
            for k, cutoff in new.items():
                best = solver.best[k]
                found[k] = Solution(
                    best, solver.bounds[k], math.inf if best.cost < cutoff else cutoff
                )
                self._solutions[key, depth, k] = found[k]
        return found
