"""A whole tree as text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from itertools import repeat
from typing import Any

from stumpworks.rules.records import Rule
from stumpworks.rules.wording import format_condition, format_estimate, format_value

_LEAF_FIELDS = {field.name for field in fields(Rule)} - {"leaf", "conditions", "note"}


def format_tree(rules: dict[str, Any], notes: Mapping[int, str] | None = None) -> str:
    """Write the nested rules of ``get_rules`` as an indented tree, with notes by leaf."""
    lines, spreads = [], _spreads(_leaf_values(rules))
    pending: list[tuple[int, str | None, dict[str, Any]]] = [(0, None, rules)]
    while pending:
        depth, heading, node = pending.pop()
        indent = "|   " * depth
        if heading is not None:
            lines.append(f"{indent[4:]}|--- {heading}")
        if node["is_leaf"]:
            note = notes.get(node["node"], "") if notes else ""
            known = {name: node[name] for name in _LEAF_FIELDS & node.keys()}
            outcome = _outcome(Rule(node["node"], (), note=note, **known), spreads)
            lines.append(f"{indent}{' ' if depth else ''}output: {outcome}")
        else:
            pending.append((depth + 1, node["not_textual_rule"], node["right_node"]))
            pending.append((depth + 1, node["textual_rule"], node["left_node"]))
    return "\n".join(lines)


def format_list(rules: Iterable[Rule], float_precision: int | None = None) -> str:
    """Write one if/then line for each rule. A premise that reads "else" stands alone."""
    rules = list(rules)
    spreads = _spreads([rule.value for rule in rules])
    premises = [format_premise(rule, float_precision) for rule in rules]
    return "\n".join(
        ("else " if premise == "else" else f"if {premise} then ") + _outcome(rule, spreads)
        for premise, rule in zip(premises, rules, strict=True)
    )


def format_premise(rule: Rule, float_precision: int | None = None) -> str:
    """Write the conditions of one rule."""
    texts = [format_condition(condition, float_precision) for condition in rule.conditions]
    if len(texts) > 1:  # A stump's own wording may hold an "or".
        worded = [c.statement is not None and " or " in c.statement for c in rule.conditions]
        texts = [f"({text})" if wrap else text for text, wrap in zip(texts, worded, strict=True)]
    return " and ".join(texts) or "always"


def format_prediction(
    prediction: Any, value: tuple[float, ...], spreads: Sequence[float] = ()
) -> str:
    """Write a leaf's class or value, or those of each target. See `format_estimate`."""
    if not isinstance(prediction, tuple | float):
        return format_value(prediction)
    parts = prediction if isinstance(prediction, tuple) else (prediction,)
    if _is_numeric(parts, value):
        text = ", ".join(map(format_estimate, parts, spreads or repeat(0.0)))
    else:
        text = ", ".join(map(format_value, parts))
    return text if len(parts) == 1 else f"({text})"


def _is_numeric(parts: tuple[Any, ...], value: tuple[float, ...]) -> bool:
    return parts == value and all(isinstance(part, float) for part in parts)


def _leaf_values(rules: dict[str, Any]) -> list[tuple[float, ...]]:
    nodes = [rules]
    for node in nodes:
        if not node["is_leaf"]:
            nodes += node["left_node"], node["right_node"]
    return [node["value"] for node in nodes if node["is_leaf"]]


def _spreads(values: list[tuple[float, ...]]) -> list[float]:
    return [max(slot) - min(slot) for slot in zip(*values, strict=True)]


def _outcome(rule: Rule, spreads: list[float]) -> str:
    prediction, value = rule.prediction, rule.value
    details, label = f"{rule.n_samples} row{'' if rule.n_samples == 1 else 's'}", rule.adjustment
    text = format_prediction(prediction, value, spreads)
    if rule.formula is not None or rule.description:
        text = format_value(rule.description or str(rule.formula))
    elif not isinstance(prediction, tuple) and not _is_numeric((prediction,), value):
        if shares := rule.observed if label else value:
            details = f"{_percent(shares[value.index(max(value))])} of {details}"
        label = label and f"{label} share {_percent(max(value))}"
    details = f"{details}; {label}" if label else details
    text = f"{text}  ({details})"
    return f"{text}  {rule.note}" if rule.note else text


def _percent(share: float) -> str:
    """Write 0% and 100% only for shares that are so."""
    return f"{share if share in (0, 1) else min(max(share, 0.001), 0.999):.1%}"
