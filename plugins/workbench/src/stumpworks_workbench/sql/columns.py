"""The table's columns, read as the model reads them."""

import datetime
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from stumpworks.toolkit import Column
from stumpworks_workbench.description.inputs import Markers, is_numeric, parsed, to_microseconds
from stumpworks_workbench.sql.dialect import Dialect

_ENCODED = "stumpworks_inputs"


class Columns:
    """Writes references to columns, which are NULL where a cell holds a marker.

    Parameters
    ----------
    names : iterable of str
        All the columns that the table is known to have.
    dialect : Dialect
        The database.
    na : sequence
        The markers of a missing value.
    """

    def __init__(self, names: Iterable[str], dialect: Dialect, na: Sequence[Any] = ()) -> None:
        self.dialect = dialect
        self._references: dict[str, str] = {}
        self._encoded: dict[str, tuple[str, str]] = {}
        self._spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            self._spellings.setdefault(dialect.name_key(name), []).append(name)
        self._markers = Markers(na)

    def reference(self, name: str) -> str:
        """Refer to a column as it is stored, or raise if the database would take another for it."""
        if name not in self._references:
            if len(twins := self._spellings[self.dialect.name_key(name)]) > 1:
                raise ValueError(
                    f"{self.dialect.name} cannot tell the columns {twins} apart. Rename one."
                )
            self._references[name] = self.dialect.column(name)
        return self._references[name]

    def value(self, column: Column, may_be_boolean: bool = False) -> str:
        """Write a column in its own type, or as a double if it may be stored as BOOLEAN."""
        dialect, value = self.dialect, self.reference(column.name)
        if column.kind == "duration" and dialect.name in ("sqlite", "spark"):
            raise ValueError(
                f"The column {column.name!r} holds durations, which have no SQL form in "
                f"{dialect.name}."
            )
        if may_be_boolean:
            value = dialect.as_number(value)
        elif column.zoned is False:
            value = dialect.as_clock_time(value)
        tests = self._marker_tests(column, value) if self._markers.texts else []
        return f"CASE WHEN {' AND '.join(tests)} THEN {value} END" if tests else value

    def levels(self, column: Column) -> tuple[str, Callable[[Any], str]]:
        """Return a category, and a function that writes a level to compare it with."""
        dialect = self.dialect
        if not column.unread_types and set(column.levels[:3]) <= {0, 1}:  # Also False and True.
            return self.value(column, may_be_boolean=True), lambda level: str(int(level))
        value = self.value(column)
        if dialect.name == "sqlite" and (moments := _moments_of(column.levels)):
            # Its dates are text, in which one moment has several spellings.
            return f"COALESCE({dialect.microseconds(value)}, {value})", (
                lambda level: dialect.time(moments[level])
            )
        return value, dialect.literal

    def encoded(self, column: Column) -> str:
        """Write a column as stumps see it: a double, which is NULL where the value is missing."""
        if column.name not in self._encoded:
            name = f"column_{len(self._encoded)}"
            self._encoded[column.name] = name, self._encode(column)
        name, sql = self._encoded[column.name]
        return f"{_ENCODED}.{name}" if self.dialect.name == "postgres" else sql

    @property
    def join(self) -> str:
        """What `encoded` needs after the table. PostgreSQL would encode at every mention."""
        if self.dialect.name != "postgres" or not self._encoded:
            return ""
        listed = ",\n  ".join(f"{sql} AS {name}" for name, sql in self._encoded.values())
        return f"\nCROSS JOIN LATERAL (SELECT\n  {listed}{self.dialect.fence}\n) AS {_ENCODED}"

    def _encode(self, column: Column) -> str:
        dialect = self.dialect
        if column.kind == "empty":
            return dialect.as_double("NULL")
        if column.kind == "category":
            value, write = self.levels(column)
            codes = " ".join(f"WHEN {write(x)} THEN {i}" for i, x in enumerate(column.levels))
            nan = f" AND {value} <> {dialect.nan}" if dialect.nan and is_numeric(column) else ""
            code = f"CASE {value} {codes} ELSE -1 END" if codes else "-1"
            return dialect.as_double(f"CASE WHEN {value} IS NOT NULL{nan} THEN {code} END")
        if column.kind != "number":
            return dialect.as_double(dialect.microseconds(self.value(column)))
        if column.origin:
            return dialect.as_double(f"{self.value(column)} - ({column.origin})")
        value = self.value(column, may_be_boolean=True)
        return f"NULLIF({value}, {dialect.nan})" if dialect.nan else dialect.as_double(value)

    def _marker_tests(self, column: Column, value: str) -> list[str]:
        """List the tests that a cell passes unless it holds a marker."""
        dialect, markers = self.dialect, {}
        is_text = column.kind == "category" and not is_numeric(column)
        if is_text or dialect.name == "sqlite":  # There, a column of any type may hold text.
            markers[f"TRIM({dialect.as_text(value)})"] = list(
                map(dialect.literal, self._markers.texts)
            )
        if is_numeric(column):
            markers[value] = list(map(dialect.double, self._markers.numbers))
        elif column.has_dates:
            markers[dialect.microseconds(value)] = list(map(dialect.time, self._markers.moments))
        return [f"{sql} NOT IN ({', '.join(listed)})" for sql, listed in markers.items() if listed]


def _moments_of(levels: tuple[Any, ...]) -> dict[str, datetime.datetime]:
    """Return each level's moment, if all are distinct dates as Python prints them; else nothing."""
    moments = {}
    for level in levels:
        found = parsed(datetime.datetime.fromisoformat, [str(level)])
        if not found or level not in (str(found[0]), str(found[0].date())):
            return {}
        moments[level] = found[0]
    return moments if len(set(map(to_microseconds, moments.values()))) == len(levels) else {}
