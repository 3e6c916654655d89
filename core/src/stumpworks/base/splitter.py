"""The contract of a splitter."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from stumpworks.base.context import NodeContext
from stumpworks.base.target import Limits
from stumpworks.base.transformer import BaseTransformer
from stumpworks.io.saveable import Saveable

_SPLIT = ("feature_", "threshold_", "is_categorical_", "missing_left_", "gain_", "impurity_")
_limits = lru_cache(Limits)  # Every node of a tree asks for the same.


class BaseSplitter(Saveable, ABC):
    """Chooses one split of a feature matrix. Only `fit` is required.

    Attributes
    ----------
    task : str or None
        ``MODEL_TYPE_CLF`` or ``MODEL_TYPE_REG``; None for both.
    exclusive : bool
        Whether every stump of a tree must have this same splitter, for its constraints to hold.
    feature_ : int
        The chosen column.
    threshold_ : float or sequence of float
        Values up to it go left. For a categorical feature, the value or values that go left.
    is_categorical_ : bool
        Whether the feature is categorical.
    missing_left_ : bool
        Whether NaN goes left.
    gain_ : float
        The splitter's own measure of the split. Competing stumps are rescored by the tree.
    impurity_ : sequence of float or None
        Of the node and its two sides.
    refinable : bool
        Whether ``refine=True`` may refit its nodes. False for a split that must meet constraints
        of its own: a tree with such a stump is left as it grew.
    trust_ : float
        The share of the gain to count when stumps compete.
    _state : tuple of str
        Further fitted attributes to save.

    Examples
    --------
    >>> class AtMean(BaseSplitter):
    ...     def fit(self, X, y, numerical):
    ...         self.feature_ = numerical[0]
    ...         self.threshold_ = float(X[:, self.feature_].mean())
    ...         return self
    >>> X = np.array([[1.0], [2.0], [9.0]])
    >>> AtMean().fit(X, None, [0]).apply(X).tolist()
    [True, True, False]
    """

    task: ClassVar[str | None] = None
    refinable: ClassVar[bool] = True
    exclusive: ClassVar[bool] = False
    feature_: int
    threshold_: Any
    is_categorical_: bool = False
    missing_left_: bool = False
    gain_: float | None = None
    impurity_: Sequence[float] | None = None
    trust_: float = 1.0
    _state: ClassVar[tuple[str, ...]] = _SPLIT
    _transient: ClassVar[tuple[str, ...]] = ("trust_",)

    @abstractmethod
    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        numerical: Sequence[int],
        categorical: Sequence[int],
        sample_weight: np.ndarray | None = None,
        check_input: bool = True,
        context: NodeContext | None = None,
    ) -> Self:
        """Set the attributes of the split. Leave out any argument that you do not use.

        Parameters
        ----------
        X, y, sample_weight : ndarray
            The float features, targets and weights (or None) of the node's rows.
        numerical, categorical : sequence of int
            The columns that may be split, by kind.
        check_input : bool
            False when a stump calls it, with arrays that are already checked.
        context : NodeContext
            The tree's criterion, limits and columns.
        cache : dict
            Passed only if the method names it. See `BaseTransformer.fit`.

        Raises
        ------
        NoSplitFoundWarning
            If no split is possible.
        """

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that go left."""
        if self.feature_ >= X.shape[1]:
            raise ValueError(f"The split tests feature {self.feature_}, of only {X.shape[1]}.")
        return goes_left(
            X[:, self.feature_], self.threshold_, self.is_categorical_, self.missing_left_
        )

    @property
    def applies_threshold(self) -> bool:
        """Whether ``threshold_`` alone routes the rows. A subclass's own `apply` may not."""
        return type(self).apply is BaseSplitter.apply

    def wrap_transformer(self, transformer: BaseTransformer) -> BaseTransformer:
        """Return the transformer that a stump is to fit in place of the one that it was given."""
        return transformer

    def limits_at(self, context: NodeContext | None) -> Limits:
        """Combine the tree's least leaf size with this splitter's ``min_samples_leaf``, if any."""
        limits = context.limits if context else _limits()
        rows = max(limits.min_samples_leaf, getattr(self, "min_samples_leaf", 1))
        return _limits(min_samples_leaf=rows, min_weight_leaf=limits.min_weight_leaf)

    def get_state(self) -> dict[str, Any]:
        """Return the split, and the attributes listed in ``_state``."""
        return {name: getattr(self, name) for name in (*_SPLIT, *self._state)}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore what `get_state` returned."""
        for name in (*_SPLIT, *self._state):
            setattr(self, name, state[name])
        threshold = np.asarray(self.threshold_)
        if (
            type(self.feature_) is not int
            or self.feature_ < 0
            or threshold.dtype.kind not in "biuf"
            or threshold.ndim > bool(self.is_categorical_)
        ):
            raise ValueError(f"{type(self).__name__} has no valid feature and threshold")
        return self


def goes_left(
    values: np.ndarray, threshold: Any, is_categorical: bool, missing_left: bool
) -> np.ndarray:
    """Return a mask of the values that a threshold, or a set of levels, sends left."""
    left = np.isin(values, threshold) if is_categorical else values <= threshold
    return left | np.isnan(values) if missing_left else left
