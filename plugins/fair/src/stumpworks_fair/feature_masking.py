"""The transformer that keeps the sensitive columns from another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import DATA_TYPE_TABULAR, BaseTransformer, Condition, MatrixTransformer, Pattern
from stumpworks.toolkit import Column, NodeContext, call_fit, check_number, seeded_clone
from stumpworks_fair.groups import locate


class FeatureMask(BaseTransformer):
    """Shows a transformer a table whose sensitive columns are wholly missing.

    It does so in fitting and in prediction, so no feature can depend on them. The other columns
    keep their positions. A stump with a `FairSplitter` adds one by itself.

    Parameters
    ----------
    transformer : BaseTransformer, optional
        By default, the table's own columns.
    sensitive : str, int or list of these
        The names or positions of the columns to hide.

    Attributes
    ----------
    transformer_ : BaseTransformer
        The fitted transformer.
    hidden_ : list of int
        The hidden columns of its input; none if that is not the table.

    Examples
    --------
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> X = [[group, x] for x in range(20) for group in (0, 1)]
    >>> y = [group == 1 or x > 14 for group, x in X]
    >>> tree = RuleTreeClassifier(max_depth=1, base_stumps=Stump(FeatureMask(None, 0))).fit(X, y)
    >>> tree.get_rules()["textual_rule"]
    'X_1 <= 14.5'
    """

    def __init__(self, transformer: BaseTransformer | None = None, sensitive: Any = None) -> None:
        self.transformer = transformer
        self.sensitive = sensitive

    @property
    def supported_data_types(self) -> tuple[str, ...]:  # type: ignore[override]
        """The transformer's data types."""
        return self._inner.supported_data_types

    @property
    def refit_after_select(self) -> bool:  # type: ignore[override]
        """Whether the transformer asks for it."""
        return self._inner.refit_after_select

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
        """Fit the transformer, with the columns hidden in the data and in the context."""
        cache, is_table = {} if cache is None else cache, data_type in (None, DATA_TYPE_TABULAR)
        columns = context.columns if context else [Column(f"X_{j}") for j in range(X.shape[1])]
        hidden = locate(self.sensitive, columns)
        self.hidden_, self.n_columns_ = (hidden if is_table else []), len(columns)
        if context is None:
            X = _blank(X, self.hidden_)
        else:
            if FeatureMask not in cache:
                cache[FeatureMask] = _blank(context.data[DATA_TYPE_TABULAR], hidden), {}
            table, cache = cache[FeatureMask]
            X = table if is_table else X
            columns = [
                Column(column.name, "empty", has_missing=True) if j in hidden else column
                for j, column in enumerate(columns)
            ]
            data = context.data | {DATA_TYPE_TABULAR: table}
            context = replace(context, data=data, columns=tuple(columns))
        self.transformer_ = seeded_clone(self._inner, context.seed if context else None)
        others = {"data_type": data_type, "cache": cache, "context": context}
        call_fit(self.transformer_, X, y, idx, sample_weight, others)
        if context and context.node_id == "R" and 0 < len(self.hidden_) < len(columns):
            self._check_features(X)
        self._adopt_fit()
        return self

    def transform(self, X: np.ndarray) -> Any:
        """Hide the columns, and compute the features."""
        return self.transformer_.transform(_blank(X, self.hidden_))

    def select(self, feature: int) -> int:
        """Pass the choice on."""
        kept = self.transformer_.select(feature)
        self._adopt_fit()
        return kept

    def feature_id(self, feature: int) -> int | str:
        """Return the transformer's name for a feature."""
        return self.transformer_.feature_id(feature)

    def input_column(self, feature: int) -> int | None:
        """Return the transformer's answer, unless that is a hidden column."""
        column = self.transformer_.input_column(feature)
        return None if column in self.hidden_ else column

    def source_columns(self, feature: int) -> dict[int, float] | None:
        """Attribute the feature as the transformer does, to the columns that it could see."""
        sources = self.transformer_.source_columns(feature)
        if not self.hidden_:
            return sources
        sources = sources or dict.fromkeys(range(self.n_columns_), 1.0)
        return {j: share for j, share in sources.items() if j not in self.hidden_} or None

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Return the transformer's wording."""
        return self.transformer_.word_conditions(feature, left, right)

    def sql_expression(self, feature: int, column: Callable[[int], str]) -> str | None:
        """Return the transformer's SQL, with NULL for the hidden columns."""
        return self.transformer_.sql_expression(
            feature, lambda j: "CAST(NULL AS DOUBLE)" if j in self.hidden_ else column(j)
        )

    def patterns(self, feature: int) -> list[Pattern]:
        """Return the transformer's patterns."""
        return self.transformer_.patterns(feature)

    def locate_patterns(self, feature: int, X: np.ndarray) -> np.ndarray:
        """Return where the transformer finds its patterns."""
        return self.transformer_.locate_patterns(feature, _blank(X, self.hidden_))

    def get_state(self) -> dict[str, Any]:
        """Return the fitted transformer and the hidden columns."""
        return {"transformer": self.transformer_, "hidden": self.hidden_, "width": self.n_columns_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.transformer_, self.hidden_ = state["transformer"], list(state["hidden"])
        self.n_columns_ = check_number("width", state["width"], 1, 2**30, whole=True)
        if not isinstance(self.transformer_, BaseTransformer):
            raise ValueError("a feature mask lacks its fitted transformer")
        for position in self.hidden_:
            check_number("A hidden column", position, 0, self.n_columns_ - 1, whole=True)
        return self

    @property
    def _inner(self) -> BaseTransformer:
        return MatrixTransformer() if self.transformer is None else self.transformer

    def _adopt_fit(self) -> None:
        inner = self.transformer_
        self.numerical_, self.categorical_ = inner.numerical_, inner.categorical_
        self.trust_ = inner.trust_

    def _check_features(self, X: np.ndarray) -> None:
        """Refuse a transformer that lets the hidden columns blank out all that it computes."""
        features = np.asarray(self.transformer_.transform(X))
        if features.dtype.kind == "f" and features.size and np.isnan(features).all():
            raise ValueError(
                f"{type(self.transformer_).__name__} computes no feature without the sensitive "
                f"column {self.sensitive!r}, which it is shown as wholly missing (NaN)."
            )


def _blank(X: np.ndarray, hidden: list[int]) -> np.ndarray:
    if not hidden:
        return X
    X = np.array(X, np.float64)
    X[:, hidden] = np.nan
    X.flags.writeable = False
    return X
