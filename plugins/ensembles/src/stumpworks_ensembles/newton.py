"""Newton gains and leaves, in the convention of the XGBoost library.

With G and H the sums of a node's gradients and hessians, its leaf is ``-G / (H + lambda)`` and its
score ``G**2 / (H + lambda)``. A split gains its sides' scores less its own: twice the gain of the
XGBoost paper. The engine sees each row as a target ``-g / h`` with the weight ``h``.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import MODEL_TYPE_CLF, Stump
from stumpworks.toolkit import (
    TIE,
    ExactSplitter,
    Limits,
    NodeContext,
    RegressionTask,
    Target,
    Tree,
    check_number,
    read_values,
    read_weights,
)


def newton_leaves(tree: Tree, reg_lambda: float) -> np.ndarray:
    """Return each node's ``-G / (H + lambda)``, for a tree grown on Newton steps."""
    return tree.value[:, 0] * (tree.weight / (tree.weight + reg_lambda))


def prune_by_gain(tree: Tree, reg_lambda: float, gamma: float) -> Tree:
    """Remove, from the leaves up, each split that gains less than gamma and has none below it."""
    score = (tree.value[:, 0] * tree.weight) ** 2 / (tree.weight + reg_lambda)
    is_leaf = tree.is_leaf.copy()
    for nodes in tree.splits_upwards():
        left = tree.left[nodes]
        is_weak = score[left] + score[left + 1] - score[nodes] < gamma * (1 - TIE)
        is_leaf[nodes] = is_weak & is_leaf[left] & is_leaf[left + 1]
    return tree if np.array_equal(is_leaf, tree.is_leaf) else tree.subtree(leaves=is_leaf)


class XGBoostSplitter(ExactSplitter):
    """The split with the best Newton gain, as the XGBoost library reports it.

    `fit_gradients` takes any loss. `fit` takes the squared loss, of numbers or of class indicators.
    There is no ``gamma`` here, because refusing a weak split would lose the strong ones below it:
    the boosting models prune by ``gamma`` once a tree is grown.

    Parameters
    ----------
    reg_lambda : float
        The ridge penalty on leaves.
    min_cover : float
        The least sum of hessians on each side.
    base_score : float, optional
        The prediction at which `fit` takes the gradients. By default, the node's mean.

    Attributes
    ----------
    gain_ : float
        ``GL**2 / (HL + lambda) + GR**2 / (HR + lambda) - G**2 / (H + lambda)``.
    leaf_values_ : ndarray of shape (2, targets)
        ``-G / (H + lambda)`` of the left and of the right side.

    References
    ----------
    Chen and Guestrin (2016). XGBoost: a scalable tree boosting system.
    """

    task = None  # type: ignore[assignment]
    _state = ("leaf_values_",)

    def __init__(
        self, reg_lambda: float = 1.0, min_cover: float = 0.0, base_score: float | None = None
    ) -> None:
        self.reg_lambda = reg_lambda
        self.min_cover = min_cover
        self.base_score = base_score

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        numerical: Any = None,
        categorical: Any = (),
        sample_weight: np.ndarray | None = None,
        check_input: bool = True,
        context: NodeContext | None = None,
    ) -> Self:
        """Split for the squared loss. See `BaseSplitter.fit`."""
        y, weight = np.asarray(y), read_weights(sample_weight, len(X))
        if context.target.task == MODEL_TYPE_CLF if context else y.dtype.kind in "OSU":
            columns = y.reshape(len(y), -1).T
            y = np.hstack([labels[:, None] == np.unique(labels) for labels in columns])
        values, base = read_values(y, len(X)), self.base_score
        if base is None:
            base = values[0] + np.average(values - values[0], axis=0, weights=weight)
        return self._fit_steps(X, values - base, weight, numerical, categorical, context)

    def fit_gradients(
        self, X: np.ndarray, gradients: Any, hessians: Any, categorical: Any = ()
    ) -> Self:
        """Split for any loss, given each row's gradient and positive hessian."""
        gradients, hessians = (read_values(each, len(X)) for each in (gradients, hessians))
        if hessians.shape[1] > 1 or hessians.min() <= 0:
            raise ValueError("Each row needs one hessian, above zero.")
        return self._fit_steps(X, -gradients / hessians, hessians[:, 0], None, categorical, None)

    def make_target(
        self, y: np.ndarray, weight: np.ndarray | None, context: NodeContext | None
    ) -> Target:
        """Describe the penalised squared error of the Newton steps."""
        plain = context.target if context else RegressionTask().read_target(y, len(y), weight)
        penalty = check_number("reg_lambda", self.reg_lambda, 0)
        return Target(y, "squared_error", (), weight, plain.repeats, penalty)

    def limits_at(self, context: NodeContext | None) -> Limits:
        """Add the least cover to the tree's limits."""
        limits, cover = super().limits_at(context), check_number("min_cover", self.min_cover, 0)
        return replace(limits, min_weight_leaf=max(limits.min_weight_leaf, cover))

    def _fit_steps(
        self, X: Any, steps: np.ndarray, weight: Any, numerical: Any, categorical: Any, context: Any
    ) -> Self:
        super().fit(X, steps, numerical, categorical, weight, context=context)
        left = self.apply(np.asarray(X, np.float64))
        sides = np.array([left, ~left]) * (1.0 if weight is None else weight)
        self.leaf_values_ = sides @ steps / (sides.sum(axis=1, keepdims=True) + self.reg_lambda)
        self.gain_ = float((self.gain_ or 0.0) * sides.sum() * steps.shape[1])
        return self


def xgboost_stump() -> Stump:
    """Return the ``xgboost`` stump: a test on one column, chosen by `XGBoostSplitter`."""
    return Stump(splitter=XGBoostSplitter())
