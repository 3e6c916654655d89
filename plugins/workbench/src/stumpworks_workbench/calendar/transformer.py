"""The transformer from dates to their parts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from stumpworks import BaseTransformer, Condition, NoSplitFoundWarning, Stump
from stumpworks.toolkit import Column, NodeContext, check_number, format_name
from stumpworks_workbench.calendar.parts import FIRST_SECOND, LAST_SECOND, PARTS, seconds_of

# Over a shorter span a part only stands in for the date, and says nothing of later dates.
_LEAST_CYCLES = 1.5


class Feature(NamedTuple):
    """One part of one column."""

    part: str
    position: int
    column: Column


class CalendarTransformer(BaseTransformer):
    """The hour, the weekday, the day of the month and the month of each column of dates.

    Those of a time with a zone are taken in UTC.

    Parameters
    ----------
    parts : sequence of {"hour", "weekday", "day", "month"}, optional
        By default, each part whose cycle the column's training dates span one and a half times.
    unix_seconds : sequence of str or int
        The names or positions of columns of numbers that count seconds since 1970.

    Attributes
    ----------
    features_ : list of Feature
        The part, the position and the column of each feature.
    """

    features_: list[Feature]

    def __init__(
        self, parts: Sequence[str] | None = None, unix_seconds: Sequence[str | int] = ()
    ) -> None:
        self.parts = parts
        self.unix_seconds = unix_seconds

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: Any = None,
        idx: Any = None,
        cache: dict[Any, Any] | None = None,
        context: NodeContext | None = None,
    ) -> Self:
        """List the features, which are the same at every node."""
        cache = {} if cache is None else cache
        if CalendarTransformer not in cache:
            columns = context.columns if context else [Column(f"X_{j}") for j in range(X.shape[1])]
            cache[CalendarTransformer] = self._list_features(X, columns)
        self.features_, self.n_columns_ = cache[CalendarTransformer], X.shape[1]
        if not self.features_:
            raise NoSplitFoundWarning("No column has dates whose parts recur.")
        self.categorical_ = [k for k, each in enumerate(self.features_) if PARTS[each.part].levels]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the parts as whole numbers, with NaN for a missing date."""
        if X.shape[1] != self.n_columns_:
            raise ValueError(f"Expected {self.n_columns_} columns; got {X.shape[1]}.")
        columns = {position: column for _, position, column in self.features_}
        seconds = {j: _seconds(X[:, j], column) for j, column in columns.items()}
        features = np.empty((len(X), len(self.features_)), order="F")
        for values, (part, position, _) in zip(features.T, self.features_, strict=True):
            whole, is_missing = seconds[position]
            values[:] = PARTS[part].of(whole)
            values[is_missing] = np.nan
        return features

    def select(self, feature: int) -> int:
        """Keep one part of one column."""
        self.features_ = [self.features_[feature]]
        return 0

    def feature_id(self, feature: int) -> str:
        """Return a name such as "hour of pickup"."""
        part, _, column = self.features_[feature]
        return f"{part} of {format_name(column.name)}"

    def source_columns(self, feature: int) -> dict[int, float]:
        """Give all the credit to the column of dates."""
        return {self.features_[feature].position: 1.0}

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Name weekdays and months, and give hours and days as whole numbers."""
        part, _, column = self.features_[feature]
        names = dict(enumerate(PARTS[part].levels, 1))
        left, right = (
            replace(side, mentions_missing=column.has_missing, shared=True)
            for side in (left, right)
        )
        if names and (left.one_of or left.at_most is not None):
            # A splitter that knows no levels cuts them at a threshold.
            codes = left.one_of or [code for code in names if code <= left.at_most]
            chosen = tuple(name for code, name in names.items() if code in codes)
            left = replace(left, one_of=chosen, at_most=None)
            return left, replace(right, none_of=chosen, above=None)
        if left.at_most is None:
            return left, right
        bound = math.floor(left.at_most)
        return replace(left, at_most=bound), replace(right, above=bound)

    def sql_expression(self, feature: int, column: Callable[[int], str]) -> str:
        """Extract the part."""
        part, position, _ = self.features_[feature]
        return f"EXTRACT({PARTS[part].field} FROM {column(position)})"

    def get_state(self) -> dict[str, Any]:
        """Return the features, and the width of the table."""
        features = [[part, j, column.get_state()] for part, j, column in self.features_]
        return {"features": features, "width": self.n_columns_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.n_columns_ = check_number("width", state["width"], 1, whole=True)
        self.features_ = [Feature(_known(part), j, Column(**c)) for part, j, c in state["features"]]
        for feature in self.features_:
            check_number("A column of dates", feature.position, 0, self.n_columns_ - 1, whole=True)
        return self

    def _list_features(self, X: np.ndarray, columns: Sequence[Column]) -> list[Feature]:
        parts = list(map(_known, _listed(PARTS if self.parts is None else self.parts)))
        in_seconds = {_position(key, columns) for key in _listed(self.unix_seconds)}
        features = []
        for position, column in enumerate(columns):
            if column.has_dates or position in in_seconds:
                seconds, is_missing = _seconds(X[:, position], column)
                span = 0 if is_missing.all() else np.ptp(seconds[~is_missing])
                features += [
                    Feature(part, position, column)
                    for part in parts
                    if (part, column.kind) != ("hour", "date")
                    and (self.parts is not None or span >= _LEAST_CYCLES * PARTS[part].cycle)
                ]
        return features


def calendar_stump(
    parts: Sequence[str] | None = None, unix_seconds: Sequence[str | int] = ()
) -> Stump:
    """Return ``Stump(CalendarTransformer(parts, unix_seconds))``, which serves both tasks."""
    return Stump(CalendarTransformer(parts, unix_seconds))


def _seconds(values: np.ndarray, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Return the whole seconds since 1970, and a mask of the missing values."""
    is_missing = np.isnan(values)
    values = np.where(is_missing, 0.0, values)
    if column.has_dates:
        return seconds_of(values), is_missing
    if column.origin or ((values < FIRST_SECOND) | (values > LAST_SECOND)).any():
        raise ValueError(
            f"As seconds since 1970, column {column.name!r} goes beyond the years 1 to 9999. "
            "If it counts a smaller unit, convert it to dates."
        )
    return np.floor(values).astype(np.int64), is_missing


def _position(key: str | int, columns: Sequence[Column]) -> int:
    for position, column in enumerate(columns):
        if key in (position, column.name) and column.kind in ("number", "empty"):
            return position
    raise ValueError(f"unix_seconds has {key!r}, but the table has no such column of numbers.")


def _known(part: str) -> str:
    if part not in PARTS:
        raise ValueError(f"A part of a date is one of {', '.join(PARTS)}; got {part!r}.")
    return part


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int) else list(given)
