"""The methods that change a fitted tree without growing it anew."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.data.inputs import gather_inputs
from stumpworks.data.targets import read_weights
from stumpworks.engine.problem import Target
from stumpworks.estimators.base import BaseRuleTree
from stumpworks.estimators.parameters import check_number
from stumpworks.estimators.training import make_training
from stumpworks.refinement.partial_fit import absorb, can_grow
from stumpworks.rules.nodes import Node
from stumpworks.tree.node_statistics import with_statistics
from stumpworks.tree.pruning import prune_by_cost
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

# So few rows are always pooled, even in batches that cannot split.
_FEW_ROWS = 10


def _can_pool_batches(model: "UpdatableTree") -> bool:
    obstacles = {
        "criterion='absolute_error'": model.criterion == "absolute_error",
        "class_weight='balanced'": getattr(model, "class_weight", None) == "balanced",
        "leaf_quantile": getattr(model, "leaf_quantile", None) is not None,
        "monotonic_cst": getattr(model, "monotonic_cst", None) is not None,
        f"leaf_model={model.leaf_model!r}": model.leaf_model != "constant",
        "shrinkage": model.shrinkage != 0,
    }
    for name, applies in obstacles.items():
        if applies:
            raise AttributeError(f"With {name}, partial_fit would need the earlier rows.")
    return True


class UpdatableTree(BaseRuleTree):
    """A tree that can take further rows. The inputs are given as to ``fit``."""

    _is_batch = False
    _n_unsplit_rows = 0  # Of the latest batches in a row that could not have split any leaf.

    @available_if(_can_pool_batches)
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
        if classes is not None and self.task == MODEL_TYPE_REG:
            raise ValueError("A regressor has no classes. Pass weights by name: sample_weight=.")
        if any(stump is not None and not stump.refinable for _, stump in self._read_stumps()):
            raise ValueError("These stumps' constraints hold only for the rows of one fit.")
        with self._on_a_batch() as model:
            if first := not hasattr(self, "tree_"):
                model.fit(X, y, sample_weight, **others)
            tree, batch = model._read_batch(X, y, sample_weight, others, classes)
            if not first:
                tree = absorb(tree, batch)
                tree = prune_by_cost(tree, model.ccp_alpha) if model.ccp_alpha else tree
            model._count_unsplit_rows(tree, batch)
            model._set_tree(model._prune_useless(tree), batch.schema)
        return self

    def update_statistics(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, **others: Any
    ) -> Self:
        """Keep the splits, and replace every node's statistics by those of these rows.

        A node that none of them reaches keeps its value, and gets a size of zero.
        """
        check_is_fitted(self)
        if getattr(self, "monotonic_cst", None) is not None:
            raise ValueError("New statistics could break monotonic_cst: fit the tree again.")
        with self._on_a_batch() as model:
            old, batch = model._read_batch(X, y, sample_weight, others)
            new = with_statistics(old, old.apply(batch.data, batch.schema), batch.target)
            new, reached = model._with_leaf_values(new, batch), new.n_samples > 0
            value = np.where(reached[:, None], new.value, old.value)
            impurity = np.where(reached, new.impurity, old.impurity)
            new = replace(new, value=value, impurity=impurity)
            model.leaf_model_ = model._read_leaf_model(batch.seed).fit(new, batch)
            model._set_tree(new, batch.schema)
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
        branch._set_tree(self.tree_.subtree(index), self.schema_)
        return branch

    def _read_training(self, X: Any, y: Any, sample_weight: Any, **others: Any) -> Training:
        training = super()._read_training(X, y, sample_weight, **others)
        self._n_unsplit_rows = 0
        if all(entrant.stump is not None for entrant in training.stumps):
            for name in "max_features", "max_bins":
                if getattr(self, name) is not None:
                    raise ValueError(f"{name} applies to the axis stump, which base_stumps lacks.")
        return training

    def _count_unsplit_rows(self, tree: Tree, batch: Training) -> None:
        """Refuse a run of batches from which the tree cannot grow as it would from their union."""
        y, limits = batch.target.y, batch.limits
        if len(y) >= limits.least_rows_to_split and (y != y[0]).any():
            self._n_unsplit_rows = 0
            return
        self._n_unsplit_rows += len(y)
        is_most = self._n_unsplit_rows > max(_FEW_ROWS, tree.n_samples[0] / 2)
        if is_most and can_grow(tree, limits):
            raise ValueError(
                "partial_fit splits a leaf on the rows of one batch, and most rows have come in "
                "batches that are too small to split or hold one target value. Pass larger, "
                "shuffled batches."
            )

    @contextmanager
    def _on_a_batch(self) -> Iterator[Self]:
        with self._on_a_copy() as model:
            model._is_batch = True
            yield model
            del model._is_batch

    def _read_batch(
        self, X: Any, y: Any, sample_weight: Any, others: dict[str, Any], classes: Any = None
    ) -> tuple[Tree, Training]:
        earlier, owner = copy.copy(self), type(self).__name__
        inputs = gather_inputs(X, others, self.schema_.bare_type)
        schema = self.schema_.extended(inputs, owner)
        data = schema.encode(inputs, owner)
        schema = schema.with_gaps_of(data)
        n_rows = len(next(iter(data.values())))
        target = self._read_target(y, n_rows, read_weights(sample_weight, n_rows))
        if target.y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {target.y.shape[1]} targets; the tree has {self.n_outputs_}.")
        tree, target = self._widened(earlier, target, classes)
        return tree, make_training(self, self._read_stumps(), schema, data, target)

    def _widened(
        self, earlier: "UpdatableTree", target: Target, announced: Any
    ) -> tuple[Tree, Target]:
        """Return the earlier tree and the batch's target, with one numbering of the classes."""
        return earlier.tree_, target
