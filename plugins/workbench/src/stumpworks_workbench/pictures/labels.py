"""The wording that the pictures and the report share."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stumpworks import Condition, Rule
from stumpworks.toolkit import (
    Node,
    format_condition,
    format_estimate,
    format_levels,
    format_prediction,
    format_value,
)

_BEFORE_TERM = re.compile(r" (?=[+-] \S+ \* )")
_TERM = re.compile(r"([+-] \S+ \* )?distance to P")


def format_outcome(leaf: Node | Rule, spreads: Sequence[float] = ()) -> str:
    """Write a leaf's formula, a term a line; or its prediction and any decision or adjustment."""
    if leaf.formula is not None:
        return _BEFORE_TERM.sub("\n", format_value(str(leaf.formula)))
    if leaf.description:
        return textwrap.fill(format_value(leaf.description), 40)
    text = format_prediction(leaf.prediction, leaf.value, spreads)
    remark = getattr(leaf, "annotations", {}).get("decision") or leaf.adjustment
    return f"{text} ({remark})" if remark else text


def with_short_names(text: str, names: Mapping[str, str]) -> str:
    """Replace the full name of each pattern in a rule."""
    for name, short in names.items():
        text = text.replace(format_value(name), short)
    return text


def format_test(test: Condition | str, names: Mapping[str, str]) -> str:
    """Write a condition or a feature, with patterns under their short names, and drawn signs."""
    text = format_value(test) if isinstance(test, str) else format_condition(test)
    text = with_short_names(text, names)
    if len(names) > 1:  # A line breaks only between the terms of a sum.
        text = _TERM.sub(lambda term: term[0].replace(" ", "\xa0"), text)
    for sign, drawn in ("<=", "≤"), (">=", "≥"), (">", ">"):
        text = text.replace(f" {sign} ", f" {drawn}\xa0")
    return text.replace(" missing)", "\xa0missing)")


def format_promise(rule: Rule) -> str:
    """Write a rule's calibrated interval or set; nothing if it has none."""
    if (labels := rule.annotations.get("set")) is not None:
        return format_levels(labels)
    if offsets := rule.annotations.get("offsets"):
        width = offsets[1] - offsets[0]
        return " to ".join(
            f"prediction {'-' if x < 0 else '+'} {format_estimate(abs(x), width)}" for x in offsets
        )
    match rule.annotations.get("interval"):
        case (float(lower), float(upper)):
            width = upper - lower
            return f"[{format_estimate(lower, width)}, {format_estimate(upper, width)}]"
    return "varies" if rule.annotations else ""


def spreads_of(values: Any) -> list[float]:
    """Return how far apart the nodes' values lie, which sets the digits of each prediction."""
    return np.ptp(values, axis=0).tolist()


def format_coverage_level(model: Any) -> str:
    """Write a calibrated model's coverage, such as "90%"."""
    return f"{100 * model.target_coverage():.6g}%"
