"""The smaller trees within a fitted one, and the chance in their losses."""

import copy
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from stumpworks_workbench.modelling.parts import splits_by_gain


def staged_moves(model: Any, X: Any) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield each child as its split is made: the number of splits so far, the node, its rows."""
    tree, paths = model.tree_, model.decision_path(X).tocsc()
    for stage, node in enumerate(islice(splits_by_gain(tree), model.max_leaf_nodes - 1), 1):
        for child in tree.left[node], tree.left[node] + 1:
            yield stage, child, paths.indices[paths.indptr[child] : paths.indptr[child + 1]]


def with_first_splits(model: Any, n_leaves: int) -> Any:
    """Return a copy of a fitted tree that has only its first splits."""
    model, is_leaf = copy.copy(model), np.ones(len(model.tree_), bool)
    is_leaf[list(islice(splits_by_gain(model.tree_), n_leaves - 1))] = False
    model.set_tree(model.tree_.subtree(leaves=is_leaf), model.schema_)
    return model


def standard_error(losses: np.ndarray) -> Any:
    """Return that of the mean over the last axis, which holds independent units."""
    return losses.std(axis=-1) / np.sqrt(losses.shape[-1])
