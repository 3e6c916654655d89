"""Guards against categories of so many levels that they fit any target by chance."""

import math
from dataclasses import replace

import numpy as np

from stumpworks.base.target import Target
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.engine.search import best_split
from stumpworks.tree.training import Training

FEW_LEVELS = 12
# An identifier has levels for a third of all rows or, if mostly missing, for nearly every value.
_SHARE_OF_ROWS, _SHARE_OF_VALUES = 1 / 3, 0.9
# The search leaves a trace of trust to a category that looks like chance.
_NO_TRUST = 1e-5


def many_level_columns(training: Training) -> list[int]:
    """Return the unordered categories, but for identifiers, of more than `FEW_LEVELS` levels."""
    return [
        j
        for j, column in enumerate(training.schema.columns)
        if len(column.levels) > FEW_LEVELS and not column.ordered and j not in training.identifiers
    ]


def mark_identifiers(training: Training) -> Training:
    """List the identifiers, whose levels no stump may see.

    Discounting their gain is not enough: a node of two rows has only two levels, and a node that
    draws columns may draw no other. Other categories of many levels keep the discount, for which
    weights count as observations only in a frequency table.
    """
    if not (many := many_level_columns(training)):
        return training
    table, by_row = training.data[DATA_TYPE_TABULAR], replace(training.target, repeats=None)
    found = [j for j in many if _is_identifier(table[:, j], by_row)]
    target = training.target
    if target.repeats is not None and found != many and not _is_full_grid(table, found):
        target = by_row
    return replace(training, target=target, identifiers=tuple(found))


def _is_identifier(codes: np.ndarray, target: Target) -> bool:
    """Tell whether a category has few rows to a level, and its levels differ only by chance."""
    rows = np.flatnonzero(~np.isnan(codes))
    n_levels = np.count_nonzero(np.bincount(codes[rows].astype(np.intp)))
    least = min(_SHARE_OF_ROWS * len(codes), _SHARE_OF_VALUES * len(rows))
    if n_levels <= FEW_LEVELS or n_levels < least:
        return False
    if n_levels == len(rows):
        return True
    split = best_split(codes[rows, None], target.take(rows), categorical=[0])
    return split is None or split.trust < _NO_TRUST


def _is_full_grid(table: np.ndarray, left_out: list[int]) -> bool:
    """Tell whether there are as many rows as combinations of values, as in a frequency table."""
    sizes = (len(np.unique(column)) for j, column in enumerate(table.T) if j not in left_out)
    return math.prod(sizes) <= len(table)
