"""Random forests."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stumpworks import BaseLeafModel, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import (
    BaseRuleTree,
    Training,
    TreeSum,
    check_number,
    count_threads,
    tree_from_state,
    tree_state,
)
from stumpworks_ensembles.bagging import Bootstrap, Member, grow_members
from stumpworks_ensembles.base import TreeEnsemble
from stumpworks_ensembles.out_of_bag import out_of_bag_score, out_of_bag_values
from stumpworks_ensembles.sampling import random_integers
from stumpworks_ensembles.tasks import EnsembleClassifier, EnsembleRegressor


class BaseForest(TreeEnsemble):
    """The mean of trees grown on bootstrap samples. Parameters not listed are a single tree's.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    bootstrap : bool
        Whether each tree gets its own sample, drawn with replacement, or all the rows.
    max_samples : int or float, optional
        The size of a sample: a count, or a fraction of the rows. By default, as many as there are.
    oob_score : bool
        Whether to predict each training row with the trees that did not see it.
    search, leaf_model : str or instance
        As in a single tree. With any but the defaults, ``max_features`` columns are drawn once for
        each tree, as in the random subspace method, and not at each node.
    n_jobs : int, optional
        The number of threads, or of workers of the active joblib backend. The forest does not
        depend on either.

    Attributes
    ----------
    oob_score_ : float
        The accuracy or R² of the out-of-bag predictions.

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45(1).

    Ho (1998). The random subspace method for constructing decision forests. IEEE Transactions on
    Pattern Analysis and Machine Intelligence 20(8).
    """

    link_: ClassVar[str] = "mean"
    _member_type: ClassVar[type[BaseRuleTree]]
    n_estimators: int
    criterion: str
    bootstrap: bool
    max_samples: int | float | None
    oob_score: bool
    _leaf_models: Sequence[BaseLeafModel] = ()  # Empty if the leaves are constant.

    @property
    def estimators_(self) -> list[BaseRuleTree]:
        """The members as single trees, made on first use."""
        if not self._estimators:
            for (tree, leaves, *_), seed in zip(self._members, self._seeds.tolist(), strict=True):
                state = self._member_state() | {"tree": tree_state(tree), "leaf_model": leaves}
                self._estimators.append(self._unfitted_member(seed).set_state(state))
        return self._estimators

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each flat column's share of the fall in impurity, averaged over the trees."""
        check_is_fitted(self)
        if not self._leaf_models:
            return super().feature_importances_
        total = np.sum([each.feature_importances_ for each in self.estimators_], axis=0)
        return total / (total.sum() or 1.0)

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows drawn for each member, repeats included. A saved model does not keep them."""
        rows, drawing = self._given_rows, self._bootstrap
        return [rows[drawing.rows(seed)] if drawing else rows for seed in self._seeds.tolist()]

    def apply(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return a (rows, trees) matrix of the leaves that the rows reach."""
        data, threads = self.encode(X, **others), count_threads(self.n_jobs)
        return np.column_stack([tree.apply(data, self.schema_, threads) for tree in self.trees_])

    def get_state(self) -> dict[str, Any]:
        """Return the schema, and the trees with their seeds."""
        trees = [tree_state(tree) for tree in self.trees_]
        score = getattr(self, "oob_score_", None)
        state = super().get_state() | {"trees": trees, "seeds": self._seeds, "oob_score": score}
        return state | ({"leaf_models": self._leaf_models} if self._leaf_models else {})

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        super().set_state(state)
        width = state["trees"][0]["value"].shape[1]
        if state["seeds"].shape != (len(state["trees"]),) or state["seeds"].dtype != np.int64:
            raise ValueError("its seeds do not match its trees")
        trees = [tree_from_state(tree, self.schema_, width) for tree in state["trees"]]
        leaf_models = state.get("leaf_models", [None] * len(trees))
        self._set_members(
            list(starmap(Member, zip(trees, leaf_models, strict=True))), state["seeds"]
        )
        for tree, leaves in zip(trees, state.get("leaf_models", ()), strict=False):
            if not isinstance(leaves, BaseLeafModel) or leaves.is_constant:
                raise ValueError("its leaf models are of another kind")
            leaves.check_state(tree, self.schema_)
        if state["oob_score"] is not None:
            self.oob_score_ = float(state["oob_score"])
        return self

    def leaf_columns(self) -> list[int] | None:
        """Return the flat columns that the leaves read; None if they may read any."""
        used: list[Any] = [each.used_columns() for each in self._leaf_models]
        return None if None in used else sorted(set().union(*used))

    def _scores(self, X: Any, others: dict[str, Any]) -> np.ndarray:
        if not self._leaf_models:
            return super()._scores(X, others)
        data, schema = self.encode(X, **others), self.schema_
        parts = (m.values(data, schema, m.tree.apply(data, schema)) for m in self._members)
        return sum(parts, self.base_score_)

    def _unfitted_member(self, seed: int | None) -> BaseRuleTree:
        names = self._member_type().get_params().keys() & self.get_params(deep=False).keys()
        params = {name: getattr(self, name) for name in names}
        return self._member_type(**params | {"random_state": seed})

    def _template(self) -> BaseRuleTree | None:
        """Return a tree that is ready for ``fit_training``; None if the compiled growth serves."""
        if self.search == "greedy" and self.leaf_model == "constant":
            return None
        tree, classes = self._unfitted_member(None), getattr(self, "classes_", None)
        tree.task_ = tree.make_task().set_state({"classes": [classes]})
        return tree

    def _member_state(self) -> dict[str, Any]:
        return {"schema": self.schema_.get_state(), "n_outputs": 1}

    def stump_objective(self) -> tuple[str, str]:
        """Return the task and the criterion."""
        return self.task, self.criterion

    def _fit(self, training: Training, is_used: np.ndarray) -> None:
        count = check_number("n_estimators", self.n_estimators, 1, whole=True)
        training.check_size(count)
        seeds, self._given_rows = random_integers(training.seed, count), np.flatnonzero(is_used)
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise ValueError("oob_score and max_samples need bootstrap=True.")
        self._bootstrap = Bootstrap.of(training, self.max_samples) if self.bootstrap else None
        job = training, self._template(), self._bootstrap, seeds
        members = grow_members(*job, self.oob_score, self.n_jobs)
        self._set_members([Member(*member[:2]) for member in members], seeds)
        for stale in "oob_score_", "oob_prediction_", "oob_decision_function_":
            self.__dict__.pop(stale, None)
        if self.oob_score:
            values = out_of_bag_values(members, training)
            self.oob_score_ = out_of_bag_score(values, training.target)
            padded = np.full((len(is_used), values.shape[1]), np.nan)
            padded[is_used] = values
            if training.target.n_classes:
                self.oob_decision_function_ = padded
            else:
                self.oob_prediction_ = _by_row(padded)

    def _set_members(self, members: list[Member], seeds: np.ndarray) -> None:
        trees = [member.tree for member in members]
        self._sum = TreeSum(trees, np.zeros(trees[0].value.shape[1]), np.zeros(len(trees), int))
        self._members, self._seeds = members, seeds
        self._leaf_models = [member.leaf_model for member in members if member.leaf_model]
        self._estimators: list[BaseRuleTree] = []


