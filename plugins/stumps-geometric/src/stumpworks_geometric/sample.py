"""The rows of one node on which features are sought."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import (
    Column,
    Limits,
    NodeContext,
    Target,
    categorical_positions,
    column_gains,
    count_repeats,
    read_labels,
    read_values,
    read_weights,
)
from stumpworks_geometric.kernels.scaling import measure_columns
from stumpworks_geometric.kernels.screening import Outcomes

# Standardised values are cut off here, so that no single row steers a search.
_REACH = 50.0


@dataclass(frozen=True)
class Sample:
    """A node's rows, or a weighted draw of them if they are many.

    Attributes
    ----------
    values : ndarray of shape (columns, rows)
        The encoded table, transposed.
    target : Target
        The rows' targets and weights.
    limits : Limits
        The least size of a leaf, in proportion to the draw.
    columns : tuple of Column
        The table's columns.
    n_observations : float
        How many equally weighted rows the whole node is worth.
    """

    values: np.ndarray
    target: Target
    limits: Limits
    columns: tuple[Column, ...]
    n_observations: float

    @classmethod
    def of_node(
        cls, X: Any, y: Any, idx: Any, sample_weight: Any, context: NodeContext | None, size: int
    ) -> Self:
        """Take at most ``size`` rows, given the arguments of a transformer's ``fit``."""
        X = np.asarray(X, np.float64)
        rows = np.arange(len(X)) if idx is None else np.asarray(idx)
        if context:
            target, limits, columns = context.target, context.limits, context.columns
        else:
            weight = read_weights(sample_weight, len(X))
            if weight is not None:
                rows = rows[weight[rows] > 0]
            target, limits = _read_target(np.asarray(y), weight).take(rows), Limits()
            columns = tuple(Column(f"X_{j}") for j in range(X.shape[1]))
        worth = _count_observations(target)
        if len(rows) > size:
            drawn, target = _draw(target, size)
            least = max(1, limits.min_samples_leaf * len(drawn) // len(rows))
            rows, limits = rows[drawn], replace(limits, min_samples_leaf=least)
        return cls(np.ascontiguousarray(X[rows].T), target, limits, columns, worth)

    @cached_property
    def categorical(self) -> list[int]:
        """The positions of the categories."""
        return categorical_positions(self.columns)

    @cached_property
    def weight(self) -> np.ndarray:
        """The rows' weights, scaled to add up to `n_observations`."""
        return _weights(self.target) * (self.n_observations / self.target.total_weight)

    @cached_property
    def outcomes(self) -> Outcomes:
        """The targets, as the kernels take them."""
        return _outcomes(self.target, self.weight)

    @cached_property
    def moments(self) -> np.ndarray:
        """The mean and the deviation of each column. That of a constant is 0."""
        moments = np.empty((2, len(self.values)))
        measure_columns(self.values, self.weight, moments)
        return moments

    def standardised(self) -> np.ndarray:
        """Return the columns in deviations from their means; a constant one as zeros."""
        mean, deviation = self.moments[:, :, None]
        with np.errstate(over="ignore"):
            scaled = (self.values - mean) / np.where(deviation > 0, deviation, np.inf)
        return scaled.clip(-_REACH, _REACH, out=scaled)

    def gains(self, features: np.ndarray, categorical: Any = ()) -> np.ndarray:
        """Return the exact gain of each row of a (features, rows) matrix."""
        return column_gains(features.T, self.target, self.limits, categorical)


def best_first(gains: np.ndarray) -> np.ndarray:
    """Order positions by falling gain. Gains equal but for rounding keep their order."""
    top = gains.max(initial=0.0) or 1.0
    return np.argsort(-(gains / top).round(9), kind="stable")


def _read_target(y: np.ndarray, weight: np.ndarray | None) -> Target:
    if y.dtype.kind == "f":
        return Target(read_values(y, len(y)), "squared_error", (), weight, count_repeats(weight))
    classes, codes = read_labels(y, len(y))
    return Target(codes, "gini", tuple(map(len, classes)), weight, count_repeats(weight))


def _weights(target: Target) -> np.ndarray:
    return np.ones(len(target.y)) if target.weight is None else target.weight


def _count_observations(target: Target) -> float:
    """Return Kish's effective sample size, with repeated rows counted in full."""
    if target.weight is None:
        return len(target.y)
    share = target.weight / target.total_weight
    return float(1 / (share * share / (1 if target.repeats is None else target.repeats)).sum())


def _outcomes(target: Target, weight: np.ndarray) -> Outcomes:
    y, share = target.y.T, weight / weight.sum()
    if target.n_classes:
        slot, value = y + np.cumsum((0, *target.n_classes[:-1]))[:, None], np.ones(y.shape)
    else:
        slot, value = np.indices(y.shape)[0], y - y[:, :1]
        value /= np.abs(value).max() or 1.0
        value -= (value * share).sum(axis=1, keepdims=True)
    mean = np.bincount(slot.ravel(), (value * share).ravel(), target.n_slots)
    return Outcomes(slot.astype(np.uint32, order="C"), np.ascontiguousarray(value), weight, mean)


def _draw(target: Target, size: int) -> tuple[np.ndarray, Target]:
    """Draw rows by weight, favouring rare classes and far values, and reweigh them to match."""
    weight = _weights(target)
    slot, value, _, mean = _outcomes(target, weight)
    surprise = np.abs(value - mean[slot]).sum(axis=0)
    favour = 1 + surprise / (np.average(surprise, weights=weight) or 1.0)
    reach = np.cumsum(weight * favour)
    # One row from each stretch, at a place that follows no period of the data.
    places = np.arange(size) + np.random.default_rng(0).random(size)
    hits = np.searchsorted(reach[:-1], places * (reach[-1] / size))
    drawn, counts = np.unique(hits, return_counts=True)
    weight = counts / favour[drawn]
    weight *= target.total_weight / weight.sum()
    return drawn, replace(target, y=target.y[drawn], weight=weight, repeats=None)
