"""Which input columns each split is credited to."""

import math

import numpy as np
from scipy import sparse

from stumpworks.data.schema import FLAT_TYPES, Schema
from stumpworks.engine.tree import Tree


def split_credit(tree: Tree, schema: Schema) -> sparse.csr_array:
    """Return a (nodes, flat columns) matrix in which the row of each split sums to 1.

    A stump that does not name its sources shares the credit evenly over its input. One on text,
    which has no columns, credits none.
    """
    plain = np.flatnonzero(tree.column >= 0)
    nodes, columns, shares = [plain], [tree.column[plain]], [np.ones(len(plain))]
    for node, (stump, data_type) in tree.stumps.items():
        if data_type in FLAT_TYPES:
            width = math.prod(schema.shapes[data_type])
            sources = stump.source_columns() or dict.fromkeys(range(width), 1.0)
            weights = np.fromiter(sources.values(), float)
            nodes.append(np.full(len(sources), node))
            columns.append(schema.flat_offset(data_type) + np.fromiter(sources, int))
            shares.append(weights / weights.sum())
    places = np.concatenate(nodes), np.concatenate(columns)
    return sparse.csr_array((np.concatenate(shares), places), (len(tree), schema.n_flat_columns))


def feature_importances(tree: Tree, schema: Schema) -> np.ndarray:
    """Return each flat column's share of the total fall in impurity."""
    loss = tree.impurity * tree.weight
    fall = np.where(tree.is_leaf, 0.0, loss - loss[tree.left] - loss[tree.left + 1]).clip(min=0)
    return split_credit(tree, schema).T @ (fall / (fall.sum() or 1.0))
