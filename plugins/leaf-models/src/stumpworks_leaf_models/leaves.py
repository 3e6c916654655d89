"""A fitted leaf: its formula, what explanations need of its rows, and its saved form."""

import math
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import Formula, Schema, Term, Tree
from stumpworks_leaf_models.evaluation import factor
from stumpworks_leaf_models.families import FAMILIES
from stumpworks_leaf_models.regression import Model
from stumpworks_leaf_models.rounding import round_range, round_to


class Setting(NamedTuple):
    """What rounding needs of a `Problem`, without its rows."""

    sources: list[Term]
    link: str
    score_range: tuple[float, float]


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


def make_leaf(setting: Setting, model: Model, tree: Tree, index: int) -> Leaf:
    """Round the model of a tree's node."""
    terms, centres, spreads, intercept = [], [], [], model.level
    summary = (
        array.tolist()
        for array in (model.slopes, model.centres, model.scales, model.lows, model.highs)
    )
    for clipped, slope, centre, scale, low, high in zip(model.terms, *summary, strict=True):
        if not slope:
            continue
        source, slope = setting.sources[clipped.source], round_to(slope, slope)
        changes = {"coefficient": slope}
        if source.levels is None:
            low, high = round_range(low, high)
            # Training gave missing values the median. If it had none, the leaf's mean is better.
            missing = source.missing if source.mentions_missing else round_to(centre, high - low)
            changes |= {"low": low, "high": high, "missing": min(max(missing, low), high)}
        terms.append(replace(source, **changes))
        centres.append(centre)
        spreads.append(abs(slope * scale))
        intercept -= slope * centre
    family, mean = FAMILIES[setting.link], tree.value.item(index, -1)
    scale = math.sqrt(tree.impurity[index]) if setting.link == "identity" else 1.0
    formula = _clipped(
        setting, round_to(intercept, max(scale, abs(intercept) * 1e-9)), tuple(terms)
    )
    fall = model.explained * tree.impurity.item(index) * tree.weight.item(index)
    gains = tuple(fall * (spread / math.hypot(*spreads)) ** 2 for spread in spreads)
    base = family.mean(np.array(model.level)).item()
    column = _offset_column(formula, tree, index)
    return Leaf(formula, tuple(centres), gains, base, base - mean, column)


def given_leaf(formula: Formula, flat: np.ndarray, weight: Any, tree: Tree, index: int) -> Leaf:
    """Summarise a leaf's rows under a formula that was not fitted, and so has gained nothing."""
    terms, centres, level = [], [], formula.intercept
    for term in formula.terms:
        values = factor(term, flat[:, term.column])
        if term.low is not None and term.high is not None and not term.mentions_missing:
            known = ~np.isnan(flat[:, term.column])
            shares = None if weight is None else weight[known]
            mean = np.average(values[known], weights=shares) if known.any() else term.low
            missing = min(max(round_to(mean, term.high - term.low), term.low), term.high)
            values[~known] = missing
            term = replace(term, missing=missing, mentions_missing=not known.all())
        terms.append(term)
        centres.append(float(np.average(values, weights=weight)) if len(values) else 0.0)
        level += term.coefficient * centres[-1]
    base = FAMILIES[formula.link].mean(np.array(level)).item()
    offset = base - tree.value.item(index, -1), _offset_column(formula, tree, index)
    formula = replace(formula, terms=tuple(terms))
    return Leaf(formula, tuple(centres), (0.0,) * len(terms), base, *offset)


def _offset_column(formula: Formula, tree: Tree, index: int) -> int:
    """Blending and the link move the base. That is credited to the split that made the leaf."""
    split = tree.column.item(tree.parent[index]) if index else -1
    return next(j for j in (split, *(term.column for term in formula.terms), 0) if j >= 0)


def _clipped(setting: Setting, intercept: float, terms: tuple[Term, ...]) -> Formula:
    """Return a formula that is clipped to the targets' range, if it could leave it."""
    low, high = setting.score_range
    if not terms:
        return Formula(min(max(intercept, low), high), (), setting.link)
    least = most = intercept
    for term in terms:
        products = [
            term.coefficient * end for end in (term.low or 0, 1 if term.high is None else term.high)
        ]
        least, most = least + min(products), most + max(products)
    limits = (low, high) if least < low or most > high else (None, None)
    return Formula(intercept, terms, setting.link, *limits)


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
