"""The losses that boosting minimises. Scores are held as (scores, rows) matrices."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from stumpworks.toolkit import group_quantiles
from stumpworks_ensembles.kernels.gradients import newton_on_odds

_LEAST_SHARE = 1e-12
_MAX_CLASSES = 1000
_LARGEST_EXPONENT = 700


class Loss(ABC):
    """A loss of one target, as a function of one or more scores."""

    # The largest leaf, before the learning rate.
    longest_step: ClassVar[float] = np.inf
    has_hessians: ClassVar[bool] = False  # Or else all are 1.

    @abstractmethod
    def best_constant(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """Return the scores that are best for all rows at once."""

    @abstractmethod
    def newton(self, y: np.ndarray, scores: np.ndarray, rows: slice, out: np.ndarray) -> None:
        """Write some rows' ``-gradient / hessian`` in ``out[0]``, and hessians in ``out[1]``."""

    @abstractmethod
    def by_row(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss."""


class SquaredLoss(Loss):
    """Half the squared error."""

    def best_constant(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """Return the mean, measured from one value so that a constant is its own mean."""
        return y[:1] + np.average(y - y[0], weights=weight)

    def newton(self, y: np.ndarray, scores: np.ndarray, rows: slice, out: np.ndarray) -> None:
        """Write the residuals."""
        np.subtract(y[rows], scores[0, rows], out=out[0, 0, rows])

    def by_row(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss."""
        return (y - scores[0]) ** 2 / 2


class QuantileLoss(Loss):
    """The pinball loss. It has no curvature, so leaves are refitted as quantiles of residuals."""

    def __init__(self, quantile: float) -> None:
        self.quantile = quantile

    def best_constant(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """Return the quantile."""
        return self.best_by_group(y, weight, np.zeros(len(y), np.uint8), 1)

    def best_by_group(
        self, values: np.ndarray, weight: np.ndarray | None, groups: np.ndarray, count: int
    ) -> np.ndarray:
        """Return each group's weighted quantile, midway where two values tie; 0 if it is empty."""
        return group_quantiles(values[:, None], weight, groups, count, self.quantile)[:, 0]

    def newton(self, y: np.ndarray, scores: np.ndarray, rows: slice, out: np.ndarray) -> None:
        """Write the negative gradients."""
        np.subtract(self.quantile, y[rows] < scores[0, rows], out=out[0, 0, rows])

    def by_row(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss."""
        return (y - scores[0]) * (self.quantile - (y < scores[0]))


class LogisticLoss(Loss):
    """The log loss of two classes, whose one score is the log odds of the second."""

    # Where a rare class has almost no curvature, a full Newton step overshoots wildly.
    longest_step = 10.0
    has_hessians = True

    def best_constant(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """Return the log odds."""
        return np.diff(_log_shares(y, weight, 2))

    def newton(self, y: np.ndarray, scores: np.ndarray, rows: slice, out: np.ndarray) -> None:
        """Write the Newton steps and the hessians."""
        odds = np.minimum(scores[:, rows], _LARGEST_EXPONENT)
        np.exp(odds, out=odds)
        newton_on_odds(y, 1, odds, odds[0] + 1, 1.0, out, rows.start)

    def by_row(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss."""
        return np.logaddexp(0, np.where(y, -scores[0], scores[0]))


class SoftmaxLoss(Loss):
    """The log loss with one score for each class."""

    longest_step = LogisticLoss.longest_step
    has_hessians = True

    def __init__(self, n_classes: int) -> None:
        if n_classes > _MAX_CLASSES:
            raise ValueError(
                f"y has {n_classes:,} classes, and every round grows a tree for each: the limit is "
                f"{_MAX_CLASSES:,}. Merge rare classes. For a numeric target, use a regressor."
            )
        self.n_classes = n_classes

    def best_constant(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        """Return the logarithms of the classes' shares."""
        return _log_shares(y, weight, self.n_classes)

    def newton(self, y: np.ndarray, scores: np.ndarray, rows: slice, out: np.ndarray) -> None:
        """Write the steps, shortened by Friedman's (K - 1) / K since all scores move at once."""
        odds = scores[:, rows] - scores[:, rows].max(axis=0)
        np.exp(odds, out=odds)
        factor = self.n_classes / max(1, self.n_classes - 1)
        newton_on_odds(y, 0, odds, odds.sum(axis=0), factor, out, rows.start)

    def by_row(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss."""
        return logsumexp(scores, axis=0) - scores[y, np.arange(len(y))]


def logistic(scores: np.ndarray) -> np.ndarray:
    """Turn log odds into probabilities. NumPy's exp is vectorised, and SciPy's expit is not."""
    shares = np.negative(scores)
    np.exp(shares.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT, out=shares), out=shares)
    shares += 1
    return np.divide(1, shares, out=shares)


def _log_shares(y: np.ndarray, weight: np.ndarray | None, n_classes: int) -> np.ndarray:
    totals = np.bincount(y, weight, n_classes)
    return np.log(np.maximum(totals / totals.sum(), _LEAST_SHARE))
