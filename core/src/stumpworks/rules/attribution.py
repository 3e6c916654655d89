"""Feature importance, and each feature's contribution to a prediction."""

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


def feature_names(schema: Schema) -> list[str]:
    """Name the flat columns, and then each input that has none, such as text."""
    columns = [schema.flat_column(j).name for j in range(schema.n_flat_columns)]
    return columns + [name for name in schema.shapes if name not in FLAT_TYPES]


def feature_importances(tree: Tree, schema: Schema, within: np.ndarray | None = None) -> np.ndarray:
    """Return the share of the total fall in impurity of each of `feature_names`.

    ``within`` holds the gains of a leaf model, which are added.
    """
    fall, within = tree.gains(), np.zeros(0) if within is None else within
    total = fall.sum() + within.sum() or 1.0
    shares = tree.split_shares(schema).T @ (fall / total)
    shares[: len(within)] += within / total
    return shares


def contributions(
    tree: Tree, schema: Schema, leaves: np.ndarray, within: np.ndarray | None = None
) -> np.ndarray:
    """Split each leaf's value, less the root's, into (leaves, `feature_names`, slots) parts.

    ``within`` holds the contributions of a leaf model, which are added.
    """
    distinct, places = np.unique(leaves, return_inverse=True)
    paths = sparse.csr_array(tree.paths(distinct))[:, 1:]
    parents = tree.parent[1:]
    shares, steps = tree.split_shares(schema)[parents], tree.value[1:] - tree.value[parents]
    parts = [((paths * step) @ shares).toarray() for step in steps.T]
    total = np.stack(parts, axis=-1)[places]
    if within is not None:
        total[:, : within.shape[1]] += within
    return total


def joint_contributions(
    tree: Tree, schema: Schema, leaves: np.ndarray, within: np.ndarray | None = None
) -> list[dict[tuple[int, ...], np.ndarray]]:
    """Attribute each step of each leaf's path to the set of all the columns met so far."""
    shares, by_leaf = tree.split_shares(schema), {}
    for leaf in np.unique(leaves):
        path, met = tree.paths(np.array([leaf])).indices, set()
        parts: dict[tuple[int, ...], np.ndarray] = {}
        for parent, child in pairwise(path):
            met.update(shares.indices[shares.indptr[parent] : shares.indptr[parent + 1]].tolist())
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
