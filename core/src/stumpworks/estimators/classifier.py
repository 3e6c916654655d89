"""The classification tree."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from stumpworks.base.target import Target
from stumpworks.components.tasks import ClassificationTask
from stumpworks.constants import DATA_TYPE_TS, MODEL_TYPE_CLF
from stumpworks.estimators.base import BaseRuleTree
from stumpworks.estimators.docstrings import inherit_parameters


@inherit_parameters
class RuleTreeClassifier(ClassifierMixin, BaseRuleTree):
    """A classification tree. It shares most parameters, and its methods, with `BaseRuleTree`.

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

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984). Classification and Regression Trees.

    Examples
    --------
    >>> tree = RuleTreeClassifier(max_leaf_nodes=2).fit([[1], [2], [8], [9]], ["a", "a", "b", "b"])
    >>> tree.predict([[3], [7]]).tolist()
    ['a', 'b']
    """

    task = MODEL_TYPE_CLF
    predicts_leaf_values = True
    task_: ClassificationTask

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
        self.keep_parameters(locals())

    @property
    def classes_(self) -> Any:
        """The sorted labels; a list of such arrays for several targets."""
        return self.task_.classes_[0] if self.n_outputs_ == 1 else self.task_.classes_

    def predict_proba(self, X: Any = None, **others: Any) -> Any:
        """Return each class's weighted share of each row's leaf; a list for several targets.

        For a series that `is_too_short`, all classes are equally likely.
        """
        data, leaves = self._route(X, others)
        shares = self._values(data, leaves)
        if (series := self.schema_.series).least_values:
            equal = np.concatenate([np.full(len(c), 1 / len(c)) for c in self.task_.classes_])
            shares[series.is_too_short(data[DATA_TYPE_TS])] = equal
        return shares if self.n_outputs_ == 1 else self.task_.by_target(shares)

    def predict_log_proba(self, X: Any = None, **others: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        shares = self.predict_proba(X, **others)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else list(map(np.log, shares))

    def make_task(self) -> ClassificationTask:
        """Return the unfitted task."""
        return ClassificationTask(self.criterion, self.class_weight)

    def read_target(self, y: Any, n_rows: int, weight: Any, **side_data: Any) -> Target:
        """Learn the classes. The first batch of ``partial_fit`` may lack some."""
        self.task_ = self.make_task()
        return self.task_.read_target(y, n_rows, weight, self._is_batch)

    def freeze(self) -> None:
        """Make the tree and the classes read-only."""
        super().freeze()
        for labels in self.task_.classes_:
            labels.setflags(write=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
