"""Calibration rows in a form that reveals none of them: counts of scores on a grid."""

from dataclasses import replace
from typing import Any

import numpy as np

from stumpworks_conformal.calibration.checks import check_held
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.strata import by_code

_STEPS_TO_A_TYPICAL_SCORE = 128
MAX_ROWS = 2**28


def round_up(scores: np.ndarray, strata: Any = 0) -> np.ndarray:
    """Move each score but 0 to the next point above it on its stratum's grid.

    A larger score can only raise a threshold, so the guarantee holds.
    """
    rounded = np.empty_like(scores)
    for _, where in by_code(strata):
        part = scores[where]
        sizes = np.abs(part[np.isfinite(part) & (part != 0)])
        typical = np.median(sizes) if sizes.size else 1.0
        step = max(np.ldexp(1.0, np.frexp(typical / _STEPS_TO_A_TYPICAL_SCORE)[1] - 1), 1e-300)
        # The thousandth keeps a score on the grid from hanging on its last bit.
        rounded[where] = np.where(part == 0, 0.0, np.ceil(part / step + 1e-3) * step)
    return rounded


def count_alike(held: Rows) -> dict[str, np.ndarray]:
    """Return the arrays of the distinct rows, sorted within each fold, and their ``count``."""
    arrays = held.arrays()
    keys = [column for array in arrays.values() for column in array.reshape(len(held), -1).T]
    order = np.lexsort(keys if held.fold is None else [*keys, held.fold])
    is_new = np.zeros(len(held), bool)
    for key in keys:
        ordered = key[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    is_new[0] = True
    counts = np.diff(np.flatnonzero(is_new), append=len(held))
    return held.take(order[is_new]).arrays() | {"count": counts}


def repeat_alike(saved: dict[str, np.ndarray]) -> Rows:
    """Check and undo `count_alike`."""
    counts, rows = saved["count"], Rows(**{k: v for k, v in saved.items() if k != "count"})
    check_held(replace(rows, row=None), {})
    if counts.dtype.kind != "i" or counts.shape != (len(rows),) or counts.min() < 1:
        raise ValueError("its counts of calibration rows are not counts")
    if counts.sum(dtype=float) > MAX_ROWS:
        raise ValueError("it has more than the limit of 2**28 calibration rows")
    return rows.take(np.arange(len(rows)).repeat(counts))
