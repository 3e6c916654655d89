"""Between a regression score and the two ends of an interval.

Each end has a score that grows as ``y`` moves past it. A symmetric scorer's two are the same;
a signed scorer's lower score is its negative.
"""

from typing import Any

import numpy as np

from stumpworks import BaseScorer

LOWER, UPPER = 0, 1


def edge(scorer: BaseScorer, prediction: np.ndarray, threshold: Any, side: int) -> np.ndarray:
    """Return one end of each row's interval."""
    with np.errstate(all="ignore"):
        if scorer.signed:
            ends = scorer.invert(prediction, threshold if side else -threshold)[UPPER]
        else:
            ends = scorer.invert(prediction, threshold)[side]
    if (endless := threshold == np.inf).any():
        return np.where(endless, np.inf if side else -np.inf, ends)
    return ends


def edge_scores(scorer: BaseScorer, prediction: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Return the lower and the upper scores, rounded up so that each one's interval holds its y.

    Otherwise ``prediction + (y - prediction)`` can fall an ulp short of y, and a target with
    few distinct values would lose every row that ties with the threshold.
    """
    scores = np.array(scorer.score(prediction, y), np.float64)
    if scores.shape != y.shape:
        raise ValueError(
            f"{type(scorer).__name__}.score must return one number a row; it returned the shape "
            f"{scores.shape} for {len(y)} rows."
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
