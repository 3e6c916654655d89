"""A tree as plain data, and the checks that make a loaded one safe to run."""

import math
from typing import Any

import numpy as np

from stumpworks.base.stump import BaseStump
from stumpworks.data.column import CATEGORY, TIMES, UNSEEN
from stumpworks.data.schema import FLAT_TYPES, Schema
from stumpworks.engine.kernels.layout import LEAF
from stumpworks.tree.tree import NODE_ARRAYS, PlacedStump, Tree, number_children


def tree_state(tree: Tree) -> dict[str, Any]:
    """Return a tree's arrays and stumps."""
    state: dict[str, Any] = {name: getattr(tree, name) for name in NODE_ARRAYS}
    state["levels"] = tree.levels.astype(np.int64)
    state["stumps"] = [
        {"node": node, "data_type": placed.data_type, "stump": placed.stump}
        for node, placed in sorted(tree.stumps.items())
    ]
    if tree.counts is not None:
        state["counts"] = tree.counts
    if tree.is_adjusted:
        state["is_adjusted"] = True
    return state


def tree_from_state(state: dict[str, Any], schema: Schema, n_slots: int) -> Tree:
    """Rebuild a tree. Kernels check no bounds, so every index is checked here."""
    count = len(state["left"])
    for name, dtype in NODE_ARRAYS.items():
        array, shape = state[name], (count, n_slots) if name == "value" else (count,)
        sound = isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape
        _require(sound, f"{name} has the wrong type or shape")
    _require(state["levels"].dtype == np.int64 and state["levels"].ndim == 1, "levels is no list")
    stumps = {e["node"]: PlacedStump(e["stump"], e["data_type"]) for e in state["stumps"]}
    arrays = {name: state[name] for name in NODE_ARRAYS}
    if (counts := state.get("counts")) is not None:
        sound = counts.dtype == np.int64 and counts.shape == (count, n_slots) and counts.min() >= 0
        _require(sound, "counts do not match its nodes")
    tree = Tree(
        **arrays,
        levels=state["levels"].astype(np.float64),
        stumps=stumps,
        counts=counts,
        is_adjusted=bool(state.get("is_adjusted")),
    )
    _check_structure(tree, schema)
    _check_levels(tree, schema)
    _check_sources(tree, schema)
    for position, column in enumerate(schema.columns):
        if column.kind in TIMES:  # Raises if a threshold is no date.
            for threshold in tree.threshold[(tree.column == position) & (tree.threshold < np.inf)]:
                column.decode(threshold)
    statistics = (tree.value, tree.impurity, tree.weight)
    _require(all(np.isfinite(each).all() for each in statistics), "statistics are not finite")
    _require((tree.weight >= 0).all() and (tree.n_samples >= 0).all(), "sizes are negative")
    return tree


def _check_structure(tree: Tree, schema: Schema) -> None:
    inner = ~tree.is_leaf
    _require(
        len(tree) == 1 + 2 * inner.sum()
        and np.array_equal(tree.left, number_children(inner))
        and (tree.left[inner] > np.flatnonzero(inner)).all(),
        "nodes do not form a tree",
    )
    _require((tree.column[~inner] == LEAF).all(), "leaves test a column")
    _require(tree.column.max() < schema.n_flat_columns, "columns are out of range")
    _require(
        list(tree.stumps) == np.flatnonzero(inner & (tree.column < 0)).tolist()
        and all(isinstance(stump, BaseStump) for stump, _ in tree.stumps.values())
        and all(data_type in schema.shapes for _, data_type in tree.stumps.values()),
        "stumps do not match its nodes",
    )


def _check_levels(tree: Tree, schema: Schema) -> None:
    known = np.array([len(c.levels) if c.kind == CATEGORY else -1 for c in schema.columns] + [-1])
    in_table = (tree.column >= 0) & (tree.column < len(schema.columns))
    n_known = known[np.where(in_table, tree.column, -1)]
    is_list = np.isnan(tree.threshold)
    _require(
        np.where(n_known < 0, ~is_list, is_list | (tree.threshold >= UNSEEN)).all()
        and ((tree.n_levels >= 0) & (tree.n_levels <= np.where(is_list, n_known, 0))).all()
        and tree.n_levels.sum() == len(tree.levels),
        "categories do not match its columns",
    )
    owner = np.repeat(np.arange(len(tree)), tree.n_levels)
    _require(
        ((tree.levels >= 0) & (tree.levels < n_known[owner])).all()
        and ((np.diff(tree.levels) > 0) | (np.diff(owner) > 0)).all(),
        "levels are out of range or out of order",
    )


def _check_sources(tree: Tree, schema: Schema) -> None:
    for stump, data_type in tree.stumps.values():
        if data_type in FLAT_TYPES and (column := stump.input_column()) is not None:
            _require(
                0 <= column < math.prod(schema.shapes[data_type]), "stumps read absent columns"
            )


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(f"its tree's {fault}")
