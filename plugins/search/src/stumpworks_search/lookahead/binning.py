"""A node's rows as the kernels take them: sampled if they are many, and binned."""

import numpy as np
from scipy.special import entr, kl_div

from stumpworks.toolkit import TIE, Target, TreeBuilder
from stumpworks_search.lookahead.kernels.binning import find_edges, write_places
from stumpworks_search.lookahead.kernels.layout import SPEC, Record

_ROWS_FOR_EDGES = 1024
_LEAST_WEIGHT = 1e-12  # A smaller share of a node's weight is lost in rounding.


def row_mass(target: Target) -> np.ndarray:
    """Return each row's share of the attention: half by its weight, half by its squared error.

    Samples and bins that follow it do not miss a rare class or a long tail.
    """
    weight = np.ones(len(target.y)) if target.weight is None else target.weight
    weight, errors = weight / weight.sum(), np.zeros(len(target.y))
    for y in target.y.T:
        errors += 1 - np.bincount(y, weight)[y] if target.n_classes else (y - weight @ y) ** 2
    return weight / 2 + weight * errors / (2 * (weight @ errors) or 1)


def sample(mass: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw about ``size`` rows by mass; return them, and how many rows each stands for."""
    if len(mass) <= size:
        return np.arange(len(mass)), np.ones(len(mass))
    chances = np.minimum(mass * (size / mass.sum()), 1)
    drawn = np.flatnonzero(np.random.default_rng(0).random(len(mass)) < chances)
    return drawn, 1 / chances[drawn]


def bin_columns(
    columns: np.ndarray, mass: np.ndarray, n_levels: np.ndarray, width: int, n_bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the edges of (columns, rows) values, each column's first bin, and the rows' places."""
    drawn, counts = sample(mass, _ROWS_FOR_EDGES)
    some, is_category = columns.take(drawn, axis=1), n_levels > 0
    edges, sizes = np.full((len(columns), n_bins), np.inf), np.empty(len(columns), np.int64)
    find_edges(some, some.argsort(axis=1), mass[drawn] * counts, edges, sizes)
    first = np.append(0, np.cumsum(np.where(is_category, n_levels, sizes) + 1))
    places = np.empty(columns.shape[::-1], np.uint32)
    write_places(columns, edges, first, is_category, width, places)
    return edges, first, places


def row_entries(target: Target, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the slots and the amounts that rows add to a bin, and what was taken off a target."""
    at, centre = int(target.weight is not None), 0.0
    weight = counts if target.weight is None else counts * target.weight
    slots, amounts = np.ones((2, target.y.shape[1] + at, len(counts)))
    amounts[:] = weight
    for j, y in enumerate(target.y.T):
        if target.n_classes in ((), (2,)):
            if not target.n_classes and target.criterion != "poisson":
                centre = weight @ y / weight.sum()  # Sums of squares would lose their digits.
            slots[j], amounts[j] = 1 + at + j, weight * (y - centre)
        else:
            slots[j] = 1 + at + sum(target.n_classes[:j]) + y
    return slots.astype(np.uint64), amounts, centre


def make_spec(node: TreeBuilder, target: Target, counts: np.ndarray, error_weight: float) -> Record:
    """Pack the scalars of a node's problem, given the target of the rows that stand for it."""
    whole, limits = node.training.target, node.training.limits
    weight = counts if target.weight is None else counts * target.weight
    total, at = weight.sum(), int(target.weight is not None)
    if target.n_classes:
        shares = np.concatenate([np.bincount(y, weight) for y in target.y.T]) / total
        is_logarithmic, variance = target.criterion != "gini", 0.0
        loss = total * (entr(shares) if is_logarithmic else shares * (1 - shares)).sum()
        loss += total * error_weight * (1 - shares.max())
    else:
        is_logarithmic, means = target.criterion == "poisson", weight @ target.y / total
        squares = weight @ (target.y - means) ** 2
        variance = squares.mean() / total
        loss = (weight @ kl_div(target.y, means) if is_logarithmic else squares).sum()
    fields = (
        1 + at + (1 if target.n_classes == (2,) else target.n_slots),
        at,
        is_logarithmic,
        bool(target.n_classes),
        limits.max_depth - node.depth,
        limits.least_rows_to_split - 0.5,  # Rows of a sample count for fractions.
        limits.min_samples_leaf - 0.5,
        max(limits.least_leaf_weight, _LEAST_WEIGHT * total),
        limits.min_impurity_decrease * whole.total_weight * whole.loss_per_impurity,
        TIE * loss,
        variance,
        weight @ (weight if target.repeats is None else weight / target.repeats) / total,
        loss,
        total,
        error_weight,
    )
    return np.array([fields], SPEC)[0]
