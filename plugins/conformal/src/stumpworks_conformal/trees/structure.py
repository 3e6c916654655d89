"""One view of our trees and scikit-learn's, alone or at the end of a pipeline."""

import sys
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import BaseRuleTree

# How many rows' worth of its parent's spread a node borrows, so that a pure leaf has some.
_BORROWED_ROWS = 2


class Shape(NamedTuple):
    """Each node's parent, which comes before it, and its number of training rows."""

    parent: np.ndarray
    n_samples: np.ndarray
    is_leaf: np.ndarray


def is_pipeline(estimator: Any) -> bool:
    """Tell whether an estimator is one of scikit-learn's pipelines."""
    return _is_instance(estimator, "sklearn.pipeline", "Pipeline")


def final_step(estimator: Any, thaw: bool = True) -> Any:
    """Return the estimator inside any pipelines, and with ``thaw`` inside a frozen one."""
    while is_pipeline(estimator) or (thaw and _is_frozen(estimator)):
        estimator = estimator[-1] if is_pipeline(estimator) else estimator.estimator
    return estimator


def final_input(estimator: Any, X: Any) -> Any:
    """Return what `final_step` receives when the estimator is given ``X``."""
    while is_pipeline(estimator) or _is_frozen(estimator):
        if _is_frozen(estimator):
            estimator = estimator.estimator
        else:
            X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
    return X


def is_tree(estimator: Any) -> bool:
    """Tell whether an estimator, fitted or not, ends in a single tree."""
    last = final_step(estimator)
    return isinstance(last, BaseRuleTree) or _is_instance(last, "sklearn.tree", "BaseDecisionTree")


def is_constant_leaf_tree(estimator: Any) -> bool:
    """Tell whether an estimator, fitted or not, ends in a stumpworks tree with constant leaves."""
    last = final_step(estimator)
    return isinstance(last, BaseRuleTree) and last.has_constant_leaves


def tree_shape(estimator: Any) -> Shape:
    """Return the shape of a fitted tree."""
    model = final_step(estimator)
    tree = model.tree_
    if isinstance(model, BaseRuleTree):
        return Shape(tree.parent, tree.n_samples, tree.is_leaf)
    inner, parent = np.flatnonzero(tree.children_left >= 0), np.full(tree.node_count, -1)
    parent[tree.children_left[inner]] = parent[tree.children_right[inner]] = inner
    return Shape(parent, tree.n_node_samples, tree.children_left < 0)


def apply_tree(estimator: Any, X: Any) -> np.ndarray:
    """Return each row's leaf."""
    return final_step(estimator).apply(final_input(estimator, X))


def leaf_spreads(estimator: Any, of_errors: bool = False) -> np.ndarray:
    """Return a spread above zero for each node, in the target's units.

    It comes from the node's impurity or, for a tree of the sizes of errors, from its value.
    """
    model, shape = final_step(estimator), tree_shape(estimator)
    tree = model.tree_
    value = np.abs(tree.value).reshape(len(shape.parent), -1).mean(axis=1)
    variances = {"absolute_error": tree.impurity**2, "poisson": 2 * tree.impurity * value}
    variance = variances.get(getattr(model, "criterion", ""), tree.impurity)
    squares = (value**2 if of_errors else variance).tolist()
    squares[0] = squares[0] if squares[0] > 0 else 1.0
    for node, (parent, n) in enumerate(zip(shape.parent.tolist(), shape.n_samples, strict=True)):
        if node:
            borrowed = _BORROWED_ROWS * squares[parent]
            squares[node] = (n * max(squares[node], 0) + borrowed) / (n + _BORROWED_ROWS)
    return np.sqrt(squares)


def _is_frozen(estimator: Any) -> bool:
    return _is_instance(estimator, "sklearn.frozen", "FrozenEstimator")


def _is_instance(value: Any, module: str, name: str) -> bool:
    """Test for a class without the slow import: until its module is loaded, it has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
