"""A fitted leaf: its formula, what explanations need of its rows, and its saved form."""

import math
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import Formula, Schema, Term, Tree
from stumpworks_leaf_models.evaluation import factors, score
from stumpworks_leaf_models.families import FAMILIES
from stumpworks_leaf_models.problem import Problem
from stumpworks_leaf_models.rounding import round_to


class Leaf(NamedTuple):
    """A formula whose levels are codes, and a summary of its training rows.

    Attributes
    ----------
    centres, gains : tuple of float
        The mean factor of each term, and its part of the fall in weighted impurity.
    base : float
        The prediction when every term is at its mean.
    offset, offset_column : float, int
        What `base` adds to the leaf's mean, and the column that explanations credit with it.
    """

    formula: Formula
    centres: tuple[float, ...]
    gains: tuple[float, ...]
    base: float
    offset: float
    offset_column: int


def summarise(problem: Problem, formula: Formula, rows: np.ndarray, tree: Tree, index: int) -> Leaf:
    """Return the `Leaf` of a tree's node."""
    family, terms, mean = problem.family, formula.terms, tree.value.item(index, -1)
    slopes = np.array([term.coefficient for term in terms])
    centres, gains = np.array([term.missing for term in terms]), np.zeros(len(terms))
    if len(rows := problem.sample(rows)) and terms:
        values, y, weight = (
            factors(terms, problem.flat, rows),
            problem.y[rows],
            problem.weight[rows],
        )
        centres = values @ weight / weight.sum()
        spreads = (slopes[:, None] * (values - centres[:, None])) ** 2 @ weight
        before = weight @ family.deviance(y, np.full(len(y), family.score(mean)))
        after = weight @ family.deviance(y, score(formula, problem.flat, rows))
        if after < before and spreads.any():
            fall = (1 - after / before) * tree.impurity[index] * tree.weight[index]
            gains = fall * (spreads / spreads.sum())
    base = family.mean(np.array([formula.intercept + slopes @ centres])).item()
    # Blending and the link move the base. That is credited to the split that made the leaf.
    candidates = [
        tree.column.item(tree.parent[index]) if index else -1,
        *(term.column for term in terms),
        0,
    ]
    column = next(j for j in candidates if j >= 0)
    rounded = tuple(round_to(gain, gain / 100) for gain in gains.tolist())
    return Leaf(formula, tuple(centres.tolist()), rounded, base, base - mean, column)


def leaf_state(index: int, leaf: Leaf) -> dict[str, Any]:
    """Return a leaf and its node's number as plain data."""
    terms = [_changed_fields(term) for term in leaf.formula.terms]
    formula = _changed_fields(leaf.formula) | {"terms": terms}
    return {"node": index} | leaf._asdict() | {"formula": formula}


def leaf_from_state(state: dict[str, Any]) -> tuple[int, Leaf]:
    """Invert `leaf_state`."""
    terms = tuple(Term(**term) for term in state["formula"]["terms"])
    formula = Formula(**state["formula"] | {"terms": terms})
    return state["node"], Leaf(formula, *(state[name] for name in Leaf._fields[1:]))


def check_leaf(leaf: Leaf, link: str, schema: Schema) -> None:
    """Raise unless a leaf from a file can be evaluated on the schema's columns."""
    formula, columns = leaf.formula, range(schema.n_flat_columns)
    if not (
        formula.link == link in FAMILIES
        and formula.label is None
        and _are_finite(formula.intercept, leaf.base, leaf.offset, *leaf.centres, *leaf.gains)
        and (formula.low is formula.high is None or _is_range(formula.low, formula.high))
        and len(formula.terms) == len(leaf.centres) == len(leaf.gains)
        and _are_among(columns, leaf.offset_column, *(term.column for term in formula.terms))
        and all(_suits_column(term, schema) for term in formula.terms)
    ):
        raise ValueError("the formula of one of its leaves is not valid")


def _suits_column(term: Term, schema: Schema) -> bool:
    column = schema.flat_column(term.column)
    if not _are_finite(term.coefficient, term.missing):
        return False
    if term.levels is None:
        return column.kind == "number" and not column.origin and _is_range(term.low, term.high)
    is_indicator = type(term.levels) is tuple and term.missing in (0, 1)
    return is_indicator and _are_among(range(len(column.levels)), *term.levels)


def _changed_fields(record: Formula | Term) -> dict[str, Any]:
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return {field.name: value for field, value in values if value != field.default}


def _are_finite(*numbers: Any) -> bool:
    return all(type(number) is float and math.isfinite(number) for number in numbers)


def _is_range(low: Any, high: Any) -> bool:
    return _are_finite(low, high) and low <= high


def _are_among(allowed: range, *numbers: Any) -> bool:
    return all(type(number) is int and number in allowed for number in numbers)
