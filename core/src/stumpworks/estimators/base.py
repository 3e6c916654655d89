"""What the classifier and the regressor share: fitting, routing and saving."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.components.constant_leaf import ConstantLeaf
from stumpworks.data.schema import Schema
from stumpworks.engine.threads import count_threads
from stumpworks.estimators.explaining import TreeExplanation
from stumpworks.estimators.leaves import read_leaf_model
from stumpworks.estimators.parameters import check_number
from stumpworks.estimators.reading import SchemaModel
from stumpworks.estimators.searches import read_search, search_tree
from stumpworks.estimators.stumps import Weighted, read_stumps
from stumpworks.estimators.training import make_training
from stumpworks.estimators.unread_levels import without_unread_levels
from stumpworks.tree.leaf_values import count_classes, with_shrinkage
from stumpworks.tree.pruning import prune_alike, prune_by_cost
from stumpworks.tree.state import tree_from_state, tree_state
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree


class BaseRuleTree(TreeExplanation, SchemaModel):
    """A decision tree whose splits come from stumps.

    Parameters
    ----------
    criterion : str
        The impurity by which all splits are compared.
    max_depth, max_leaf_nodes : int, optional
        Limits on the size. With a leaf budget, the split that gains most is made first.
    min_samples_split, min_samples_leaf : int or float
        The least number, or fraction, of rows in a node to split and in a leaf. They count rows
        whatever their weight, except that a row of weight zero is left out altogether.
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
        How the tree is found: a registered name, or an instance for its settings.
    refine : bool
        Whether to improve the found tree as a whole. It may end with fewer leaves than allowed.
    shrinkage : float
        Pulls each leaf's value towards its ancestors': the step from a node of weight ``w`` to
        its child is multiplied by ``w / (w + shrinkage)``.
    n_jobs : int, optional
        The number of threads; -1 for all processors. The tree does not depend on it.
    random_state : int, optional
        The seed for ``max_features``, random selection and stumps whose own is None.

    Attributes
    ----------
    tree_ : Tree
        The nodes, as flat arrays. They are read-only.
    schema_ : Schema
        The columns and shapes of the training input.
    leaf_model_ : BaseLeafModel
        The fitted leaf model.
    n_outputs_ : int
        The number of targets.
    search_ : dict
        What the search reported during `fit`. The greedy one reports nothing.
    """

    predicts_leaf_values = True
    criterion: str
    ccp_alpha: float
    prune_useless_leaves: bool
    base_stumps: Any
    stump_selection: str
    n_jobs: int | None
    random_state: Any
    n_outputs_: int
    # For subclasses that do not offer these.
    max_bins: int | None = None
    leaf_model: Any = "constant"
    search: Any = "greedy"
    refine: bool = False
    shrinkage: float = 0.0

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
        """
        others = {"X_ts": X_ts, "X_img": X_img, "X_txt": X_txt}
        with self._on_a_copy() as model:
            training = model._read_training(X, y, sample_weight, **others)
            model.leaf_model_ = model._read_leaf_model(training.seed)
            tree = model._grow(training)
            model.leaf_model_.fit(tree, training)
            model._set_tree(tree, training.schema)
        return self

    def apply(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the number of each row's leaf. The inputs are given as in `fit`."""
        data = self.encode(X, **others)
        return self.tree_.apply(data, self.schema_, count_threads(self.n_jobs))

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return each row's prediction. The inputs are given as in `fit`."""
        if not hasattr(self, "tree_"):
            check_is_fitted(self)
        if self.leaf_model_.is_constant:
            return self._predictions.take(self.apply(X, **others), axis=0)
        return self._stack(self._predict_values(X, others))

    def get_state(self) -> dict[str, Any]:
        """Return the schema and the tree."""
        schema, tree = self.schema_.get_state(), tree_state(self.tree_)
        leaves = {} if self.leaf_model_.is_constant else {"leaf_model": self.leaf_model_}
        report = {"search": self.search_} if getattr(self, "search_", None) else {}
        return {"schema": schema, "n_outputs": self.n_outputs_, "tree": tree} | leaves | report

    def get_saved_state(self) -> dict[str, Any]:
        """Return the state without the category levels that no rule reads."""
        in_leaves = self.leaf_model_.used_columns()
        schema, (tree,) = without_unread_levels(self.schema_, [self.tree_], in_leaves)
        return self.get_state() | {"schema": schema.get_state(), "tree": tree_state(tree)}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        schema = Schema.from_state(state["schema"])
        self.n_outputs_ = check_number("n_outputs", state["n_outputs"], 1, whole=True)
        self.search_ = dict(state.get("search", {}))
        count_threads(self.n_jobs)
        tree = tree_from_state(state["tree"], schema, self._n_slots)
        # The files of earlier releases show adjustments only in the parameters.
        is_weighted = tree.counts is None and getattr(self, "class_weight", None) is not None
        if is_weighted or self.shrinkage or getattr(self, "monotonic_cst", None) is not None:
            tree = replace(tree, is_adjusted=True)
        self.leaf_model_ = state.get("leaf_model") or ConstantLeaf()
        if not isinstance(self.leaf_model_, BaseLeafModel):
            raise ValueError("its leaves hold no leaf model")
        self.leaf_model_.check_state(tree, schema)
        self._set_tree(tree, schema)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "tree_":
            raise AttributeError("tree_ is read-only. Fit again, or load a state with set_state.")
        super().__setattr__(name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @property
    def _n_slots(self) -> int:
        return self.n_outputs_

    @property
    def _used_columns(self) -> list[int] | None:
        if self.tree_.stumps or (in_leaves := self.leaf_model_.used_columns()) is None:
            return None
        return (
            sorted({*self.tree_.used_columns, *in_leaves}) if in_leaves else self.tree_.used_columns
        )

    def _read_leaf_model(self, seed: int) -> BaseLeafModel:
        leaf_model = read_leaf_model(self.leaf_model, seed)
        if self.task not in leaf_model.tasks:
            raise ValueError(f"The leaf model {leaf_model!r} does not serve {self.task}.")
        conflicts = {
            "monotonic_cst": getattr(self, "monotonic_cst", None) is not None,
            "leaf_quantile": getattr(self, "leaf_quantile", None) is not None,
            "shrinkage": self.shrinkage and not leaf_model.is_constant,
            "prune_useless_leaves": self.prune_useless_leaves and not leaf_model.is_constant,
        }
        for name, applies in conflicts.items():
            if applies and type(leaf_model) is not ConstantLeaf:
                raise ValueError(f"{name} cannot be combined with the leaf model {leaf_model!r}.")
        return leaf_model

    def _predict_values(self, X: Any, others: dict[str, Any]) -> np.ndarray:
        data = self.encode(X, **others)
        leaves = self.tree_.apply(data, self.schema_, count_threads(self.n_jobs))
        if self.leaf_model_.is_constant:
            return self.tree_.value.take(leaves, axis=0)
        return self.leaf_model_.predict(data, self.schema_, leaves)

    def _read_stumps(self) -> Weighted:
        return read_stumps(self.base_stumps, self.task, self.criterion)

    def _read_training(self, X: Any, y: Any, sample_weight: Any, **others: Any) -> Training:
        stumps, schema, data, target = self._read_arguments(X, y, sample_weight, others)
        self.n_outputs_ = target.y.shape[1]
        return make_training(self, stumps, schema, data, target)

    def _grow(self, training: Training) -> Tree:
        tree, self.search_ = search_tree(self.search, training, self.refine, self.leaf_model_)
        if self.ccp_alpha and (self.refine or not read_search(self.search).prunes):
            tree = prune_by_cost(tree, self.ccp_alpha)
        return self._prune_useless(self._with_leaf_values(tree, training))

    def _with_leaf_values(self, tree: Tree, training: Training) -> Tree:
        if (value := self.leaf_model_.node_values(tree, training)) is not tree.value:
            tree = replace(tree, value=np.array(value, float), is_adjusted=True)
        if self.shrinkage:
            tree = with_shrinkage(tree, self.shrinkage)
        if training.limits.monotonic_cst is not None:
            tree = replace(tree, is_adjusted=True)
        target = training.target
        if target.n_classes and (tree.is_adjusted or target.weight is not None):
            leaves = tree.apply(training.data, training.schema, training.n_threads)
            tree = replace(tree, counts=count_classes(tree, leaves, target))
        return tree

    def _prune_useless(self, tree: Tree) -> Tree:
        if not self.prune_useless_leaves:
            return tree
        return prune_alike(tree, np.column_stack(self._decode(tree.value)))

    def _stack(self, value: np.ndarray) -> np.ndarray:
        columns = self._decode(value)
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def _set_tree(self, tree: Tree, schema: Schema) -> None:
        self._predictions = self._stack(tree.value)
        self.__dict__.update(tree_=tree, schema_=schema)
        self._freeze()

    def _freeze(self) -> None:
        self.tree_.freeze()
