"""The base class of the trees, which hands each job to a task, a search and a leaf model."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from stumpworks.base.leaf_model import BaseLeafModel, ConstantLeaf
from stumpworks.base.target import Target
from stumpworks.base.task import BaseTask
from stumpworks.constants import MODEL_TYPE_CLF
from stumpworks.data.schema import Data, Schema
from stumpworks.engine.threads import count_threads
from stumpworks.estimators.batches import can_pool_batches, count_unsplit_rows, read_batch
from stumpworks.estimators.fitting import (
    choose_leaf_model,
    read_search,
    search_tree,
    with_leaf_values,
)
from stumpworks.estimators.nodes import Node, flat_rules, nested_rules
from stumpworks.estimators.parameters import check_number
from stumpworks.estimators.readable_splits import with_readable_splits
from stumpworks.estimators.schema_model import SchemaModel
from stumpworks.refinement.partial_fit import update_tree
from stumpworks.rules import attribution
from stumpworks.rules.missing import rules_for_missing_values
from stumpworks.rules.records import Rule
from stumpworks.rules.text import format_list, format_tree
from stumpworks.tree.node_statistics import with_statistics
from stumpworks.tree.pruning import prune_alike, prune_by_cost
from stumpworks.tree.state import tree_from_state, tree_state
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree


class BaseRuleTree(SchemaModel):
    """A decision tree whose splits come from stumps.

    A subclass implements `make_task`, and may override `grow`. Every method that takes rows takes
    them as `fit` does.

    Parameters
    ----------
    max_depth : int, optional
        The most splits on a path.
    max_leaf_nodes : int, optional
        The most leaves. Growth is best-first: the split that gains most is made first.
    min_samples_split : int or float
        The least number, or fraction, of rows in a node to split.
    min_samples_leaf : int or float
        The least number, or fraction, of rows in a leaf. Rows count whatever their weight, except
        that a row of weight zero is left out altogether.
    min_weight_fraction_leaf : float
        The least share of the total weight in a leaf.
    min_impurity_decrease : float
        The least fall in the whole tree's weighted impurity that a split must bring.
    max_features : int, float, "sqrt" or "log2", optional
        How many columns ``axis`` draws at each node. It draws on until one can be split.
    ccp_alpha : float
        The cost of a leaf, for minimal cost-complexity pruning.
    monotonic_cst : sequence or dict, optional
        For each column, or by name: 1 if the prediction may only rise with it, -1 if it may only
        fall. For two classes it concerns the probability of the second. Needs the ``axis`` stump.
        A category must be ordered.
    categorical_features : sequence, optional
        Names, positions or a mask of columns to treat as categories, besides those of text,
        boolean or categorical type.
    axis_features : sequence, optional
        Names, positions or a mask of the only columns of the table that ``axis`` may test. Other
        stumps still get them all.
    max_bins : int, optional
        Bin each numeric column once, into at most this many bins (2 to 255), and let ``axis``
        split only between bins. By default every threshold is tried.
    prune_useless_leaves : bool
        Whether to collapse subtrees whose leaves all predict the same.
    base_stumps : str, BaseStump or list, optional
        The kinds of split: registered names, instances, or (weight, stump) pairs. By default
        ``"axis"``, a test on one column.
    stump_selection : {"best", "random"}
        Whether a node tries every stump, or draws one by weight (and another if it has no split).
    leaf_model : str or BaseLeafModel
        What the leaves predict with: ``"constant"``, another registered name, or an instance.
    search : str or BaseSearch
        How the tree is found: ``"greedy"``, another registered name, or an instance.
    refine : bool
        Whether to improve the found tree as a whole. It may end with fewer leaves than allowed.
    shrinkage : float
        The strength of hierarchical shrinkage: the step from the value of a node of weight ``w``
        to its child's is multiplied by ``w / (w + shrinkage)``.
    n_jobs : int, optional
        The number of threads; -1 for all processors. The tree does not depend on it.
    random_state : int, optional
        The seed for ``max_features``, random selection and components whose own is None.

    Attributes
    ----------
    tree_ : Tree
        The nodes, as flat arrays. They are read-only.
    schema_ : Schema
        The columns and shapes of the training input.
    task_ : BaseTask
        The fitted task.
    leaf_model_ : BaseLeafModel
        The fitted leaf model.
    search_ : dict
        What the search reported during `fit`. The greedy one reports nothing.
    n_outputs_ : int
        The number of predictions for a row.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984). Classification and Regression Trees.

    Agarwal, Tan, Ronen, Singh and Yu (2022). Hierarchical Shrinkage: improving the accuracy and
    interpretability of tree-based methods.
    """

    predicts_leaf_values = True
    tree_: Tree
    task_: BaseTask
    leaf_model_: BaseLeafModel
    criterion: str = "squared_error"
    class_weight: Any = None
    _is_batch, _n_unsplit_rows = False, 0

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_ts: Any = None,
        X_img: Any = None,
        X_txt: Any = None,
    ) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : frame, array, list of series or Modalities
            A table; or series, images or text, if the shape and the stumps say so.
        y : array-like of shape (rows,) or (rows, targets)
            The targets.
        sample_weight : array-like, optional
            A whole-number weight is the same as repeating the row, and zero as removing it.
        X_ts, X_img, X_txt : array-like, optional
            Series, images or text, alone or beside the table ``X``.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, {"X_ts": X_ts, "X_img": X_img, "X_txt": X_txt})

    @available_if(can_pool_batches)
    def partial_fit(
        self,
        X: Any = None,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        **others: Any,
    ) -> Self:
        """Learn from a further batch.

        The splits stay. Leaves are split further on the batch, as far as the limits allow, and
        every node's statistics are pooled with the batch's. New classes and levels are welcome.
        Batches that cannot split, such as single rows, are refused once they would make up most
        of a tree that may still grow.

        Parameters
        ----------
        classes : array-like, optional
            Classes to give a column of probabilities, even before any row has them.
        """
        if classes is not None and self.task != MODEL_TYPE_CLF:
            raise ValueError("A regressor has no classes. Pass weights by name: sample_weight=.")
        if any(stump is not None and not stump.refinable for _, stump in self.read_stumps()):
            raise ValueError("These stumps' constraints hold only for the rows of one fit.")
        announced = {} if classes is None else {"classes": classes}
        with self.atomic_update() as model:
            model._is_batch = True
            if first := not hasattr(self, "tree_"):
                model.fit(X, y, sample_weight, **others)
            tree, batch = read_batch(model, X, y, sample_weight, others, **announced)
            if not first:
                tree = with_readable_splits(update_tree(tree, batch), batch, earlier=tree)
                tree = prune_by_cost(tree, model.ccp_alpha) if model.ccp_alpha else tree
            model._n_unsplit_rows = count_unsplit_rows(model._n_unsplit_rows, tree, batch)
            model.set_tree(model._prune_useless(tree), batch.schema)
            del model._is_batch
        return self

    def update_statistics(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, **others: Any
    ) -> Self:
        """Keep the splits, and replace every node's statistics by those of these rows.

        A node that none of them reaches keeps its value, and gets a size of zero.
        """
        check_is_fitted(self)
        if self.monotonic_cst is not None:
            raise ValueError("New statistics could break monotonic_cst: fit the tree again.")
        with self.atomic_update() as model:
            old, batch = read_batch(model, X, y, sample_weight, others)
            model.leaf_model_ = choose_leaf_model(model, batch.seed)
            new = with_statistics(old, old.apply(batch.data, batch.schema), batch.target)
            new, reached = with_leaf_values(model, new, batch), new.n_samples > 0
            value = np.where(reached[:, None], new.value, old.value)
            new = replace(new, value=value, impurity=np.where(reached, new.impurity, old.impurity))
            model.leaf_model_.fit(new, batch)
            model.set_tree(new, batch.schema)
        return self

    def subtree(self, node: Node | str | int) -> Self:
        """Return the branch below a node as a model of its own, which takes the same inputs.

        Parameters
        ----------
        node : Node, str or int
            A node, its path such as ``"Rl"``, or its number.
        """
        check_is_fitted(self)
        if not self.leaf_model_.is_constant:
            raise ValueError(f"subtree needs constant leaves, not those of {self.leaf_model_!r}.")
        if isinstance(node, str):
            paths = {each.node_id: each for each in self.root.walk()}
            if node not in paths:
                raise ValueError(f"The tree has no node {node!r}.")
            node = paths[node]
        if isinstance(node, Node) and node.tree is not self.tree_:
            raise ValueError("The node is from another tree, or from before this one last changed.")
        index = node.index if isinstance(node, Node) else node
        check_number("node", index, 0, len(self.tree_) - 1, whole=True)
        branch = copy.copy(self)
        branch.set_tree(self.tree_.subtree(index), self.schema_)
        return branch

    def apply(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the number of each row's leaf."""
        return self._route(X, others)[1]

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return each row's prediction."""
        data, leaves = self._route(X, others)
        if self.leaf_model_.is_constant:
            return self._predictions.take(leaves, axis=0)
        return self.task_.predict(self._values(data, leaves))

    def decision_path(self, X: Any = None, **others: Any) -> sparse.csr_matrix:
        """Return a (rows, nodes) matrix that marks the nodes through which each row passes."""
        leaves = self.apply(X, **others)
        return self.tree_.paths(leaves)

    def explain(self, X: Any = None, **others: Any) -> list[Rule]:
        """Return the rule that each row follows.

        Where a row lacks a value that training always had, the condition is ``x is missing``.
        """
        rules, positions = self.match_rules(X, **others)
        return [rules[position] for position in positions.tolist()]

    def match_rules(
        self, X: Any = None, *, rules: Sequence[Rule] | None = None, **others: Any
    ) -> tuple[list[Rule], np.ndarray]:
        """Return what `explain` does, as a list of rules and each row's position in it.

        Parameters
        ----------
        X : frame, array or Modalities
            The rows.
        rules : sequence of Rule, optional
            The result of ``list_rules``, perhaps with notes. The returned list starts with these.
        """
        self.check_follows_rules()
        (data, leaves), tree = self._route(X, others), self.tree_
        if rules is None:
            rules = flat_rules(self.root, set(tree.paths(np.unique(leaves)).indices.tolist()))
        return rules_for_missing_values(rules, tree, self.schema_, data, leaves)

    def local_interpretation(
        self, X: Any = None, *, joint: bool = False, **others: Any
    ) -> attribution.Interpretation:
        """Return feature contributions: each step of a row's path goes to its split's columns.

        Parameters
        ----------
        X : frame, array or Modalities
            The rows. `get_credited_names` names the columns of the result.
        joint : bool
            Whether to attribute each step to the set of all the columns met so far.
        """
        self.check_follows_rules()
        (data, leaves), tree, schema = self._route(X, others), self.tree_, self.schema_
        value, within = self._values(data, leaves), None
        if not self.leaf_model_.is_constant:
            within = self.leaf_model_.contributions(data, schema, leaves)
        if self.task_.name != MODEL_TYPE_CLF and self.leaf_model_.is_constant:
            tree = replace(tree, value=self._predictions.reshape(len(tree), -1).astype(float))
            value = tree.value[leaves]
        slots = 0 if self.task_.name != MODEL_TYPE_CLF and value.shape[1] == 1 else slice(None)
        parts: Any
        if joint:
            rows = attribution.joint_contributions(tree, schema, leaves, within)
            parts = [{key: part[slots] for key, part in row.items()} for row in rows]
        else:
            parts = attribution.contributions(tree, schema, leaves, within)[..., slots]
        return attribution.Interpretation(value[:, slots], tree.value[0 * leaves, slots], parts)

    @property
    def root(self) -> Node:
        """A view of the root, from which every node can be reached."""
        check_is_fitted(self)
        predictions = self._predictions.tolist()
        predictions = predictions if self._predictions.ndim == 1 else list(map(tuple, predictions))
        parts = self.task_.name, predictions, self.leaf_model_, self.task_.describe
        return Node(self.tree_, self.schema_, *parts, getattr(self, "classes_", None))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. `get_credited_names` names them."""
        check_is_fitted(self)
        in_leaves = self.leaf_model_.gains(self.schema_)
        return attribution.feature_importances(self.tree_, self.schema_, in_leaves)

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
            ``columns`` that the splits read; and ``conditions`` in the merged rules.
        """
        rules, tree = flat_rules(self.root), self.tree_
        return {
            "leaves": len(rules),
            "splits": len(rules) - 1,
            "depth": self.get_depth(),
            "mean_depth": float(tree.weight[1:].sum() / (tree.weight[0] or 1)),
            "columns": len(np.unique(tree.split_shares(self.schema_).nonzero()[1])),
            "conditions": sum(len(rule.conditions) for rule in rules),
        }

    def get_predicates(self) -> dict[str, Node]:
        """Return the nodes that are split, by their path: "R", "Rl", "Rr", "Rll", ..."""
        return {node.node_id: node for node in self.root.walk() if not node.is_leaf}

    def get_rules(self, float_precision: int | None = None) -> dict[str, Any]:
        """Return the tree as nested dictionaries.

        Each has ``node``, ``node_id``, ``is_leaf``, ``prediction``, ``value``, ``n_samples``,
        ``weight`` and ``impurity``. A split adds ``feature_name``, ``textual_rule``,
        ``not_textual_rule``, ``left_node`` and ``right_node``. Where they apply, a node adds
        ``adjustment``, ``observed``, ``formula`` and ``description``, as in `Rule`.

        Parameters
        ----------
        float_precision : int, optional
            Round thresholds to this many decimals. By default they are exact.
        """
        self.check_follows_rules()
        return nested_rules(self.root, float_precision)

    def list_rules(self) -> list[Rule]:
        """Return one `Rule` for each leaf, with the conditions on each column merged."""
        self.check_follows_rules()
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

    def get_state(self) -> dict[str, Any]:
        """Return the schema and the tree, with what the task, search and leaf model learned."""
        schema, tree = self.schema_.get_state(), tree_state(self.tree_)
        state = {"schema": schema, "n_outputs": self.n_outputs_, "tree": tree}
        leaves = {} if self.leaf_model_.is_constant else {"leaf_model": self.leaf_model_}
        report = {"search": self.search_} if getattr(self, "search_", None) else {}
        return self._task_state() | state | leaves | report

    def get_saved_state(self) -> dict[str, Any]:
        """Return the state without the category levels that no rule reads."""
        schema, (tree,) = self.saved_parts([self.tree_])
        return self.get_state() | {"schema": schema, "tree": tree}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        schema = Schema.from_state(state["schema"])
        count_threads(self.n_jobs)
        tree = tree_from_state(state["tree"], schema, state["tree"]["value"].shape[-1])
        # The files of earlier releases show adjustments only in the parameters.
        is_weighted = tree.counts is None and self.class_weight is not None
        if is_weighted or self.shrinkage or self.monotonic_cst is not None:
            tree = replace(tree, is_adjusted=True)
        self.task_ = state.get("task") or self.make_task().set_state(state)
        self.leaf_model_ = state.get("leaf_model") or ConstantLeaf()
        self.search_ = dict(state.get("search", {}))
        if not isinstance(self.task_, BaseTask) or not isinstance(self.leaf_model_, BaseLeafModel):
            raise ValueError("its task or its leaf model is of another kind")
        self.task_.check_state(tree)
        self.leaf_model_.check_state(tree, schema)
        self.set_tree(tree, schema)
        if self.n_outputs_ != check_number("n_outputs", state["n_outputs"], 1, whole=True):
            raise ValueError("its tree's value has the wrong type or shape")
        return self

    @abstractmethod
    def make_task(self) -> BaseTask:
        """Return the unfitted task. This and the methods below are for subclasses."""

    def stump_objective(self) -> tuple[str, str]:
        """Return the task and the criterion for which the stumps are fitted."""
        return self.task, self.criterion

    def read_target(self, y: Any, n_rows: int, weight: Any, **side_data: Any) -> Target:
        """Let a new task read the targets, and keep it as ``task_``."""
        self.task_ = self.make_task()
        return self.task_.read_target(y, n_rows, weight, **side_data)

    def read_training(self, X: Any, y: Any, sample_weight: Any = None, **others: Any) -> Training:
        """Turn the arguments of `fit` into what a search takes."""
        side_data = {k: others.pop(k) for k in self.make_task().side_data if k in others}
        arguments = self.read_arguments(X, y, sample_weight, others, **side_data)
        training = self.make_training(*arguments)
        if all(each.stump is not None for each in training.stumps):
            for name in "max_features", "max_bins":
                if getattr(self, name) is not None:
                    raise ValueError(f"{name} applies to the axis stump, which base_stumps lacks.")
        return training

    def fit_training(self, training: Training) -> Self:
        """Fit the tree and its leaves to what `read_training` returned, or to a sample of it."""
        self.leaf_model_, self._n_unsplit_rows = choose_leaf_model(self, training.seed), 0
        tree = with_readable_splits(self.grow(training), training)
        self.leaf_model_.fit(tree, training)
        self.set_tree(tree, training.schema)
        return self

    def grow(self, training: Training) -> Tree:
        """Search for the tree, prune it, and give its nodes their values."""
        tree, self.search_ = search_tree(self.search, training, self.refine, self.leaf_model_)
        if self.ccp_alpha and (self.refine or not read_search(self.search).prunes):
            tree = prune_by_cost(tree, self.ccp_alpha)
        return self._prune_useless(with_leaf_values(self, tree, training))

    def set_tree(self, tree: Tree, schema: Schema) -> None:
        """Make a tree the model's own."""
        predictions = np.asarray(self.task_.predict(tree.value))
        if predictions.ndim not in (1, 2) or len(predictions) != len(tree):
            raise ValueError(
                f"{type(self.task_).__name__}.predict must return a prediction for each of "
                f"{len(tree)} nodes; it returned the shape {predictions.shape}."
            )
        self._predictions, self.n_outputs_ = predictions, predictions[0:1].size
        self.__dict__.update(tree_=tree, schema_=schema)
        self.freeze()

    def freeze(self) -> None:
        """Make the tree read-only."""
        self.tree_.freeze()

    def split_columns(self) -> list[int] | None:
        """Return the flat columns that the splits read; None if a stump may read any."""
        return None if self.tree_.stumps else self.tree_.used_columns

    def leaf_columns(self) -> list[int] | None:
        """Return the flat columns that the leaves read; None if they may read any."""
        return self.leaf_model_.used_columns()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "tree_":
            raise AttributeError("tree_ is read-only. Fit again, or load a state with set_state.")
        super().__setattr__(name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, others: dict[str, Any]) -> Self:
        with self.atomic_update() as model:
            model.fit_training(model.read_training(X, y, sample_weight, **others))
        return self

    def _route(self, X: Any, others: dict[str, Any]) -> tuple[Data, np.ndarray]:
        data = self.encode(X, **others)
        return data, self.tree_.apply(data, self.schema_, count_threads(self.n_jobs))

    def _values(self, data: Data, leaves: np.ndarray) -> np.ndarray:
        if self.leaf_model_.is_constant:
            return self.tree_.value.take(leaves, axis=0)
        return self.leaf_model_.predict(data, self.schema_, leaves)

    def _prune_useless(self, tree: Tree) -> Tree:
        if not self.prune_useless_leaves:
            return tree
        return prune_alike(tree, self.task_.predict(tree.value).reshape(len(tree), -1))

    def _task_state(self) -> dict[str, Any]:
        return self.task_.get_state()
