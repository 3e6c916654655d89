"""The stump made of a transformer and a splitter."""

from dataclasses import replace
from operator import attrgetter
from typing import Any, Self

import numpy as np

from stumpworks.base.calling import call_fit, call_with, seeded_clone
from stumpworks.base.conditions import Condition
from stumpworks.base.context import NodeContext
from stumpworks.base.measures import SeriesFeature
from stumpworks.base.splitter import BaseSplitter
from stumpworks.base.stump import BaseStump, LinearSplit
from stumpworks.base.transformer import BaseTransformer
from stumpworks.components.matrix import MatrixTransformer
from stumpworks.components.splitters import EXACT_SPLITTERS
from stumpworks.constants import DATA_TYPE_TABULAR, MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.data.column import CATEGORY, Column
from stumpworks.data.tables import Table, categorical_positions, learn_table
from stumpworks.plugins.registry import resolve
from stumpworks.rules.conditions import split_conditions
from stumpworks.rules.origins import with_origins
from stumpworks.rules.wording import format_condition

_ORIGIN = attrgetter("origin")


class Stump(BaseStump):
    """A split on one of a transformer's features, chosen by a splitter.

    A subclass with parameters of its own overrides ``_make_transformer`` and ``_make_splitter``.

    Parameters
    ----------
    transformer : BaseTransformer or str, optional
        An instance or a registered name. By default, the data's own columns.
    splitter : BaseSplitter or str, optional
        An instance or a registered name. By default, the exact search for the tree's task.

    Attributes
    ----------
    transformer_, splitter_ : BaseTransformer, BaseSplitter
        The fitted components.
    column_ : Column
        The name and kind of the chosen feature.
    encodings_ : dict
        By position, the `Column` of each feature, if the transformer returns more than floats.

    Examples
    --------
    >>> from stumpworks import ClassificationSplitter
    >>> stump = Stump(splitter=ClassificationSplitter("entropy"))
    >>> stump.fit([[1], [2], [8]], [0, 0, 1]).get_rule()["textual_rule"]
    'X_0 <= 5'
    """

    transformer: BaseTransformer | str | None = None
    splitter: BaseSplitter | str | None = None
    encodings_: dict[int, Column]

    def __init__(
        self,
        transformer: BaseTransformer | str | None = None,
        splitter: BaseSplitter | str | None = None,
    ) -> None:
        self.transformer = transformer
        self.splitter = splitter

    @property
    def supported_data_types(self) -> tuple[str, ...]:
        """The transformer's data types."""
        return self._make_transformer().supported_data_types

    @property
    def task(self) -> str | None:
        """The splitter's task."""
        splitter = self._make_splitter()
        return None if splitter is None else splitter.task

    @property
    def refinable(self) -> bool:
        """Whether the splitter lets refinement refit its nodes."""
        return getattr(self._make_splitter(), "refinable", True)

    @property
    def learns_from_invented_rows(self) -> bool:
        """Whether the transformer accepts them."""
        return self._make_transformer().learns_from_invented_rows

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
        """Fit the transformer, then the splitter, and keep only the chosen feature."""
        X, y = np.asarray(X), np.asarray(y)
        seed = context.seed if context else getattr(self, "random_state", None)
        guessed_task = MODEL_TYPE_REG if y.dtype.kind == "f" else MODEL_TYPE_CLF
        splitter = self._make_splitter()
        if splitter is None:
            splitter = EXACT_SPLITTERS[context.target.task if context else guessed_task]()
        transformer = seeded_clone(self._make_transformer(), seed)
        self.transformer_ = transformer = splitter.wrap_transformer(transformer)
        data_type = data_type or transformer.supported_data_types[0]
        cache = {} if cache is None else cache
        others = {"data_type": data_type, "cache": cache, "context": context}
        call_fit(transformer, X, y, idx, sample_weight, others)

        rows = slice(None) if idx is None else idx
        node = X[rows], y[rows], None if sample_weight is None else np.asarray(sample_weight)[rows]
        self.splitter_ = seeded_clone(splitter, seed)
        values = self._split(*node, context, cache)
        self.trust_ = transformer.trust_ * self.splitter_.trust_
        chosen = self.splitter_.feature_
        kept = transformer.select(chosen)
        if transformer.refit_after_select:
            self.splitter_ = seeded_clone(splitter, seed)
            values = self._split(*node, context, cache)
        elif type(transformer).select is not BaseTransformer.select:
            self.splitter_.feature_ = kept
            self.encodings_ = {kept: self.encodings_[chosen]} if self.encodings_ else {}
        columns = context.columns if context and data_type == DATA_TYPE_TABULAR else ()
        self.column_ = self._describe(values, columns)
        if not self.splitter_.is_categorical_:
            self.splitter_.threshold_ = self.column_.tidy_threshold(
                self.splitter_.threshold_, values
            )
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that go left."""
        return self.splitter_.apply(self._encoded_features(X))

    @property
    def applies_threshold(self) -> bool:
        """Whether the chosen feature and the splitter's ``threshold_`` alone route the rows."""
        return type(self).apply is Stump.apply and self.splitter_.applies_threshold

    def feature_is_missing(self, X: np.ndarray) -> np.ndarray:
        """Return a mask of the rows for which the chosen feature is NaN."""
        return np.isnan(self._encoded_features(X)[:, self.splitter_.feature_])

    def get_rule(self, float_precision: int | None = None) -> dict[str, Any]:
        """Describe the split, with the feature named by the transformer's ``feature_id``."""
        left, right = self._conditions()
        if self.input_column() is None:  # As in a tree: only a column's own name may be quoted.
            left, right = replace(left, node=0), replace(right, node=0)
        return {
            "textual_rule": format_condition(left, float_precision),
            "not_textual_rule": format_condition(right, float_precision),
            "feature_name": left.feature,
            "threshold": left.at_most if left.one_of is None else left.one_of,
            "is_categorical": bool(self.splitter_.is_categorical_),
            "missing_left": left.missing,
        }

    def get_conditions(self) -> tuple[Condition, Condition]:
        """Return the conditions of the two sides."""
        if type(self).get_rule is Stump.get_rule:
            return self._conditions()
        rule, standard = self.get_rule(), Stump.get_rule(self)
        left, right = super().get_conditions()
        # A subclass that rewords one side must not be paired with the standard other side.
        if rule["textual_rule"] != standard["textual_rule"] and (
            right.statement == standard["not_textual_rule"]
        ):
            right = replace(right, statement=f"not ({left.statement})")
        return left, right

    def input_column(self) -> int | None:
        """Return the input's column if the split is a plain test of it, else None."""
        if not self.splitter_.applies_threshold:
            return None
        return self.transformer_.input_column(self.splitter_.feature_)

    def source_columns(self) -> dict[int, float] | None:
        """Return the transformer's account of the chosen feature."""
        return self.transformer_.source_columns(self.splitter_.feature_)

    def linear_split(self) -> LinearSplit | None:
        """Return the transformer's terms, with the splitter's threshold."""
        split, transformer = self.splitter_, self.transformer_
        if (
            split.is_categorical_
            or self.encodings_
            or not self.applies_threshold
            or not _describes_transform(type(transformer), "linear_terms")
        ):
            return None
        terms = transformer.linear_terms(split.feature_)
        return LinearSplit(terms, split.threshold_, bool(split.missing_left_)) if terms else None

    def series_feature(self) -> SeriesFeature | None:
        """Return the transformer's description of the chosen feature of series, if it has one."""
        if self.encodings_ or not _describes_transform(type(self.transformer_), "series_feature"):
            return None
        return self.transformer_.series_feature(self.splitter_.feature_)

    def get_state(self) -> dict[str, Any]:
        """Return the fitted components and the description of the feature."""
        return {
            "transformer": self.transformer_,
            "splitter": self.splitter_,
            "column": self.column_.get_state(),
            "encodings": [[j, column.get_state()] for j, column in self.encodings_.items()],
        }

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore what `get_state` returned."""
        self.transformer_, self.splitter_ = state["transformer"], state["splitter"]
        if not isinstance(self.transformer_, BaseTransformer) or not (
            isinstance(self.splitter_, BaseSplitter) and hasattr(self.splitter_, "feature_")
        ):
            raise ValueError("a stump lacks its fitted transformer or splitter")
        self.column_ = Column(**state["column"])
        self.encodings_ = {int(j): Column(**column) for j, column in state["encodings"]}
        self._conditions()  # Fails now, not in use, if the feature or its levels do not exist.
        return self

    def _make_transformer(self) -> BaseTransformer:
        given = self.transformer
        return (
            MatrixTransformer() if given is None else resolve("transformer", given, BaseTransformer)
        )

    def _make_splitter(self) -> BaseSplitter | None:
        return None if self.splitter is None else resolve("splitter", self.splitter, BaseSplitter)

    def _features(self, X: np.ndarray) -> Any:
        features = self.transformer_.transform(X)
        features = np.array(features, object) if isinstance(features, list) else features
        if len(shape := getattr(features, "shape", None) or np.shape(features)) != 2 or shape[
            0
        ] != len(X):
            raise ValueError(
                f"{type(self.transformer_).__name__}.transform must return a matrix with one row "
                f"for each of the {len(X)} rows; it returned the shape {shape}."
            )
        return features

    def _encoded_features(self, X: np.ndarray) -> np.ndarray:
        features = self._features(np.asarray(X))
        if not self.encodings_:
            return np.asarray(features, np.float64)
        table = Table(features)
        matrix = np.zeros(table.shape)
        for position, column in self.encodings_.items():
            matrix[:, position] = column.encode(table.cells(position))
        return matrix

    def _split(
        self, X: np.ndarray, y: np.ndarray, weight: Any, context: NodeContext | None, cache: Any
    ) -> np.ndarray:
        """Fit the splitter on the node's features, and return the chosen one."""
        features, self.encodings_ = self._features(X), {}
        width, transformer = features.shape[1], self.transformer_
        categorical = _below(width, transformer.categorical_)
        if isinstance(features, np.ndarray) and features.dtype.kind in "fiu":
            matrix = features.astype(np.float64, copy=False)
        else:
            columns, matrix = learn_table(Table(features), categorical)
            self.encodings_ = dict(enumerate(columns))
            categorical = categorical_positions(columns)
        numerical = _below(width, transformer.numerical_)
        numerical = list(range(width)) if numerical is None else sorted(set(numerical))
        call_with(
            self.splitter_.fit,
            matrix,
            y,
            numerical=sorted(set(numerical).difference(categorical)) if categorical else numerical,
            categorical=categorical or [],
            sample_weight=weight,
            check_input=False,
            context=context,
            cache=cache,
        )
        return matrix[:, self.splitter_.feature_]

    def _describe(self, values: np.ndarray, columns: tuple[Column, ...]) -> Column:
        feature = self.splitter_.feature_
        position = self.transformer_.input_column(feature)
        if columns and position is not None:
            return columns[position]
        name = self.transformer_.feature_id(feature)
        has_missing = bool(np.count_nonzero(np.isnan(values)))
        if isinstance(name, int | np.integer):
            # A transformer that names a category, and calls it one, passes on its codes.
            source = columns[name] if name < len(columns) else Column.of_numbers(f"X_{name}")
            if source.kind == CATEGORY and self.splitter_.is_categorical_ and not self.encodings_:
                return source
            name = source.name
        if any(map(_ORIGIN, columns)):
            name = with_origins(str(name), columns, self.source_columns())
        if feature in self.encodings_:
            return replace(self.encodings_[feature], name=str(name), has_missing=has_missing)
        return Column.of_numbers(str(name), has_missing)

    def _conditions(self) -> tuple[Condition, Condition]:
        split = self.splitter_
        sides = split_conditions(
            self.column_, split.threshold_, bool(split.is_categorical_), bool(split.missing_left_)
        )
        return self.transformer_.word_conditions(split.feature_, *sides)


def _below(width: int, listed: Any) -> list[int] | None:
    return None if listed is None else [int(j) for j in listed if j < width]


def _describes_transform(cls: type, method: str) -> bool:
    """Tell whether a method was written for this ``transform``, not for a parent's."""
    nearest = next(vars(c) for c in cls.__mro__ if {"transform", method} & vars(c).keys())
    return method in nearest
