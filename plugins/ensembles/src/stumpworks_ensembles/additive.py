"""Additive models: a sum of shape functions of single columns and of a few pairs."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from stumpworks.toolkit import Training, TreeSum, check_number
from stumpworks_ensembles.booster import Booster
from stumpworks_ensembles.boosting_base import BoostedClassifier, BoostedModel, BoostedRegressor
from stumpworks_ensembles.shape_trees import shape_tree
from stumpworks_ensembles.shapes import Shape, without_unread_cells
from stumpworks_ensembles.terms import Term, screen_pairs

_MOST_SCREENED = 48
_PAIR_BINS = 32
# A term is skipped while its last gain is below this share of the best, except in a full round.
_LEAST_SHARE, _FULL_ROUND = 0.5, 20


class BaseAdditive(BoostedModel):
    """An intercept plus shape functions, learned by boosting each term in turn.

    Single columns are learned first. Pairs are then screened on what those leave unexplained, and
    the best are learned in the same way. Parameters not listed are those of `BaseBoosting`.

    Parameters
    ----------
    n_estimators : int
        The most rounds, for the single columns and again for the pairs.
    n_pairs : int
        The most pairs. One that chance could explain is left out.
    max_leaf_nodes : int
        The leaves of each tree on one column. A pair's trees have twice as many.

    Attributes
    ----------
    intercept_ : ndarray of shape (scores,)
        The mean score of the training rows.
    shapes_ : list of Shape
        One for each column, then the pairs, best first.
    """

    n_pairs: int
    max_leaf_nodes: int
    shapes_: list[Shape]

    @property
    def intercept_(self) -> np.ndarray:
        """The mean score of the training rows."""
        return self.base_score_

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each flat column's share of the shapes' importance. A pair's is split evenly."""
        check_is_fitted(self)
        total = np.zeros(self.schema_.n_flat_columns)
        for shape in self.shapes_:
            total[list(shape.columns)] += shape.importance / len(shape.columns)
        return total / (total.sum() or 1.0)

    def contributions(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return what each shape adds to each row's score.

        The result is (rows, shapes), with a last axis of classes if there are more than two.
        """
        data = self.encode(X, **others)
        parts = np.stack([tree.value[tree.apply(data, self.schema_)] for tree in self.trees_], 1)
        return parts[..., 0] if parts.shape[2] == 1 else parts

    def get_state(self) -> dict[str, Any]:
        """Return the schema, the intercept and the shapes."""
        shapes = [shape.get_state() for shape in self.shapes_]
        return super().get_state() | {"intercept": self.intercept_, "shapes": shapes}

    def get_saved_state(self) -> dict[str, Any]:
        """Return the state without the category levels that no shape tells from unseen ones."""
        schema, shapes = without_unread_cells(self.schema_, self.shapes_)
        states = [shape.get_state() for shape in shapes]
        return self.get_state() | {"schema": schema.get_state(), "shapes": states}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        super().set_state(state)
        shapes = [Shape.from_state(each, self.schema_, self._n_scores) for each in state["shapes"]]
        self._set_shapes(shapes, self._check_base(state["intercept"]))
        return self

    def _fit(self, training: Training, is_used: np.ndarray, **by_row: Any) -> None:
        n_pairs = check_number("n_pairs", self.n_pairs, 0, whole=True)
        n_leaves = check_number("max_leaf_nodes", self.max_leaf_nodes, 2, whole=True)
        training = replace(training, identifiers=())  # A term tests its levels in every round.
        booster, base, seen, held_data = self._start(training, **by_row)
        limits, columns = seen.limits, range(seen.flat.shape[1])
        terms = self._cycle([Term((j,), seen, held_data, limits) for j in columns], booster)
        found = [term.summarise(training, len(base)) for term in terms]
        if n_pairs:
            # A pair could undo a column's monotonic shape.
            free = [
                j for j in columns if limits.monotonic_cst is None or not limits.monotonic_cst[j]
            ]
            free.sort(key=lambda j: -np.float32(found[j][0].importance))
            pairs = screen_pairs(seen, booster, free[:_MOST_SCREENED], n_pairs)
            bins = min(limits.max_bins or _PAIR_BINS, _PAIR_BINS)
            limits = replace(limits, max_leaf_nodes=2 * n_leaves, max_bins=bins)
            terms = self._cycle([Term(pair, seen, held_data, limits) for pair in pairs], booster)
            found += [term.summarise(training, len(base)) for term in terms if term.rounds]
        self._set_shapes([shape for shape, _ in found], base + sum(mean for _, mean in found))

    def _cycle(self, terms: list[Term], booster: Booster) -> list[Term]:
        """Boost the terms in turn; with early stopping, go back to the best round."""
        stopping, best = self._stopping(booster), booster.snapshot()
        for done in range(1, self.n_estimators + 1 if terms else 0):
            is_full = done % _FULL_ROUND == 1
            least_gain = 0.0 if is_full else _LEAST_SHARE * max(term.gain for term in terms)
            for term in terms:
                term.step(booster, least_gain)
            if stopping and stopping.should_stop(booster.held_loss()):
                break
            if stopping and stopping.best_round == done:
                best = booster.snapshot()
        if stopping:
            booster.restore(best)
            for term in terms:
                del term.rounds[stopping.best_round :]
        return terms

    def freeze(self) -> None:
        """Make the trees and the shape functions read-only."""
        super().freeze()
        for shape in self.shapes_:
            for array in shape.values, shape.weights, *shape.edges:
                if array is not None:
                    array.setflags(write=False)

    def _set_shapes(self, shapes: list[Shape], intercept: np.ndarray) -> None:
        trees = [shape_tree(shape) for shape in shapes]
        self.shapes_, self._sum = shapes, TreeSum(trees, intercept, np.zeros(len(trees), int))


class AdditiveClassifier(BaseAdditive, BoostedClassifier):
    """A generalised additive model (GAM) of the log odds. See `BaseAdditive`.

    References
    ----------
    Lou, Caruana, Gehrke and Hooker (2013). Accurate intelligible models with pairwise interactions.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    >>> model = AdditiveClassifier(n_pairs=0, random_state=0).fit(X, X[:, 0] > 0)
    >>> model.predict([[-0.5, 0], [0.5, 0]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        n_estimators: int = 300,
        *,
        n_pairs: int = 10,
        learning_rate: float = 0.1,
        max_leaf_nodes: int = 3,
        min_samples_leaf: int | float = 20,
        max_bins: int | None = 255,
        reg_lambda: float = 0.0,
        early_stopping: bool = True,
        validation_fraction: float = 0.15,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())


class AdditiveRegressor(BaseAdditive, BoostedRegressor):
    """An additive model of one numeric target. See `BaseAdditive` and `BoostingRegressor`.

    References
    ----------
    Lou, Caruana, Gehrke and Hooker (2013). Accurate intelligible models with pairwise interactions.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    >>> model = AdditiveRegressor(n_pairs=0, random_state=0).fit(X, 3 * (X[:, 0] > 0))
    >>> model.contributions([[0.5, 0]]).shape  # A part for each column.
    (1, 2)
    >>> round(model.predict([[0.5, 0]]).item(), 1)
    3.0
    """

    def __init__(
        self,
        n_estimators: int = 300,
        *,
        loss: str = "squared_error",
        quantile: float | None = None,
        n_pairs: int = 10,
        learning_rate: float = 0.1,
        max_leaf_nodes: int = 3,
        min_samples_leaf: int | float = 20,
        max_bins: int | None = 255,
        reg_lambda: float = 0.0,
        early_stopping: bool = True,
        validation_fraction: float = 0.15,
        n_iter_no_change: int = 10,
        tol: float = 1e-4,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())
