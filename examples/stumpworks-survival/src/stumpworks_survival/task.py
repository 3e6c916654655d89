"""The survival task."""

from typing import Any, Self

import numpy as np

from stumpworks import BaseTask
from stumpworks.toolkit import check_number


class SurvivalTask(BaseTask):
    """Right-censored times, split by the log-rank test and summarised by Kaplan-Meier curves.

    Parameters
    ----------
    max_times : int
        The most event times that a node's test tells apart. If it has more, times are rounded
        down to that many quantiles, to bound time and memory. The curves are never rounded.

    Attributes
    ----------
    times_ : ndarray
        The distinct event times of the training rows. A node's value is its curve at these.

    References
    ----------
    Segal (1988). Regression trees for censored data.
    """

    name = "survival"
    degrees_of_freedom = 1

    def __init__(self, max_times: int = 200) -> None:
        self.max_times = max_times

    def read(self, y: Any) -> np.ndarray:
        """Read two columns (time, event), or scikit-survival's records (event, time)."""
        y = np.asarray(y)
        if y.dtype.names:
            y = np.column_stack([y[name] for name in reversed(y.dtype.names)])
        if y.ndim != 2 or y.shape[1] != 2:
            raise ValueError(f"y must have two columns, time and event, not the shape {y.shape}.")
        y = y.astype(float)
        if not np.isin(y[:, 1], (0, 1)).all():
            raise ValueError("y's second column must be 1 for an event and 0 for a censored row.")
        if not (np.isfinite(y[:, 0]) & (y[:, 0] >= 0)).all():
            raise ValueError("Times must be finite, and not negative or missing.")
        return y

    def fit(self, y: np.ndarray, weight: np.ndarray) -> Self:
        """Learn the times that all curves share."""
        check_number("max_times", self.max_times, 2, whole=True)
        self.times_ = _event_times(y)
        if not len(self.times_):
            raise ValueError("Every row is censored: there is no event to learn from.")
        return self

    def statistics(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return a row's observed less expected events, then whether it is at risk at each time.

        Those flags are scaled so that the product of two sides' sums is the test's variance.
        """
        times = _event_times(y)
        if len(times) > self.max_times:
            times = times[np.arange(self.max_times) * len(times) // self.max_times]
        at_risk, event = y[:, :1] >= times, y[:, 1] == 1
        last = at_risk.sum(axis=1) - 1
        n, d = weight @ at_risk, np.bincount(last[event], weight[event])
        scale = np.sqrt(d * np.maximum(n - d, 0) / np.maximum(n - 1, 1)) / n
        return np.column_stack([event - at_risk @ (d / n), at_risk * scale])

    def score(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return each split's log-rank statistic."""
        return -left[:, 0] * right[:, 0] / np.vecdot(left[:, 1:], right[:, 1:])

    def summarise(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return a node's Kaplan-Meier curve at ``times_``."""
        times, step = np.unique(y[:, 0], return_inverse=True)
        at_risk = np.bincount(step, weight)[::-1].cumsum()[::-1]
        curve = np.cumprod(1 - np.bincount(step, weight * y[:, 1]) / at_risk)
        return np.append(1, curve)[np.searchsorted(times, self.times_, side="right")]

    def predict(self, value: np.ndarray) -> np.ndarray:
        """Return each node's risk: its probability of an event by each of ``times_``, averaged."""
        return 1 - value.mean(axis=1)

    def describe(self, value: np.ndarray) -> str:
        """Word a curve by its median and its risk."""
        # The margin is for the rounding of a product that is exactly a half.
        reached = self.times_[value <= 0.5 + 1e-12]
        median = f"{reached[0]:.5g}" if len(reached) else "not reached"
        return f"median survival {median}, risk {self.predict(value[None])[0]:.2f}"

    def get_state(self) -> dict[str, Any]:
        """Return the times."""
        return {"times": self.times_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore the times."""
        self.times_ = np.asarray(state["times"], dtype=float)
        if self.times_.ndim != 1 or not (np.diff(self.times_) > 0).all():
            raise ValueError("the event times are not an increasing list")
        return self

    def check_state(self, tree: Any) -> None:
        """Check that a loaded tree has a probability for each time."""
        if tree.value.shape[1] != len(self.times_) or (np.abs(tree.value - 0.5) > 0.5).any():
            raise ValueError("the curves do not hold a probability for each event time")


def _event_times(y: np.ndarray) -> np.ndarray:
    return np.unique(y[y[:, 1] == 1, 0])
