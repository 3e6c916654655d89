"""A fitted scikit-learn tree, as one of ours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from stumpworks import DATA_TYPE_TABULAR, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import Column, Schema, Tree, tree_state


def from_sklearn(
    tree: DecisionTreeClassifier | DecisionTreeRegressor, feature_names: Sequence[str] | None = None
) -> RuleTreeClassifier | RuleTreeRegressor:
    """Convert a fitted scikit-learn tree. The result gives every row the same prediction.

    scikit-learn rounds each value to float32 before it compares. Each threshold therefore moves,
    by less than a part in ten million, to the last float64 that it would send left.

    Parameters
    ----------
    tree : DecisionTreeClassifier or DecisionTreeRegressor
        Fitted, for one target or several. Extra trees are of these classes too.
    feature_names : sequence of str, optional
        The columns' names, if the tree was fitted without them.

    Returns
    -------
    RuleTreeClassifier or RuleTreeRegressor

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from_sklearn(DecisionTreeRegressor().fit([[0], [2]], [5, 7])).predict([[1], [3]]).tolist()
    [5.0, 7.0]
    """
    if not isinstance(tree, DecisionTreeClassifier | DecisionTreeRegressor):
        raise ValueError(f"from_sklearn takes one decision tree, not a {type(tree).__name__}.")
    check_is_fitted(tree)
    nodes, order = tree.tree_, [0]
    lefts, rights = nodes.children_left.tolist(), nodes.children_right.tolist()
    for node in order:
        order += (lefts[node], rights[node]) if lefts[node] >= 0 else ()
    inner, value = nodes.children_left[order] >= 0, nodes.value[order]
    state: dict[str, Any] = {"n_outputs": int(tree.n_outputs_)}
    criterion = tree.criterion.replace("friedman_mse", "squared_error")
    model: Any = RuleTreeRegressor(criterion=criterion)
    if is_classifier(tree):
        model = RuleTreeClassifier(criterion=criterion)
        classes = tree.classes_ if tree.n_outputs_ > 1 else [tree.classes_]
        state["classes"] = [labels.copy() for labels in classes]
        value = np.hstack([value[:, k, : len(labels)] for k, labels in enumerate(classes)])
    converted = Tree(
        left=np.where(inner, 2 * np.cumsum(inner) - 1, -1).astype(np.int32),
        column=np.where(inner, nodes.feature[order], -1).astype(np.int32),
        threshold=np.where(inner, _before_rounding(nodes.threshold[order]), 0.0),
        missing_left=inner & (nodes.missing_go_to_left[order] != 0),
        n_levels=np.zeros(len(order), np.int32),
        n_samples=nodes.n_node_samples[order].astype(np.int64),
        weight=nodes.weighted_n_node_samples[order],
        impurity=nodes.impurity[order].clip(min=0),
        value=np.ascontiguousarray(value.reshape(len(order), -1)),
        levels=np.empty(0),
        is_adjusted=tree.monotonic_cst is not None,
    )
    schema = _schema(tree, converted, feature_names)
    return model.set_state(state | {"schema": schema.get_state(), "tree": tree_state(converted)})


def _before_rounding(threshold: np.ndarray) -> np.ndarray:
    """Return the largest float64 whose nearest float32 is at most each threshold."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _schema(tree: Any, converted: Tree, given: Sequence[str] | None) -> Schema:
    names = getattr(tree, "feature_names_in_", None) if given is None else given
    width = int(tree.n_features_in_)
    if names is not None and not len(names) == len(set(names)) == width:
        raise ValueError(f"feature_names must hold {width} different names.")
    # Had training no missing values in a column, its splits would send them to the larger side.
    splits, sizes = np.flatnonzero(~converted.is_leaf), converted.n_samples
    is_larger = sizes[converted.left[splits]] > sizes[converted.left[splits] + 1]
    is_learned = converted.missing_left[splits] != is_larger
    is_learned |= np.isinf(converted.threshold[splits])
    with_missing = set(converted.column[splits[is_learned]].tolist())
    columns = tuple(
        Column(f"X_{j}" if names is None else str(names[j]), has_missing=j in with_missing)
        for j in range(width)
    )
    return Schema(columns, names is not None, {DATA_TYPE_TABULAR: (width,)})
