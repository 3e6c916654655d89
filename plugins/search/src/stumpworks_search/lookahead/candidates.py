"""Which splits of a node get a rollout."""

from collections.abc import Iterator

import numpy as np

from stumpworks.toolkit import FEW_LEVELS
from stumpworks_search.lookahead.binned_node import Split
from stumpworks_search.lookahead.rollouts import Rollouts

_COLUMNS, _LATER_SPLITS = 12, 7
_COLUMNS_BY_MEDIAN, _COLUMNS_BY_QUARTILES, _COLUMNS_BY_NEIGHBOURS = 32, 4, 2
_STEPS = 4, 2, 1


def try_candidates(rollouts: Rollouts) -> None:
    """Search from coarse to fine, once the greedy split has had its rollout.

    First come the best split of each good column, and the splits that the greedy tree makes
    further down, and the columns' medians. The leading columns then try their quartiles, and the
    neighbours of their best.
    """
    (greedy,) = rollouts.made.values()
    below = greedy.steps[greedy.steps["gain"] > -np.inf][1:][:_LATER_SPLITS]
    best = rollouts.best_splits()
    rollouts.make([*below[["column", "bins"]].tolist(), *best[:_COLUMNS]])
    # A column that matters only beside another gains nothing alone, so its best split is noise.
    rollouts.make(s for each in best[:_COLUMNS_BY_MEDIAN] for s in _quartiles(rollouts, *each, [2]))
    leaders = rollouts.leaders()[:_COLUMNS_BY_QUARTILES]
    rollouts.make(split for each in leaders for split in _quartiles(rollouts, *each.split, [1, 3]))
    for step in _STEPS:
        leaders = rollouts.leaders()[:_COLUMNS_BY_NEIGHBOURS]
        rollouts.make(s for each in leaders for s in _neighbours(rollouts, *each.split, step))


def _quartiles(rollouts: Rollouts, column: int, bins: int, quarters: list[int]) -> Iterator[Split]:
    size = rollouts.n_values[column]
    if not rollouts.is_category[column]:
        for quarter in quarters:
            yield column, (1 << max(1, size * quarter // 4)) - 1 | bins & 1 << size


def _neighbours(rollouts: Rollouts, column: int, bins: int, step: int) -> Iterator[Split]:
    """Move a threshold by some bins; at the last step, move one level of a category."""
    size = rollouts.n_values[column]
    missing = bins & 1 << size
    if not rollouts.is_category[column]:
        at = (bins ^ missing).bit_length()
        yield from (
            (column, (1 << i) - 1 | missing) for i in (at - step, at + step) if 0 < i < size
        )
    elif step == 1 and 2 < size <= FEW_LEVELS:
        yield from ((column, bins ^ 1 << level) for level in range(size))
