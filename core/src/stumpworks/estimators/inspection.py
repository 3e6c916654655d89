"""The methods that show a fitted tree to its reader."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.data.schema import Schema
from stumpworks.estimators.leaves import check_follows_rules
from stumpworks.rules.credit import feature_importances, split_credit
from stumpworks.rules.extraction import flat_rules, nested_rules
from stumpworks.rules.nodes import Node
from stumpworks.rules.records import Rule
from stumpworks.rules.text import format_list, format_tree
from stumpworks.tree.tree import Tree


class TreeInspection:
    """Rules, sizes and importances of a model that has ``tree_`` and ``schema_``."""

    predicts_leaf_values = True
    task: str
    tree_: Tree
    schema_: Schema
    leaf_model_: BaseLeafModel

    @property
    def root(self) -> Node:
        """A view of the root, from which every node can be reached."""
        check_is_fitted(self)
        columns = [values.tolist() for values in self._decode(self.tree_.value)]
        predictions = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        return Node(self.tree_, self.schema_, self.task, predictions, self.leaf_model_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. `get_credited_names` names them."""
        check_is_fitted(self)
        return feature_importances(self.tree_, self.schema_)

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        check_is_fitted(self)
        return (len(self.tree_) + 1) // 2

    def get_depth(self) -> int:
        """Return the number of splits on the longest path."""
        check_is_fitted(self)
        return len(self.tree_.layers) - 1

    def get_size(self) -> dict[str, float]:
        """Measure how much there is to read.

        Returns
        -------
        dict
            ``leaves``, ``splits`` and ``depth``; ``mean_depth``, over the training weight;
            ``columns`` that the splits are credited to; and ``conditions`` in the merged rules.
        """
        rules, tree = flat_rules(self.root), self.tree_
        return {
            "leaves": len(rules),
            "splits": len(rules) - 1,
            "depth": self.get_depth(),
            "mean_depth": float(tree.weight[1:].sum() / (tree.weight[0] or 1)),
            "columns": len(np.unique(split_credit(tree, self.schema_).nonzero()[1])),
            "conditions": sum(len(rule.conditions) for rule in rules),
        }

    def get_predicates(self) -> dict[str, Node]:
        """Return the nodes that are split, by their path: "R", "Rl", "Rr", "Rll", ..."""
        return {node.node_id: node for node in self.root.walk() if not node.is_leaf}

    def get_rules(self, float_precision: int | None = None) -> dict[str, Any]:
        """Return the tree as nested dictionaries.

        Each has ``node``, ``node_id``, ``is_leaf``, ``prediction``, ``value``, ``n_samples``,
        ``weight`` and ``impurity``. A split adds ``feature_name``, ``textual_rule``,
        ``not_textual_rule``, ``left_node`` and ``right_node``. A node whose value is not the plain
        one of its rows adds ``adjustment`` and ``observed``, as in `Rule`.

        Parameters
        ----------
        float_precision : int, optional
            Round thresholds to this many decimals. By default they are exact.
        """
        check_follows_rules(self)
        return nested_rules(self.root, float_precision)

    def list_rules(self) -> list[Rule]:
        """Return one `Rule` for each leaf, with the conditions on each column merged."""
        check_follows_rules(self)
        return flat_rules(self.root)

    def format_rules(self, rules: dict[str, Any] | None = None, *, style: str = "tree") -> str:
        """Return the rules as text.

        Parameters
        ----------
        rules : dict, optional
            The result of `get_rules`, or one branch of it. By default, the whole tree.
        style : {"tree", "list"}
            An indented tree, or one if/then line for each leaf.
        """
        if style == "tree":
            return format_tree(rules or self.get_rules())
        if style != "list" or rules is not None:
            raise ValueError(f"style must be 'tree', or 'list' without rules; got {style!r}.")
        return format_list(self.list_rules())

    def print_rules(self, rules: dict[str, Any] | None = None, *, style: str = "tree") -> None:
        """Print the text of `format_rules`."""
        print(self.format_rules(rules, style=style))

    def _decode(self, value: np.ndarray) -> list[np.ndarray]:
        """Return, for each target, the prediction that each row of values stands for."""
        raise NotImplementedError
