"""A weighted sum of columns: its value, its text and its SQL, which all agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import Column, format_levels, format_name_in_sum, format_value, sql_number
from stumpworks_geometric.formatting import rounded
from stumpworks_geometric.sample import Sample

_LEAST_DIGITS = 3
# Rounding may move a sum by this share of its deviation.
_ROUNDING_ERROR = 0.01
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Term:
    """A multiple of a number, or of the indicator of some levels of a category.

    Attributes
    ----------
    position : int
        The column's place in the table.
    column : Column
        Its name and levels.
    coefficient : float
        The multiplier.
    share : float
        The term's deviation, relative to the other terms'.
    codes : tuple of int
        For a category, the levels that count as 1. Any other, or none, counts as 0.
    """

    position: int
    column: Column
    coefficient: float
    share: float
    codes: tuple[int, ...] = ()

    @classmethod
    def in_own_units(cls, sample: Sample, position: int, coefficient: float) -> Self:
        """Make the term that multiplies a standardised number."""
        per_unit = coefficient / float(sample.moments[1, position])
        return cls(position, sample.columns[position], per_unit, abs(coefficient))

    def read(self, columns: np.ndarray) -> np.ndarray:
        """Return what the coefficient multiplies, given a (columns, rows) table."""
        values = columns[self.position]
        if not self.codes:
            return values
        return reduce(np.logical_or, (values == code for code in self.codes)).astype(np.float64)

    def text(self, name: str) -> str:
        """Write the term without its sign."""
        size = abs(self.coefficient)
        if self.codes:
            name = f"[{name} in {format_levels(map(self.column.decode, self.codes))}]"
        return name if size == 1 else f"{format_value(size)}*{name}"

    def sql(self, column: Callable[[int], str]) -> str:
        """Write the term in SQL."""
        value = column(self.position)
        if self.codes:
            value = f"CASE WHEN ({value}) IN ({', '.join(map(str, self.codes))}) THEN 1 ELSE 0 END"
        return f"{sql_number(self.coefficient)} * ({value})"

    def get_state(self) -> dict[str, Any]:
        """Return the fields as plain data."""
        return vars(self) | {"column": self.column.get_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a term from a file, or raise."""
        fields: dict[str, Any] = state | {"column": Column(**state["column"])}
        term = cls(**fields)
        if not (
            type(term.position) is int
            and term.position >= 0
            and type(term.coefficient) is type(term.share) is float
            and math.isfinite(term.coefficient)
            and 0 < term.share < math.inf
            and all(
                type(code) is int and 0 <= code < len(term.column.levels) for code in term.codes
            )
            and bool(term.codes) == bool(term.column.levels)
        ):
            raise ValueError(f"the term on {term.column.name!r} is not valid")
        return term


Sum = tuple[Term, ...]


def evaluate(terms: Sum, columns: np.ndarray) -> np.ndarray:
    """Add up the terms from left to right, as a reader or a database would."""
    with np.errstate(over="ignore", invalid="ignore"):
        return reduce(np.add, (term.coefficient * term.read(columns) for term in terms))


def sum_text(
    terms: Sum, name: Callable[[Term], str] = lambda t: format_name_in_sum(t.column.name)
) -> str:
    """Write a sum, such as ``age - 0.25*income + 12*[job in {cook}]``."""
    text = " ".join(
        f"{'-' if term.coefficient < 0 else '+'} {term.text(name(term))}" for term in terms
    )
    return text.removeprefix("+ ")


def sum_sql(terms: Sum, column: Callable[[int], str]) -> str:
    """Write a sum in SQL."""
    return "(" + " + ".join(term.sql(column) for term in terms) + ")"


def sum_state(sums: list[Sum]) -> list[list[dict[str, Any]]]:
    """Return sums as plain data."""
    return [[term.get_state() for term in terms] for terms in sums]


def read_sums(state: Any) -> list[Sum]:
    """Rebuild sums from a file, or raise."""
    if not all(state):
        raise ValueError("a sum has no terms")
    return [tuple(map(Term.from_state, terms)) for terms in state]


def tidy(terms: Sequence[Term], deviation: float) -> Sum:
    """Lead with the largest number, at a coefficient of 1, and round the other coefficients.

    They keep three digits, or more where terms nearly cancel: where the sum's ``deviation`` is
    far below theirs. The result is empty unless two terms remain, with ratios that floats hold.
    """
    terms = [term for term in terms if term.share > _NEGLIGIBLE * deviation and term.coefficient]
    if len(terms) < 2:
        return ()
    largest = max(term.share for term in terms)
    terms.sort(key=lambda t: (bool(t.codes), -round(t.share / largest, 6), t.position))
    exact = [term.coefficient / terms[0].coefficient for term in terms]
    if not all(0 < abs(ratio) < 1e308 for ratio in exact):
        return ()
    for digits in range(_LEAST_DIGITS, 18):
        short = [rounded(ratio, digits) for ratio in exact]
        error = sum(t.share * abs(s / e - 1) for t, s, e in zip(terms, short, exact, strict=True))
        if error <= _ROUNDING_ERROR * deviation:
            break
    return tuple(
        Term(t.position, t.column, coefficient, rounded(t.share / largest, 3), t.codes)
        for t, coefficient in zip(terms, short, strict=True)
    )
