"""The contract of a stump."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from stumpworks.base.conditions import Condition
from stumpworks.base.context import NodeContext
from stumpworks.base.transformer import LinearTerms
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.io.saveable import Saveable


class LinearSplit(NamedTuple):
    """A threshold on a sum of terms. See `BaseTransformer.linear_terms`."""

    terms: LinearTerms
    threshold: float
    missing_left: bool


class BaseStump(Saveable, ABC):
    """Sends each row of a node left or right.

    Most stumps are a `Stump`. Derive from this class for a split that is not a threshold on one
    feature: implement `fit`, `apply` and `get_rule`, and ``get_state`` and ``set_state``.

    Attributes
    ----------
    supported_data_types : tuple of str
        The data types that it accepts.
    task : str or None
        ``MODEL_TYPE_CLF`` or ``MODEL_TYPE_REG``; None for both.
    refinable : bool
        Whether ``refine=True`` may refit its nodes. False for a split that must meet constraints
        of its own: a tree with such a stump is left as it grew.
    learns_from_invented_rows : bool
        Whether ``refine=True`` may add synthetic rows to a small table. Leave it False if a rule
        shows or keeps a training row.
    trust_ : float
        The share of the gain to count when stumps compete.

    Examples
    --------
    >>> from stumpworks import RuleTreeClassifier
    >>> class Rising(BaseStump):
    ...     def fit(self, X, y):
    ...         return self
    ...     def apply(self, X):
    ...         return X[:, 0] < X[:, 1]
    ...     def get_rule(self):
    ...         return {"textual_rule": "X_0 < X_1"}
    >>> RuleTreeClassifier(base_stumps=Rising()).fit([[1, 2], [4, 3]], [0, 1]).predict([[7, 9]])
    array([0])
    """

    supported_data_types: Any = (DATA_TYPE_TABULAR,)
    task: Any = None
    refinable: Any = True
    learns_from_invented_rows: Any = False
    trust_: float = 1.0
    _transient: ClassVar[tuple[str, ...]] = ("trust_",)

    @abstractmethod
    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        idx: np.ndarray | None = None,
        data_type: str | None = None,
        cache: dict[Any, Any] | None = None,
        sample_weight: np.ndarray | None = None,
        context: NodeContext | None = None,
    ) -> Self:
        """Learn the split, or raise `NoSplitFoundWarning`. See `BaseTransformer.fit`."""

    @abstractmethod
    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return a boolean mask of the rows that go left."""

    @abstractmethod
    def get_rule(self, float_precision: int | None = None) -> dict[str, Any]:
        """Describe the split.

        Parameters
        ----------
        float_precision : int, optional
            Round numbers to this many decimals. By default they are exact.

        Returns
        -------
        dict
            ``"textual_rule"`` holds for the left side. ``"not_textual_rule"``, for the right
            side, is optional.
        """

    def get_conditions(self) -> tuple[Condition, Condition]:
        """Return the conditions of the left and the right side."""
        rule = self.get_rule()
        left = rule["textual_rule"]
        right = rule.get("not_textual_rule", f"not ({left})")
        return Condition(left, statement=left), Condition(left, statement=right)

    def get_graphviz_rule(self) -> dict[str, Any]:
        """Describe the split for a Graphviz drawing, in the form of `get_rule`."""
        return self.get_rule()

    def feature_is_missing(self, X: np.ndarray) -> np.ndarray:
        """Return a mask of the rows for which the tested feature has no value."""
        return np.zeros(len(X), bool)

    def input_column(self) -> int | None:
        """Return the input's column if the split is a plain test of it, else None."""
        return None

    def source_columns(self) -> dict[int, float] | None:
        """Return each flattened column's share of the split's importance; None if unknown."""
        return None

    def linear_split(self) -> LinearSplit | None:
        """Return the split as a threshold on a weighted sum, if `apply` is exactly that."""
        return None

    def cache_namespace(self) -> Hashable:
        """Return a key that is equal for stumps that may share a cache."""
        return _fingerprint(self)


def _fingerprint(value: Any) -> Any:
    if isinstance(value, Saveable):
        return type(value), _fingerprint(value.get_params(deep=False))
    if isinstance(value, dict):
        return _fingerprint(list(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(_fingerprint, value))
    return value if isinstance(value, Hashable) else id(value)
