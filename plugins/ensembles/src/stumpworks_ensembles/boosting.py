"""Gradient boosting with Newton leaves."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import (
    Threads,
    Training,
    Tree,
    TreeSum,
    check_number,
    tree_from_state,
    tree_state,
)
from stumpworks_ensembles.booster import make_factory
from stumpworks_ensembles.boosting_base import BoostedClassifier, BoostedModel, BoostedRegressor
from stumpworks_ensembles.sampling import RowSampler, random_integers

# The size of table from which threads can be of use: at first for the trees of several classes.
_CELLS_WORTH_THREADS = 10_000


class BaseBoosting(BoostedModel):
    """Gradient boosting. Parameters that are not listed are a single tree's.

    Parameters
    ----------
    n_estimators : int
        The number of rounds. Each adds one tree, or one for each of three or more classes.
    learning_rate : float
        The share of each Newton step that is taken.
    reg_lambda : float
        The ridge penalty: a leaf is ``-G / (H + reg_lambda)``.
    gamma : float
        Splits that gain less are pruned from the leaves up. Gains are the XGBoost library's.
    min_cover : float, optional
        The least sum of hessians in a leaf. By default, a thousandth of the mean sample weight.
    subsample : float
        The share of the rows that each round draws, without replacement.
    early_stopping : bool
        Whether to hold out ``validation_fraction`` of the rows, stop ``n_iter_no_change`` rounds
        after their loss last fell below its best by the share ``tol``, and drop those rounds.

    Attributes
    ----------
    n_estimators_ : int
        The number of rounds kept.
    validation_loss_ : ndarray
        The held-out loss before the first round and after each; empty without early stopping.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine.

    Chen and Guestrin (2016). XGBoost: a scalable tree boosting system.

    Shi, Ke, Chen, Zheng and Liu (2022). Quantized training of gradient boosting decision trees.
    """

    subsample: float

    @property
    def n_estimators_(self) -> int:
        """The number of rounds kept."""
        return len(self.trees_) // len(self.base_score_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each flat column's share of the gain of all splits."""
        total = np.zeros(len(self.get_credited_names()))
        for tree in self.trees_:
            total += tree.gains() @ tree.split_shares(self.schema_)
        return total / (total.sum() or 1.0)

    def staged_predict(self, X: Any = None, **others: Any) -> Iterator[np.ndarray]:
        """Yield the predictions after each round."""
        data = self.encode(X, **others)
        scores = np.tile(self.base_score_, (len(next(iter(data.values()))), 1))
        for tree, slot in zip(self.trees_, self.tree_slots_, strict=True):
            scores[:, slot] += tree.value[tree.apply(data, self.schema_), 0]
            if slot == len(self.base_score_) - 1:
                yield self._decide(scores.copy())

    def get_state(self) -> dict[str, Any]:
        """Return the schema, the base score and the trees."""
        return super().get_state() | {
            "base_score": self.base_score_,
            "trees": [tree_state(tree) for tree in self.trees_],
            "validation_loss": self.validation_loss_,
        }

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        super().set_state(state)
        trees = [tree_from_state(tree, self.schema_, 1) for tree in state["trees"]]
        self._set_trees(trees, self._check_base(state["base_score"]))
        self.validation_loss_ = np.asarray(state["validation_loss"], float)
        return self

    def _fit(self, training: Training, is_used: np.ndarray, **by_row: Any) -> None:
        share = check_number("subsample", self.subsample, 1e-9, 1)
        booster, base, training, held_data = self._start(training, **by_row)
        factory, stopping = make_factory(training), self._stopping(booster)
        sampler, weight = RowSampler(training) if share < 1 else None, training.target.weight
        is_small = factory.training.flat.size < _CELLS_WORTH_THREADS
        trees: list[Tree] = []
        with Threads(1 if is_small else training.n_threads) as threads:
            for seed in random_integers(training.seed, self.n_estimators).tolist():
                if sampler:
                    weight = sampler.weigh(sampler.draw_share(seed, share))
                trees += booster.step(factory, held_data, weight, seed, threads)
                if stopping and stopping.should_stop(booster.held_loss()):
                    break
        self._set_trees(trees[: stopping.best_round * len(base)] if stopping else trees, base)
        self.validation_loss_ = np.array(stopping.losses if stopping else [])

    def _set_trees(self, trees: list[Tree], base: np.ndarray) -> None:
        self._sum = TreeSum(trees, base, np.tile(np.arange(len(base)), len(trees) // len(base)))


class BoostingClassifier(BaseBoosting, BoostedClassifier):
    """Boosting for the log loss. See `BaseBoosting`.

    References
    ----------
    Friedman, Hastie and Tibshirani (2000). Additive logistic regression.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], ["no", "no", "yes", "yes"]
    >>> BoostingClassifier(min_samples_leaf=1).fit(X, y).predict([[0.4], [2.6]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int | float = 20,
        max_features: int | float | str | None = None,
        max_bins: int | None = 255,
        reg_lambda: float = 0.0,
        gamma: float = 0.0,
        min_cover: float | None = None,
        subsample: float = 1.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-6,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        base_stumps: Any = None,
        stump_selection: str = "best",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())


class BoostingRegressor(BaseBoosting, BoostedRegressor):
    """Boosting for one numeric target. See `BaseBoosting`.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "quantile"}
        The last two grow trees on the residuals' signs, and put their quantiles in the leaves.
    quantile : float, optional
        For the quantile loss, the quantile to predict.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [1, 1, 5, 5]
    >>> BoostingRegressor(min_samples_leaf=1).fit(X, y).predict([[0.4], [2.6]]).round(2)
    array([1., 5.])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        loss: str = "squared_error",
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int | float = 20,
        max_features: int | float | str | None = None,
        max_bins: int | None = 255,
        reg_lambda: float = 0.0,
        gamma: float = 0.0,
        min_cover: float | None = None,
        subsample: float = 1.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-6,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        base_stumps: Any = None,
        stump_selection: str = "best",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())
