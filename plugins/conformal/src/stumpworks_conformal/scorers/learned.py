"""Nonconformity scores for regression that learn from training how hard each row is."""

from abc import abstractmethod
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from stumpworks import RuleTreeRegressor
from stumpworks.toolkit import check_number
from stumpworks_conformal.calibration.strata import by_code
from stumpworks_conformal.scorers.regression import BandScorer
from stumpworks_conformal.trees.structure import apply_tree, is_tree, leaf_spreads


class LeafScorer(BandScorer):
    """Reads what it needs from a table by leaf, unless it is given models of its own.

    For an estimator that is not a tree, the leaves are those of a small tree of its errors.

    Attributes
    ----------
    models_ : list
        The fitted models, if any were given.
    guide_ : RuleTreeRegressor or None
        The tree of the errors.
    table_ : ndarray or None
        The numbers for each node.
    """

    models_: list[Any]
    guide_: Any
    table_: Any

    def get_state(self) -> dict[str, Any]:
        """Return what `fit` learned; nothing for a scorer that is used on plain arrays."""
        return {name[:-1]: value for name, value in vars(self).items() if name.endswith("_")}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        if state:
            self.models_, self.guide_ = list(state["models"]), state["guide"]
            self.table_ = state["table"]
            if self.guide_ is not None and not isinstance(self.guide_, RuleTreeRegressor):
                raise ValueError("its tree of errors is no tree")
            if not all(hasattr(model, "predict") for model in self.models_):
                raise ValueError("its scorer holds something other than models")
            if not self.models_ and not np.isfinite(self.table_).all():
                raise ValueError("its table of leaves is not finite")
        return self

    @property
    def is_leafwise(self) -> bool:
        """Whether `predict` depends on nothing but the estimator's own leaf."""
        return not self.models_ and self.guide_ is None

    def _start(self, estimator: Any, X: Any, y: Any, needs: str) -> Any:
        """Choose the tree whose leaves to use, and return it."""
        self.models_, self.guide_, self.table_ = [], None, None
        if is_tree(estimator):
            return estimator
        if X is None:
            raise ValueError(
                f"{type(self).__name__} needs a tree, or the training rows (call fit, not "
                f"calibrate), or {needs}."
            )
        self.guide_ = RuleTreeRegressor(max_leaf_nodes=16, min_samples_leaf=max(20, len(y) // 50))
        return self.guide_.fit(X, np.abs(_errors(estimator, X, y)))

    def predict(self, estimator: Any, X: Any) -> np.ndarray:
        """Return two numbers for each row and target, along the last axis."""
        if self.models_:
            return self._from_models(estimator, X)
        leaves = apply_tree(estimator if self.guide_ is None else self.guide_, X)
        return self.from_leaves(np.asarray(estimator.predict(X)), leaves)

    @abstractmethod
    def from_leaves(self, estimate: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        """Return the result of `predict` for rows with these estimates, in these leaves."""

    @abstractmethod
    def _from_models(self, estimator: Any, X: Any) -> np.ndarray: ...


class NormalisedScorer(LeafScorer):
    """The error over the row's difficulty, so that hard rows get wider intervals.

    On plain arrays, the prediction has two columns: the estimate and the difficulty.

    Parameters
    ----------
    difficulty : regressor, optional
        A model of the size of the error. ``fit`` trains a clone on the training rows' errors;
        ``calibrate`` takes it as already fitted. By default, the spread of the row's leaf.
    floor : float, optional
        The least difficulty. By default, a twentieth of the mean training error.
    signed : bool
        Whether to calibrate each end by itself.
    """

    def __init__(
        self, difficulty: Any = None, floor: float | None = None, signed: bool = False
    ) -> None:
        self.difficulty = difficulty
        self.floor = floor
        self.signed = signed

    def fit(self, estimator: Any, X: Any = None, y: Any = None, alpha: float = 0.1) -> Self:
        """Learn the difficulty. With a model of it, the table holds only the floor."""
        floor = 0.0 if self.floor is None else check_number("floor", self.floor, 0)
        if self.difficulty is None:
            tree = self._start(estimator, X, y, "a fitted difficulty= model")
            spreads = leaf_spreads(tree, of_errors=self.guide_ is not None)
            self.table_ = np.maximum(spreads, floor)
            return self
        model = self.difficulty
        if X is not None:
            sizes = np.abs(_errors(estimator, X, y))
            model = clone(model).fit(X, sizes)
            floor = (sizes.mean() / 20 or 1.0) if self.floor is None else floor
        self.models_, self.guide_, self.table_ = [model], None, np.array([floor], float)
        return self

    def from_leaves(self, estimate: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        """Return the estimate and the leaf's spread."""
        return _side_by_side(estimate, self.table_[leaves])

    def _from_models(self, estimator: Any, X: Any) -> np.ndarray:
        difficulty = np.maximum(self.models_[0].predict(X), self.table_[0])
        return _side_by_side(np.asarray(estimator.predict(X)), difficulty)

    def band(self, prediction: np.ndarray) -> tuple[Any, Any, Any]:
        """Return the estimate, with the difficulty as the scale."""
        estimate, scale = _pair(prediction, "the estimate and the difficulty")
        return estimate, estimate, scale


class QuantileScorer(LeafScorer):
    """The distance outside two predicted quantiles (conformalised quantile regression, CQR).

    On plain arrays, the prediction has two columns: the lower and the upper quantile.

    Parameters
    ----------
    lower, upper : regressor, optional
        Models of the two quantiles. ``fit`` trains clones; ``calibrate`` takes them as already
        fitted. By default, the alpha/2 and 1 - alpha/2 quantiles of the training rows in the
        row's leaf. A tree that comes fitted has no rows, so a normal curve of the leaf's spread
        stands in for them.

    References
    ----------
    Romano, Patterson and Candès (2019). Conformalized quantile regression.
    """

    def __init__(self, lower: Any = None, upper: Any = None) -> None:
        self.lower = lower
        self.upper = upper

    def fit(self, estimator: Any, X: Any = None, y: Any = None, alpha: float = 0.1) -> Self:
        """Learn the two quantiles. The table holds them as offsets from the prediction."""
        if (self.lower is None) != (self.upper is None):
            raise ValueError("QuantileScorer needs both a lower and an upper model, or neither.")
        if self.lower is not None:
            self.models_ = [
                m if X is None else clone(m).fit(X, y) for m in (self.lower, self.upper)
            ]
            self.guide_ = self.table_ = None
            return self
        tree = self._start(estimator, X, y, "fitted lower= and upper= models")
        if X is None:
            reach = NormalDist().inv_cdf(1 - alpha / 2)
            self.table_ = np.multiply.outer(leaf_spreads(tree), [-reach, reach])
            return self
        errors = _errors(estimator, X, y)
        self.table_ = np.zeros((len(leaf_spreads(tree)), *errors.shape[1:], 2))
        for leaf, where in by_code(apply_tree(tree, X)):
            self.table_[leaf] = np.quantile(errors[where], [alpha / 2, 1 - alpha / 2], axis=0).T
        return self

    def from_leaves(self, estimate: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        """Return the leaf's two quantiles."""
        offsets = self.table_[leaves]
        return estimate[..., None] + (offsets if offsets.ndim > estimate.ndim else offsets[:, None])

    def _from_models(self, estimator: Any, X: Any) -> np.ndarray:
        return np.sort(np.stack([model.predict(X) for model in self.models_], axis=-1))

    def band(self, prediction: np.ndarray) -> tuple[Any, Any, Any]:
        """Return the two quantiles, with a scale of one."""
        low, high = _pair(prediction, "the lower and the upper quantile")
        if self.signed:  # For a predictive distribution.
            low = high = (low + high) / 2
        return low, high, 1.0


def _errors(estimator: Any, X: Any, y: Any) -> np.ndarray:
    return np.asarray(y) - np.reshape(estimator.predict(X), np.shape(y))


def _side_by_side(estimate: np.ndarray, scale: np.ndarray) -> np.ndarray:
    scale = scale if scale.ndim == estimate.ndim else scale[:, None]
    return np.stack(np.broadcast_arrays(estimate, scale), axis=-1)


def _pair(prediction: np.ndarray, columns: str) -> np.ndarray:
    if prediction.ndim != 2 or prediction.shape[1] != 2:
        raise ValueError(f"This scorer needs two columns, {columns}; got {prediction.shape}.")
    return prediction.T
