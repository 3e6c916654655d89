"""The test of one node, as SQL that is true for exactly the rows of one side."""

import math
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from stumpworks import BaseSplitter, Condition, Stump
from stumpworks.toolkit import Column, Node, Schema
from stumpworks_workbench.sql.dialect import Dialect

_PLACEHOLDER = "stumpworks_column_"


class Splits:
    """Writes the tests of a model's nodes. The SQL of a side may be NULL for the other's rows."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self.schema, self.dialect = schema, dialect
        self._columns = {column.name: column for column in schema.columns}
        self._references: dict[str, str] = {}
        self._spellings: dict[str, list[str]] = {}
        for name in self._columns:
            self._spellings.setdefault(name.lower(), []).append(name)

    def test(self, node: Node, side: int) -> str:
        """Write the condition of a node's left (0) or right (1) side."""
        condition = node.conditions[side]
        if condition.node is not None:
            return self._stump_test(node.stump, side)
        column = self._columns[condition.feature]
        return self._passes(self._reference(column), condition, _is_numeric(column))

    def _passes(self, value: str, condition: Condition, may_be_nan: bool) -> str:
        """Spell out NULL, and NaN too, which the model takes as missing and SQL as huge."""
        test, passes_nan = self._test_of_present(value, condition)
        nan = self.dialect.nan if may_be_nan and passes_nan != condition.missing else None
        if condition.missing:
            tests = [test, f"{value} IS NULL", nan and f"{value} = {nan}"]
            return " OR ".join(filter(None, tests))
        return " AND ".join(filter(None, [test, nan and f"{value} <> {nan}"])) or "FALSE"

    def _test_of_present(self, value: str, condition: Condition) -> tuple[str | None, bool]:
        if condition.one_of == ():
            return None, False
        if levels := condition.one_of or condition.none_of:
            operator = "IN" if condition.one_of else "NOT IN"
            listed = ", ".join(map(self.dialect.literal, levels))
            return f"{value} {operator} ({listed})", not condition.one_of
        if condition.at_most is not None:
            return " <= ".join(self.dialect.comparable(value, condition.at_most)), False
        if condition.above is not None:
            return " > ".join(self.dialect.comparable(value, condition.above)), True
        return f"{value} IS NOT NULL", True

    def _reference(self, column: Column) -> str:
        if column.name not in self._references:
            name = self.dialect.name
            if len(twins := self._spellings[column.name.lower()]) > 1 and name != "postgres":
                raise ValueError(f"{name} cannot tell the columns {twins} apart. Rename one.")
            if column.kind == "duration" and name in ("sqlite", "spark"):
                raise ValueError(f"The column {column.name!r} holds durations, which {name} lacks.")
            self._references[column.name] = self.dialect.column(column.name)
        return self._references[column.name]

    def _stump_test(self, stump: Any, side: int) -> str:
        value, splitter = self._formula(stump), stump.splitter_
        missing = bool(splitter.missing_left_) != bool(side)
        fields: dict[str, Any]
        if splitter.is_categorical_:
            codes = tuple(np.array(splitter.threshold_, float, ndmin=1).tolist())
            fields = {"none_of" if side else "one_of": codes}
        elif splitter.threshold_ == math.inf:
            fields = {"one_of": ()} if side else {}
        else:
            fields = {"above" if side else "at_most": float(splitter.threshold_)}
        return self._passes(value, Condition("", missing=missing, **fields), may_be_nan=False)

    def _formula(self, stump: Any) -> str:
        formula, culprit = None, stump
        if isinstance(stump, Stump) and type(stump).apply is Stump.apply:
            culprit = stump.splitter_
            if type(stump.splitter_).apply is BaseSplitter.apply:
                culprit = stump.transformer_
                formula = culprit.sql_expression(stump.splitter_.feature_, _placeholder)
        if formula is None:
            raise ValueError(
                f"{type(culprit).__name__} has no SQL form, so the split "
                f"'{stump.get_rule()['textual_rule']}' cannot be exported."
            )
        return self.dialect.write(exp.paren(sqlglot.parse_one(formula)).transform(self._fill))

    def _fill(self, part: Any) -> Any:
        if column := self._column_of(part):
            return exp.Var(this=self._encoded(column))
        if isinstance(part, exp.Extract) and (column := self._column_of(part.expression)):
            is_seconds = column.kind not in ("date", "datetime")
            value = self._encoded(column) if is_seconds else self._reference(column)
            return exp.Var(this=self.dialect.date_part(part.name.upper(), value, is_seconds))
        if isinstance(part, exp.Cast) and part.is_type("double") and part.this.is_string:
            number = self.dialect.double(float(part.this.name))
            return exp.Var(this=f"({number})" if number.startswith("-") else number)
        return part

    def _column_of(self, part: Any) -> Column | None:
        if isinstance(part, exp.Column) and part.name.startswith(_PLACEHOLDER):
            return self.schema.columns[int(part.name.removeprefix(_PLACEHOLDER))]
        return None

    def _encoded(self, column: Column) -> str:
        """Write a column as stumps see it: a double, which is NULL where the value is missing."""
        dialect, value = self.dialect, self._reference(column)
        if column.kind == "empty":
            return dialect.as_double("NULL")
        if column.kind == "category":
            codes = (f"WHEN {dialect.literal(x)} THEN {i}" for i, x in enumerate(column.levels))
            present = self._passes(value, Condition(""), _is_numeric(column))
            value = f"CASE WHEN {present} THEN CASE {value} {' '.join(codes)} ELSE -1 END END"
        elif column.kind != "number":
            value = dialect.microseconds(value)
        elif column.origin:
            value = f"{value} - ({column.origin})"
        elif dialect.nan:
            return f"NULLIF({dialect.as_double(value)}, {dialect.nan})"
        return dialect.as_double(value)


def _is_numeric(column: Column) -> bool:
    return column.kind == "number" or any(type(level) in (int, float) for level in column.levels)


def _placeholder(position: int) -> str:
    return f"{_PLACEHOLDER}{position}"
