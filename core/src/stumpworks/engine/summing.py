"""The sum of many trees' leaves, in one pass over the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stumpworks.data.schema import Data, Schema
from stumpworks.engine.kernels.routing import BLOCK, add_leaves
from stumpworks.engine.threads import Threads
from stumpworks.engine.tree import Tree, join_steps

_WALKS_WORTH_THREADS = 50_000
_CACHED_BYTES = 2**19


class TreeSum:
    """Trees whose leaves are added, in their order, to a row of scores.

    Parameters
    ----------
    trees : sequence of Tree
        Their values all have the same width.
    base : ndarray of shape (scores,)
        The scores before the first tree.
    slots : ndarray of shape (trees,)
        The first score to which each tree adds.

    Attributes
    ----------
    used_columns : list of int or None
        The flat columns that the trees read; None if a stump may read any.
    """

    def __init__(self, trees: Sequence[Tree], base: np.ndarray, slots: np.ndarray) -> None:
        self.trees, self.base, self.slots = list(trees), base, np.array(slots, np.intp)
        self._values = np.concatenate([tree.value for tree in trees] or [np.empty((0, 1))])
        last_slot = len(base) - self._values.shape[1]
        if self.slots.shape != (len(trees),) or any(not 0 <= s <= last_slot for s in self.slots):
            raise ValueError("The trees do not match the scores to which they add.")
        self.used_columns: list[int] | None = None
        if not any(tree.stumps for tree in trees):
            self._steps, self._lists, self._roots = join_steps(trees)
            columns = np.concatenate([[0], *(tree.column + 1 for tree in trees)])
            self.used_columns = np.flatnonzero(np.bincount(columns)[1:]).tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.trees, self.base, self.slots)

    def scores(self, data: Data, schema: Schema, n_threads: int = 1) -> np.ndarray:
        """Return the (rows, scores) sums for encoded rows."""
        n_rows = len(next(iter(data.values())))
        scores = np.empty((n_rows, len(self.base)))
        scores[:] = self.base
        if self.used_columns is None:
            self._add_one_by_one(scores, data, schema, n_threads)
            return scores
        flat = schema.flatten(data) if self.used_columns else np.zeros((n_rows, 1))
        # A batch of rows takes every tree in turn, so it should stay in the cache.
        batch = min(max(_CACHED_BYTES // flat[0].nbytes, 4 * BLOCK), 16 * BLOCK)
        trees = self._steps, self._lists, self._roots, self.slots, self._values

        def add_batch(first: int) -> None:
            scratch = np.empty(BLOCK, np.intp), np.empty(BLOCK, np.uint64)
            add_leaves(flat, first, min(first + batch, n_rows), *trees, scores, *scratch)

        with Threads(n_threads if n_rows * len(self.trees) >= _WALKS_WORTH_THREADS else 1) as pool:
            rounds = -(-n_rows // (batch * pool.count))
            batch = -(-n_rows // (rounds * pool.count))
            pool.map(add_batch, range(0, n_rows, batch))
        return scores

    def _add_one_by_one(self, scores: np.ndarray, data: Data, schema: Schema, count: int) -> None:
        with Threads(count) as threads:
            for first in range(0, len(self.trees), 8 * count):
                trees = self.trees[first : first + 8 * count]
                reached = threads.map(lambda tree: tree.apply(data, schema), trees)
                for tree, slot, leaves in zip(trees, self.slots[first:], reached, strict=False):
                    scores[:, slot : slot + tree.value.shape[1]] += tree.value[leaves]
