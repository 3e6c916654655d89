"""The training rows in the form that every node reads: one contiguous array for each column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stumpworks.toolkit import Training, categorical_positions


@dataclass(frozen=True)
class Space:
    """The columns of the table, and every time point and pixel.

    Attributes
    ----------
    numbers : ndarray of shape (numeric columns, rows)
        Scaled to run from 0 to 1, with NaN for a gap. Constant columns are left out.
    has_gaps : bool
        Whether any number is missing.
    rounding : ndarray
        For each of these columns, the variance of rounding to its smallest step.
    codes : ndarray of shape (categorical columns, rows)
        Each row's level, counted from 1; 0 if it is missing.
    weight : ndarray or None
        How many observations each row stands for.
    """

    numbers: np.ndarray
    has_gaps: bool
    rounding: np.ndarray
    codes: np.ndarray
    weight: np.ndarray | None

    @classmethod
    def learn(cls, training: Training) -> Self:
        """Read the encoded inputs."""
        if not training.schema.n_flat_columns:
            raise ValueError("Clustering needs a table, series or images to measure distances in.")
        columns, weight = training.schema.flatten(training.data).T, training.target.weight
        if weight is not None and training.target.repeats is None:
            weight = weight / weight.mean()
        categorical = categorical_positions(training.schema.columns)
        codes = np.nan_to_num(columns[categorical] + 1).astype(np.int32)
        numbers = np.delete(columns, categorical, axis=0) if categorical else columns
        # Halved, so that no difference overflows.
        numbers = np.multiply(numbers, 0.5, dtype=np.float64, order="C")
        ordered = np.sort(numbers)
        steps, span = np.diff(ordered), np.fmax.reduce(ordered, axis=1) - ordered[:, 0]
        step, varies = steps.min(axis=1, where=steps > 0, initial=np.inf), span > 0
        numbers = numbers[varies]
        numbers -= ordered[varies, :1]
        numbers /= span[varies, None]
        has_gaps = bool(np.isnan(ordered[varies, -1]).any())
        return cls(numbers, has_gaps, (step[varies] / span[varies]) ** 2 / 12, codes, weight)
