"""The smaller trees that best-first growth passed through."""

import heapq
from collections.abc import Container, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from stumpworks.toolkit import Tree, tree_state
from stumpworks_leaf_models.leaves import make_leaf


def smaller_trees(model: Any, sizes: Container[int] | None = None) -> list[Any]:
    """Return the fitted trees of 1, 2, ... leaves that one fit contains, without fitting again.

    Each is the model that the same call would give with that ``max_leaf_nodes``, so one fit of
    each fold serves to cross-validate the size.

    Parameters
    ----------
    model : RuleTreeRegressor or RuleTreeClassifier
        A tree with linear leaves, fitted by the greedy search without ``refine``. A model file
        holds only the final leaves, so it cannot be a loaded one.
    sizes : container of int, optional
        The only numbers of leaves to return, as far as the model reaches them.

    Returns
    -------
    list of estimators
        From the smallest tree to the largest.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeRegressor
    >>> X = np.linspace(0, 6, 500).reshape(-1, 1)
    >>> model = RuleTreeRegressor(max_leaf_nodes=3, leaf_model="linear").fit(X, np.sin(3 * X[:, 0]))
    >>> [tree.get_n_leaves() for tree in smaller_trees(model)]
    [1, 2, 3]
    """
    history = getattr(getattr(model, "leaf_model_", None), "_history", None)
    if not history:
        raise ValueError(
            "smaller_trees needs a tree that was fitted in this process with leaf_model='linear', "
            "the greedy search and refine=False."
        )
    tree, state, trees = model.tree_, model.get_state(), list[Any]()
    setting, models, gains = history
    leaves = [make_leaf(setting, each, tree, index) for index, each in enumerate(models)]
    for size, is_leaf in enumerate(_stages(tree, gains), 1):
        if sizes is not None and size not in sizes:
            continue
        kept = [0]
        for index in kept:
            kept += [] if is_leaf[index] else [tree.left[index], tree.left[index] + 1]
        leaf_model = clone(model.leaf_model_)
        leaf_model.leaves_ = {k: leaves[i] for k, i in enumerate(kept) if is_leaf[i]}
        changes = {"tree": tree_state(tree.subtree(0, is_leaf)), "leaf_model": leaf_model}
        trees.append(clone(model).set_params(max_leaf_nodes=size).set_state(state | changes))
    return trees


def _stages(tree: Tree, gains: list[float]) -> Iterator[np.ndarray]:
    """Yield a mask of the nodes that are not yet split, before each split and after the last."""
    is_leaf, waiting = np.ones(len(tree), bool), [] if tree.is_leaf[0] else [(0.0, 0)]
    yield is_leaf
    while waiting:
        is_leaf[index := heapq.heappop(waiting)[1]] = False
        for child in tree.left[index], tree.left[index] + 1:
            if not tree.is_leaf[child]:
                heapq.heappush(waiting, (-gains[child], child))
        yield is_leaf
