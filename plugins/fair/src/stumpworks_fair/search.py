"""The search of one node's features."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import TIE, Limits, NodeCriterion, Target, best_split, round_threshold
from stumpworks_fair.kernels.layout import SLOTS, WEIGHT, Fairness, Problem
from stumpworks_fair.kernels.sweeping import best_prefix, best_tally, tally_levels

MAX_EXHAUSTIVE_LEVELS = 10
_LOGARITHMIC = ("entropy", "log_loss", "poisson")


class Found(NamedTuple):
    """A split of one feature, and its penalised fall in loss."""

    score: float
    threshold: Any
    missing_left: bool


class Search:
    """Finds, one feature at a time, a split that scores above the best so far."""

    def __init__(
        self,
        target: Target,
        limits: Limits,
        group: np.ndarray,
        shares: np.ndarray,
        ordered: bool,
        fairness: Fairness,
    ) -> None:
        self.target, self.limits = target, limits
        y = np.array(target.y, np.float64, order="C")
        weight = np.ones(len(y)) if target.weight is None else np.array(target.weight, np.float64)
        logarithmic = target.criterion in _LOGARITHMIC
        if target.n_classes:
            y += np.cumsum((0, *target.n_classes[:-1]))
            scale = target.total_weight
        else:
            y -= 0 if logarithmic else np.average(y, 0, weight)
            scale = weight @ (y if logarithmic else y * y).sum(axis=1)
        self.sides = np.empty((2, SLOTS + target.n_slots + len(shares)))
        total, means = np.zeros((1, self.sides.shape[1])), np.empty(target.n_slots)
        self.problem = Problem(
            y, weight, group, shares, ordered, total[0], target.n_slots, means,
            NodeCriterion.of(target), int(limits.min_samples_leaf), float(limits.least_leaf_weight),
            TIE * scale, fairness,
        )  # fmt: skip
        tally_levels(np.zeros(len(y), np.intp), self.problem, total)
        means[:] = total[0, SLOTS : SLOTS + target.n_slots] / total[0, WEIGHT]

    def threshold(self, values: np.ndarray, bar: float) -> Found | None:
        """Try every threshold, with the missing values on either side."""
        n_missing = int(np.count_nonzero(np.isnan(values)))
        if n_missing == len(values):
            return None
        values = np.ascontiguousarray(values)
        order, found = np.argsort(values), None
        values = values[order]
        for first in (0, -n_missing) if n_missing else (0,):
            position, bar = best_prefix(order, values, first, self.problem, bar, self.sides)
            if position >= 0:
                low, high = values[position : position + 2]
                threshold = np.inf if np.isnan(high) else round_threshold(low, high)
                found = Found(bar, threshold, first < 0)
                if not n_missing:  # Later missing values follow the heavier side.
                    weight_left = self.problem.weight[order[: position + 1]].sum()
                    found = found._replace(missing_left=self._is_heavier(weight_left))
        return found

    def subset(self, values: np.ndarray, bar: float) -> Found | None:
        """Try subsets of the levels, among which "missing" is one."""
        levels, level = np.unique(values, return_inverse=True)
        trust = 1.0
        if len(levels) > 2:  # The engine knows how much of a many-level gain is chance.
            plain = best_split(values[:, None], self.target, categorical=[0])
            trust = plain.trust if plain else trust
        tallies = np.zeros((len(levels), self.sides.shape[1]))
        tally_levels(level, self.problem, tallies)
        chosen, bar = None, bar / trust
        for sides, members in _subsets(tallies, self.problem.n_slots):
            best, bar = best_tally(sides, self.problem, bar, self.sides[1])
            if best >= 0:
                chosen = members(best)
        if chosen is None:
            return None
        # The rule lists the left side and unseen levels go right, so the lighter side goes left.
        if self._is_heavier(tallies[chosen, WEIGHT].sum()):
            chosen = ~chosen
        missing = np.isnan(levels)
        threshold = tuple(levels[chosen & ~missing].tolist())
        return Found(bar * trust, threshold, bool((chosen & missing).any()))

    def _is_heavier(self, weight: float) -> bool:
        return bool(weight > self.target.total_weight * (0.5 + TIE))


def _subsets(tallies: np.ndarray, n_slots: int) -> Iterator[tuple[np.ndarray, Any]]:
    """Yield families of left sides: their tallies, and a function for one side's mask of levels."""
    count = len(tallies)
    if count <= MAX_EXHAUSTIVE_LEVELS:
        masks = _all_subsets(count)
        yield masks @ tallies, masks.__getitem__
        return
    yield tallies, lambda i: np.arange(count) == i
    for slot in range(SLOTS, SLOTS + n_slots):
        means = tallies[:, slot] / tallies[:, WEIGHT]
        # In single precision, so that rounding noise does not order equal means.
        order = np.argsort((means / (np.abs(means).max() or 1)).astype(np.float32), kind="stable")
        yield tallies[order].cumsum(axis=0), lambda i, order=order: np.argsort(order) <= i


@cache
def _all_subsets(count: int) -> np.ndarray:
    return (np.arange(1, 2 ** (count - 1))[:, None] >> np.arange(count) & 1).astype(bool)
