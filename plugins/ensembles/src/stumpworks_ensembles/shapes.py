"""Shape functions: tables of scores over the cells of one column, or of a pair."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import Schema, categorical_positions
from stumpworks_ensembles.kernels.cells import count_edges_below

Edges = np.ndarray | None
# Up to so many, a shape that varies reads every level: its picture shows them all.
_MOST_LEVELS_SHOWN = 64


@dataclass(frozen=True, eq=False)
class Shape:
    """One term of an additive model.

    A numeric column's cells are ``x <= edges[0]``, ..., ``x > edges[-1]``, and missing. A
    category's are its levels, missing, and unseen.

    Attributes
    ----------
    name : str
        The column's name, or the two names joined by " & ".
    columns : tuple of int
        The positions, for `Schema.flat_column`.
    edges : tuple
        For each column, its sorted thresholds; None for a category.
    values : ndarray
        An axis of cells for each column, then an axis of scores. Their weighted mean is zero.
    weights : ndarray
        The weight of the training rows in each cell.
    """

    name: str
    columns: tuple[int, ...]
    edges: tuple[Edges, ...]
    values: np.ndarray
    weights: np.ndarray

    @property
    def importance(self) -> float:
        """The mean absolute score of the training rows."""
        return float(np.average(np.abs(self.values).mean(axis=-1), weights=self.weights))

    def get_state(self) -> dict[str, Any]:
        """Return all but the name, which the schema gives."""
        return {name: value for name, value in vars(self).items() if name != "name"}

    @classmethod
    def from_state(cls, state: dict[str, Any], schema: Schema, n_scores: int) -> Self:
        """Rebuild a shape from `get_state`, and check it."""
        columns, edges, values = tuple(state["columns"]), tuple(state["edges"]), state["values"]
        if len(columns) not in (1, 2) or not all(
            type(j) is int and 0 <= j < schema.n_flat_columns for j in columns
        ):
            raise ValueError("a shape's columns are out of range")
        grid = tuple(len(cell_values(schema, j, e)) for j, e in zip(columns, edges, strict=True))
        numbers = values, state["weights"], *(each for each in edges if each is not None)
        if (
            values.shape != (*grid, n_scores)
            or state["weights"].shape != grid
            or not all(each.dtype == float and np.isfinite(each).all() for each in numbers)
            or any((np.diff(each) <= 0).any() for each in numbers[2:])
            or [e is None for e in edges] != [is_category(schema, j) for j in columns]
        ):
            raise ValueError("a shape does not match its columns")
        return cls(term_name(schema, columns), columns, edges, values, state["weights"])


def without_unread_cells(schema: Schema, shapes: list[Shape]) -> tuple[Schema, list[Shape]]:
    """Merge the levels that every shape scores as an unseen one into the cell of unseen levels."""
    columns, shapes = list(schema.columns), list(shapes)
    for j in categorical_positions(columns):
        axes = {k: shape.columns.index(j) for k, shape in enumerate(shapes) if j in shape.columns}
        levels = columns[j].levels
        differs = np.zeros(len(levels), bool)
        for k, axis in axes.items():
            cells = np.moveaxis(shapes[k].values, axis, 0).reshape(len(levels) + 2, -1)
            differs |= (cells[:-2] != cells[-1]).any(axis=1)
        differs |= differs.any() and len(levels) <= _MOST_LEVELS_SHOWN
        columns[j] = columns[j].keeping(np.flatnonzero(differs).tolist() or None)
        kept = set(columns[j].levels)
        is_kept = np.array([*(level in kept for level in levels), True, True])
        for k, axis in axes.items():
            values, weights = shapes[k].values.compress(is_kept, axis), shapes[k].weights
            merged = weights.compress(is_kept, axis)
            np.moveaxis(merged, axis, 0)[-1] += weights.compress(~is_kept, axis).sum(axis)
            shapes[k] = replace(shapes[k], values=values, weights=merged)
    return replace(schema, columns=tuple(columns)), shapes


def is_category(schema: Schema, position: int) -> bool:
    """Tell whether a flat column is a category."""
    return schema.flat_column(position).kind == "category"


def term_name(schema: Schema, columns: tuple[int, ...]) -> str:
    """Name a term after its columns."""
    return " & ".join(schema.flat_column(j).name for j in columns)


def cell_values(schema: Schema, position: int, edges: Edges) -> np.ndarray:
    """Return an encoded value that falls in each of a column's cells."""
    if edges is None:
        return np.r_[: len(schema.flat_column(position).levels), np.nan, -1]
    return np.r_[edges, np.inf, np.nan]


def find_cells(values: np.ndarray, edges: Edges, n_cells: int) -> np.ndarray:
    """Return the cell of each encoded training value."""
    if edges is None:
        return np.where(np.isnan(values), n_cells - 2, values).astype(np.intp)
    cells = np.empty(len(values), np.intp)
    count_edges_below(np.array(values, float), np.array(edges, float), n_cells - 1, cells)
    return cells
