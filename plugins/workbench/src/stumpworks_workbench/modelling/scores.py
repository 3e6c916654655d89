"""Scores of predictions, and their standard errors."""

from typing import Any

import numpy as np

from stumpworks.toolkit import as_distinct, read_cells

_RESAMPLES, _MOST_RESAMPLED_ROWS = 100, 5000


def score_rows(
    y: np.ndarray, predicted: np.ndarray, probability: Any, positive: Any, weight: np.ndarray
) -> dict[str, Any]:
    """Return the scores under a (resamples, rows) matrix of weights, one for each resample.

    They are those of classes if ``probability`` is not None. With a ``positive`` class, it is that
    class's. Importing scikit-learn's metrics would take longer than a small fit.
    """
    share = weight / weight.sum(axis=1, keepdims=True)
    if probability is None:
        return _regression_scores(y.reshape(len(y), -1), predicted.reshape(len(y), -1), share)
    classes = as_distinct(read_cells(y)).positions
    scores = {
        "accuracy": 1 - share @ (y != predicted),
        "majority_accuracy": np.array([np.bincount(classes, each).max() for each in share]),
    }
    if positive is not None and 0 < (is_positive := y == positive).sum() < len(y):
        scores["auc"] = _auc(is_positive, probability, share)
        scores["brier"] = share @ (probability - is_positive) ** 2
    return scores


def standard_errors(
    y: np.ndarray, predicted: np.ndarray, probability: Any, positive: Any, weight: Any, unit: Any
) -> dict[str, float]:
    """Return each score's standard error, by a Bayesian bootstrap of whole units.

    Of many rows it resamples some, and scales the result to the number of all units.
    """
    rng, n_units = np.random.default_rng(0), int(unit.max()) + 1
    kept = max(min(n_units, 50), n_units * min(len(y), _MOST_RESAMPLED_ROWS) // len(y))
    place = rng.permutation(n_units)[unit]
    rows = np.flatnonzero(place < kept)
    weights = rng.exponential(size=(_RESAMPLES, kept))[:, place[rows]] * weight[rows]
    chances = None if probability is None else probability[rows]
    scores = score_rows(y[rows], predicted[rows], chances, positive, weights)
    return {name: float(each.std() * np.sqrt(kept / n_units)) for name, each in scores.items()}


def _regression_scores(y: np.ndarray, predicted: np.ndarray, share: np.ndarray) -> dict[str, Any]:
    """Average over the targets."""
    errors, centred = y - predicted, y - y.mean(axis=0)
    squared, variance = share @ errors**2, share @ centred**2 - (share @ centred) ** 2
    is_varied = np.ptp(y, axis=0) > 0
    unexplained = np.divide(squared, variance, out=1.0 * (squared > 0), where=is_varied)
    return {
        "r2": 1 - unexplained.mean(axis=1) if len(y) > 1 else np.full(len(share), np.nan),
        "rmse": np.sqrt(squared).mean(axis=1),
        "mae": (share @ np.abs(errors)).mean(axis=1),
    }


def _auc(is_positive: np.ndarray, probability: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Return the chance that a positive row ranks above a negative one. Ties count half."""
    rank = np.unique(probability, return_inverse=True)[1]
    positives, negatives = (
        np.array([np.bincount(rank, each) for each in share * mask])
        for mask in (is_positive, ~is_positive)
    )
    below = negatives.cumsum(axis=1) - negatives / 2
    return (positives * below).sum(axis=1) / positives.sum(axis=1) / negatives.sum(axis=1)
