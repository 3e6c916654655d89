"""Which input columns each split, and each prediction, is credited to."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from stumpworks.data.schema import FLAT_TYPES, Schema
from stumpworks.tree.tree import Tree


class Interpretation(NamedTuple):
    """Predictions, split into the root's value and the parts that each column adds to it.

    The last axis runs over the classes, or over the targets. One numeric target has none.

    Attributes
    ----------
    prediction : ndarray of shape (rows,) or (rows, slots)
        The predicted value, or the probability of each class.
    bias : ndarray of the same shape
        The root's value.
    contributions : ndarray of shape (rows, columns) or (rows, columns, slots)
        They sum to ``prediction - bias``. In joint mode, one dictionary for each row, keyed by
        tuples of columns.
    """

    prediction: np.ndarray
    bias: np.ndarray
    contributions: Any


def credited_names(schema: Schema) -> list[str]:
    """Name what can be credited: the flat columns, then each input that has none, such as text."""
    return [schema.flat_column(j).name for j in range(schema.n_flat_columns)] + _wholes(schema)


def split_credit(tree: Tree, schema: Schema) -> sparse.csr_array:
    """Return a (nodes, `credited_names`) matrix in which the row of each split sums to 1.

    A stump that does not name its sources shares the credit evenly over its input.
    """
    plain, wholes = np.flatnonzero(tree.column >= 0), _wholes(schema)
    nodes, columns, shares = [plain], [tree.column[plain]], [np.ones(len(plain))]
    for node, (stump, data_type) in tree.stumps.items():
        if data_type in wholes:
            sources, offset = {0: 1.0}, schema.n_flat_columns + wholes.index(data_type)
        else:
            width, offset = math.prod(schema.shapes[data_type]), schema.flat_offset(data_type)
            sources = stump.source_columns() or dict.fromkeys(range(width), 1.0)
        weights = np.fromiter(sources.values(), float)
        nodes.append(np.full(len(sources), node))
        columns.append(offset + np.fromiter(sources, int))
        shares.append(weights / weights.sum())
    places = np.concatenate(nodes), np.concatenate(columns)
    shape = len(tree), schema.n_flat_columns + len(wholes)
    return sparse.csr_array((np.concatenate(shares), places), shape)


def feature_importances(tree: Tree, schema: Schema, within: np.ndarray | None = None) -> np.ndarray:
    """Return the share of the total fall in impurity of each of `credited_names`.

    ``within`` holds the gains of a leaf model, which are added.
    """
    fall, within = tree.gains(), np.zeros(0) if within is None else within
    total = fall.sum() + within.sum() or 1.0
    shares = split_credit(tree, schema).T @ (fall / total)
    shares[: len(within)] += within / total
    return shares


def contributions(
    tree: Tree, schema: Schema, leaves: np.ndarray, within: np.ndarray | None = None
) -> np.ndarray:
    """Split each leaf's value, less the root's, into (leaves, `credited_names`, slots) parts.

    ``within`` holds the contributions of a leaf model, which are added.
    """
    distinct, places = np.unique(leaves, return_inverse=True)
    paths = sparse.csr_array(tree.paths(distinct))[:, 1:]
    parents = tree.parent[1:]
    credit, steps = split_credit(tree, schema)[parents], tree.value[1:] - tree.value[parents]
    parts = [((paths * step) @ credit).toarray() for step in steps.T]
    total = np.stack(parts, axis=-1)[places]
    if within is not None:
        total[:, : within.shape[1]] += within
    return total


def joint_contributions(
    tree: Tree, schema: Schema, leaves: np.ndarray, within: np.ndarray | None = None
) -> list[dict[tuple[int, ...], np.ndarray]]:
    """Credit each step of each leaf's path to the set of all the columns met so far."""
    credit, by_leaf = split_credit(tree, schema), {}
    for leaf in np.unique(leaves):
        path, met = tree.paths(np.array([leaf])).indices, set()
        parts: dict[tuple[int, ...], np.ndarray] = {}
        for parent, child in pairwise(path):
            met.update(credit.indices[credit.indptr[parent] : credit.indptr[parent + 1]].tolist())
            key = tuple(sorted(met))
            parts[key] = parts.get(key, 0) + tree.value[child] - tree.value[parent]
        by_leaf[leaf] = parts
    rows = [dict(by_leaf[leaf]) for leaf in leaves]
    for row, terms in zip(rows, () if within is None else within, strict=False):
        on_path = max(row, key=len, default=())
        for j in np.flatnonzero(terms.any(axis=1)).tolist():
            key = tuple(sorted({*on_path, j}))
            row[key] = row.get(key, 0) + terms[j]
    return rows


def _wholes(schema: Schema) -> list[str]:
    return [data_type for data_type in schema.shapes if data_type not in FLAT_TYPES]
