"""Thresholds that are short to print. A model stores exactly what it prints."""

from typing import Any

import numpy as np

from stumpworks.engine.kernels.flattening import round_thresholds


def round_threshold(low: Any, high: Any) -> Any:
    """Choose a threshold ``t`` with ``low <= t < high``, for one gap or for arrays of gaps.

    It is the midpoint rounded to 4 significant digits, or as many more as it takes to stay in
    the middle half of the gap.
    """
    if isinstance(low, float):  # One gap, as at every node.
        round_thresholds(np.array([low]), np.array([high], np.float64), found := np.empty(1))
        return (
            _round_through_text(float(low), float(high)) if found[0] != found[0] else found.item()
        )
    lows, highs = np.array(low, np.float64, ndmin=1), np.array(high, np.float64, ndmin=1)
    thresholds = np.empty(len(lows))
    round_thresholds(lows, highs, thresholds)
    for i in np.isnan(thresholds).nonzero()[0].tolist():
        thresholds[i] = _round_through_text(float(lows[i]), float(highs[i]))
    return thresholds if np.ndim(low) else thresholds.item()


def _round_through_text(low: float, high: float) -> float:
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    candidates = (float(f"{middle:.{digits}g}") for digits in range(4, 18))
    return next((t for t in candidates if abs(t - middle) <= slack and low <= t < high), low)
