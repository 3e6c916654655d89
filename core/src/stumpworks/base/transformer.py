"""The contract of a transformer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from stumpworks.base.conditions import Condition, Pattern
from stumpworks.base.context import NodeContext
from stumpworks.base.measures import SeriesFeature
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.io.saveable import Saveable

LinearTerms = list[tuple[int, float, tuple[int, ...]]]


class BaseTransformer(Saveable, ABC):
    """Turns data of one type into a matrix of features, for a splitter to search.

    Only `transform` is required. Fitted state is saved by ``get_state`` and ``set_state``.

    Attributes
    ----------
    supported_data_types : tuple of str
        The data types that it accepts.
    refit_after_select : bool
        Whether the splitter must be fitted again on the matrix that `select` leaves.
    numerical_, categorical_ : list of int or None
        Which features are numbers and which are levels. If `fit` does not set them, text and
        booleans are levels and the rest are numbers.
    learns_from_invented_rows : bool
        Whether ``refine=True`` may add synthetic rows to a small table. Leave it False if a rule
        shows or keeps a training row.
    trust_ : float
        The share of the gain to count when stumps compete. A transformer that searches widely
        lowers it, so that it does not win by chance.

    Examples
    --------
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> class Total(BaseTransformer):
    ...     def transform(self, X):
    ...         return X.sum(axis=1, keepdims=True)
    >>> tree = RuleTreeClassifier(base_stumps=Stump(Total())).fit([[1, 2], [4, 3]], ["a", "b"])
    >>> tree.root.conditions[0].at_most
    5.0
    """

    supported_data_types: tuple[str, ...] = (DATA_TYPE_TABULAR,)
    refit_after_select: bool = False
    learns_from_invented_rows: bool = False
    numerical_: list[int] | None = None
    categorical_: list[int] | None = None
    trust_: float = 1.0
    _transient: ClassVar[tuple[str, ...]] = ("numerical_", "categorical_", "trust_")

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
        """Learn the features of one node. Leave out any argument that you do not use.

        Parameters
        ----------
        X, y, sample_weight : ndarray
            The data, targets and weights (or None) of all the training rows, read-only; of only
            the node's rows if the method does not name ``idx``. Classes are numbered from 0.
        idx : ndarray or None
            The node's rows; None for all.
        data_type : str
            The type of ``X``.
        cache : dict
            Shared, during one fit, by the stumps of one class with the same parameters.
        context : NodeContext
            The tree's criterion, limits and columns.

        Raises
        ------
        NoSplitFoundWarning
            If the node offers no feature.
        """
        return self

    @abstractmethod
    def transform(self, X: np.ndarray) -> Any:
        """Return a (rows, features) matrix. A row's features must not depend on other rows."""

    def select(self, feature: int) -> int:
        """Keep only what the chosen feature needs, and return that feature's new position."""
        return feature

    def feature_id(self, feature: int) -> int | str:
        """Name a feature in rules. An integer stands for that column of the input."""
        return f"X_{feature} of {type(self).__name__}"

    def input_column(self, feature: int) -> int | None:
        """Return the input's column if the feature is that column unchanged, else None."""
        return None

    def source_columns(self, feature: int) -> dict[int, float] | None:
        """Return each flattened column's share of a feature's importance; None if unknown."""
        column = self.input_column(feature)
        return None if column is None else {column: 1.0}

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Reword the conditions of the two sides, for instance by giving each a ``statement``."""
        return left, right

    def sql_expression(self, feature: int, column: Callable[[int], str]) -> str | None:
        """Write a feature in standard SQL, or return None if it has no such form.

        ``column(j)`` is the SQL of the table's column ``j`` as `transform` sees it: a double,
        NULL where missing. The arithmetic must be that of `transform`, in the same order. Write
        each constant with ``toolkit.sql_number``, so that no database rounds it.
        """
        position = self.input_column(feature)
        return None if position is None else column(position)

    def linear_terms(self, feature: int) -> LinearTerms | None:
        """Give a feature as a weighted sum, which trees then compute in compiled code; or None.

        Each term is a column of the table, its coefficient, and a tuple of codes. With codes, the
        coefficient multiplies 1 if the value is among them, and else 0. Added from left to right,
        the terms must give exactly what `transform` gives.
        """
        return None

    def series_feature(self, feature: int) -> SeriesFeature | None:
        """Describe a feature of series for exporters and pictures; None if it has no such form."""
        return None

    def margins(self, feature: int, X: np.ndarray) -> np.ndarray | None:
        """For a feature that tells which of two `patterns` is nearer, subtract their distances."""
        return None

    def patterns(self, feature: int) -> list[Pattern]:
        """Return the stretches of series or patches of images that a feature looks for."""
        return []

    def locate_patterns(self, feature: int, X: np.ndarray) -> np.ndarray:
        """Return where each of `patterns` matches best, as (rows, patterns, axes) offsets.

        A series has one axis and an image two. The offset is -1 where nothing matches.
        """
        return np.empty((len(X), 0, 1), np.intp)
