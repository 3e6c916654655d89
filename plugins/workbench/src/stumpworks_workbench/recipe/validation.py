"""Testing the recipe: on held-out rows, or on a small table by cross-validation of all of it."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from stumpworks.toolkit import take_rows
from stumpworks_conformal import CalibrationWarning
from stumpworks_workbench.modelling.evaluation import Answers, Evaluation, evaluate_answers
from stumpworks_workbench.modelling.parts import positive_of
from stumpworks_workbench.recipe.building import Built, Recipe
from stumpworks_workbench.recipe.sample import Folds, Sample

_FOLDS, _ENOUGH_TEST_ROWS = 5, 2000
# From here a tenth of the rows tests as well, and their loss hardly shows in the tree.
_LARGE, _SHARE_OF_LARGE, _SHARE_OF_OTHERS = 10_000, 0.1, 0.2
# A tree of other stumps takes much longer to grow.
_LARGE_FOR_OTHER_STUMPS = 200
# A variance from so few folds may be far too low.
_FEW_FOLDS = 1.5
# Whole rules enter or leave the sets, so their coverage varies more than that of intervals.
_VARIANCE_OF_SETS = 2
CERTIFIED = "min_recall", "min_precision", "max_error"


def build_and_test(
    recipe: Recipe, sample: Sample, groups: Mapping[str, Any], n_jobs: int | None
) -> tuple[Built, Evaluation, Folds]:
    """Return the model, what rows that it did not see show of it or its recipe, and the folds."""
    units = sample.units
    large = _LARGE if recipe.stump_sets[0] == ["axis"] else _LARGE_FOR_OTHER_STUMPS
    if units.time is None and len(units) < large:
        built = recipe.build(sample)
        return built, *_cross_validate(recipe, built, sample, groups, n_jobs)
    is_large = units.time is None and len(units) >= _LARGE
    n_test = round((_SHARE_OF_LARGE if is_large else _SHARE_OF_OTHERS) * len(units))
    *parts, rows = recipe.deal(units, n_test)
    built, test = recipe.build(sample, parts), sample.take(rows)
    answers = Answers.of(built.model, test.X, test.y, positive_of(built.model))
    return built, _evaluate(built, answers, sample, rows, groups), [(np.concatenate(parts), rows)]


def _cross_validate(
    recipe: Recipe, built: Built, sample: Sample, groups: Mapping[str, Any], n_jobs: int | None
) -> tuple[Evaluation, Folds]:
    positive = positive_of(built.model)
    folds = sample.folds(_FOLDS, recipe.model.random_state, _ENOUGH_TEST_ROWS)
    recipe.progress(f"Testing the recipe on {len(folds)} fold(s)")
    model = clone(recipe.model).set_params(estimator__n_jobs=1 if len(folds) > 1 else n_jobs)
    for_folds = replace(recipe, model=model, progress=lambda _: None)

    def answer(training: np.ndarray, held_out: np.ndarray) -> Answers:
        rest, test = sample.take(training), sample.take(held_out)
        return Answers.of(_build_fold(for_folds, rest), test.X, test.y, positive)

    # Linear leaves grow mostly in Python, where threads only wait for each other.
    n_threads = 1 if recipe.linear and recipe.improve else n_jobs
    with warnings.catch_warnings(action="ignore", category=CalibrationWarning):
        parts = Parallel(n_threads, prefer="threads")(delayed(answer)(*fold) for fold in folds)
    return evaluate_folds(built, parts, folds, sample, groups), folds


def evaluate_folds(
    built: Built, parts: list[Answers], folds: Folds, sample: Sample, groups: Mapping[str, Any]
) -> Evaluation:
    """Summarise each fold's answers to its held-out rows, with bounds that allow for the model."""
    rows = np.concatenate([held_out for _, held_out in folds])
    weights = [sample.units.take(held_out).weights() for _, held_out in folds]
    is_sets = parts[0].interval is None
    n_calibration = built.model.n_calibration_ / (_VARIANCE_OF_SETS if is_sets else 1)
    covered = [part.covered for part in parts]
    if built.model.scheme_ == "cross":  # Its folds share their scores, so they count as one.
        covered, weights = [np.concatenate(covered)], [np.concatenate(weights)]
    evidence = _evidence(covered, weights, n_calibration)
    evaluation = _evaluate(built, Answers.of_folds(parts), sample, rows, groups, evidence)
    if evaluation.overall and evaluation.overall.high > 0.99:  # Its sets may hold every class.
        evaluation = replace(evaluation, overall=replace(evaluation.overall, high=1.0))
    return replace(evaluation, n_folds=len(folds))


def is_certified(model: Any) -> bool:
    """Tell whether a model is to certify a decision, which takes held-out rows."""
    return any(getattr(model, name, None) for name in CERTIFIED)


def _evidence(covered: list[np.ndarray], weights: list[np.ndarray], n_calibration: float) -> float:
    """Return the share of an observation that each tested unit is, of the saved model's coverage.

    That model differs from the folds' mean as they do from each other: by at least the chance in
    its calibration rows, and by more where whole rules enter or leave the sets.
    """
    n_tested = sum(weight.sum() for weight in weights)
    by_fold = [
        np.average(hits, weights=weight) for hits, weight in zip(covered, weights, strict=True)
    ]
    variance = np.mean(by_fold) * (1 - np.mean(by_fold))
    between = np.var(by_fold, ddof=1) / variance if len(by_fold) > 1 and variance else 0.0
    of_models = max(1 / n_calibration, _FEW_FOLDS * between) * (1 + 1 / len(by_fold))
    return 1 / (1 + n_tested * of_models)


def _build_fold(recipe: Recipe, sample: Sample) -> Any:
    """Build a fold's model; without a certified decision, if its fewer rows do not allow that."""
    try:
        return recipe.build(sample).model
    except ValueError:
        if not is_certified(recipe.model):
            raise
        model = clone(recipe.model).set_params(**dict.fromkeys(CERTIFIED))
        return replace(recipe, model=model).build(sample).model


def _evaluate(
    built: Built,
    answers: Answers,
    sample: Sample,
    rows: np.ndarray,
    groups: Mapping[str, Any],
    evidence: float = 1.0,
) -> Evaluation:
    groups = {name: take_rows(values, rows) for name, values in groups.items()}
    weight = None if sample.weight is None else sample.weight[rows]
    return evaluate_answers(built.model, answers, groups, sample.units.take(rows), weight, evidence)
