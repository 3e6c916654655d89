"""A node's targets as the searches take them, and a draw of rows that stands for them all."""

from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from stumpworks.toolkit import ClassificationTask, RegressionTask, Target


def read_target(y: np.ndarray, weight: np.ndarray | None) -> Target:
    """Describe targets that no tree has read. Floats mean regression."""
    task = RegressionTask() if y.dtype.kind == "f" else ClassificationTask()
    return task.read_target(y, len(y), weight)


def weights_of(target: Target) -> np.ndarray:
    """Return each row's weight, which is 1 if none was given."""
    return np.ones(len(target.y)) if target.weight is None else target.weight


def count_observations(target: Target) -> float:
    """Return Kish's effective sample size, with repeated rows counted in full."""
    if target.weight is None:
        return len(target.y)
    share = target.weight / target.total_weight
    return float(1 / (share * share / (1 if target.repeats is None else target.repeats)).sum())


def as_vectors(target: Target, weight: np.ndarray) -> tuple[Any, Any, Any, Any]:
    """Return the ``slot``, ``value``, ``weight`` and ``mean`` of `Outcomes`."""
    y, share = target.y.T, weight / weight.sum()
    if target.n_classes:
        starts = [[start] for start in accumulate(target.n_classes[:-1], initial=0)]
        slot, value = y + starts, np.ones(y.shape)
    else:
        slot, value = np.arange(len(y)).repeat(y.shape[1]).reshape(y.shape), y - y[:, :1]
        value /= np.abs(value).max() or 1.0
        value -= (value * share).sum(axis=1, keepdims=True)
    mean = np.bincount(slot.ravel(), (value * share).ravel(), target.n_slots)
    return slot.astype(np.uint32, order="C"), np.ascontiguousarray(value), weight, mean


def draw_rows(target: Target, size: int) -> tuple[np.ndarray, Target]:
    """Draw rows by weight, favouring rare classes and far values, and reweigh them to match."""
    weight = weights_of(target)
    slot, value, _, mean = as_vectors(target, weight)
    surprise = np.abs(value - mean[slot]).sum(axis=0)
    favour = 1 + surprise / (np.average(surprise, weights=weight) or 1.0)
    reach = np.cumsum(weight * favour)
    # One row from each stretch, at a place that follows no period of the data.
    places = np.arange(size) + _jitter(size)
    hits = np.searchsorted(reach[:-1], places * (reach[-1] / size))
    drawn, counts = np.unique(hits, return_counts=True)
    weight = counts / favour[drawn]
    weight *= target.total_weight / weight.sum()
    return drawn, replace(target, y=target.y[drawn], weight=weight, repeats=None)


@lru_cache(maxsize=8)
def _jitter(size: int) -> np.ndarray:
    return np.random.default_rng(0).random(size)
