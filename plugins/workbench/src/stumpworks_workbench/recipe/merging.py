"""Undoing the splits of a classifier that tell a reader nothing."""

from dataclasses import replace
from typing import Any

import numpy as np

# So few training rows expect about five of calibration, which cannot show so small a difference.
_FEW_ROWS, _SMALL_DIFFERENCE = 15, 0.1
# Two classes are judged by the order of the risks, in which a smaller difference counts.
_SMALL_DIFFERENCE_OF_RISK = 0.05


def merge_alike_leaves(model: Any) -> None:
    """Join sibling leaves of one class and like probabilities, if one of them is tiny.

    Larger ones stay apart, since their order is much of the AUC.
    """
    tree = model.tree_
    is_leaf, value = tree.is_leaf.copy(), tree.value.copy()
    small = _SMALL_DIFFERENCE_OF_RISK if value.shape[1] == 2 else _SMALL_DIFFERENCE
    for node in np.flatnonzero(~is_leaf)[::-1]:
        pair = slice(tree.left[node], tree.left[node] + 2)
        left, right = value[pair]
        if (
            is_leaf[pair].all()
            and tree.n_samples[pair].min() < _FEW_ROWS
            and left.argmax() == right.argmax()
            and np.abs(left - right).max() <= small
        ):
            is_leaf[node] = True
            if tree.is_adjusted:  # The parent's own value may be of another kind.
                value[node] = np.average(value[pair], axis=0, weights=tree.weight[pair])
    model.set_tree(replace(tree, value=value).subtree(leaves=is_leaf), model.schema_)
