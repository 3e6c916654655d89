"""What the writers of Python and of C share: trees as functions, and their leaves as tables."""

import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from importlib.resources import files
from string import Template
from typing import Any, ClassVar

from stumpworks.toolkit import Column, Distance, Statistic, format_condition, format_levels
from stumpworks_workbench.description.records import (
    ARITHMETIC,
    COMPARISONS,
    DATE_PARTS,
    Description,
    Input,
    Lookup,
    Measure,
    Operation,
    Variable,
    is_constant,
    smaller_sides,
    walk,
)

INDENT = "    "
_INFIX = (*ARITHMETIC, *COMPARISONS, "and", "or", "in", "not in", "case", "is_present", "negate")


class SourceWriter(ABC):
    """Writes a description in a language in which NaN stands for a missing value.

    Attributes
    ----------
    definitions : list of str
        The functions and tables that the expressions written so far need.
    statements : list of str
        The body of ``predict`` so far.
    syntax : dict
        A subclass's template for each kind of line.
    """

    syntax: ClassVar[dict[str, str]]

    def __init__(self, description: Description) -> None:
        self.columns: Sequence[Column] = description.columns
        self.definitions: list[str] = []
        self.statements: list[str] = []
        self.series = description.series
        self._measures: dict[Measure, str] = {}
        self._leaves: dict[int, str] = {}
        self._subject, self._in_formula = "", False
        for step in description.steps:
            for name, expression in step.items():
                value = self.named(name, expression)
                self.statements.append(self.syntax["variable"].format(name, value))

    def named(self, name: str, expression: Any) -> str:
        """Write an expression, and name its tables after it."""
        self._subject = identifier(name.removeprefix("stumpworks_"))
        return self.write(expression)

    def write(self, part: Any) -> str:
        """Write any expression."""
        match part:
            case Input(position):
                return f"x[{self.column(position)}]"
            case Statistic() | Distance():
                if part not in self._measures:
                    name = f"measure_{len(self._measures)}"
                    self._measures[part] = self._define("formula", name, [part], self.measure(part))
                return self._measures[part]
            case Variable(name):
                return name
            case Lookup():
                return self._lookup(part)
            case Operation(name, (Input(position),)) if name in DATE_PARTS:
                per_second = 1e6 if self.columns[position].has_dates else 1.0
                return f"{name}_of({self.write(Input(position))}, {per_second})"
            case Operation("+", terms) if self._in_formula and len(terms) > 2:
                lines = self.operation("+", terms, list(map(self._term, terms)))
                return f"(\n{INDENT}{lines.rstrip(' ')})"
            case Operation(name, arguments):
                return self.operation(name, arguments, list(map(self.operand, arguments)))
        return self.literal(part)

    def operand(self, part: Any) -> str:
        """Write a part of an operation."""
        text = self.write(part)
        is_infix = isinstance(part, Operation) and part.name in _INFIX
        return f"({text})" if is_infix or text.startswith("-") else text

    def listed(self, values: Iterable[Any]) -> str:
        """Write constants with commas between them."""
        return ", ".join(map(self.literal, values))

    def wrapped(self, values: Iterable[float]) -> list[str]:
        """Write many numbers as indented lines."""
        lines = textwrap.wrap(self.listed(values), 90, break_on_hyphens=False)
        return [INDENT + line for line in lines]

    @abstractmethod
    def column(self, position: int) -> str:
        """Write the key of a column in ``x``."""

    @abstractmethod
    def measure(self, part: Measure) -> list[str]:
        """Write the body of a function that measures a series."""

    @abstractmethod
    def inputs(self, columns: bool, series: bool) -> dict[str, str]:
        """Return by name the parameters of a function that reads columns, series, or both."""

    @abstractmethod
    def literal(self, value: Any) -> str:
        """Write a number or a label."""

    @abstractmethod
    def operation(self, name: str, arguments: Sequence[Any], operands: list[str]) -> str:
        """Write an operation, whose arguments are already written."""

    @abstractmethod
    def comment(self, text: str) -> str:
        """Write any text as a comment."""

    @abstractmethod
    def table(self, name: str, values: dict[int, Any]) -> str:
        """Define the constants of a tree's leaves."""

    def _lookup(self, lookup: Lookup) -> str:
        if id(lookup.tree) not in self._leaves:
            number = len(self._leaves)
            tests = [node.tests[0] for node in lookup.tree if node]
            body = self._branch(lookup.tree, smaller_sides(lookup.tree), 0)
            value = self._define("tree", f"tree_{number}", tests, body)
            self.statements.append(self.syntax["leaf"].format(f"leaf_{number}", value))
            self._leaves[id(lookup.tree)] = f"leaf_{number}"
        leaf, name = self._leaves[id(lookup.tree)], f"{self._subject}_{len(self.definitions)}"
        if all(type(value) is int and value == key for key, value in lookup.values.items()):
            return leaf
        if all(map(is_constant, lookup.values.values())):
            self.definitions.append(self.table(name.upper(), lookup.values))
            return f"{name.upper()}[{leaf}]"
        *others, (_, last) = lookup.values.items()
        body = []
        for key, value in others:
            body += self._block(f"{leaf} == {key}", "", self._formula(value))
        body += self._formula(last)
        return self._define("formula", name, lookup.values.values(), body, leaf)

    def _formula(self, value: Any) -> list[str]:
        """Write the lines that return a leaf's value, with a line for each term of a long sum."""
        outer, self._in_formula = self._in_formula, True
        lines = self._return(self.write(value)).split("\n")
        self._in_formula = outer
        return lines

    def _term(self, term: Any) -> str:
        """Write a term and a line break, with a comment that names the levels behind its codes."""
        notes = []
        for part in walk([term]):
            match part:
                case Operation("in", (Input(j), *codes)) if self.columns[j].levels:
                    levels = format_levels([self.columns[j].decode(code) for code in codes])
                    notes.append(self.comment(f"{self.columns[j].name} in {levels}"))
        return "  ".join([self.operand(term), *notes]) + "\n" + INDENT[1:]

    def _branch(self, tree: Any, sides: dict[int, int], index: int) -> list[str]:
        lines = []
        while node := tree[index]:
            side = sides[index]
            test = self.write(node.tests[node.missing_left])  # The shorter one.
            test = test if side == node.missing_left else self.syntax["not"].format(test)
            note = self.comment(format_condition(node.conditions[side])) if node.conditions else ""
            lines += self._block(test, note, self._branch(tree, sides, node.children[side]))
            index = node.children[1 - side]
        return [*lines, self._return(index)]

    def _block(self, test: str, note: str, body: list[str]) -> list[str]:
        head = f"{self.syntax['if'].format(test)}  {note}".rstrip()
        return [head, *(INDENT + line for line in body), *filter(None, [self.syntax["end"]])]

    def _return(self, value: Any) -> str:
        return self.syntax["return"].format(value)

    def _define(
        self, kind: str, name: str, reads: Iterable[Any], body: list[str], *more: str
    ) -> str:
        """Define a function of the variables that some expressions read, and return its call."""
        parts = list(walk(reads))
        numbers = [*more, *sorted({part.name for part in parts if isinstance(part, Variable)})]
        columns, series = (any(isinstance(x, kind) for x in parts) for kind in (Input, Measure))
        if not (numbers or columns or series):  # A tree of one leaf.
            columns, series = not self.series, bool(self.series)
        row = self.inputs(columns, series)
        parameters = [*row.values(), *map(self.syntax["number"].format, numbers)]
        head = self.syntax[kind].format(name, ", ".join(parameters))
        lines = [head, *(INDENT + line for line in body), self.syntax["end"]]
        self.definitions.append("\n".join(filter(None, lines)))
        return f"{name}({', '.join([*row, *numbers])})"


def identifier(text: str) -> str:
    """Keep the letters and digits of ASCII."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text)


def printable(text: str) -> str:
    """Escape line breaks, and any other character that cannot be seen."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def render(template: str, **fields: Any) -> str:
    """Fill in a template of this folder."""
    text = (files(__package__) / template).read_text(encoding="utf-8")
    return Template(text).substitute(fields)
