"""Splits of one node, each judged by its rollout: the greedy tree that grows beneath it."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import TreeBuilder
from stumpworks_search.lookahead.binned_node import BinnedNode, Split
from stumpworks_search.lookahead.columns import Columns
from stumpworks_search.lookahead.kernels.layout import LEAF
from stumpworks_search.lookahead.kernels.rollouts import roll_out, tally
from stumpworks_search.lookahead.kernels.splitting import find_split

Bounds = tuple[float, float]  # On a node's value, from monotonic constraints.

BINS = 32
_COARSENESS = 100


class Rollout(NamedTuple):
    """A split and the steps of best-first growth that start with it.

    ``score`` is the gain of the whole tree if the node keeps the best number of them, ``size``.
    """

    split: Split
    steps: np.ndarray
    score: float
    size: int


class Rollouts(BinnedNode):
    """The binned rows of a node, and the rollouts that have been made on them.

    ``outside[s - 1]`` is what the rest of the tree gains if this node takes ``s`` splits.
    """

    def __init__(
        self,
        columns: Columns,
        node: TreeBuilder,
        bounds: Bounds,
        outside: np.ndarray,
        max_rows: int,
        error_weight: float,
    ) -> None:
        super().__init__(columns, node, max_rows, error_weight, BINS, len(outside))
        self._outside, drawn, centre, spec = outside, self.drawn, self.centre, self.spec
        root = 0, len(drawn), 0, 0, 0, 0, -np.inf, bounds[0] - centre, bounds[1] - centre
        self._root = np.array([root], LEAF)
        tally(self.binned, np.arange(len(drawn), dtype=np.uint32), self.histogram)
        find_split(self.histogram, self.binned, spec, self._root[0], True, self.scratch)
        self._best, self._root["gain"] = self.scratch.splits.copy(), -np.inf
        self.made: dict[Split, Rollout] = {}

    def best_splits(self) -> list[Split]:
        """Return the best split of each column that has one, by falling gain."""
        gains, bins = self._best["gain"], self._best["bins"].tolist()
        order = np.argsort(-self._rounded(gains), kind="stable").tolist()
        return [(j, bins[j]) for j in order if bins[j] and gains[j] > -np.inf]

    def make(self, splits: Iterable[Split]) -> None:
        """Roll out those of the splits that are new."""
        new = [split for split in dict.fromkeys(map(self.filled, splits)) if split not in self.made]
        if not new:
            return
        steps = self._root.repeat(len(new) * len(self._outside)).reshape(len(new), -1)
        given = steps[:, 0]
        given["column"], given["bins"] = zip(*new, strict=True)
        given["gain"] = self._best["trust"][given["column"]]
        roll_out(self.binned, self.spec, self.histogram, steps, self.scratch)
        totals = self._rounded(steps["gain"].cumsum(axis=1) + self._outside)
        scored = new, steps, totals.max(axis=1).tolist(), (totals.argmax(axis=1) + 1).tolist()
        self.made |= zip(new, map(Rollout, *scored), strict=True)

    def leaders(self) -> list[Rollout]:
        """Return the best rollout of each column, best first."""
        best: dict[int, Rollout] = {}
        for rollout in sorted(self.made.values(), key=attrgetter("score"), reverse=True):
            if rollout.score > -np.inf:
                best.setdefault(rollout.split[0], rollout)
        return list(best.values())

    def _rounded(self, gains: np.ndarray) -> np.ndarray:
        """Round gains, so that the first of equal splits wins whatever the order of their sums."""
        step = _COARSENESS * self.spec["tie"] or 1.0
        return np.rint(gains / step) * step
