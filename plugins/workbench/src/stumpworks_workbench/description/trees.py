"""A tree's tests and its leaves' formulas, as expressions."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks import Condition, Rule
from stumpworks.toolkit import Column, Formula, Node, Schema, Term, format_condition
from stumpworks_workbench.description.features import flat_input, stump_feature
from stumpworks_workbench.description.inputs import to_microseconds
from stumpworks_workbench.description.records import Branching, Lookup, Operation, call

Nodes = tuple[Branching | None, ...]


def describe_tree(root: Node, form: str) -> Nodes:
    """Describe the splits of a tree, under the numbers that ``apply`` gives its nodes."""
    nodes: list[Branching | None] = [None] * len(root.tree)
    for index in np.flatnonzero(~root.tree.is_leaf).tolist():
        node, first = replace(root, index=index), int(root.tree.left[index])
        left, right = node.conditions
        if left.node is None:
            position = _tested_column(node)
            column = root.schema.flat_column(position)
            split = flat_input(root.schema, position), *_column_test(left, column)
            missing_left = left.missing
        else:
            stump: Any = node.stump
            data_type = root.tree.stumps[index].data_type
            feature, splitter = stump_feature(stump, data_type, form), stump.splitter_
            bounds = np.array(splitter.threshold_, float, ndmin=1).tolist()
            split = feature, "in" if splitter.is_categorical_ else "<=", bounds
            missing_left = bool(splitter.missing_left_)
        tests = _tests(*split, missing_left)
        nodes[index] = Branching(tests, (first, first + 1), (left, right), missing_left)
    return tuple(nodes)


def step_function(x: Any, edges: Sequence[float], values: Sequence[float]) -> Lookup:
    """Give ``values[k]`` for the first k with ``x <= edges[k]``, else the last, by bisection."""
    ranges, nodes, leaves = [(0, len(edges))], list[Branching | None](), {}
    for index, (low, high) in enumerate(ranges):
        if low == high:
            nodes.append(None)
            leaves[index] = values[low]
            continue
        middle = (low + high) // 2
        tests = _tests(x, "<=", [edges[middle]], False)
        nodes.append(Branching(tests, (len(ranges), len(ranges) + 1)))
        ranges += [(low, middle), (middle + 1, high)]
    return Lookup(tuple(nodes), leaves)


def linear_predictor(formula: Formula, schema: Schema) -> Any:
    """Describe a leaf's clipped sum, before its inverse link."""
    terms = [call("*", term.coefficient, _factor(term, schema)) for term in formula.terms]
    total = call("+", formula.intercept, *terms) if terms else formula.intercept
    return _clipped(total, formula.low, formula.high)


def premise(rule: Rule, tree: Nodes) -> Any:
    """Describe a rule's text, which names a missing value that training never had."""
    parts = []
    for condition in rule.conditions:
        text: Any = format_condition(condition)
        if len(rule.conditions) > 1 and " or " in (condition.statement or ""):
            text = f"({text})"
        if not condition.mentions_missing and (condition.missing or condition.statement):
            absent = Condition(condition.feature, one_of=(), missing=True, mentions_missing=True)
            test = call("is_missing", _feature_of(condition, tree))
            text = call("case", test, format_condition(absent), text)
        parts.append(text)
    if all(isinstance(part, str) for part in parts):
        return " and ".join(parts) or "always"
    return call("join", " and ", *parts) if len(parts) > 1 else parts[0]


def _feature_of(condition: Condition, tree: Nodes) -> Any:
    node = next(n for n in tree if n and n.conditions and n.conditions[0].key == condition.key)
    return node.tests[node.missing_left].arguments[0]


def _tested_column(node: Node) -> int:
    """Return the column of ``Schema.flatten`` that a node tests as it is."""
    if node.index not in node.tree.stumps:
        return node.tree.column_test(node.index)[0]
    stump, data_type = node.tree.stumps[node.index]
    return node.schema.flat_offset(data_type) + (stump.input_column() or 0)


def _column_test(left: Condition, column: Column) -> tuple[str, list[float]]:
    """Return the left side's test of a column, in the numbers that components see."""
    if left.one_of is not None:
        return "in", _codes(left.one_of, column)
    if left.none_of:
        return "not in", _codes(left.none_of, column)
    if left.at_most is None:
        return "<=", [math.inf]
    if isinstance(left.at_most, datetime.date | datetime.timedelta):
        return "<=", [float(to_microseconds(left.at_most))]
    return "<=", [float(Fraction(left.at_most) - column.origin)]


def _tests(x: Any, name: str, bounds: list[float], missing_left: bool) -> tuple[Any, Any]:
    if not bounds:  # No level is listed, so only missing values are set apart.
        name, bounds = ">" if name == "in" else "<=", [math.inf]
    opposite = {"<=": ">", ">": "<=", "in": "not in", "not in": "in"}[name]
    sides = [call(name, x, *bounds), call(opposite, x, *bounds)]
    if (name, bounds, missing_left) == ("<=", [math.inf], False):
        return call("is_present", x), call("is_missing", x)
    sides[not missing_left] = call("or", sides[not missing_left], call("is_missing", x))
    return sides[0], sides[1]


def _factor(term: Term, schema: Schema) -> Operation:
    x, value = flat_input(schema, term.column), 0.0
    if term.levels is None:
        value = _clipped(x, term.low, term.high)
    elif term.levels:
        is_member = call("in", x, *_codes(term.levels, schema.columns[term.column]))
        return call("case", call("is_missing", x), term.missing, is_member, 1.0, 0.0)
    return call("case", call("is_missing", x), term.missing, value)


def _clipped(x: Any, low: float | None, high: float | None) -> Any:
    return x if low is None else call("least", call("greatest", x, low), high)


def _codes(levels: Sequence[Any], column: Column) -> list[float]:
    wanted = set(levels)
    return [float(code) for code, level in enumerate(column.levels) if level in wanted]
