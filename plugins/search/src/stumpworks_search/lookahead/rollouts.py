"""Splits of one node, each judged by its rollout: the greedy tree that grows beneath it."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import ColumnTest, Test, TreeBuilder
from stumpworks_search.lookahead import binning
from stumpworks_search.lookahead.columns import Columns
from stumpworks_search.lookahead.kernels.layout import LEAF, MAX_BINS, SPLIT, Binned, Scratch
from stumpworks_search.lookahead.kernels.rollouts import roll_out, tally
from stumpworks_search.lookahead.kernels.splitting import find_split

Bounds = tuple[float, float]  # On a node's value, from monotonic constraints.
Split = tuple[int, int]  # A column, and the bits of its bins that go left.

_COARSENESS = 100


class Rollout(NamedTuple):
    """A split and the steps of best-first growth that start with it.

    ``score`` is the gain of the whole tree if the node keeps the best number of them, ``size``.
    """

    split: Split
    steps: np.ndarray
    score: float
    size: int


class Rollouts:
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
        self.columns, self._outside = columns, outside
        mass = binning.row_mass(node.target)
        drawn, counts = binning.sample(mass, max_rows)
        target = node.target.take(drawn) if len(drawn) < len(mass) else node.target
        self.spec = spec = binning.make_spec(node, target, counts, error_weight)
        values, width = columns.read(node.rows[drawn]), int(spec["width"])
        mass, n_levels = mass[drawn] * counts, columns.n_levels
        self._edges, first, places = binning.bin_columns(values, mass, n_levels, width)
        slots, amounts, centre = binning.row_entries(target, counts)
        kinds = n_levels > 0, columns.direction, columns.trust
        self._binned = Binned(places, counts, slots, amounts, first, *kinds)
        self._histogram = np.empty(first[-1] * width)
        self._scratch = Scratch(
            rows=np.empty((2, len(drawn) + 1), np.uint32),
            goes_left=np.empty(len(self._histogram), np.uint8),
            histograms=np.empty((len(outside), len(self._histogram))),
            leaves=np.empty(len(outside), LEAF),
            sums=np.empty((4, width)),
            order=np.empty(MAX_BINS + 1, np.int64),
            ranks=np.empty(MAX_BINS),
            splits=np.zeros(len(values), SPLIT),
        )
        root = 0, len(drawn), 0, 0, 0, 0, -np.inf, bounds[0] - centre, bounds[1] - centre
        self._root = np.array([root], LEAF)
        tally(self._binned, np.arange(len(drawn), dtype=np.uint32), self._histogram)
        find_split(self._histogram, self._binned, spec, self._root[0], True, self._scratch)
        self._best, self._root["gain"] = self._scratch.splits.copy(), -np.inf
        self.n_values: list[int] = (np.diff(first) - 1).tolist()  # Bins, less the missing values'.
        self.is_category: list[bool] = kinds[0].tolist()
        self.made: dict[Split, Rollout] = {}

    def best_splits(self) -> list[Split]:
        """Return the best split of each column that has one, by falling gain."""
        gains, bins = self._best["gain"], self._best["bins"].tolist()
        order = np.argsort(-self._rounded(gains), kind="stable").tolist()
        return [(j, bins[j]) for j in order if bins[j] and gains[j] > -np.inf]

    def make(self, splits: Iterable[Split]) -> None:
        """Roll out those of the splits that are new."""
        new = [split for split in dict.fromkeys(map(self._whole, splits)) if split not in self.made]
        if not new:
            return
        steps = self._root.repeat(len(new) * len(self._outside)).reshape(len(new), -1)
        given = steps[:, 0]
        given["column"], given["bins"] = zip(*new, strict=True)
        given["gain"] = self._best["trust"][given["column"]]
        roll_out(self._binned, self.spec, self._histogram, steps, self._scratch)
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

    def test(self, split: Split) -> Test:
        """Return a test of the training rows that makes a split."""
        (j, bins), plain = self._whole(split), self.columns.plain
        if j >= len(plain):
            return self.columns.tests[j - len(plain)]
        column, size = int(plain[j]), self.n_values[j]
        missing_left, codes = bool(bins >> size), [i for i in range(size) if bins >> i & 1]
        if column in self.columns.top.training.identifiers:
            return ColumnTest(column, (), missing_left=True)
        if self.is_category[j]:
            return ColumnTest(column, tuple(map(float, codes)), missing_left)
        edge = self._edges.item(j, codes[-1]) if len(codes) < size else np.inf
        return ColumnTest(column, edge, missing_left)

    def _rounded(self, gains: np.ndarray) -> np.ndarray:
        """Round gains, so that the first of equal splits wins whatever the order of their sums."""
        step = _COARSENESS * self.spec["tie"] or 1.0
        return np.rint(gains / step) * step

    def _whole(self, split: Split) -> Split:
        """Fill in the bins that were empty where a split was found."""
        j, bins = split
        if self.is_category[j]:
            return split if j < len(self.columns.plain) else (j, 1)
        missing = 1 << self.n_values[j]
        if bins == missing:
            return j, missing - 1
        return j, (1 << (bins & ~missing).bit_length()) - 1 | bins & missing
