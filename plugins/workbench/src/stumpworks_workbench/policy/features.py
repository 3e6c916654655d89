"""What a written rule can test: a column, a part of a date, or a weighted sum of columns."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import sql_number
from stumpworks_workbench.calendar.parts import FIRST_SECOND, LAST_SECOND, PARTS, seconds_of

Sql = Callable[[int], str]
Summand = tuple[int, float, tuple[int, ...]]


class Feature(NamedTuple):
    """A number that each encoded row has, or NaN.

    Attributes
    ----------
    terms : tuple
        Each is a column, its coefficient and some codes, as in ``linear_terms``.
    part : str
        A part of a date, which is taken of the only column. Named values count from 0.
    in_seconds : bool
        Whether that column holds seconds since 1970, and no dates.
    """

    terms: tuple[Summand, ...]
    part: str = ""
    in_seconds: bool = False

    @classmethod
    def of_column(cls, position: int) -> "Feature":
        """Return a column, unchanged."""
        return cls(((position, 1.0, ()),))

    @property
    def position(self) -> int | None:
        """The column, if the feature is one unchanged."""
        return self.terms[0][0] if self == self.of_column(self.terms[0][0]) else None

    def values(self, X: np.ndarray) -> np.ndarray:
        """Compute the feature, adding from left to right."""
        with np.errstate(over="ignore", invalid="ignore"):
            total = reduce(
                np.add,
                (
                    np.multiply(np.isin(X[:, j], codes) if codes else X[:, j], factor, dtype=float)
                    for j, factor, codes in self.terms
                ),
            )
        if not self.part:
            return total
        part, is_missing = PARTS[self.part], np.isnan(total)
        total = np.where(is_missing, 0.0, total)
        if self.in_seconds:
            seconds = np.floor(total).clip(FIRST_SECOND, LAST_SECOND).astype(np.int64)
        else:
            seconds = seconds_of(total)
        return np.where(is_missing, np.nan, part.of(seconds) - bool(part.levels))

    def sql(self, column: Sql) -> str:
        """Write the feature in SQL."""
        if self.position is not None:
            return f"({column(self.position)})"
        if self.part:
            part = PARTS[self.part]
            value = f"EXTRACT({part.field} FROM {column(self.terms[0][0])})"
            return f"({value} - 1)" if part.levels else value
        terms = []
        for j, factor, codes in self.terms:
            value = f"({column(j)})"
            if codes:
                value = f"(CASE WHEN {value} IN ({', '.join(map(str, codes))}) THEN 1 ELSE 0 END)"
            terms.append(f"{sql_number(factor)} * {value}")
        return f"({' + '.join(terms)})"

    @classmethod
    def from_state(cls, state: Any, n_columns: int) -> "Feature":
        """Rebuild a feature from a model file, or raise."""
        terms = tuple((j, float(factor), tuple(map(int, codes))) for j, factor, codes in state[0])
        if not (
            terms
            and all(type(j) is int and 0 <= j < n_columns for j, _, _ in terms)
            and state[1] in ("", *PARTS)
        ):
            raise ValueError("a written rule reads a feature that does not exist")
        return cls(terms, state[1], bool(state[2]))
