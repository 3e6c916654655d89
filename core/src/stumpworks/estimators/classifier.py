"""The classification tree."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from stumpworks.constants import MODEL_TYPE_CLF
from stumpworks.data.targets import (
    check_weighted_classes,
    class_weights,
    read_labels,
    unite_classes,
)
from stumpworks.engine.problem import Target, count_repeats
from stumpworks.estimators.updating import UpdatableTree
from stumpworks.tree.tree import Tree


class RuleTreeClassifier(ClassifierMixin, UpdatableTree):
    """A classification tree. Its other parameters and methods are those of `BaseRuleTree`.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
        The impurity. The last two are the same.
    class_weight : dict, list of dict or "balanced", optional
        Weights by class, which multiply the sample weights in splits and leaves alike.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels; a list of such arrays for several targets.
    """

    task = MODEL_TYPE_CLF
    predicts_leaf_values = True
    class_weight: Any

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: int | float | str | None = None,
        ccp_alpha: float = 0.0,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        axis_features: Any = None,
        max_bins: int | None = None,
        prune_useless_leaves: bool = False,
        base_stumps: Any = None,
        stump_selection: str = "best",
        leaf_model: Any = "constant",
        search: Any = "greedy",
        refine: bool = False,
        shrinkage: float = 0.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def classes_(self) -> Any:
        """The sorted labels; a list of such arrays for several targets."""
        return self._classes[0] if self.n_outputs_ == 1 else self._classes

    def predict_proba(self, X: Any = None, **others: Any) -> Any:
        """Return each class's weighted share of each row's leaf; a list for several targets."""
        shares = self._predict_values(X, others)
        return shares if self.n_outputs_ == 1 else self._by_target(shares)

    def predict_log_proba(self, X: Any = None, **others: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        shares = self.predict_proba(X, **others)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else list(map(np.log, shares))

    def get_state(self) -> dict[str, Any]:
        """Return the classes, the schema and the tree."""
        return {"classes": self._classes} | super().get_state()

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self._classes = list(state["classes"])
        if len(self._classes) != state["n_outputs"] or not all(
            labels.ndim == 1 and np.array_equal(np.unique(labels), labels)
            for labels in self._classes
        ):
            raise ValueError("its classes are not sorted lists, one for each target")
        super().set_state(state)
        for shares in self._by_target(self.tree_.value):
            if shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1):
                raise ValueError("its class shares are not probabilities")
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _n_slots(self) -> int:
        return sum(map(len, self._classes))

    def _read_target(self, y: Any, n_rows: int, weight: np.ndarray | None) -> Target:
        self._classes, codes = read_labels(y, n_rows)
        repeats = count_repeats(weight)
        if self.class_weight is not None:
            by_class = class_weights(
                self.class_weight, self._classes, codes, weight, self._is_batch
            )
            weight = by_class if weight is None else weight * by_class
        return Target(codes, self.criterion, tuple(map(len, self._classes)), weight, repeats)

    def _widened(
        self, earlier: UpdatableTree, target: Target, announced: Any
    ) -> tuple[Tree, Target]:
        """Unite the earlier classes with the batch's, and renumber the tree and the target."""
        assert isinstance(earlier, RuleTreeClassifier)
        batch = self._classes
        if announced is None:
            announced = batch
        elif self.n_outputs_ == 1:
            announced = [announced]
        self._classes = list(map(unite_classes, earlier._classes, batch, announced))
        check_weighted_classes(self.class_weight, self._classes)

        def widen(table: np.ndarray) -> np.ndarray:
            wider = np.zeros((len(table), self._n_slots), table.dtype)
            parts = self._by_target(wider), earlier._by_target(table)
            for wide, narrow, now, old in zip(*parts, self._classes, earlier._classes, strict=True):
                wide[:, np.searchsorted(now, old)] = narrow
            return wider

        tree = earlier.tree_
        counts = None if tree.counts is None else widen(tree.counts)
        tree = replace(tree, value=widen(tree.value), counts=counts)
        columns = zip(self._classes, batch, target.y.T, strict=True)
        y = np.column_stack([np.searchsorted(now, own)[codes] for now, own, codes in columns])
        n_classes = tuple(map(len, self._classes))
        return tree, replace(target, y=y, n_classes=n_classes)

    def _freeze(self) -> None:
        super()._freeze()
        for labels in self._classes:
            labels.setflags(write=False)

    def _by_target(self, shares: np.ndarray) -> list[np.ndarray]:
        return np.split(shares, np.cumsum([len(labels) for labels in self._classes[:-1]]), axis=1)

    def _decode(self, value: np.ndarray) -> list[np.ndarray]:
        pairs = zip(self._classes, self._by_target(value), strict=True)
        return [labels[shares.argmax(axis=1)] for labels, shares in pairs]
