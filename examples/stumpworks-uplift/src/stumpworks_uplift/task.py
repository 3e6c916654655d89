"""The uplift task."""

from typing import Any, Self

import numpy as np

from stumpworks import BaseTask
from stumpworks.toolkit import check_number


class UpliftTask(BaseTask):
    """The effect of a randomised treatment: the treated rows' mean outcome less the controls'.

    A node's value is its effect and that effect's standard error. Use it through `UpliftTree`:
    the rows that chose the splits exaggerate the effects.

    Parameters
    ----------
    min_arm_size : int
        The fewest treated rows, and the fewest controls, on each side of a split.
    """

    name = "uplift"
    side_data = ("treatment",)
    degrees_of_freedom = 1

    def __init__(self, min_arm_size: int = 25) -> None:
        self.min_arm_size = min_arm_size

    def read(self, y: Any, treatment: Any) -> np.ndarray:
        """Return two columns: the outcome and the treatment."""
        y = np.column_stack([y, treatment])
        if y.shape[1] != 2:
            raise ValueError("y and treatment must each be one column.")
        if not np.isin(treatment, (0, 1)).all():
            raise ValueError("treatment must be 1 for a treated row and 0 for a control.")
        return y.astype(float)

    def fit(self, y: np.ndarray, weight: np.ndarray) -> Self:
        """Check the setting."""
        check_number("min_arm_size", self.min_arm_size, 2, whole=True)
        return self

    def statistics(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return each row's 1, residual and squared residual, in the columns of its arm."""
        _, mean, _ = _arms(y, weight)
        residual = y[:, :1] - mean
        arm = y[:, 1:] == (0, 1)
        return np.hstack([arm, arm * residual, arm * residual**2])

    def score(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the squared difference of the sides' effects, over its variance."""
        n, total, squares = np.split(np.array([left, right]), 3, axis=2)  # Each (side, split, arm).
        effect = np.diff(total / n)[..., 0]
        # An arm's variance is the whole node's, since a small side's is too noisy for the test.
        variance = (squares.sum(axis=0) / (n.sum(axis=0) - 1) / n).sum(axis=(0, 2))
        allowed = n.min(axis=(0, 2)) >= self.min_arm_size
        return np.where(allowed, (effect[0] - effect[1]) ** 2 / variance, 0)

    def summarise(self, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
        """Return a node's effect and its standard error, with a variance for each arm."""
        n, mean, variance = _arms(y, weight)
        return mean[1] - mean[0], np.sqrt(np.sum(variance / n))

    def predict(self, value: np.ndarray) -> np.ndarray:
        """Return each node's effect."""
        return value[:, 0]

    def describe(self, value: np.ndarray) -> str:
        """Word a node's value."""
        return f"effect {value[0]:+.3g} (s.e. {value[1]:.2g})"

    def check_state(self, tree: Any) -> None:
        """Check the values of a loaded tree."""
        if tree.value.shape[1] != 2 or (tree.value[:, 1] < 0).any():
            raise ValueError("the nodes do not each hold an effect and a standard error")


def _arms(y: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sizes, means and variances of the controls and the treated rows."""
    outcome, arm = y[:, 0], y[:, 1].astype(int)
    n = np.bincount(arm, weight, minlength=2)
    if n.min() < 2:
        raise ValueError(
            f"An effect needs two treated rows and two controls, but a node has {n[1]:g} and "
            f"{n[0]:g}. Give more rows, or raise min_arm_size."
        )
    # Measuring from one of the outcomes keeps the residuals of a constant outcome exactly zero.
    mean = outcome[0] + np.bincount(arm, weight * (outcome - outcome[0])) / n
    return n, mean, np.bincount(arm, weight * (outcome - mean[arm]) ** 2) / (n - 1)
