"""The sum of many trees' leaves, in one pass over the rows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from stumpworks.data.schema import Data, Schema
from stumpworks.engine.kernels.routing import BLOCK
from stumpworks.engine.kernels.tree_sums import add_leaves
from stumpworks.engine.presorting import aligned
from stumpworks.engine.threads import Threads
from stumpworks.tree.tree import Tree, join_steps

# Vectorised tests cost a row a little at every node, and traversal much more at those on its path.
_MOST_NODES_VECTORISED, _LEAST_ROWS_VECTORISED = 130, 32
# The rows that take every tree in turn should stay in the cache.
_CACHED_VALUES, _MOST_ROWS_VECTORISED, _MOST_ROWS_TRAVERSED = 2**16, 256, 4096
# A walk takes one row down one tree. A vectorised one counts for less.
_WALKS_WORTH_THREADS, _WALKS_PER_CALL, _VECTORISED_PER_WALK = 40_000, 1_000_000, 5
_NO_BLOCK = np.empty((0, 0))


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
            steps, lists, roots = join_steps(trees)
            columns = np.concatenate([[0], *(tree.column + 1 for tree in trees)])
            is_used = np.bincount(columns)[1:] > 0
            self.used_columns = np.flatnonzero(is_used).tolist()
            places, ends = np.where(is_used, is_used.cumsum() - 1, -1), np.append(roots, len(steps))
            self._joined = steps, lists, ends, self.slots, self._values, places

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.trees, self.base, self.slots)

    def scores(self, data: Data, schema: Schema, n_threads: int = 1) -> np.ndarray:
        """Return the (rows, scores) sums for encoded rows."""
        n_rows = len(next(iter(data.values())))
        scores = np.empty((n_rows, len(self.base)))
        scores[:] = self.base
        if self.used_columns is None:
            self._add_one_by_one(scores, data, schema, n_threads)
        else:
            flat = schema.flatten(data) if self.used_columns else np.zeros((n_rows, 1))
            self._add_together(scores, flat, len(self.used_columns), n_threads)
        return scores

    def _add_together(self, scores: np.ndarray, flat: np.ndarray, n_used: int, count: int) -> None:
        n_rows, n_trees = len(flat), len(self.trees)
        are_small = len(self._values) <= _MOST_NODES_VECTORISED * n_trees
        vectorised = are_small and n_rows >= _LEAST_ROWS_VECTORISED
        most = _MOST_ROWS_VECTORISED if vectorised else _MOST_ROWS_TRAVERSED
        batch = min(most, BLOCK * (1 + _CACHED_VALUES // (BLOCK * n_used + 1)))

        def add_rows(rows: tuple[int, int]) -> None:
            # Padded, or the columns would all compete for the same lines of the cache.
            block = aligned((n_used, batch + 8), float) if vectorised else _NO_BLOCK
            at = aligned((batch,), np.intp) if vectorised else np.empty(batch, np.intp)
            moving = np.empty(4 * BLOCK, np.uint64)
            add_leaves(flat, *rows, *self._joined, scores, block, at, moving)

        walks = n_rows * n_trees // (_VECTORISED_PER_WALK if vectorised else 1)
        if walks < _WALKS_WORTH_THREADS:
            add_rows((0, n_rows))
            return
        calls = count * (1 + walks // (count * _WALKS_PER_CALL))
        with Threads(count) as threads:
            threads.map(add_rows, pairwise(n_rows * i // calls for i in range(calls + 1)))

    def _add_one_by_one(self, scores: np.ndarray, data: Data, schema: Schema, count: int) -> None:
        with Threads(count) as threads:
            for first in range(0, len(self.trees), 8 * count):
                trees = self.trees[first : first + 8 * count]
                reached = threads.map(lambda tree: tree.apply(data, schema), trees)
                for tree, slot, leaves in zip(trees, self.slots[first:], reached, strict=False):
                    scores[:, slot : slot + tree.value.shape[1]] += tree.value[leaves]
