"""How large a leaf must be to have a threshold, and which leaves share one.

Pools follow from the training counts and the size of the calibration set, never from where its
rows fell: a pool chosen from those would no longer treat them as it treats a new row.
"""

import math
import sys
from fractions import Fraction

import numpy as np

from stumpworks_conformal.calibration.ranks import rows_needed
from stumpworks_conformal.trees.structure import Shape

# The margin, in standard deviations, between the rows that a pool expects and those it needs.
_MARGIN = 3.5
# However few the rows, a leaf need not hold more than one part in this many. Pools do the rest.
_FEWEST_LEAVES = 32


class Pooling:
    """A partition of the leaves in which each part can expect enough calibration rows.

    Step 0 serves ``alpha`` and larger alphas. Each further step serves half the alpha before.

    Parameters
    ----------
    shape : Shape
        The tree.
    n_calibration : int
        The size of the calibration set.
    alpha : Fraction
        The miscoverage rate of one threshold.
    """

    def __init__(self, shape: Shape, n_calibration: int, alpha: Fraction) -> None:
        self.shape, self.alpha = shape, alpha
        self.ratio = n_calibration / max(int(shape.n_samples[0]), 1)
        self._steps: dict[int, tuple[list[list[int]], np.ndarray]] = {}

    def members(self, step: int = 0) -> list[list[int]]:
        """Return the leaves of each pool."""
        if step not in self._steps:
            least = training_rows_needed(self.alpha / 2**step, self.ratio)
            members, pools = pool_leaves(self.shape, least), np.zeros_like(self.shape.parent)
            for pool, leaves in enumerate(members):
                pools[leaves] = pool
            self._steps[step] = members, pools
        return self._steps[step][0]

    def pools(self, step: int = 0) -> np.ndarray:
        """Return the pool of each node that is a leaf."""
        self.members(step)
        return self._steps[step][1]

    def count(self, step: int = 0) -> int:
        """Return the number of pools."""
        return len(self.members(step))

    def steps(self, alpha: Fraction) -> list[tuple[int, Fraction]]:
        """Return the steps down to the one that serves ``alpha``, each with its own alpha.

        The last gives the guarantee. Taking the largest threshold of them all keeps the results
        nested: a smaller alpha never narrows an interval.
        """
        steps: list[tuple[int, Fraction]] = []
        level = self.alpha
        while level > alpha and self.count(len(steps)) > 1:
            steps.append((len(steps), level))
            level /= 2
        return [*steps, (len(steps), alpha)]


def training_rows_needed(alpha: Fraction, ratio: float) -> int:
    """Return the training rows that all but ensure a finite threshold.

    ``ratio`` is the number of calibration rows for each training row. A pool that expects m of
    them gets a number whose variance is about m (1 + ratio).
    """
    half_margin = _MARGIN * math.sqrt(1 + ratio) / 2
    needed = min(rows_needed(alpha), sys.maxsize)  # A tiny alpha needs more than a float holds.
    expected = (half_margin + math.sqrt(half_margin**2 + needed)) ** 2
    return math.ceil(expected / ratio)


def leaf_size(n_training: int, n_calibration: int, alpha: Fraction, by_leaf: bool) -> int:
    """Return the training rows with which a leaf can expect enough calibration rows.

    Only a leaf that has a threshold of its own needs a margin.
    """
    ratio = n_calibration / n_training
    if by_leaf:
        least = training_rows_needed(alpha, ratio)
    else:
        least = round(min(rows_needed(alpha), n_training + n_calibration) / ratio)
    return max(1, min(least, n_training // _FEWEST_LEAVES))


def pool_classes(counts: np.ndarray, n_calibration: int, alpha: Fraction) -> np.ndarray:
    """Return each class's pool, given its training rows: its own, or the one of all rare classes.

    The rare ones never join a common class, whose rows would decide their threshold.
    """
    needed = min(rows_needed(alpha), sys.maxsize)
    is_rare = counts * n_calibration < (needed + 2 * math.sqrt(needed)) * counts.sum()
    leader = np.where(is_rare, is_rare.argmax(), np.arange(len(counts)))
    return np.unique(leader, return_inverse=True)[1]


def pool_leaves(shape: Shape, least: int) -> list[list[int]]:
    """Pass small leaves up the tree until together they have ``least`` training rows.

    A large leaf stays alone. Only what is left over at the root joins a finished pool: the
    smallest of the nearest ones.
    """
    parents, sizes = shape.parent.tolist(), (shape.n_samples * shape.is_leaf).tolist()
    waiting = [[node] if leaf else [] for node, leaf in enumerate(shape.is_leaf.tolist())]
    pools: list[list[int]] = []
    smallest_below = [(math.inf, -1)] * len(parents)
    for node in reversed(range(len(parents))):
        if sizes[node] >= least:
            smallest_below[node] = min(smallest_below[node], (sizes[node], len(pools)))
            pools.append(waiting[node])
            waiting[node], sizes[node] = [], 0
        if node:
            parent = parents[node]
            smallest_below[parent] = min(smallest_below[parent], smallest_below[node])
            sizes[parent] += sizes[node]
            fewer, waiting[parent] = sorted((waiting[parent], waiting[node]), key=len)
            waiting[parent] += fewer
    if not pools:
        return [sorted(waiting[0])]
    if waiting[0]:
        node = max(waiting[0], key=lambda leaf: shape.n_samples[leaf])
        while smallest_below[node][1] < 0:
            node = parents[node]
        pools[smallest_below[node][1]] += waiting[0]
    return sorted(map(sorted, pools))
