"""One tree from all of a few series, calibrated and tested by the folds that chose it."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from stumpworks_conformal import CalibrationWarning
from stumpworks_workbench.modelling.evaluation import Answers, Evaluation
from stumpworks_workbench.modelling.parts import positive_of
from stumpworks_workbench.recipe.building import Built, Recipe
from stumpworks_workbench.recipe.sample import Folds, Sample
from stumpworks_workbench.recipe.series import SeriesRecipe
from stumpworks_workbench.recipe.validation import evaluate_folds, is_certified

# From here, holding out series costs little accuracy.
ENOUGH_TO_HOLD_OUT = 500


def needs_every_row(recipe: Recipe, sample: Sample) -> bool:
    """Tell whether the series are too few to hold any out, and nothing asked for demands it."""
    return (
        isinstance(recipe, SeriesRecipe)
        and len(sample.units) < ENOUGH_TO_HOLD_OUT
        and sample.units.time is None
        and recipe.model.groups != "leaf"
        and not is_certified(recipe.model)
    )


def build_from_every_row(
    recipe: Any, sample: Sample, groups: Mapping[str, Any], is_tested: bool
) -> tuple[Built, Evaluation | None, Folds]:
    """Return the model, what the folds show of its recipe, and the folds.

    Each fold is answered by the kind and size of tree that the other folds chose, with the
    model's own threshold. That comes close to nested cross-validation, with no further fit.
    """
    validation = recipe.validate(sample)
    tree = recipe.make_tree(sample, validation.choose())
    recipe.progress(f"Growing a tree of up to {tree.max_leaf_nodes} leaves")
    tree.fit(sample.X, sample.y, sample.weight)
    folds = validation.folds
    trees = [validation.tree(fold, validation.choose(without=fold)) for fold in range(len(folds))]
    is_classes = is_classifier(tree)
    predictions = np.zeros((len(sample.y), len(tree.classes_) if is_classes else 1))

    def columns(member: Any) -> np.ndarray:
        return np.isin(tree.classes_, member.classes_) if is_classes else np.ones(1, bool)

    def calibrated(member: Any) -> Any:
        known = predictions[:, columns(member)]
        model = clone(recipe.model).set_params(estimator=member)
        if not columns(member).all():  # The fold lacked a class.
            model.set_params(positive=None, cost=None)
            known = (known + 1e-12) / (known + 1e-12).sum(axis=1, keepdims=True)
        entities = sample.units.unit if sample.units.has_entities else None
        return model.cross_calibrate(sample.X, sample.y, known, len(folds), cv_groups=entities)

    tests = [sample.take(held_out) for _, held_out in folds]
    for member, test, (_, rows) in zip(trees, tests, folds, strict=True):
        found = member.predict_proba(test.X) if is_classes else member.predict(test.X)[:, None]
        predictions[np.ix_(rows, columns(member))] = found
    built = Built(calibrated(tree), {"training": len(sample.y), "calibration": 0})
    if not is_tested:
        return built, None, []
    with warnings.catch_warnings(action="ignore", category=CalibrationWarning):
        parts = [
            Answers.of(calibrated(member), test.X, test.y, positive_of(built.model))
            for member, test in zip(trees, tests, strict=True)
        ]
    return built, evaluate_folds(built, parts, folds, sample, groups), folds
