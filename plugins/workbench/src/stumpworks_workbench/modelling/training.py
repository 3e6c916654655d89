"""From labelled rows to a small calibrated tree and its test."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier, is_regressor

from stumpworks import MODEL_TYPE_CLF, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import SamplingUnits, fingerprint_rows, take_rows
from stumpworks_conformal import ConformalClassifier, ConformalRegressor, NormalisedScorer
from stumpworks_workbench.modelling.parts import is_calibrated
from stumpworks_workbench.modelling.sizing import choose_tree
from stumpworks_workbench.modelling.stumps import fair_stumps, stump_choices

LEAST_ROWS = 5
ROLES = ("training", "calibration", "test")
_TEST_SHARE, _CALIBRATION_SHARE = 0.2, 0.25
# Where leaves share their thresholds, a small one costs nothing and can hold a rare class.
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
    # Not options: the columns on which a threshold would be a fixed date.
    fixed_times: tuple[str, ...] = ()


class Fitted(NamedTuple):
    """A calibrated tree, the rows held out to test it, and the number of rows in each role."""

    model: Any
    test: Labelled
    test_units: SamplingUnits
    rows: dict[str, int]


def fit_calibrated_tree(
    data: Labelled,
    units: SamplingUnits,
    task: str,
    recipe: Recipe,
    progress: Callable[[str], None],
    with_test: bool = True,
) -> Fitted:
    """Size and grow a tree on some rows, and calibrate it on others that it has never seen."""
    if len(units) < LEAST_ROWS:
        kind = "entities" if units.has_entities else "labelled rows"
        raise ValueError(f"Fitting needs {LEAST_ROWS} {kind}, and there are {len(units)}.")
    is_classes = task == MODEL_TYPE_CLF
    tree = (RuleTreeClassifier if is_classes else RuleTreeRegressor)(
        max_leaf_nodes=recipe.leaves or recipe.max_leaves,
        n_jobs=-1,
        random_state=recipe.seed,
    )
    model = calibrator_for(tree, recipe.alpha, recipe.calibrate_by)
    if units.time is not None and not is_classes and not recipe.calibrate_by:
        # The calibration period may never reach a rule of another season.
        model.set_params(groups=None, scorer=NormalisedScorer(signed=True))
    counts = _count_held_out(len(units), is_classes, recipe.alpha, with_test)
    parts = dict(zip(ROLES, units.hold_out(counts, recipe.seed), strict=True))
    training, test = data.take(parts["training"]), data.take(parts["test"])
    least = model.min_leaf_rows(len(units) - counts[1]) * len(data.y) // len(units)
    if recipe.calibrate_by != "rule":
        # On a small table, small leaves that pool their calibration beat a few large ones.
        least = min(least, max(1, len(training.y) // (2 * tree.max_leaf_nodes)))
        least = min(least, _LEAF_OF_SHARED_SETS) if is_classes else least
    if recipe.fixed_times:
        tree.set_params(axis_features=[c for c in data.X.columns if c not in recipe.fixed_times])
    choices: list[Any] = stump_choices(data.X, recipe.stumps)
    if recipe.sensitive:
        choices = [fair_stumps(names, recipe.sensitive, recipe.penalty) for names in choices]
    trees = [clone(tree).set_params(base_stumps=each, min_samples_leaf=least) for each in choices]
    tree = trees[-1]
    if not recipe.leaves:
        tree = choose_tree(trees, training.X, training.y, units.take(parts["training"]), progress)
    refine = recipe.refine and not recipe.sensitive  # The fair splitter cannot be refined.
    work = "Growing and refining" if refine else "Growing"
    progress(f"{work} a tree of up to {tree.max_leaf_nodes} leaves")
    tree.set_params(refine=refine).fit(training.X, training.y)
    progress("Calibrating")
    rows = units.one_row_each(parts["calibration"], recipe.seed)
    entities = units.unit[rows] if units.has_entities else None
    calibrate_rows(
        model.set_params(estimator=tree), data.take(rows), entities, units.time is not None
    )
    model.fingerprint_ = fingerprint_rows(data.X, data.y, getattr(tree, "feature_names_in_", None))
    sizes = {role: len(rows) for role, rows in parts.items()}
    return Fitted(model, test, units.take(parts["test"]), sizes)


def calibrate_rows(model: Any, data: Labelled, entities: Any, is_ordered: bool) -> None:
    """Calibrate on rows whose labels are all real, whether or not training had them."""
    model.calibrate(
        data.X,
        data.y,
        cv_groups=entities,
        time=np.arange(len(data.y)) if is_ordered else None,
        classes=data.y if is_classifier(model) else None,
    )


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


def _count_held_out(n_units: int, is_classes: bool, alpha: float, with_test: bool) -> list[int]:
    """Return the numbers of units for calibration and for the test."""
    n_test = round(_TEST_SHARE * n_units) if with_test else 0
    n_rest = n_units - n_test
    # An interval has two ends, and each needs its own share of alpha.
    needed = math.ceil((1 if is_classes else 2) / alpha) - 1
    return [max(round(_CALIBRATION_SHARE * n_rest), needed if 2 * needed <= n_rest else 1), n_test]
