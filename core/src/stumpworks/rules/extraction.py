"""The rules below a node, as nested dictionaries or as a flat list."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from stumpworks.rules.conditions import node_conditions
from stumpworks.rules.nodes import Node
from stumpworks.rules.records import Condition, Rule
from stumpworks.rules.wording import format_condition


def nested_rules(root: Node, float_precision: int | None = None) -> dict[str, Any]:
    """Describe each node of a whole tree in a dictionary that holds those of its children."""
    tree, ids = root.tree, ["R"]
    entries: list[dict[str, Any]] = [{} for _ in range(len(tree))]
    arrays = tree.left, tree.value, tree.n_samples, tree.weight, tree.impurity
    nodes = zip(entries, root.predictions, *(array.tolist() for array in arrays), strict=True)
    for index, (entry, prediction, left, value, n_samples, weight, impurity) in enumerate(nodes):
        entry["node"], entry["node_id"], entry["is_leaf"] = index, ids[index], left < 0
        entry["prediction"], entry["value"] = prediction, tuple(value)
        entry["n_samples"], entry["weight"], entry["impurity"] = n_samples, weight, impurity
        entry |= _adjustment(root, index)
        if left > 0:
            ids += ids[index] + "l", ids[index] + "r"
            met, unmet = node_conditions(tree, root.schema, index)
            entry["feature_name"] = met.feature
            entry["textual_rule"] = format_condition(met, float_precision)
            entry["not_textual_rule"] = format_condition(unmet, float_precision)
            entry["left_node"], entry["right_node"] = entries[left], entries[left + 1]
    return entries[0]


def flat_rules(root: Node, within: Container[int] | None = None) -> list[Rule]:
    """List the leaves from left to right, with the conditions on each column merged.

    Given ``within``, only those nodes are visited.
    """
    rules, tree = [], root.tree
    pending: list[tuple[int, dict[Any, Condition]]] = [(root.index, {})]
    while pending:
        index, path = pending.pop()
        if (left := tree.left.item(index)) < 0:
            outcome = root.predictions[index], tuple(tree.value[index].tolist())
            sizes = tree.n_samples.item(index), tree.weight.item(index), tree.impurity.item(index)
            rules.append(
                Rule(index, tuple(path.values()), *outcome, *sizes, **_adjustment(root, index))
            )
            continue
        met, unmet = node_conditions(tree, root.schema, index)
        for child, condition in (left + 1, unmet), (left, met):
            if within is None or child in within:
                key = condition.key
                merged = path[key].intersect(condition) if key in path else condition
                pending.append((child, path | {key: merged}))
    return rules


def _adjustment(root: Node, index: int) -> dict[str, Any]:
    """Return the fields of a node whose prediction is not the plain one of its rows."""
    if not root.leaf_model.is_constant and root.tree.is_leaf[index]:
        return {"formula": root.leaf_model.describe(index, root.schema)}
    if root.tree.is_plain:
        return {}
    node = replace(root, index=index)
    return {"adjustment": label, "observed": node.observed} if (label := node.adjustment) else {}
