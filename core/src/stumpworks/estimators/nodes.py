"""Views of a fitted tree's nodes, made on demand, and the rules below them."""

import math
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stumpworks.base.conditions import Condition
from stumpworks.base.leaf_model import BaseLeafModel, ConstantLeaf
from stumpworks.base.stump import BaseStump
from stumpworks.components.matrix import MatrixTransformer
from stumpworks.components.splitters import EXACT_SPLITTERS, RegressionSplitter
from stumpworks.components.stump import Stump
from stumpworks.constants import MODEL_TYPE_CLF
from stumpworks.data.schema import Schema
from stumpworks.rules.conditions import node_conditions
from stumpworks.rules.formulas import Formula
from stumpworks.rules.records import Rule
from stumpworks.rules.wording import format_condition
from stumpworks.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Node:
    """One node of a fitted tree.

    Attributes
    ----------
    index : int
        The node's number, as ``apply`` and ``decision_path`` give it.
    node_id : str
        Its path: "R" for the root, then "l" or "r" for each step.
    """

    tree: Tree = field(repr=False)
    schema: Schema = field(repr=False)
    task: str = field(repr=False)
    predictions: list[Any] = field(repr=False)
    leaf_model: BaseLeafModel = field(repr=False, default_factory=ConstantLeaf)
    describe: Callable[[np.ndarray], str] | None = field(repr=False, default=None)
    classes: Any = field(repr=False, default=None)
    index: int = 0
    node_id: str = "R"

    @property
    def is_leaf(self) -> bool:
        """Whether the node has no children."""
        return bool(self.tree.is_leaf[self.index])

    @property
    def left(self) -> "Node | None":
        """The child whose rows meet the rule."""
        return None if self.is_leaf else self.children[0]

    @property
    def right(self) -> "Node | None":
        """The other child."""
        return None if self.is_leaf else self.children[1]

    @property
    def children(self) -> list["Node"]:
        """The left and the right child; none for a leaf."""
        first = int(self.tree.left[self.index])
        sides = enumerate("" if self.is_leaf else "lr")
        return [replace(self, index=first + i, node_id=self.node_id + s) for i, s in sides]

    @property
    def prediction(self) -> Any:
        """The class or value; a tuple of them for several targets."""
        return self.predictions[self.index]

    @property
    def value(self) -> tuple[float, ...]:
        """The share of each class, or the value of each target."""
        return tuple(self.tree.value[self.index].tolist())

    @property
    def formula(self) -> Any:
        """The model of a leaf that is not constant, whose ``str`` is its text; or else None."""
        if self.leaf_model.is_constant or not self.is_leaf:
            return None
        formula = self.leaf_model.describe(self.index, self.schema)
        if isinstance(formula, Formula) and formula.link == "logit" and self.classes is not None:
            return replace(formula, label=self.classes.tolist()[1])
        return formula

    @property
    def description(self) -> str:
        """The task's wording of `value`; empty if the prediction says it all."""
        return self.describe(self.tree.value[self.index]) if self.describe else ""

    @property
    def observed(self) -> tuple[float, ...] | None:
        """Each class's unweighted share of the training rows; None if it is not recorded."""
        return self.tree.observed(self.index) if self.task == MODEL_TYPE_CLF else None

    @property
    def adjustment(self) -> str:
        """Why `value` is not the plain one of the rows: "weighted" or "adjusted"; or else ""."""
        if self.task != MODEL_TYPE_CLF:
            return "adjusted" if self.tree.is_adjusted else ""
        if (observed := self.observed) is not None and math.dist(observed, self.value) < 1e-9:
            return ""
        return "adjusted" if self.tree.is_adjusted or not self.n_samples else "weighted"

    @property
    def n_samples(self) -> int:
        """The number of training rows."""
        return int(self.tree.n_samples[self.index])

    @property
    def weight(self) -> float:
        """The total weight of the training rows."""
        return float(self.tree.weight[self.index])

    @property
    def impurity(self) -> float:
        """The impurity of the training rows, by the tree's criterion."""
        return float(self.tree.impurity[self.index])

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions that lead to the left and the right child; none for a leaf."""
        return () if self.is_leaf else node_conditions(self.tree, self.schema, self.index)

    @property
    def stump(self) -> BaseStump | None:
        """The fitted stump. An ``axis`` stump reads the matrix of `Schema.flatten`."""
        if self.is_leaf:
            return None
        if self.index in self.tree.stumps:
            return self.tree.stumps[self.index].stump
        stump, splitter = Stump(), EXACT_SPLITTERS.get(self.task, RegressionSplitter)()
        splitter.feature_, *split = self.tree.column_test(self.index)
        splitter.threshold_, splitter.is_categorical_, splitter.missing_left_ = split
        family = [self.index, *(child.index for child in self.children)]
        impurity, weight = self.tree.impurity[family], self.tree.weight[family]
        splitter.impurity_ = tuple(impurity.tolist())
        splitter.gain_ = float(impurity[0] - impurity[1:] @ weight[1:] / weight[0])
        stump.transformer_ = MatrixTransformer().fit(np.empty((0, self.schema.n_flat_columns)))
        stump.splitter_, stump.encodings_ = splitter, {}
        stump.column_ = self.schema.flat_column(splitter.feature_)
        return stump

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it, each before its left and then its right branch."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)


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
        return {"formula": replace(root, index=index).formula}
    if root.describe and (text := root.describe(root.tree.value[index])):
        return {"description": text}
    if root.tree.is_plain:
        return {}
    node = replace(root, index=index)
    return {"adjustment": label, "observed": node.observed} if (label := node.adjustment) else {}
