"""The scikit-learn estimators."""

from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from stumpworks import MODEL_TYPE_REG, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import (
    BaseRuleTree,
    RegressionTask,
    Schema,
    Target,
    Training,
    Tree,
    check_number,
)
from stumpworks_cluster.growing import grow_clusters
from stumpworks_cluster.split_selection import CRITERION, SplitSelector


class _ClusterGrowth(BaseRuleTree):
    """The parameters and the growth that the three models share."""

    n_components: int
    clus_impurity: str
    component_split: str
    bic_eps: float | None

    def __init__(
        self,
        *,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        n_components: int = 2,
        clus_impurity: str = "r2",
        component_split: str = "best",
        bic_eps: float | None = 0.0,
        categorical_features: Any = None,
        base_stumps: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())

    @property
    def partial_fit(self) -> NoReturn:
        """Not offered: the components of a node depend on all of its rows."""
        raise AttributeError("A clustering tree has no partial_fit.")

    def stump_objective(self) -> tuple[str, str]:
        # Whatever the model predicts, its stumps are fitted to components, which are numbers.
        return MODEL_TYPE_REG, CRITERION

    def _grow_clusters(self, training: Training) -> tuple[Tree, np.ndarray, np.ndarray]:
        for name, choices in (
            ("clus_impurity", ("r2", "bic")),
            ("component_split", ("best", "joint")),
        ):
            if (given := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be {choices[0]!r} or {choices[1]!r}; got {given!r}.")
        selector = SplitSelector(
            n_components=int(check_number("n_components", self.n_components, 1, whole=True)),
            joint=self.component_split == "joint",
            by_bic=self.clus_impurity == "bic",
            bic_eps=None if self.bic_eps is None else check_number("bic_eps", self.bic_eps, -1),
        )
        if training.identifiers:  # They play no part in the components either.
            training = replace(training, data=training.protected_data, identifiers=())
        return grow_clusters(training, selector)

    def grow(self, training: Training) -> Tree:
        return self._grow_clusters(training)[0]


class RuleTreeCluster(ClusterMixin, _ClusterGrowth):
    """A tree whose leaves are clusters, each described by a rule.

    The largest node is split first. Stumps are fitted to its rows' principal components (PCA, MCA
    or FAMD), and a split is kept if two clusters describe the rows better than one, by the BIC.

    Parameters
    ----------
    max_leaf_nodes : int, optional
        The most clusters. With ``bic_eps=None``, the number of clusters.
    max_depth, min_samples_split, min_samples_leaf : int or float
        As in the other trees.
    n_components : int
        The number of principal components of each node.
    clus_impurity : {"r2", "bic"}
        Whether the winning split explains the most variance (its R² times the variance of its
        component), or has the lowest BIC.
    component_split : {"best", "joint"}
        Whether stumps are fitted to each component, or to all of them at once.
    bic_eps : float or None
        A split is refused if it raises the BIC by more than this share of the BIC's magnitude. A
        negative share demands a fall; None refuses nothing.
    categorical_features : sequence, optional
        Names, positions or a mask of further columns to treat as categories.
    base_stumps : str, BaseStump or list, optional
        The kinds of split, which must serve regression. By default ``"axis"``.
    n_jobs : int, optional
        The number of threads for prediction, and for stumps that use them.
    random_state : int, optional
        The seed for stumps that draw at random.

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each training row, numbered from 0 in the order of the rules. A saved
        model leaves it out.

    References
    ----------
    Boley (1998). Principal direction divisive partitioning. Data Mining and Knowledge Discovery
    2(4).

    Schwarz (1978). Estimating the dimension of a model. The Annals of Statistics 6(2).

    Examples
    --------
    >>> X = [[x + shift] for shift in (0, 100) for x in (1, 2, 2, 3, 4)]
    >>> RuleTreeCluster(max_leaf_nodes=2).fit_predict(X).tolist()
    [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]
    """

    task, criterion = MODEL_TYPE_REG, CRITERION
    predicts_leaf_values = True

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None, **others: Any) -> Self:
        """Grow the tree. The inputs are those of the other trees, and ``y`` is ignored."""
        super().fit(X, None, sample_weight, **others)
        if sample_weight is not None:  # Rows without weight took no part, but get a label too.
            self.labels_ = self.predict(X, **others)
        return self

    def fit_predict(self, X: Any = None, y: Any = None, **others: Any) -> np.ndarray:
        """Grow the tree, and return `labels_`."""
        return self.fit(X, **others).labels_

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the cluster whose rule each row meets."""
        return super().predict(X, **others).astype(np.intp)

    @property
    def local_interpretation(self) -> NoReturn:
        """Not offered: a cluster's number is no quantity to share out. See ``explain``."""
        raise AttributeError("A cluster has no contributions; explain gives each row's rule.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def make_task(self) -> RegressionTask:
        """Return the task of the stumps, which are fitted to principal components."""
        return RegressionTask(CRITERION)

    def read_target(self, y: Any, n_rows: int, weight: Any, **side_data: Any) -> Target:
        """Return a constant target, since ``y`` is ignored."""
        return super().read_target(np.zeros(n_rows), n_rows, weight)

    def grow(self, training: Training) -> Tree:
        """Grow the tree, and label the training rows."""
        tree, spreads, self.labels_ = self._grow_clusters(training)
        return replace(tree, impurity=spreads)

    def set_tree(self, tree: Tree, schema: Schema) -> None:
        """Make a tree the model's own, with the clusters' numbers as its values."""
        clusters = np.where(tree.is_leaf, tree.leaf_ranges[0], -1.0)
        super().set_tree(replace(tree, value=clusters[:, None]), schema)


class RuleTreeClusterClassifier(_ClusterGrowth, RuleTreeClassifier):
    """The tree of `RuleTreeCluster`, whose leaves hold the shares of their rows' classes.

    It has the same parameters. The targets play no part in the splits.

    Examples
    --------
    >>> X = [[x + shift] for shift in (0, 100) for x in (1, 2, 2, 3, 4)]
    >>> RuleTreeClusterClassifier(max_leaf_nodes=2).fit(X, list("aaabaabbbb")).predict([[99]])[0]
    'b'
    """

    criterion, class_weight = "gini", None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class RuleTreeClusterRegressor(_ClusterGrowth, RuleTreeRegressor):
    """The tree of `RuleTreeCluster`, whose leaves hold the mean of their rows' targets.

    It has the same parameters. The targets play no part in the splits.

    Examples
    --------
    >>> X = [[x + shift] for shift in (0, 100) for x in (1, 2, 2, 3, 4)]
    >>> RuleTreeClusterRegressor(max_leaf_nodes=2).fit(X, range(10)).predict([[99]]).tolist()
    [7.0]
    """

    criterion = CRITERION

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
