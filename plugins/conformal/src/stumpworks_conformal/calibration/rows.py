"""What a calibrator is told about each row."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np


@dataclass
class Rows:
    """Arrays with one entry for each row. Those that a scheme does not use are None.

    Attributes
    ----------
    prediction : ndarray
        The result of the scorer's ``predict``. For new rows under CV+, the second axis is the
        fold. Of calibration rows only the scores are kept here.
    y : ndarray
        The position of the class; one past the last if training lacked it. Of a numeric target,
        the value until it is scored.
    leaf, group, fold : ndarray
        The leaf, the position of the user's group, and the fold that held the row out.
    row : ndarray
        Under CV+: a new row's position, or a calibration row's number if it is in several folds.
    weight : ndarray
        The likelihood ratio.
    uniforms : ndarray
        The caller's random numbers.
    ties : ndarray
        Numbers that order rows of equal score.
    sample_weight : ndarray
        A calibration row's weight in a classifier's probabilities, until it is scored.
    """

    prediction: Any
    y: Any = None
    leaf: Any = None
    group: Any = None
    fold: Any = None
    row: Any = None
    weight: Any = None
    uniforms: Any = None
    ties: Any = None
    sample_weight: Any = None

    def __len__(self) -> int:
        return len(self.prediction)

    def take(self, rows: Any) -> Self:
        """Return some of the rows."""
        return type(self)(
            *[None if array is None else array[rows] for array in vars(self).values()]
        )

    def fold_slices(self) -> list[slice]:
        """Return where each fold's rows are. They come in order."""
        bounds = np.searchsorted(self.fold, np.arange(self.fold[-1] + 2)).tolist()
        return [slice(*pair) for pair in pairwise(bounds)]

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that are present, by name."""
        return {name: array for name, array in vars(self).items() if array is not None}


def row_blocks(n_rows: int, width: int, cells: int = 2**16) -> list[slice]:
    """Cut rows of ``width`` numbers into blocks, by default small enough to stay in the cache."""
    size = max(1, cells // width)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def join_folds(parts: list[Rows], positions: list[np.ndarray]) -> Rows:
    """Put the rows that each fold held out, at these positions of the data, one after another."""
    joined = {name: np.concatenate([getattr(p, name) for p in parts]) for name in parts[0].arrays()}
    fold = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    distinct, row = np.unique(np.concatenate(positions), return_inverse=True)
    return Rows(**joined, fold=fold, row=row if len(distinct) < len(row) else None)
