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
        Scaled to run from 0 to 1, with NaN where missing. Constant columns are left out.
    has_missing : bool
        Whether any number is missing.
    rounding : ndarray
        For each of these columns, the variance of rounding to its smallest step.
    codes : ndarray of shape (categorical columns, rows)
        Each row's level, numbered across the columns. "Missing" is a level too.
    first_codes : ndarray
        Each column's first code, which no row has: a node gives it to its rare levels.
    rare_codes : ndarray
        For each code, the first of its column.
    weight : ndarray or None
        How many observations each row stands for.
    """

    numbers: np.ndarray
    has_missing: bool
    rounding: np.ndarray
    codes: np.ndarray
    first_codes: np.ndarray
    rare_codes: np.ndarray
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
        sizes = np.array([len(training.schema.columns[j].levels) + 2 for j in categorical], int)
        first = sizes.cumsum() - sizes
        codes = np.fmax(columns[categorical], -1).astype(np.int32, order="C")
        codes += 2 + first[:, None]
        numbers = np.delete(columns, categorical, axis=0) if categorical else columns
        # Halved, so that no difference overflows.
        numbers = np.multiply(numbers, 0.5, dtype=np.float64, order="C")
        ordered = np.sort(numbers)
        steps, span = np.diff(ordered), np.fmax.reduce(ordered, axis=1) - ordered[:, 0]
        step, varies = steps.min(axis=1, where=steps > 0, initial=np.inf), span > 0
        numbers = numbers[varies]
        numbers -= ordered[varies, :1]
        numbers /= span[varies, None]
        has_missing = bool(np.isnan(ordered[varies, -1]).any())
        rounding = (step[varies] / span[varies]) ** 2 / 12
        return cls(numbers, has_missing, rounding, codes, first, first.repeat(sizes), weight)
