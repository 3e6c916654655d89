"""Between a regression score and the two ends of an interval.

Each end has a score that grows as ``y`` moves past it. A symmetric scorer's two are the same;
a signed scorer's lower score is its negative.
"""

import copy
from typing import Any

import numpy as np

from stumpworks import BaseScorer
from stumpworks_conformal.kernels.bands import band_scores
from stumpworks_conformal.scorers.regression import BandScorer

LOWER, UPPER = 0, 1


def edge(scorer: BaseScorer, prediction: np.ndarray, threshold: Any, side: int) -> np.ndarray:
    """Return one end of each row's interval."""
    with np.errstate(all="ignore"):
        if scorer.signed:
            ends = scorer.invert(prediction, threshold if side else -threshold)[UPPER]
        else:
            ends = scorer.invert(prediction, threshold)[side]
    if (endless := threshold == np.inf).any():
        ends = np.where(endless, np.inf if side else -np.inf, ends)
    if np.shape(ends) != (len(prediction),) or np.isnan(ends).any():
        raise ValueError(f"{type(scorer).__name__}.invert must return two numbers for each row.")
    return ends


def edge_scores(scorer: BaseScorer, prediction: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Return the lower and the upper scores, rounded up so that each one's interval holds its y.

    Otherwise ``prediction + (y - prediction)`` can fall an ulp short of y, and a target with
    few distinct values would lose every row that ties with the threshold.
    """
    if isinstance(scorer, BandScorer):
        lower, upper = np.empty(len(y)) if scorer.signed else None, np.empty(len(y))
        band_scores(*read_band(scorer, prediction), _plain(y), lower, upper)
        return [upper if lower is None else lower, upper]
    scores = np.array(scorer.score(prediction, y), np.float64)
    if scores.shape != y.shape or np.isnan(scores).any():
        raise ValueError(
            f"{type(scorer).__name__}.score must return a number, not NaN, for each row; it "
            f"returned the shape {scores.shape} for {len(y)} rows."
        )
    sides = [-scores if scorer.signed else scores, scores]
    for side, raised in enumerate(sides):
        beyond = np.less if side == LOWER else np.greater
        missed = np.flatnonzero(beyond(y, edge(scorer, prediction, raised, side)))
        for power in range(54):
            if not missed.size:
                break
            # Scores near zero may need steps on the scale of the others.
            unit = np.abs(raised[missed]) if power < 24 else np.abs(raised[missed]).clip(min=1e-8)
            raised[missed] += np.spacing(unit) * 2.0 ** min(power, 36)
            ends = edge(scorer, prediction[missed], raised[missed], side)
            missed = missed[beyond(y[missed], ends)]
        if missed.size:
            raise ValueError(
                f"{type(scorer).__name__}.invert does not undo its score: the interval at the "
                f"score of y={y[missed[0]]} leaves that value out."
            )
    return sides


def signed_form(scorer: BaseScorer) -> BaseScorer | None:
    """Return a scorer that calibrates each end by itself, if there is such a form of this one."""
    if scorer.signed or not isinstance(scorer, BandScorer):
        return scorer if scorer.signed else None
    signed = copy.copy(scorer)
    signed.signed = True
    return signed


def read_band(scorer: BandScorer, prediction: np.ndarray) -> tuple[Any, Any, Any]:
    """Return a scorer's band in the form that the kernels take, which check no bounds."""
    low, high, scale = scorer.band(prediction)
    if low is high:  # A column of a matrix is then copied only once.
        low = high = _plain(low)
    else:
        low, high = _plain(low), _plain(high)
    if isinstance(scale, float | int):
        scale = None if scale == 1 else np.full(len(prediction), scale)
    if scale is not None and not (scale := _plain(scale)).min(initial=1) > 0:
        raise ValueError(
            f"{type(scorer).__name__} divides by a row's scale (its difficulty, or the size of its "
            f"prediction), and found {scale.min():g}. Give the scorer a floor= above zero."
        )
    rows = prediction.shape[:1]
    if low.shape != rows or high.shape != rows or (scale is not None and scale.shape != rows):
        raise ValueError(
            f"{type(scorer).__name__} needs one prediction a row; got the shape {prediction.shape}."
        )
    return low, high, scale


def _plain(values: Any) -> np.ndarray:
    return np.ascontiguousarray(values, np.float64)
