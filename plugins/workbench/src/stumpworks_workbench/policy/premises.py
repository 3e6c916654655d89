"""The premise of a written rule: tests of features, joined by "and" and "or"."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import sql_number
from stumpworks_workbench.policy.features import Feature, Sql

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Test(NamedTuple):
    """A test of one feature, in the numbers that components see.

    Attributes
    ----------
    feature : Feature
        What is tested.
    bounds : tuple of (str, float)
        Comparisons that a value must all pass.
    among : tuple of float or None
        The values of which it must be one.
    negated : bool
        Whether it must fail those instead.
    missing : bool or None
        Whether a missing value passes. If the rule does not say, neither the test nor its
        opposite passes it, as in SQL.
    """

    feature: Feature
    bounds: tuple[tuple[str, float], ...] = ()
    among: tuple[float, ...] | None = None
    negated: bool = False
    missing: bool | None = None

    def opposite(self) -> "Test":
        """Return the test's negation."""
        missing = None if self.missing is None else not self.missing
        return self._replace(negated=not self.negated, missing=missing)

    def tests(self) -> Iterator["Test"]:
        """Yield the test itself."""
        yield self

    def holds(self, X: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that pass."""
        return self.passes(self.feature.values(X))

    def passes(self, values: np.ndarray) -> np.ndarray:
        """Return a mask of the feature's values that pass."""
        inside = np.ones(len(values), bool) if self.among is None else np.isin(values, self.among)
        for name, bound in self.bounds:
            inside &= _COMPARISONS[name](values, bound)
        return np.where(np.isnan(values), bool(self.missing), inside != self.negated)

    def sql(self, column: Sql) -> str:
        """Write the test in SQL, where unknown counts as false."""
        value = self.feature.sql(column)
        parts = [f"{value} {name} {sql_number(bound)}" for name, bound in self.bounds]
        if self.among:
            parts.append(f"{value} IN ({', '.join(map(repr, self.among))})")
        if parts:
            text = f"{'NOT ' * self.negated}({' AND '.join(parts)})"
            return f"({text} OR {value} IS NULL)" if self.missing else text
        present = (self.among is None) != self.negated
        if present != bool(self.missing):
            return f"{value} IS {'NOT ' * present}NULL"
        return f"({value} IS NULL {'OR' if present else 'AND'} {value} IS NOT NULL)"


class Junction(NamedTuple):
    """Premises of which all must hold, or else any."""

    needs_all: bool
    parts: tuple["Premise", ...]

    def opposite(self) -> "Junction":
        """Return the negation, by De Morgan's laws."""
        return Junction(not self.needs_all, tuple(part.opposite() for part in self.parts))

    def tests(self) -> Iterator[Test]:
        """Yield the tests, in the order of the text."""
        for part in self.parts:
            yield from part.tests()

    def holds(self, X: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that pass."""
        join = operator.and_ if self.needs_all else operator.or_
        return reduce(join, (part.holds(X) for part in self.parts))

    def sql(self, column: Sql) -> str:
        """Write the premise in SQL, by halves, since languages limit the depth of brackets."""
        if not (half := len(self.parts) // 2):
            return self.parts[0].sql(column)
        first, second = (
            self._replace(parts=parts).sql(column)
            for parts in (self.parts[:half], self.parts[half:])
        )
        return f"({first} {'AND' if self.needs_all else 'OR'} {second})"


Premise = Test | Junction


def premise_from_state(state: Any, n_columns: int) -> Premise:
    """Rebuild a premise from the nested tuples of a model file, or raise."""
    if len(state) == len(Junction._fields) and state[1]:
        return Junction(bool(state[0]), tuple(premise_from_state(s, n_columns) for s in state[1]))
    feature, bounds, among, negated, missing = state
    if not all(name in _COMPARISONS for name, _ in bounds):
        raise ValueError("a written rule has an unknown comparison")
    return Test(
        Feature.from_state(feature, n_columns),
        tuple((name, float(bound)) for name, bound in bounds),
        None if among is None else tuple(map(float, among)),
        bool(negated),
        None if missing is None else bool(missing),
    )
