"""Trees whose leaves are the rules of a file."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np

from stumpworks import DATA_TYPE_TABULAR, Rule, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import (
    BaseRuleTree,
    ClassificationTask,
    Formula,
    Node,
    Training,
    Tree,
    find_registered,
    format_list,
    format_tree,
    format_value,
)
from stumpworks_leaf_models import LinearLeaf
from stumpworks_workbench.policy.building import as_formulas, build_tree, with_levels
from stumpworks_workbench.policy.reading import RulesReader, rules_text
from stumpworks_workbench.policy.stumps import ELSE
from stumpworks_workbench.policy.unnamed_levels import without_unnamed_levels

# Half a unit in the sixth digit, to which a leaf's mean is printed.
_PRINTED_PRECISION = 5e-6

_DOCSTRING = """Each rule is one leaf, and the first that matches a row wins. A file without
    ``else`` gets an open one, unless its rules are the leaves of a tree.

    Parameters
    ----------
    rules : str or Path
        The text of a rules file, or its path.
    criterion : str
        The impurity by which marked rules are grown.
    grown_leaves : int or dict, default=4
        The most leaves of a rule that is marked ``grow`` without a number; or that, by line.
    min_samples_leaf, base_stumps, axis_features, categorical_features, n_jobs, random_state
        As in `BaseRuleTree`. They limit only the growth of marked rules.
    levels : dict, optional
        By column, further levels that the rules may name although training lacks them.

    Attributes
    ----------
    lines_ : ndarray
        For each node, the line of the rule to which it belongs; 0 for an added ``else``, and -1
        for a node above the rules."""


class _PolicyTree(BaseRuleTree):
    predicts_leaf_values = True
    max_depth, max_leaf_nodes, min_samples_split = None, None, 2
    rules: Any
    levels: Any
    lines_: np.ndarray
    grown_leaves: Any

    def fit_training(self, training: Training) -> Self:
        """Count the rows of each rule, learn the open outcomes, and grow the marked rules."""
        if training.schema.bare_type != DATA_TYPE_TABULAR or training.target.y.shape[1] > 1:
            raise ValueError("Written rules need a table, and one target.")
        training, task = with_levels(training, self.levels or {}), self.task_
        classes = task.classes_[0].tolist() if isinstance(task, ClassificationTask) else None
        written = RulesReader(training.schema.columns, classes).read(rules_text(self.rules))
        tree, rules = build_tree(training, written, self.grown_leaves)
        self.lines_ = np.array([rule.line if rule else -1 for rule in rules], np.int64)
        self.leaf_model_, self.search_ = find_registered("leaf_model", "constant").load()(), {}
        leaves = {node: rule for node, rule in enumerate(rules) if rule and tree.is_leaf[node]}
        if any(isinstance(rule.outcome, Formula) for rule in leaves.values()):
            self.leaf_model_ = LinearLeaf().set_formulas(as_formulas(leaves, tree), tree, training)
            leaves = {}
        given = {node: rule for node, rule in leaves.items() if rule.outcome is not None}
        self.set_tree(self._with_outcomes(tree, given), training.schema)
        return self

    def list_rules(self) -> list[Rule]:
        """Return the rules in their order. Each has only its own conditions: the first wins."""
        rules = []
        for rule in super().list_rules():
            own = tuple(each for each in rule.conditions if each.statement != ELSE)
            rules.append(replace(rule, conditions=own or rule.conditions[-1:]))
        return rules

    def split_columns(self) -> list[int] | None:
        """Return the columns that the conditions read."""
        read = [stump.source_columns() for stump, _ in self.tree_.stumps.values()]
        if None in read:
            return None
        return sorted({*self.tree_.used_columns}.union(*(columns or () for columns in read)))

    def get_saved_params(self) -> dict[str, Any]:
        """Return the parameters, without the path of a file."""
        text = self.rules if isinstance(self.rules, str) else None
        return super().get_saved_params() | {"rules": text}

    def get_saved_state(self) -> dict[str, Any]:
        """Return the state without the category levels that no rule names."""
        model = copy.copy(self)
        schema, tree = without_unnamed_levels(self.schema_, self.tree_, self.leaf_columns() or ())
        model.set_tree(tree, schema)
        return super(_PolicyTree, model).get_saved_state()

    def get_state(self) -> dict[str, Any]:
        """Return each node's line, beside what every tree saves."""
        return super().get_state() | {"lines": self.lines_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.lines_ = _by_node(state, "lines", math.inf)
        return super().set_state(state)

    @property
    def partial_fit(self) -> NoReturn:
        """Written rules take no further batch."""
        raise AttributeError("Written rules have no partial_fit.")

    def update_statistics(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raise, since `fit` does that and keeps the outcomes."""
        raise ValueError("Written rules keep their outcomes: call fit on the new rows.")

    def subtree(self, node: Any) -> NoReturn:
        """Raise, since deleting lines does that."""
        raise ValueError("Written rules have no subtree: fit some of their lines.")

    def _with_outcomes(self, tree: Tree, written: Mapping[int, Any]) -> Tree:
        raise NotImplementedError


class PolicyTreeClassifier(_PolicyTree, RuleTreeClassifier):
    r"""Written rules, as a classification tree.

    {shared}
    fixed_classes_ : ndarray
        For each node, the position of the class that its rule gives, or -1. `predict` keeps that
        class, while `predict_proba` gives the shares that the data shows.

    Examples
    --------
    >>> rules = "if X_0 > 5 then a\nelse ?"
    >>> tree = PolicyTreeClassifier(rules).fit([[1], [2], [8], [9]], ["b", "b", "b", "a"])
    >>> tree.predict([[3], [7]]).tolist()
    ['b', 'a']
    """

    predicts_leaf_values = True
    fixed_classes_: np.ndarray

    def __init__(
        self,
        rules: Any = "else ?",
        *,
        criterion: str = "entropy",
        grown_leaves: Any = 4,
        min_samples_leaf: int | float = 1,
        base_stumps: Any = None,
        axis_features: Any = None,
        categorical_features: Any = None,
        levels: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the class of each row's rule."""
        if not self.__sklearn_is_fitted__() or not self.leaf_model_.is_constant:
            return super().predict(X, **others)
        return self._node_classes.take(self.apply(X, **others))

    @property
    def root(self) -> Node:
        """A view of the root, from which every node can be reached."""
        return replace(super().root, predictions=self._node_classes.tolist())

    def format_rules(self, rules: dict[str, Any] | None = None, *, style: str = "tree") -> str:
        """Return the rules as text. A class that most of a rule's rows lack has no share."""
        text = super().format_rules(rules, style=style)
        overruled = self._node_classes != self.classes_[self.tree_.value.argmax(axis=1)]
        if rules is not None or not overruled.any():
            return text
        labels = {int(n): format_value(self._node_classes[n]) for n in np.flatnonzero(overruled)}
        if style == "list":
            return format_list(
                replace(rule, description=labels.get(rule.leaf, "")) for rule in self.list_rules()
            )
        for node in (nodes := [self.get_rules()]):
            nodes += [] if node["is_leaf"] else [node["left_node"], node["right_node"]]
            node["description"] = labels.get(node["node"], "")
        return format_tree(nodes[0])

    def get_state(self) -> dict[str, Any]:
        """Return each node's line and fixed class, beside what every tree saves."""
        return super().get_state() | {"fixed_classes": self.fixed_classes_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.fixed_classes_ = _by_node(state, "fixed_classes", state["tree"]["value"].shape[-1])
        return super().set_state(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    @property
    def _node_classes(self) -> np.ndarray:
        fixed = self.fixed_classes_
        return self.classes_[np.where(fixed < 0, self.tree_.value.argmax(axis=1), fixed)]

    def _with_outcomes(self, tree: Tree, written: Mapping[int, Any]) -> Tree:
        self.fixed_classes_ = np.full(len(tree), -1, np.int64)
        self.fixed_classes_[list(written)] = [rule.outcome for rule in written.values()]
        return tree


class PolicyTreeRegressor(_PolicyTree, RuleTreeRegressor):
    r"""Written rules, as a regression tree.

    {shared}

    Examples
    --------
    >>> rules = "if X_0 > 5 then 100\nelse ?"
    >>> tree = PolicyTreeRegressor(rules).fit([[1], [2], [8], [9]], [1, 2, 80, 90])
    >>> tree.predict([[3], [7]]).tolist()
    [1.5, 100.0]
    """

    predicts_leaf_values = True

    def __init__(
        self,
        rules: Any = "else ?",
        *,
        criterion: str = "squared_error",
        grown_leaves: Any = 4,
        min_samples_leaf: int | float = 1,
        base_stumps: Any = None,
        axis_features: Any = None,
        categorical_features: Any = None,
        levels: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())

    def _with_outcomes(self, tree: Tree, written: Mapping[int, Any]) -> Tree:
        value = tree.value.copy()
        for node, rule in written.items():
            # A printed mean that these rows still have gets back the digits that printing cut.
            is_same = math.isclose(rule.outcome, value.item(node), rel_tol=_PRINTED_PRECISION)
            value[node] = value[node] if rule.is_printed and is_same else rule.outcome
        return replace(tree, value=value)


for _class in PolicyTreeClassifier, PolicyTreeRegressor:
    _class.__doc__ = _class.__doc__ and _class.__doc__.replace("{shared}", _DOCSTRING)


def _by_node(state: dict[str, Any], name: str, limit: float) -> np.ndarray:
    array = state[name]
    fits = array.dtype == np.int64 and array.shape == state["tree"]["left"].shape
    if not fits or not -1 <= array.min() <= array.max() < limit:
        raise ValueError(f"its {name.replace('_', ' ')} do not fit its tree")
    return array
