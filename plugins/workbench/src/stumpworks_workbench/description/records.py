"""The records of a description: expressions, trees, and the whole model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from stumpworks import Condition
from stumpworks.toolkit import Column, Distance, Statistic

DATE_PARTS = {"hour": "HOUR", "weekday": "ISODOW", "day": "DAY", "month": "MONTH"}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
ARITHMETIC = ("+", "-", "*", "/")


@dataclass(frozen=True)
class Input:
    """A column as components see it: a double, which may be missing. See ``toolkit.Column``."""

    position: int


@dataclass(frozen=True)
class Variable:
    """A number that an earlier step of the `Description` computed."""

    name: str


@dataclass(frozen=True)
class Operation:
    """A function of expressions. The guide to exporters lists the names.

    Arithmetic on a missing value gives a missing value. No test but ``is_missing`` holds for one.
    """

    name: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Branching:
    """A node that is no leaf. Each pair is that of the left and the right side.

    Attributes
    ----------
    tests : pair of Operation
        Exactly one holds for any row.
    children : pair of int
        The nodes to which they lead.
    conditions : pair of Condition, or None
        The same tests in the user's terms, if they are part of a rule.
    missing_left : bool
        Whether a missing value goes left.
    """

    tests: tuple[Operation, Operation]
    children: tuple[int, int]
    conditions: tuple[Condition, Condition] | None = None
    missing_left: bool = False


@dataclass(frozen=True, eq=False)
class Lookup:
    """The value at the leaf that a row reaches. Several lookups may share one ``tree`` object.

    Attributes
    ----------
    tree : tuple of Branching or None
        The nodes, with None for a leaf. The root is first, and children follow their parent.
    values : dict
        An expression for each leaf, by its position in the tree.
    """

    tree: tuple[Branching | None, ...]
    values: dict[int, Any]


Measure: TypeAlias = Statistic | Distance
Expression: TypeAlias = Input | Measure | Variable | Operation | Lookup | float | int | bool | str


class SeriesInput(NamedTuple):
    """What a model expects of its series.

    Attributes
    ----------
    channels : tuple of str
        Their names, in order.
    length : int
        The samples in the longest training series.
    interval : float or None
        The seconds from one sample to the next.
    least_values : tuple of int
        Unless it is empty, a series is too short if it has no sample at all, or in some channel
        fewer than these that are present.
    """

    channels: tuple[str, ...]
    length: int
    interval: float | None
    least_values: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Description:
    """A fitted model as a program without loops. See `describe_model`.

    Attributes
    ----------
    columns : tuple of Column
        The table's columns, to which an `Input` refers.
    steps : tuple of dict
        The expression of each `Variable`, by name. A step reads only the steps before it, and if
        there are steps, only the first and the output ``rule`` read inputs.
    outputs : dict
        The expression of each output column, named as by ``stumpworks predict``.
    series : SeriesInput or None
        The series, if any, which a ``toolkit.Statistic`` or ``toolkit.Distance`` measures.
    if_too_short : dict
        Each output's constant for a series that is too short; None where it gets no answer.
    """

    columns: tuple[Column, ...]
    steps: tuple[dict[str, Expression], ...]
    outputs: dict[str, Expression]
    series: SeriesInput | None = None
    if_too_short: dict[str, float | str | None] = field(default_factory=dict)

    def used_columns(self) -> dict[int, Column]:
        """Return the columns that the model reads, by position."""
        used = {part.position for part in self._parts() if isinstance(part, Input)}
        return {position: self.columns[position] for position in sorted(used)}

    def used_channels(self) -> list[int]:
        """Return the positions of the channels that the model reads, if only to count samples."""
        if self.series and self.series.least_values:
            return list(range(len(self.series.channels)))
        return sorted({part.channel for part in self._parts() if isinstance(part, Measure)})

    def _parts(self) -> Iterator[Any]:
        return walk(x for step in (*self.steps, self.outputs) for x in step.values())


def call(name: str, *arguments: Any) -> Operation:
    """Make an operation."""
    return Operation(name, arguments)


def is_constant(expression: Any) -> bool:
    """Tell a number or a label from any other expression."""
    return not isinstance(expression, Input | Measure | Variable | Operation | Lookup)


def walk(expressions: Iterable[Any]) -> Iterator[Any]:
    """Yield some expressions and all their parts, visiting each tree once."""
    pending, seen = list(expressions), set()
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Operation):
            pending += part.arguments
        elif isinstance(part, Lookup):
            pending += part.values.values()
            if id(part.tree) not in seen:
                seen.add(id(part.tree))
                pending += [node.tests[0] for node in part.tree if node]


def value_type(*choices: Any) -> type:
    """Return the type that holds the value of any of some expressions: str, float, int or bool."""
    kinds = set()
    for part in choices:
        match part:
            case Lookup(_, values):
                kinds.add(value_type(*values.values()))
            case Operation("case", arguments):
                kinds.add(value_type(*arguments[1::2], arguments[-1]))
            case Operation("integer" | "set" | "join" as name):
                kinds.add(int if name == "integer" else str)
            case _ if is_constant(part):
                kinds.add(next((t for t in (bool, int, float) if isinstance(part, t)), str))
            case _:
                kinds.add(float)
    return next(kind for kind in (str, float, int, bool) if kind in kinds)


def smaller_sides(tree: tuple[Branching | None, ...]) -> dict[int, int]:
    """Return the side of each branching that has fewer nodes.

    A writer that nests this side and chains the other nests only as deep as the logarithm of the
    number of leaves, so a tree of any depth stays within a parser's limits.
    """
    sizes, sides = [1] * len(tree), {}
    for index in reversed(range(len(tree))):
        if node := tree[index]:
            left, right = (sizes[child] for child in node.children)
            sizes[index], sides[index] = 1 + left + right, int(right < left)
    return sides
