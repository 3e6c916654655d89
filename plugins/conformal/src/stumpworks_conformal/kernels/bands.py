"""The scores and intervals of a `BandScorer`, each in one pass. A scale of None stands for 1."""

import numpy as np

from stumpworks.toolkit import inlined, kernel

# More than the rounding of a difference, a quotient and a product together.
_ROUNDING = 2.0**-50


@inlined
def _score_above(end: float, scale: float, y: float) -> float:
    """Return (y - end) / scale, rounded up if the end that it gives back would fall short of y."""
    score = (y - end) / scale
    return score + abs(score) * _ROUNDING if end + score * scale < y else score


@kernel
def band_scores(
    low: np.ndarray,
    high: np.ndarray,
    scale: np.ndarray | None,
    y: np.ndarray,
    lower: np.ndarray | None,
    upper: np.ndarray,
) -> None:
    """Score how far each y is beyond each end; without ``lower``, beyond the farther one."""
    for row in range(len(y)):
        unit = 1.0 if scale is None else scale[row]
        above, below = _score_above(high[row], unit, y[row]), _score_above(-low[row], unit, -y[row])
        if lower is None:
            upper[row] = max(above, below)
        else:
            lower[row], upper[row] = below, above


@kernel
def band_intervals(
    low: np.ndarray,
    high: np.ndarray,
    scale: np.ndarray | None,
    strata: np.ndarray | None,
    lower: np.ndarray,
    upper: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Widen each band by its stratum's two thresholds, and tell whether any ends cross."""
    crossed, down, up = False, lower[0], upper[0]
    for row in range(len(low)):
        unit = 1.0 if scale is None else scale[row]
        if strata is not None:
            down, up = lower[strata[row]], upper[strata[row]]
        least, greatest = low[row] - down * unit, high[row] + up * unit
        out[2 * row], out[2 * row + 1] = least, greatest
        crossed |= least > greatest
    return crossed
