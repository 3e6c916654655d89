"""The test of one node, as SQL that is true for exactly the rows of one side."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from stumpworks import BaseSplitter, Condition, Stump
from stumpworks.toolkit import Column, Node, Schema
from stumpworks_workbench.sql.columns import Columns, is_numeric
from stumpworks_workbench.sql.ranges import constant, guarded

_PLACEHOLDER = "stumpworks_column_"


class Splits:
    """Writes the tests of a model's nodes. The SQL of a side may be NULL for the other's rows."""

    def __init__(self, schema: Schema, columns: Columns) -> None:
        self.schema, self.columns, self.dialect = schema, columns, columns.dialect
        self._by_name = {column.name: column for column in schema.columns}

    def test(self, node: Node, side: int) -> str:
        """Write the condition of a node's left (0) or right (1) side."""
        condition = node.conditions[side]
        if condition.node is not None:
            return self._stump_test(node.stump, side)
        column = self._by_name[condition.feature]
        if column.kind == "category":
            value, write = self.columns.levels(column)
        else:
            # These are the only tests that a column of 0 and 1 gets.
            is_binary = column.kind == "number" and {condition.at_most, condition.above} <= {
                0.5,
                None,
            }
            value, write = self.columns.value(column, is_binary), self.dialect.literal
        return self._passes(value, condition, write, is_numeric(column))

    def _passes(
        self, value: str, condition: Condition, write: Callable[[Any], str], may_be_nan: bool
    ) -> str:
        """Spell out NULL, and NaN too, which the model takes as missing and SQL as huge."""
        test, passes_nan = self._test_of_present(value, condition, write)
        nan = self.dialect.nan if may_be_nan and passes_nan != condition.missing else None
        if condition.missing:
            tests = [test, f"{value} IS NULL", nan and f"{value} = {nan}"]
            return " OR ".join(filter(None, tests))
        return " AND ".join(filter(None, [test, nan and f"{value} <> {nan}"])) or "FALSE"

    def _test_of_present(
        self, value: str, condition: Condition, write: Callable[[Any], str]
    ) -> tuple[str | None, bool]:
        if condition.one_of == ():
            return None, False
        if levels := condition.one_of or condition.none_of:
            operator = "IN" if condition.one_of else "NOT IN"
            listed = ", ".join(map(write, levels))
            return f"{value} {operator} ({listed})", not condition.one_of
        if condition.at_most is not None:
            return " <= ".join(self.dialect.comparable(value, condition.at_most)), False
        if condition.above is not None:
            return " > ".join(self.dialect.comparable(value, condition.above)), True
        return f"{value} IS NOT NULL", True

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
        condition = Condition("", missing=missing, **fields)
        return self._passes(value, condition, self.dialect.literal, may_be_nan=False)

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
        return self._write(exp.paren(sqlglot.parse_one(formula)))

    def _write(self, formula: Any) -> str:
        def fill(part: Any) -> Any:
            return exp.Var(this=sql) if (sql := self._special(part)) else part

        return self.dialect.write(formula.transform(fill))

    def _special(self, part: Any) -> str | None:
        """Write a part of a formula if sqlglot's translation would not do."""
        dialect = self.dialect
        if column := self._column_of(part):
            return self.columns.encoded(column)
        if isinstance(part, exp.Extract) and (column := self._column_of(part.expression)):
            is_seconds = column.kind not in ("date", "datetime")
            value = self.columns.encoded(column) if is_seconds else self.columns.value(column)
            return dialect.date_part(part.name.upper(), value, is_seconds)
        if isinstance(part, exp.Cast) and (number := constant(part)) is not None:
            sql = dialect.double(number)
            return f"({sql})" if sql.startswith("-") else sql
        if isinstance(part, exp.Mul | exp.Div) and dialect.name == "postgres":
            return guarded(part, self._write, dialect)
        if isinstance(part, exp.Add) and dialect.name == "spark":
            terms = []
            while isinstance(part, exp.Add):
                terms.append(part.right)
                part = part.left
            return dialect.sum([self._write(term) for term in [part, *reversed(terms)]])
        return None

    def _column_of(self, part: Any) -> Column | None:
        if isinstance(part, exp.Column) and part.name.startswith(_PLACEHOLDER):
            return self.schema.columns[int(part.name.removeprefix(_PLACEHOLDER))]
        return None


def _placeholder(position: int) -> str:
    return f"{_PLACEHOLDER}{position}"
