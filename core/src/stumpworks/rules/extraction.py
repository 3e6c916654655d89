"""The rules below a node, as nested dictionaries or as a flat list."""

from collections.abc import Container
from typing import Any

from stumpworks.rules.nodes import Node
from stumpworks.rules.records import Condition, Rule
from stumpworks.rules.wording import format_condition


def nested_rules(root: Node, float_precision: int | None = None) -> dict[str, Any]:
    """Describe each node in a dictionary that holds those of its children."""
    top: dict[str, Any] = {}
    pending = [(root, top)]
    while pending:
        node, entry = pending.pop()
        entry.update(node=node.index, node_id=node.node_id, is_leaf=node.is_leaf)
        entry.update(_statistics(node))
        if not node.is_leaf:
            left, right = node.conditions
            entry["feature_name"] = left.feature
            entry["textual_rule"] = format_condition(left, float_precision)
            entry["not_textual_rule"] = format_condition(right, float_precision)
            for child, key in zip(node.children, ("left_node", "right_node"), strict=True):
                pending.append((child, entry.setdefault(key, {})))
    return top


def flat_rules(root: Node, within: Container[int] | None = None) -> list[Rule]:
    """List the leaves from left to right, with the conditions on each column merged.

    Given ``within``, only those nodes are visited.
    """
    rules = []
    pending: list[tuple[Node, dict[Any, Condition]]] = [(root, {})]
    while pending:
        node, path = pending.pop()
        if node.is_leaf:
            rules.append(Rule(node.index, tuple(path.values()), **_statistics(node)))
        for child, condition in zip(node.children[::-1], node.conditions[::-1], strict=True):
            if within is not None and child.index not in within:
                continue
            key = condition.feature, condition.node
            merged = path[key].intersect(condition) if key in path else condition
            pending.append((child, path | {key: merged}))
    return rules


def _statistics(node: Node) -> dict[str, Any]:
    names = "prediction", "value", "n_samples", "weight", "impurity"
    return {name: getattr(node, name) for name in names}
