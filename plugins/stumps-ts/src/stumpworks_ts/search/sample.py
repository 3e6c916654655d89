"""The rows of a node on which candidates are drawn and scored."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from stumpworks import NoSplitFoundWarning
from stumpworks.toolkit import Limits, NodeContext, Target, sides_allowed
from stumpworks_ts.search.soft_gain import SoftGain, centre


@dataclass(frozen=True)
class Sample:
    """All the rows of a small node, or a weighted sample of a large one.

    Attributes
    ----------
    X : ndarray
        Their series or images.
    rows : ndarray
        Their positions among the training rows.
    chances : ndarray
        How likely each is to supply a pattern. Rare classes and outlying targets get more.
    soft_gain : SoftGain
        Their targets and weights.
    limits : Limits
        The least size of a leaf, in sampled rows and in shares of the node's weight.
    target : Target
        The same targets and weights, for exact gains.
    """

    X: np.ndarray
    rows: np.ndarray
    chances: np.ndarray
    soft_gain: SoftGain
    limits: Limits
    target: Target

    @classmethod
    def draw(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        idx: np.ndarray | None,
        weight: np.ndarray | None,
        context: NodeContext | None,
        max_rows: int,
        rng: np.random.Generator,
    ) -> Self:
        """Sample a node, given the arguments of a transformer's ``fit``."""
        rows = np.arange(len(X))[slice(None) if idx is None else idx]
        rows = rows if weight is None else rows[np.asarray(weight)[rows] > 0]
        weight = np.ones(len(rows)) if weight is None else np.asarray(weight, np.float64)[rows]
        y = np.asarray(y).reshape(len(X), -1)[rows]
        if (y == y[:1]).all():
            raise NoSplitFoundWarning("The targets are all alike.")
        are_classes = bool(context.target.n_classes) if context else y.dtype.kind != "f"
        limits = context.limits if context else Limits()
        least_rows = limits.min_samples_leaf / len(y)
        least_weight = limits.min_weight_leaf / weight.sum()
        chances = weight * _sampling_weights(y, weight, are_classes)
        if len(rows) > max_rows:
            # Priority sampling: rare classes stay in, and the new weights leave sums unbiased.
            priorities = chances / (1 - rng.random(len(rows)))
            order = np.argsort(-priorities)
            kept, bar = np.sort(order[:max_rows]), priorities[order[max_rows]]
            boost = np.maximum(bar / chances[kept], 1.0)
            rows, y = rows[kept], y[kept]
            weight, chances = weight[kept] * boost, chances[kept] * boost
        least_share = max(least_rows if limits.min_samples_leaf > 1 else 1e-12, least_weight)
        soft_gain = SoftGain.of(y, weight, are_classes, least_share)
        limits = Limits(
            min_samples_leaf=math.ceil(least_rows * len(y) - 1e-9), min_weight_leaf=least_weight
        )
        target = _target(y, weight / weight.sum(), are_classes)
        return cls(X[rows], rows, chances / chances.sum(), soft_gain, limits, target)

    def origins(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw the rows, by their position in `X`, that supply some patterns."""
        return np.searchsorted(np.cumsum(self.chances[:-1]), rng.random(count), side="right")

    def allows(self, left: np.ndarray) -> bool:
        """Tell whether both sides of a mask are large enough."""
        return bool(sides_allowed(left, self.soft_gain.amounts[:, 0], self.limits))

    def trust(self, gain: float, n_tried: int, n_tuned: int = 0) -> float:
        """Return the share of a gain to count, once many features were tried and values tuned.

        Both the evidence and its price are in twice the log-likelihood.
        """
        n_rows = 1 / (self.soft_gain.amounts[:, 0] ** 2).sum()
        evidence = -n_rows * math.log1p(-min(max(gain, 1e-3), 0.999))
        return float(evidence**2 / (evidence**2 + (2 * math.log(n_tried) + n_tuned) ** 2))


def _target(y: np.ndarray, weight: np.ndarray, are_classes: bool) -> Target:
    if not are_classes:
        return Target(y.astype(np.float64), "squared_error", weight=weight)
    codes = np.column_stack([np.unique(labels, return_inverse=True)[1] for labels in y.T])
    return Target(codes, "gini", tuple((codes.max(axis=0) + 1).tolist()), weight)


def _sampling_weights(y: np.ndarray, weight: np.ndarray, are_classes: bool) -> np.ndarray:
    if not are_classes:
        deviations = np.abs(centre(y, weight)).sum(axis=1)
        return deviations + weight @ deviations / weight.sum()
    codes = (np.unique(labels, return_inverse=True)[1] for labels in y.T)
    return np.sum([1 / np.bincount(code, weight)[code] for code in codes], axis=0)
