"""The miscoverage rate alpha and the conformal rank, in exact arithmetic."""

import inspect
import math
import warnings
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np


class CalibrationWarning(UserWarning):
    """There are too few calibration rows, so an interval is infinite or a set is full."""


def conformal_quantile(scores: Any, alpha: float) -> float:
    """Return the k-th smallest of n scores, where k = ceil((n + 1)(1 - alpha)).

    If k exceeds n, no score gives the guarantee: the result is infinite, with a
    `CalibrationWarning` that says how many scores are needed.

    Parameters
    ----------
    scores : array-like of shape (n,)
        The calibration scores, in any order.
    alpha : float
        The share of new scores that may exceed the result, from 0 up to but not including 1.
    """
    level, scores = read_alpha(alpha, allow_zero=True), np.asarray(scores, np.float64)
    if scores.ndim != 1:
        raise ValueError(f"The scores must be one-dimensional; got the shape {scores.shape}.")
    if scores.size and np.isnan(scores.min()):
        raise ValueError(f"The score at position {np.isnan(scores).argmax()} is NaN.")
    k = rank(len(scores), level)
    if k > len(scores):
        warn_too_few(f"there are {len(scores)}", level)
        return math.inf
    return float(np.partition(scores, k - 1)[k - 1])


def read_alpha(alpha: Any, *, allow_zero: bool = False, name: str = "alpha") -> Fraction:
    """Check alpha, and return the fraction that was meant: 1/10 for 0.1 and for 1 - 0.9."""
    is_number = isinstance(alpha, float | Real) and not isinstance(alpha, bool)
    if not is_number and is_sequence(alpha):
        raise ValueError(
            f"{name} must be one number here; got {alpha!r}. For several alphas at once, pass "
            "them to predict_interval or predict_set."
        )
    if not (is_number and (0 < alpha < 1 or (allow_zero and alpha == 0))):
        raise ValueError(
            f"{name} must be a number between 0 and 1, not a percentage: alpha=0.1 asks for 90% "
            f"coverage. Got {alpha!r}."
        )
    return _simplest_fraction(float(str(alpha) if isinstance(alpha, np.floating) else alpha))


def read_alphas(alpha: Any, name: str = "alpha") -> list[Fraction]:
    """Check one alpha, or a sequence of them."""
    if not is_sequence(alpha):
        return [read_alpha(alpha, name=name)]
    if not len(alpha):
        raise ValueError(f"{name} is an empty sequence.")
    return [read_alpha(each, name=name) for each in alpha]


def at_levels(answer: Callable[[Fraction], np.ndarray], alpha: Any) -> np.ndarray:
    """Answer at one alpha, which may be zero; or at each of several, along a last axis."""
    if is_sequence(alpha):
        return np.stack([answer(level) for level in read_alphas(alpha)], axis=-1)
    return answer(read_alpha(alpha, allow_zero=True))


def is_sequence(alpha: Any) -> bool:
    """Tell whether several alphas were asked for."""
    return not isinstance(alpha, float) and np.ndim(alpha) > 0


def rank(n: int, alpha: Fraction) -> int:
    """Return ceil((n + 1)(1 - alpha))."""
    return n + 1 - (n + 1) * alpha.numerator // alpha.denominator


def rows_needed(alpha: Fraction) -> int:
    """Return the least n whose rank is at most n."""
    return (alpha.denominator - 1) // alpha.numerator


def warn_too_few(found: str, alpha: Fraction) -> None:
    """Say that a threshold is infinite, and how many rows would make it finite."""
    needed = f"needs {rows_needed(alpha)} calibration rows" if alpha else "needs endless rows"
    warnings.warn(
        f"A finite threshold at this alpha {needed}, but {found}. The intervals concerned are "
        "infinite, and the classes concerned are in every set. Add rows, or raise alpha.",
        CalibrationWarning,
        stacklevel=_callers_level(),
    )


def _callers_level() -> int:
    """Return the stack level of the first frame outside this package."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("stumpworks_conformal."):
        level, frame = level + 1, frame.f_back
    return level


@lru_cache(maxsize=256)
def _simplest_fraction(alpha: float) -> Fraction:
    simple = Fraction(alpha).limit_denominator(10**7)
    return simple if 0 < simple < 1 and abs(simple - alpha) < 4e-16 else Fraction(alpha)