class ForestClassifier(BaseForest, EnsembleClassifier):
    """A forest of classification trees. See `BaseForest` and `RuleTreeClassifier`.

    Attributes
    ----------
    oob_decision_function_ : ndarray of shape (rows, classes)
        Out-of-bag probabilities, with ``oob_score=True``; NaN for a row that has none.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [7], [8], [9]], ["a", "a", "a", "b", "b", "b"]
    >>> ForestClassifier(20, random_state=0).fit(X, y).predict([[2], [8]]).tolist()
    ['a', 'b']
    """

    predicts_leaf_values = True
    _member_type = RuleTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: int | float | str | None = "sqrt",
        class_weight: Any = None,
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        oob_score: bool = False,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        max_bins: int | None = None,
        base_stumps: Any = None,
        stump_selection: str = "best",
        leaf_model: Any = "constant",
        search: Any = "greedy",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return each row's most probable class; the first of any that tie."""
        best = self._scores(X, others).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the mean of the trees' class shares."""
        return self._scores(X, others) / len(self.trees_)

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        super().set_state(state)
        shares = np.concatenate([tree.value for tree in self.trees_])
        if shares.shape[1] != len(self.classes_):
            raise ValueError("its trees do not match its classes")
        if shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1):
            raise ValueError("its class shares are not probabilities")
        return self

    def _member_state(self) -> dict[str, Any]:
        return super()._member_state() | {"classes": [self.classes_]}


class ForestRegressor(BaseForest, EnsembleRegressor):
    """A forest of regression trees, for one or more targets. See `BaseForest`.

    By default a leaf has at least three different rows, so that its mean is no one row's target.

    Attributes
    ----------
    oob_prediction_ : ndarray
        Out-of-bag predictions, with ``oob_score=True``; NaN for a row that has none.

    Examples
    --------
    >>> X, y = [[x] for x in range(40)], [0.0] * 20 + [10.0] * 20
    >>> ForestRegressor(20, random_state=0).fit(X, y).predict([[5], [35]]).tolist()
    [0.0, 10.0]
    """

    predicts_leaf_values = True
    _member_type = RuleTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 3,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: int | float | str | None = 1.0,
        bootstrap: bool = True,
        max_samples: int | float | None = None,
        oob_score: bool = False,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        max_bins: int | None = None,
        base_stumps: Any = None,
        stump_selection: str = "best",
        leaf_model: Any = "constant",
        search: Any = "greedy",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())

    @property
    def n_outputs_(self) -> int:
        """The number of targets."""
        return len(self.base_score_)

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the mean of the trees' predictions."""
        return _by_row(self._scores(X, others) / len(self.trees_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _member_state(self) -> dict[str, Any]:
        return super()._member_state() | {"n_outputs": self.n_outputs_}


def _by_row(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1] == 1 else values
