"""Which rows each copy of the estimator is trained on, and its training."""

import copy
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from stumpworks import BaseScorer
from stumpworks.toolkit import (
    SamplingUnits,
    call_with,
    check_number,
    take_rows,
)
from stumpworks_conformal.scorers.learned import LeafScorer
from stumpworks_conformal.trees.structure import final_step, is_constant_leaf_tree, is_pipeline


class Member(NamedTuple):
    """A fitted estimator, and the scorer that was fitted beside it."""

    estimator: Any
    scorer: BaseScorer

    @property
    def is_leafwise(self) -> bool:
        """Whether it is a stumpworks tree whose leaf is all that the scorer uses of a row."""
        if not is_constant_leaf_tree(self.estimator):
            return False
        if isinstance(self.scorer, LeafScorer):
            return self.scorer.is_leafwise
        return type(self.scorer).predict is BaseScorer.predict


class Recipe(NamedTuple):
    """All that training a member takes, to send to a worker."""

    estimator: Any
    scorer: BaseScorer
    alpha: float
    X: Any
    y: np.ndarray
    weight: np.ndarray | None
    units: SamplingUnits

    def train(self, rows: np.ndarray | None = None) -> Member:
        """Fit copies of the estimator and the scorer on some rows; by default on all."""
        X, y = (self.X, self.y) if rows is None else (pick_rows(self.X, rows), self.y[rows])
        estimator, scorer = clone(self.estimator), copy.deepcopy(self.scorer)
        last, units, by_row = final_step(estimator), self.units, {"sample_weight": self.weight}
        if getattr(last, "early_stopping", False) and has_fit_parameter(last, "cv_groups"):
            by_row |= {"cv_groups": units.unit if units.has_entities else None, "time": units.time}
        arguments = {
            _for_last_step(estimator, name): values if rows is None else values[rows]
            for name, values in by_row.items()
            if values is not None
        }
        estimator.fit(X, y, **arguments)
        call_with(scorer.fit, estimator, X, y, alpha=self.alpha)
        return Member(estimator, scorer)


class StandIn:
    """An estimator that gives a scorer predictions made beforehand."""

    def __init__(self, estimator: Any, predictions: np.ndarray) -> None:
        self.estimator = estimator
        self.predict = self.predict_proba = lambda X: predictions

    def __getattr__(self, name: str) -> Any:
        return getattr(self.estimator, name)


def is_fitted(estimator: Any) -> bool:
    """Tell whether an estimator is fitted. A model from outside scikit-learn is taken to be."""
    try:
        if hasattr(estimator, "__sklearn_tags__"):
            check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def as_indexable(X: Any) -> Any:
    """Return the input itself, or the nearest form of it whose rows can be picked."""
    if X is None or np.isscalar(X) or getattr(X, "ndim", 1) == 0:
        raise ValueError(f"X must be a collection of rows; got {X!r}.")
    return X if type(X) is np.ndarray else indexable(X)[0]


def pick_rows(X: Any, rows: np.ndarray) -> Any:
    """Return rows of any input, by position."""
    return X.take(rows, axis=0) if type(X) is np.ndarray else take_rows(X, rows)


def count_held_out(size: Any, n_rows: int, needed: int) -> int:
    """Return how many rows to calibrate on. A share grows, up to half, to reach ``needed``."""
    if n_rows < 2:
        raise ValueError(f"Holding out calibration rows takes at least 2; got {n_rows} sample(s).")
    if isinstance(size, float | np.floating) and 0 < size < 1:
        return min(max(math.ceil(size * n_rows), min(needed, n_rows // 2)), n_rows - 1)
    return int(check_number("calibration_size, unless a share,", size, 1, n_rows - 1, whole=True))


def make_folds(
    cv: Any, y: np.ndarray, units: SamplingUnits, is_scored: np.ndarray, seed: int
) -> Iterator[tuple[Any, Any]]:
    """Yield the training and the held-out rows of each fold. A unit follows its scored row."""
    if isinstance(cv, str) and cv != "loo":
        raise ValueError(f"cv takes None, a number, a splitter, 'loo' or 'oob'; got {cv!r}.")
    if isinstance(cv, int | np.integer):
        yield from units.folds(int(cv), seed)
        return
    from sklearn.model_selection import LeaveOneOut, check_cv  # Slow, and only these need it.

    splitter, positions = LeaveOneOut() if isinstance(cv, str) else check_cv(cv), np.arange(len(y))
    is_grouped = "Group" in type(splitter).__name__
    if is_grouped and not units.has_entities:
        raise ValueError(f"{type(splitter).__name__} needs each row's group: pass cv_groups=.")
    scored = np.empty(len(units), np.intp)
    scored[units.unit] = positions
    scored[units.unit[is_scored]] = positions[is_scored]
    for train, held in splitter.split(positions, y, units.unit if is_grouped else None):
        is_trained = np.zeros(len(y), bool)
        is_trained[train] = True
        if is_trained[held].any():
            raise ValueError("A fold of cv must hold rows out, and not also train on them.")
        yield positions[is_trained[scored[units.unit]]], positions[held]


def train_folds(
    recipe: Recipe, folds: Iterator[tuple[Any, Any]], counted: np.ndarray, n_jobs: int | None
) -> tuple[Member, list[Member], list[np.ndarray]]:
    """Return a member trained on all rows, one for each fold, and the rows that each held out."""
    held_out = []

    def jobs() -> Iterator[Any]:  # Lazy: the jackknife's training rows together are quadratic.
        yield delayed(recipe.train)()
        for train, held in folds:
            if counted[held].any():
                held_out.append(held[counted[held]])
                yield delayed(recipe.train)(train)

    whole, *members = Parallel(n_jobs)(jobs())
    if not members:
        raise ValueError("cv holds out no rows.")
    return whole, members, held_out


def out_of_bag(estimator: Any, attribute: str, counted: np.ndarray) -> tuple[np.ndarray, StandIn]:
    """Return the rows that a member of the bag left out, and an estimator that predicts them."""
    bag, n_rows = final_step(estimator), len(counted)
    if not (hasattr(bag, attribute) and hasattr(bag, "estimators_samples_")):
        raise ValueError(
            f"cv='oob' needs a bagged estimator with {attribute} and estimators_samples_, such "
            f"as a forest; {type(bag).__name__} has none."
        )
    predictions, left_out = getattr(bag, attribute), np.zeros(n_rows, bool)
    for drawn in bag.estimators_samples_:
        left_out |= np.bincount(drawn, minlength=n_rows) == 0
    is_known = ~np.isnan(predictions).reshape(n_rows, -1).any(axis=1)
    if not (rows := np.flatnonzero(counted & left_out & is_known)).size:
        raise ValueError("cv='oob' found no row that a member of the bag left out.")
    return rows, StandIn(estimator, predictions[rows])


def _for_last_step(estimator: Any, argument: str) -> str:
    """Address an argument of ``fit`` to the last step of any pipelines."""
    if is_pipeline(estimator) and not get_config()["enable_metadata_routing"]:
        name, step = estimator.steps[-1]
        return f"{name}__{_for_last_step(step, argument)}"
    return argument
