"""The rows of one node on which features are sought."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import (
    TIE,
    Column,
    Limits,
    NodeContext,
    Target,
    categorical_positions,
    check_number,
    column_gains,
    read_weights,
)
from stumpworks_geometric.kernels.scaling import measure_columns, scale_columns
from stumpworks_geometric.kernels.screening import Outcomes
from stumpworks_geometric.ranking import best_first
from stumpworks_geometric.targets import (
    as_vectors,
    count_observations,
    draw_rows,
    read_target,
    weights_of,
)

# Standardised values are cut off here, so that no single row steers a search.
_REACH = 50.0
_GROUPS = 32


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
    least_share : float
        The least share of the weight in a leaf, for searches that only estimate gains.
    """

    values: np.ndarray
    target: Target
    limits: Limits
    columns: tuple[Column, ...]
    n_observations: float
    least_share: float
    _draws: dict[int, tuple[np.ndarray, Outcomes]] = field(default_factory=dict, init=False)

    @classmethod
    def of_node(
        cls, X: Any, y: Any, idx: Any, sample_weight: Any, context: NodeContext | None, size: int
    ) -> Self:
        """Take at most ``size`` rows, given the arguments of a transformer's ``fit``."""
        X, size = np.asarray(X, np.float64), check_number("max_rows", size, 2, whole=True)
        rows = np.arange(len(X)) if idx is None else np.asarray(idx)
        if context:
            target, limits, columns = context.target, context.limits, context.columns
        else:
            weight = read_weights(sample_weight, len(X))
            if weight is not None:
                rows = rows[weight[rows] > 0]
            target, limits = read_target(np.asarray(y), weight).take(rows), Limits()
            columns = tuple(Column(f"X_{j}") for j in range(X.shape[1]))
        worth = count_observations(target)
        least = max(limits.min_samples_leaf / len(rows) * (limits.min_samples_leaf > 1), TIE)
        least = max(least, limits.min_weight_leaf / target.total_weight)
        if len(rows) > size:
            drawn, target = draw_rows(target, size)
            fewer = max(1, limits.min_samples_leaf * len(drawn) // len(rows))
            rows, limits = rows[drawn], replace(limits, min_samples_leaf=fewer)
        return cls(np.ascontiguousarray(X[rows].T), target, limits, columns, worth, least)

    def merged(self) -> Self:
        """Sort the rows by their contents, and merge equal ones into one of their total weight.

        What is then done by position depends neither on the rows' order nor on their repetition.
        """
        mix = np.sqrt(np.arange(len(self.values)) + np.pi)[:, None]
        key = (np.fmin(self.standardised, 2 * _REACH) * mix).sum(axis=0)
        order = np.lexsort((*self.target.y.T, key))
        values, y = self.values.take(order, axis=1), self.target.y[order]
        bits = values.view(np.int64)
        differs = (bits[:, 1:] != bits[:, :-1]).any(axis=0) | (y[1:] != y[:-1]).any(axis=1)
        firsts = np.flatnonzero(np.append(True, differs))
        weight = np.add.reduceat(weights_of(self.target)[order], firsts)
        target = replace(self.target, y=y[firsts], weight=weight, repeats=None)
        return replace(self, values=values.take(firsts, axis=1), target=target)

    def with_table(self, values: np.ndarray) -> Self:
        """Describe the same rows by other numbers, given as a (columns, rows) matrix."""
        return replace(self, values=values, columns=(Column(""),) * len(values))

    def thinned(self, size: int) -> tuple[np.ndarray, Outcomes]:
        """Return at most ``size`` of the rows, with outcomes that stand for all."""
        if size >= len(self.weight):
            return np.arange(len(self.weight)), self.outcomes
        if size not in self._draws:
            rows, target = draw_rows(self.target, size)
            self._draws[size] = rows, self._outcomes_of(target)
        return self._draws[size]

    @cached_property
    def categorical(self) -> list[int]:
        """The positions of the categories."""
        return categorical_positions(self.columns)

    @cached_property
    def weight(self) -> np.ndarray:
        """The rows' weights, scaled to add up to `n_observations`."""
        return self.outcomes.weight

    @cached_property
    def outcomes(self) -> Outcomes:
        """The targets, as the kernels take them."""
        return self._outcomes_of(self.target)

    @cached_property
    def noise(self) -> float:
        """The gain that one degree of freedom yields by chance, in the units of `outcomes`."""
        slot, value, weight, mean, _ = self.outcomes
        squares = np.bincount(slot.ravel(), (value * value * weight).ravel(), len(mean))
        variances = (squares / self.n_observations - mean * mean).tolist()
        # A split can exploit one contrast, such as that of two classes.
        return min(sum(variances), 2 * max(variances))

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """The rows of each class, heaviest first, or those below and above the mean."""
        slot, value = self.outcomes[:2]
        labels = slot if self.target.n_classes else value > 0
        labels = next((each for each in labels if (each != each[0]).any()), labels[0])
        weights = np.bincount(labels, self.weight)
        return [np.flatnonzero(labels == k) for k in best_first(weights)[:_GROUPS] if weights[k]]

    @cached_property
    def addable(self) -> np.ndarray:
        """A mask of the numbers that vary, and that rules show as components see them."""
        plain = [column.kind == "number" and not column.origin for column in self.columns]
        return (self.moments[1] > 0) & plain

    @cached_property
    def moments(self) -> np.ndarray:
        """The mean and the deviation of each column. That of a constant is 0."""
        moments = np.empty((2, len(self.values)))
        measure_columns(self.values, self.weight, moments)
        return moments

    @cached_property
    def standardised(self) -> np.ndarray:
        """The columns in deviations from their means; a constant one as zeros."""
        scaled = np.empty(self.values.shape)
        scale_columns(self.values, self.moments, _REACH, scaled)
        return scaled

    def gains(self, positions: list[int], *others: np.ndarray) -> np.ndarray:
        """Return the exact gains of some columns, and then of other features."""
        features = np.array([*(self.values[j] for j in positions), *others]).T
        categorical = [k for k, j in enumerate(positions) if self.columns[j].levels]
        return column_gains(features, self.target, self.limits, categorical)

    def trust(self, gain: float, n_candidates: float) -> float:
        """Return the share to count of a gain that was the best of many."""
        chance = 2 * self.noise * math.log(max(n_candidates / len(self.values), 1))
        return float(gain / (gain + chance)) if gain > 0 else 1.0

    def _outcomes_of(self, target: Target) -> Outcomes:
        weight = weights_of(target) * (self.n_observations / target.total_weight)
        return Outcomes(*as_vectors(target, weight), self.least_share)
