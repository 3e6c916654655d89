"""The reasons for rows that lack a value which their rule does not say may be missing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stumpworks.base.conditions import Condition
from stumpworks.data.schema import Data, Schema
from stumpworks.rules.conditions import node_conditions
from stumpworks.rules.formulas import Formula
from stumpworks.rules.records import Rule
from stumpworks.tree.tree import Tree


def rules_for_missing_values(
    rules: Sequence[Rule], tree: Tree, schema: Schema, data: Data, leaves: np.ndarray
) -> tuple[list[Rule], np.ndarray]:
    """Return the rules followed by their variants for missing values, and each row's position.

    A variant says ``x is missing`` in place of a condition that only a present ``x`` can be
    seen to meet, and its formula says what stands in for ``x``.
    """
    rules, position = list(rules), np.full(len(tree), -1)
    position[[rule.leaf for rule in rules]] = np.arange(len(rules))
    positions = position[leaves]
    formulas = [rule.formula for rule in rules if isinstance(rule.formula, Formula)]
    columns = sorted({*tree.used_columns, *(t.column for each in formulas for t in each.terms)})
    for key, rows in _missing_features(tree, columns, schema, data, leaves):
        followed, places = np.unique(positions[rows], return_inverse=True)
        for k, rule in enumerate([rules[each] for each in followed]):
            conditions = tuple(_as_missing(c) if _is_silent(c, key) else c for c in rule.conditions)
            formula = _with_stand_in(rule.formula, key)
            if conditions != rule.conditions or formula is not rule.formula:
                followed[k] = len(rules)
                rules.append(replace(rule, conditions=conditions, formula=formula))
        positions[rows] = followed[places]
    return rules, positions


def _missing_features(
    tree: Tree, columns: list[int], schema: Schema, data: Data, leaves: np.ndarray
) -> Iterator[tuple[Any, np.ndarray]]:
    """Yield the `Condition.key` of each tested feature, with the rows in which it is missing."""
    if columns:
        flat = schema.flatten(data)
        for j in columns:
            column = schema.flat_column(j)
            if not column.has_missing and (rows := np.flatnonzero(np.isnan(flat[:, j]))).size:
                yield Condition(column.name).key, rows
    if not tree.stumps:
        return
    incomplete = {name: _incomplete_rows(data[name], schema.shapes[name]) for name in data}
    first, count = tree.leaf_ranges
    for node, (stump, data_type) in tree.stumps.items():
        rows = incomplete[data_type]
        offsets = first[leaves[rows]] - first[node]
        if (rows := rows[(offsets >= 0) & (offsets < count[node])]).size:
            is_missing = stump.feature_is_missing(data[data_type][rows].astype(np.float64))
            yield node_conditions(tree, schema, node)[0].key, rows[is_missing]


def _incomplete_rows(X: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if X.dtype.kind != "f":
        return np.empty(0, np.intp)
    return np.flatnonzero(np.isnan(X).reshape(len(X), -1).any(axis=1) | (X.shape[1:] != shape))


def _is_silent(condition: Condition, key: Any) -> bool:
    return condition.key == key and not condition.mentions_missing


def _with_stand_in(formula: Any, key: Any) -> Any:
    if not isinstance(formula, Formula):
        return formula
    terms = tuple(
        replace(term, mentions_missing=True) if Condition(term.feature).key == key else term
        for term in formula.terms
    )
    return formula if terms == formula.terms else replace(formula, terms=terms)


def _as_missing(condition: Condition) -> Condition:
    place: dict[str, Any] = {"node": condition.node, "shared": condition.shared}
    return Condition(condition.feature, one_of=(), missing=True, mentions_missing=True, **place)
