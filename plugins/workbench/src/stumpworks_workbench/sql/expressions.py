"""The expressions of a description, as SQL."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import sqlglot
from sqlglot import exp

from stumpworks import Condition
from stumpworks.toolkit import Column
from stumpworks_workbench.description.inputs import is_numeric
from stumpworks_workbench.description.records import (
    ARITHMETIC,
    COMPARISONS,
    DATE_PARTS,
    Input,
    Lookup,
    Operation,
    Variable,
    smaller_sides,
)
from stumpworks_workbench.sql.columns import Columns
from stumpworks_workbench.sql.ranges import guarded

_SPELLINGS = {"==": "=", "!=": "<>", "log": "LN"}


class SqlWriter:
    """Writes expressions. A test that does not hold may be NULL."""

    def __init__(self, inputs: Sequence[Column], columns: Columns) -> None:
        self.inputs, self.columns, self.dialect = inputs, columns, columns.dialect
        self._by_name = {column.name: column for column in inputs}
        self._cases: dict[int, tuple[list[str], list[int]]] = {}

    def write(self, part: Any) -> str:
        """Write any expression."""
        match part:
            case Input(position):
                return self.columns.encoded(self.inputs[position])
            case Variable(name):
                return self.dialect.column(name)
            case Lookup(tree, values):
                if id(tree) not in self._cases:
                    self._cases[id(tree)] = self._case(tree)
                pieces, leaves = self._cases[id(tree)]
                pairs = zip(pieces, leaves, strict=False)
                return "".join(text + self.write(values[leaf]) for text, leaf in pairs) + pieces[-1]
            case Operation("<=", (Operation("case", (test, 0, 1)), 0.5)):
                return self.write(test)
            case Operation(
                "in" | "not in" | "is_missing" | "is_present", (Input(position), *codes)
            ) if (levels := self.inputs[position].levels) and all(
                code in range(len(levels)) for code in codes
            ):
                return self._test_of_levels(part.name, self.inputs[position], codes)
            case Operation():
                return self._operation(part)
        if isinstance(part, float) and math.isnan(part):
            return self.dialect.as_double("NULL")
        return self.dialect.literal(part)

    def _operand(self, part: Any) -> str:
        sql = self.write(part)
        is_infix = isinstance(part, Operation) and part.name in (*ARITHMETIC, "and", "or", "sql")
        return f"({sql})" if is_infix or sql.startswith("-") else sql

    def _operation(self, part: Operation) -> str:
        name, arguments, dialect = part.name, part.arguments, self.dialect
        word = _SPELLINGS.get(name, name.upper())
        if name in DATE_PARTS:
            column = self.inputs[arguments[0].position]
            is_seconds = not column.has_dates
            value = self.columns.encoded(column) if is_seconds else self.columns.value(column)
            return dialect.date_part(DATE_PARTS[name], value, is_seconds)
        if name == "set":
            return self._set(arguments)
        if name == "sql":
            return self._other_sql(*arguments)
        if dialect.name == "postgres" and (sql := guarded(part, self.write, dialect)):
            return sql
        first, *others = operands = list(map(self._operand, arguments))
        match name:
            case "+" if dialect.name == "spark" or isinstance(arguments[-1], Lookup):
                return dialect.sum(operands)
            case "/" if not any(isinstance(x, float | Input | Variable) for x in arguments):
                return f"{dialect.as_double(first)} / {others[0]}"  # Both may be integers.
            case _ if name in (*ARITHMETIC, *COMPARISONS, "and", "or"):
                return f" {word} ".join(operands)
            case "in" | "not in":
                return f"{first} {word} ({', '.join(others)})"
            case "is_missing" | "is_present":
                return f"{first} IS {'NULL' if name == 'is_missing' else 'NOT NULL'}"
            case "negate":
                return f"-{first}"
            case "integer":
                return first
            case "greatest" | "least":
                return dialect.call(word, operands)
            case "case":
                pairs = zip(operands[:-1:2], operands[1::2], strict=True)
                branches = " ".join(f"WHEN {test} THEN {value}" for test, value in pairs)
                return f"CASE {branches} ELSE {others[-1]} END"
        return f"{word}({', '.join(operands)})"

    def _test_of_levels(self, name: str, column: Column, codes: Sequence[float]) -> str:
        value, write = self.columns.levels(column)
        if not codes:
            return f"{value} IS {'NULL' if name == 'is_missing' else 'NOT NULL'}"
        return f"{value} {name.upper()} ({', '.join(write(column.decode(c)) for c in codes)})"

    def _set(self, arguments: Sequence[Any]) -> str:
        members = [
            f"CASE WHEN {self.write(test)} THEN {self.dialect.literal(', ' + name)} ELSE '' END"
            for test, name in zip(arguments[::2], arguments[1::2], strict=True)
        ]
        return f"'{{' || SUBSTR({self.dialect.concatenate(members)}, 3) || '}}'"

    def _other_sql(self, template: str, *arguments: Any) -> str:
        def fill(part: Any) -> Any:
            if not isinstance(part, exp.Placeholder):
                return part
            return exp.Var(this=self._operand(arguments[int(part.name[1:])]))

        return self.dialect.write(sqlglot.parse_one(template).transform(fill))

    def _case(self, tree: Any) -> tuple[list[str], list[int]]:
        """Write a tree as a CASE that is cut open at each leaf, and list those leaves."""
        pieces, leaves, sides = [""], [], smaller_sides(tree)

        def write(index: int, margin: str) -> None:
            if tree[index] is None:
                leaves.append(index)
                pieces.append("")
                return
            pieces[-1] += "CASE"
            while node := tree[index]:
                side = sides[index]
                is_plain = node.conditions and node.conditions[side].node is None
                test = (
                    self._test(node.conditions[side]) if is_plain else self.write(node.tests[side])
                )
                pieces[-1] += f"\n{margin}  WHEN {test} THEN "
                write(node.children[side], margin + "  ")
                index = node.children[1 - side]
            pieces[-1] += f"\n{margin}  ELSE "
            write(index, margin)
            pieces[-1] += f"\n{margin}END"

        write(0, "  ")
        return pieces, leaves

    def _test(self, condition: Condition) -> str:
        """Write a test of a column in the column's own terms, which a person can read."""
        column = self._by_name[condition.feature]
        if column.kind == "category":
            value, write = self.columns.levels(column)
        else:
            # These are the only tests that a column of 0 and 1 gets.
            bounds = {condition.at_most, condition.above}
            is_binary = column.kind == "number" and bounds <= {0, 0.5, None}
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
