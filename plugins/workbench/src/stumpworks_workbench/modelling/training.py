"""From labelled rows to a small calibrated tree and its test."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier, is_regressor

from stumpworks import MODEL_TYPE_CLF, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import as_distinct, read_cells, take_rows
from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench.modelling.parts import is_calibrated
from stumpworks_workbench.modelling.sizing import choose_tree
from stumpworks_workbench.modelling.stumps import fair_stumps, stump_choices

LEAST_ROWS = 5
_TEST_SHARE, _CALIBRATION_SHARE = 0.2, 0.25
# Where all leaves share a threshold, a small one costs nothing and can hold a rare class.
_LEAF_OF_SHARED_SETS = 5
_GROUPS = {"rule": "leaf", "class": "class", "all": None}


class Labelled(NamedTuple):
    """Inputs, their targets, and the columns by which to break down coverage."""

    X: Any
    y: np.ndarray
    groups: pl.DataFrame

    def take(self, rows: np.ndarray) -> "Labelled":
        """Return some of the rows."""
        groups = self.groups[rows] if self.groups.width else self.groups
        return Labelled(take_rows(self.X, rows), self.y[rows], groups)


@dataclass(frozen=True)
class Recipe:
    """The user's choices for a fit. They are the options of the ``fit`` command."""

    alpha: float = 0.1
    stumps: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    penalty: float | None = None
    leaves: int | None = None
    max_leaves: int = 32
    refine: bool = True
    calibrate_by: str | None = None
    seed: int = 0


class Fitted(NamedTuple):
    """A calibrated tree, the rows held out to test it, and the number of rows in each role."""

    model: Any
    test: Labelled
    rows: dict[str, int]


def fit_calibrated_tree(
    data: Labelled,
    task: str,
    recipe: Recipe,
    progress: Callable[[str], None],
    with_test: bool = True,
) -> Fitted:
    """Size and grow a tree on some rows, and calibrate it on others that it has never seen."""
    if len(data.y) < LEAST_ROWS:
        raise ValueError(f"Fitting needs {LEAST_ROWS} labelled rows, and there are {len(data.y)}.")
    is_classes = task == MODEL_TYPE_CLF
    tree = (RuleTreeClassifier if is_classes else RuleTreeRegressor)(
        max_leaf_nodes=recipe.leaves or recipe.max_leaves,
        n_jobs=-1,
        random_state=recipe.seed,
    )
    model = calibrator_for(tree, recipe.alpha, recipe.calibrate_by)
    training, calibration, test = map(data.take, _deal(data.y, is_classes, recipe, with_test))
    least = model.min_leaf_rows(len(training.y) + len(calibration.y))
    if recipe.calibrate_by != "rule":
        # On a small table, small leaves that pool their calibration beat a few large ones.
        least = min(least, max(1, len(training.y) // (2 * tree.max_leaf_nodes)))
        least = min(least, _LEAF_OF_SHARED_SETS) if is_classes else least
    choices: list[Any] = stump_choices(data.X, recipe.stumps)
    if recipe.sensitive:
        choices = [fair_stumps(names, recipe.sensitive, recipe.penalty) for names in choices]
    trees = [clone(tree).set_params(base_stumps=each, min_samples_leaf=least) for each in choices]
    tree = trees[-1] if recipe.leaves else choose_tree(trees, training.X, training.y, progress)
    refine = recipe.refine and not recipe.sensitive  # The fair splitter cannot be refined.
    work = "Growing and refining" if refine else "Growing"
    progress(f"{work} a tree of up to {tree.max_leaf_nodes} leaves")
    tree.set_params(refine=refine).fit(training.X, training.y)
    progress("Calibrating")
    model.set_params(estimator=tree).calibrate(calibration.X, calibration.y)
    parts = {"training": training, "calibration": calibration, "test": test}
    return Fitted(model, test, {role: len(part.y) for role, part in parts.items()})


def calibrator_for(model: Any, alpha: float | None, calibrate_by: str | None) -> Any:
    """Wrap an estimator, or reuse a calibrated model, with any settings that the user gave."""
    if not is_classifier(model) and not is_regressor(model):
        raise ValueError(f"A {type(model).__name__} has no target, so it cannot be calibrated.")
    if calibrate_by == "class" and is_regressor(model):
        raise ValueError("A numeric target has no classes. Pass --calibrate-by rule or all.")
    if is_classifier(model) and not is_calibrated(model):
        model = ConformalClassifier(model, never_empty=True)
    elif not is_calibrated(model):
        model = ConformalRegressor(model)
    if calibrate_by:
        model.set_params(groups=_GROUPS[calibrate_by])
    return model.set_params(alpha=alpha or model.alpha)


def _deal(y: np.ndarray, is_classes: bool, recipe: Recipe, with_test: bool) -> list[np.ndarray]:
    """Deal the rows at random into training, calibration and test. Training gets every class."""
    order = np.random.default_rng(recipe.seed).permutation(len(y))
    if is_classes:
        codes = as_distinct(read_cells(y)).positions
        firsts = np.unique(codes[order], return_index=True)[1]
        spare = np.delete(order, firsts)
    else:
        spare = order[1:]
    n_test = round(_TEST_SHARE * len(y)) if with_test else 0
    n_rest = len(y) - n_test
    # An interval has two ends, and each needs its own share of alpha.
    needed = math.ceil((1 if is_classes else 2) / recipe.alpha) - 1
    n_calibration = max(round(_CALIBRATION_SHARE * n_rest), needed if 2 * needed <= n_rest else 1)
    if len(spare) <= n_test:
        raise ValueError("Nearly every row has a class of its own, so none can be held out.")
    test, calibration = spare[:n_test], spare[n_test : n_test + n_calibration]
    training = np.setdiff1d(order, np.concatenate([test, calibration]), assume_unique=True)
    return [np.sort(rows) for rows in (training, calibration, test)]
