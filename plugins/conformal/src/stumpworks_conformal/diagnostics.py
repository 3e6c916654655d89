"""Measures of intervals and sets against known outcomes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from stumpworks.toolkit import format_estimate, format_value
from stumpworks_conformal.calibration.checks import check_finite
from stumpworks_conformal.calibration.ranks import read_alpha
from stumpworks_conformal.calibration.strata import by_code
from stumpworks_conformal.labels import class_positions, read_groups


@dataclass(frozen=True)
class Coverage:
    """One line of a coverage table.

    Attributes
    ----------
    group : object
        The leaf, class, group or size that the line concerns.
    n, covered : int
        The number of its rows, and of those whose outcome was in the interval or set.
    coverage, low, high : float
        Their ratio, and exact (Clopper-Pearson) confidence bounds on it. An entity's rows, or
        the copies of a row, count as one row in all.
    size : float
        The mean width of the intervals, or the mean number of classes in the sets.
    """

    group: Any
    n: int
    covered: int
    coverage: float
    low: float
    high: float
    size: float


class Rate(NamedTuple):
    """A share of some rows, with its exact (Clopper-Pearson) confidence bounds."""

    share: float
    low: float
    high: float


def empirical_coverage_regression(intervals: Any, actuals: Any) -> float:
    """Return the share of (rows, 2) intervals that hold their value, ends included; 0 of none."""
    return float(within(intervals, actuals).mean()) if len(intervals) or len(actuals) else 0.0


def empirical_coverage_classification(sets: Any, labels: Any) -> float:
    """Return the share of (rows, classes) sets that hold their class's position; 0 of none."""
    if not len(sets) and not len(labels):
        return 0.0
    sets = np.asarray(sets)
    if sets.ndim != 2 or sets.dtype != bool:
        raise ValueError("sets must be a boolean matrix of the shape (rows, classes).")
    positions = class_positions(labels, np.arange(sets.shape[1]), len(sets))
    return float(sets[np.arange(len(sets)), positions].mean())


def interval_score(intervals: Any, actuals: Any, alpha: float) -> float:
    """Return the mean of the width plus 2/alpha times any miss (Winkler). Lower is better."""
    low, high, y = _ends_and_values(intervals, actuals)
    miss = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return float(np.mean(high - low + 2 / float(read_alpha(alpha)) * miss))


def within(intervals: Any, actuals: Any) -> np.ndarray:
    """Return a mask of the rows whose every target is in its interval."""
    low, high, y = _ends_and_values(intervals, actuals)
    inside = (low <= y) & (y <= high)
    return inside if y.ndim < 2 else np.asarray(inside.all(axis=1))


def binomial_lower_bound(successes: Any, trials: Any, risk: float) -> np.ndarray:
    """Return the exact bound that exceeds the true rate with a probability of at most ``risk``."""
    bounds = betaincinv(np.where(successes > 0, successes, 1), trials - successes + 1, risk)
    return np.where(successes > 0, bounds, 0.0)


def measure_rate(hits: np.ndarray, weight: np.ndarray, confidence: float) -> Rate:
    """Return the share of hits. ``weight`` is a row's share of its unit."""
    risk = float(1 - read_alpha(confidence, name="confidence")) / 2
    missed, met = np.bincount(hits, weight, 2)
    low, short = binomial_lower_bound(np.array([met, missed]), met + missed, risk).tolist()
    return Rate(float(met / (met + missed)), low, 1 - short)


def measure_decision(
    actions: np.ndarray, hits: np.ndarray, *, weight: np.ndarray, confidence: float = 0.95
) -> dict[str, Rate]:
    """Return the measures of ``evaluate_decision``, from the result of a model's ``decide``.

    ``hits`` marks the rows of the positive class or, under ``max_error``, those that are predicted
    rightly. ``weight`` is as in `tabulate_coverage`.
    """
    every, flagged, referred = np.ones(len(actions), bool), actions == "flag", actions == "refer"
    if np.isin(actions, ("refer", "automatic")).any():
        shares = {"referred": (referred, every), "error": (~hits, ~referred)}
    else:
        shares = {
            "flagged": (flagged, every),
            "recall": (flagged, hits),
            "precision": (hits, flagged),
        }
    return {
        name: measure_rate(marked[among], weight[among], confidence)
        for name, (marked, among) in shares.items()
        if among.any()
    }


def tabulate_coverage(
    covered: np.ndarray, sizes: np.ndarray, by: Any, *, weight: np.ndarray, confidence: float = 0.95
) -> list[Coverage]:
    """Return a line for each distinct value of ``by``, from the result of a model's ``covers``.

    ``weight`` is each row's share of an independent observation.
    """
    names, codes = read_groups(by, len(covered))
    table = []
    for code, where in by_code(codes):
        rate = measure_rate(covered[where], weight[where], confidence)
        size = float(sizes[where].mean())
        table.append(Coverage(names[code], len(where), int(covered[where].sum()), *rate, size))
    return table


def format_coverage(table: Iterable[Coverage]) -> str:
    """Write a coverage table as aligned text."""
    lines = [("group", "rows", "coverage", "bounds", "size")]
    for line in table:
        bounds, size = f"{line.low:.1%} to {line.high:.1%}", format_estimate(line.size)
        lines.append((format_value(line.group), str(line.n), f"{line.coverage:.1%}", bounds, size))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.rjust, cells, widths)) for cells in lines)


def _ends_and_values(intervals: Any, actuals: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    intervals, y = np.asarray(intervals, float), np.asarray(actuals, float)
    if intervals.ndim == 2 and y.shape[1:] == (1,):
        y = y[:, 0]
    if intervals.shape != (*y.shape, 2):
        raise ValueError(
            f"Each actual value needs one interval of two ends; got the shapes {y.shape} and "
            f"{intervals.shape}."
        )
    return intervals[..., 0], intervals[..., 1], check_finite("An actual value", y)
