"""The search for a split by a task's own score, on running sums of its rows' statistics."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from stumpworks.base.target import Limits, Target
from stumpworks.engine.kernels.layout import TIE
from stumpworks.engine.thresholds import round_threshold

# Up to this many levels, every subset is tried. More are ordered by forward selection.
_FEW_LEVELS = 10
_SELECTION_STEPS = 32
_SHUFFLES = 5
_NO_TRUST = 1e-6


class ScoredSplit(NamedTuple):
    """A column's best split, with the number of tests to correct its p-value for."""

    threshold: Any
    missing_left: bool
    score: float
    trust: float
    n_tests: float


class TaskScorer:
    """Scores splits of one node. Its sums start with the rows and the weight, then the task's."""

    def __init__(self, target: Target, limits: Limits) -> None:
        assert target.custom_task is not None
        self.task, self.target, self.limits = target.custom_task, target, limits
        n_rows, frequencies = len(target.y), target.frequencies
        own = np.asarray(self.task.statistics(target.y, frequencies), np.float64)
        if own.ndim != 2 or len(own) != n_rows or not np.isfinite(own).all():
            raise ValueError(
                f"{type(self.task).__name__}.statistics must return a matrix of finite numbers "
                f"with {n_rows} rows; it returned the shape {own.shape}."
            )
        weight = frequencies if target.weight is None else target.weight
        self.rows = np.column_stack([np.ones(n_rows), weight, own * frequencies[:, None]])
        self.total, self.rounding = self.rows.sum(axis=0), TIE * np.abs(self.rows).sum(axis=0)

    def scores(self, left: np.ndarray, within_limits: bool = True) -> np.ndarray:
        """Return the score of each split, from the sums of its left side; 0 if it is refused."""
        right = self.total - left
        right[np.abs(right) < self.rounding] = 0  # A task may test that a count is zero.
        limits = self.limits if within_limits else Limits()
        sizes = np.minimum(left[:, :2], right[:, :2])
        allowed = (sizes >= (limits.min_samples_leaf, limits.least_leaf_weight)).all(axis=1)
        scores = np.zeros(len(left))
        if allowed.any():
            with np.errstate(all="ignore"):
                found = np.asarray(self.task.score(left[allowed, 2:], right[allowed, 2:]))
            if found.shape != (allowed.sum(),):
                raise ValueError(
                    f"{type(self.task).__name__}.score must return a number for each of "
                    f"{allowed.sum()} splits; it returned the shape {found.shape}."
                )
            scores[allowed] = np.where(np.isfinite(found) & (found > 0), found, 0)
        return scores

    def score_mask(self, left: np.ndarray) -> float:
        """Return the score of sending the rows of a mask left."""
        return float(self.scores(self.rows[left].sum(axis=0, keepdims=True))[0])

    def accepts(self, score: float, n_tests: float = 1) -> bool:
        """Tell whether a score is positive and, after Bonferroni's correction, significant."""
        level, freedom = self.target.significance, self.task.degrees_of_freedom
        if level is None or freedom is None:
            return score > 0
        return score > 0 and min(chdtrc(freedom, score) * n_tests, 1) <= level

    def best(self, X: np.ndarray, categorical: Sequence[int]) -> tuple[int, ScoredSplit] | None:
        """Return the best column and its split. The first column wins a tie."""
        if (self.target.y == self.target.y[0]).all():
            return None
        best, best_merit = None, 0.0
        for j, values in enumerate(X.T):
            found = self._subset(values) if j in categorical else self._threshold(values)
            if found and self.accepts(found.score, found.n_tests * X.shape[1]):
                merit = found.score * found.trust
                if merit > best_merit * (1 + TIE):
                    best, best_merit = (j, found), merit
        return best

    def _threshold(self, values: np.ndarray) -> ScoredSplit | None:
        distinct, sums = _sum_by_value(values, self.rows)
        has_missing = bool(np.isnan(distinct[-1]))
        left = np.cumsum(sums[:-1], axis=0)  # With missing values, the last is "is not missing".
        count = len(left)
        if has_missing:
            left = np.concatenate([left, left[:-1] + sums[-1]])
        if not (scores := self.scores(left)).any():
            return None
        best = _first_best(scores)
        low, high = distinct[best % count :][:2].astype(np.float64)
        threshold = np.inf if np.isnan(high) else round_threshold(low, high)
        missing_left = best >= count if has_missing else 2 * left[best, 1] > self.total[1]
        # Neighbouring thresholds are nearly the same test (Miller and Siegmund, 1982).
        sizes = left[scores > 0, 0]
        span = np.ptp(np.log(sizes / (self.total[0] - sizes)))
        n_tests = min(len(sizes), (1 + has_missing) * (1 + scores[best] * span / 2))
        return ScoredSplit(threshold, bool(missing_left), float(scores[best]), 1.0, n_tests)

    def _subset(self, values: np.ndarray) -> ScoredSplit | None:
        levels, sums = _sum_by_value(values, self.rows)
        chosen, score = self._best_levels(sums)
        if not score:
            return None
        if 2 * sums[chosen, 1].sum() > self.total[1]:  # Unseen levels go right, with most rows.
            chosen = ~chosen
        n_tests, chance = 2.0 ** min(len(levels) - 1, 900) - 1, 0.0
        if len(levels) > 2 and self.task.degrees_of_freedom:
            chance = 2 * (len(levels) - 1) * math.log(2)
        elif len(levels) > 2:  # A score of unknown scale: what shuffled levels reach.
            shuffles = (np.random.default_rng(i).permutation(values) for i in range(_SHUFFLES))
            chance = max(self._best_levels(_sum_by_value(s, self.rows)[1])[1] for s in shuffles)
        listed, trust = levels[chosen], max(1 - chance / score, _NO_TRUST)
        codes = tuple(listed[~np.isnan(listed)].tolist())
        return ScoredSplit(codes, len(codes) < len(listed), score, trust, n_tests)

    def _best_levels(self, sums: np.ndarray) -> tuple[np.ndarray, float]:
        """Return a mask of the levels on one side of the best split, and its score."""
        count = len(sums)
        if count <= _FEW_LEVELS:
            masks = np.arange(2 ** (count - 1))[:, None] >> np.arange(count) & 1 == 1
            scores = self.scores(masks @ sums)
            return masks[_first_best(scores)], float(scores.max())
        order, rest = np.empty(0, np.intp), np.arange(count)
        while rest.size:
            joined = self.scores(sums[order].sum(axis=0) + sums[rest], within_limits=False)
            # The first level alone sets the direction in which the side is to differ.
            step = max(1, count // _SELECTION_STEPS) if order.size else 1
            taken, rest = np.split(rest[np.argsort(-joined, kind="stable")], [step])
            order = np.append(order, taken)
        scores = self.scores(np.cumsum(sums[order], axis=0))
        return np.isin(np.arange(count), order[: _first_best(scores) + 1]), float(scores.max())


def _sum_by_value(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values, with NaN last, and the sum of each one's rows."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return distinct, np.add.reduceat(rows[order], starts)


def _first_best(scores: np.ndarray) -> int:
    return int(np.argmax(scores >= scores.max() * (1 - TIE)))
