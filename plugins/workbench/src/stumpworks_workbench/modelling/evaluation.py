"""Score and coverage on labelled rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from stumpworks.toolkit import SamplingUnits, as_distinct, format_value, read_cells
from stumpworks_conformal import Coverage, Decision, Rate
from stumpworks_workbench.modelling.parts import is_calibrated, is_tree, probability_columns

MAX_GROUPS = 200
_WORDING = {
    "accuracy": ("Accuracy", ".1%"),
    "majority_accuracy": ("Accuracy of always naming the commonest class", ".1%"),
    "auc": ("AUC", ".3f"),
    "brier": ("Brier score", ".4f"),
    "r2": ("R²", ".3f"),
    "rmse": ("Root mean squared error", ",.6g"),
    "mae": ("Mean absolute error", ",.6g"),
    "coverage": ("Coverage", ".1%"),
    "width": ("Mean interval width", ",.6g"),
    "set_size": ("Mean set size", ".2f"),
}


@dataclass(frozen=True)
class Evaluation:
    """What some labelled rows show of a model.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    scores : dict
        Accuracy or R²; with a positive class, AUC and the Brier score; and for
        a calibrated model the coverage and the mean width or set size.
    overall : Coverage or None
        The coverage of all the rows, with its confidence bounds.
    by_rule, by_class : list of Coverage
        The same for each leaf of a tree and each class.
    by_group : dict
        The same for the values of each of the user's columns.
    n_units : int or None
        The number of entities or different rows, if the bounds count those and not all rows.
    broken_promise : str or None
        Sentences, if these rows' bounds rule out the promised coverage or a certified level.
    decision : dict
        The ``share``, ``low`` and ``high`` of each measure of ``evaluate_decision``.
    rates : dict
        For each leaf of a calibrated classifier, these rows' share of its ``rate_of`` class.
    """

    n_rows: int
    scores: dict[str, float]
    overall: Coverage | None = None
    by_rule: list[Coverage] = field(default_factory=list)
    by_class: list[Coverage] = field(default_factory=list)
    by_group: dict[str, list[Coverage]] = field(default_factory=dict)
    n_units: int | None = None
    broken_promise: str | None = None
    decision: dict[str, dict[str, float]] = field(default_factory=dict)
    rates: dict[int, float] = field(default_factory=dict)

    def worded_scores(self) -> dict[str, str]:
        """Return the main scores as text, by their names in words."""
        return {
            name: format(self.scores[key], layout)
            for key, (name, layout) in _WORDING.items()
            if key in self.scores
        }


def evaluate_model(
    model: Any, X: Any, y: Any, groups: Mapping[str, Any], units: SamplingUnits | None = None
) -> Evaluation:
    """Score a model, and break down the coverage of a calibrated one."""
    if is_tree(model) and get_tags(model).estimator_type is None:
        raise ValueError(f"There are no scores for the task {model.task_!r}. Leave out the target.")
    y, predicted = np.asarray(y), model.predict(X)
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == predicted.ndim == 1 else y
    if y.shape != predicted.shape:
        raise ValueError(f"y has the shape {y.shape}, but the predictions have {predicted.shape}.")
    if is_classifier(model):
        if y.ndim > 1:
            raise ValueError("A classifier of several targets has no one accuracy. Leave out X, y.")
        commonest = np.bincount(as_distinct(read_cells(y)).positions).max()
        scores = {"accuracy": np.mean(y == predicted), "majority_accuracy": commonest / len(y)}
        if (column := probability_columns(model).get("probability")) is not None:
            scores |= _ranking_scores(
                y == model.classes_[column], model.predict_proba(X)[:, column]
            )
    elif is_regressor(model):
        scores = _regression_scores(y.astype(float), predicted)
    else:
        raise ValueError(f"A {type(model).__name__} has no target to be scored against.")
    if not is_calibrated(model):
        return Evaluation(len(y), scores)
    units = SamplingUnits.read(X, y) if units is None else units
    table = partial(model.coverage_table, X, y, cv_groups=units)
    (overall,) = table()
    decision = getattr(model, "decision_", None)
    measures = model.evaluate_decision(X, y, cv_groups=units) if decision else {}
    broken = _broken_promise(overall, model.promised_coverage()), _broken_level(decision, measures)
    return Evaluation(
        len(y),
        scores | model.evaluate(X, y) | {"coverage": overall.coverage},
        overall,
        table("leaf") if is_tree(model) else [],
        table("class") if is_classifier(model) else [],
        {name: table(_labels(name, values)) for name, values in groups.items()},
        None if units.are_rows else len(units),
        " ".join(filter(None, broken)) or None,
        {name: rate._asdict() for name, rate in measures.items()},
        _rates(model, X, y, units.weights()) if is_tree(model) and is_classifier(model) else {},
    )


def _ranking_scores(is_positive: np.ndarray, probability: np.ndarray) -> dict[str, Any]:
    """Return the Brier score and, if there are both kinds of row, the AUC."""
    scores = {"brier": np.mean((probability - is_positive) ** 2)}
    others, positives = np.sort(probability[~is_positive]), probability[is_positive]
    if len(others) and len(positives):
        below = np.searchsorted(others, positives) + np.searchsorted(others, positives, "right")
        scores["auc"] = below.mean() / (2 * len(others))
    return scores


def _rates(model: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> dict[int, float]:
    classes = {rule.leaf: rule.annotations["rate_of"] for rule in model.list_rules()}
    if None in classes.values():
        return {}
    leaves, at = np.unique(model.apply(X), return_inverse=True)
    hits = y == np.array([classes[leaf] for leaf in leaves])[at]
    shares = np.bincount(at, hits * weight) / np.bincount(at, weight)
    return dict(zip(leaves.tolist(), shares.tolist(), strict=True))


def _broken_level(decision: Decision | None, measures: dict[str, Rate]) -> str | None:
    if decision is None or (rate := measures.get(name := decision.kind[len("min_") :])) is None:
        return None
    if rate.low <= decision.level if name == "error" else rate.high >= decision.level:
        return None
    return (
        f"Broken promise: the decision was certified for {100 * decision.level:.6g}% {name}, but "
        f"these rows got {rate.share:.1%} ({rate.low:.1%} to {rate.high:.1%}). Calibrate it again "
        "on rows like these."
    )


def _broken_promise(measured: Coverage, promised: float) -> str | None:
    if measured.high >= promised:
        return None
    return (
        f"Broken promise: the model states {100 * promised:.6g}% coverage, but these rows got "
        f"{measured.coverage:.1%} (at most {measured.high:.1%}). Do not rely on its intervals or "
        "sets for rows like these: fit or calibrate it again on such rows."
    )


def check_groups(name: str, count: int) -> None:
    """Refuse more groups than a table of coverage can show."""
    if count > MAX_GROUPS:
        raise ValueError(f"{name!r} has more than the limit of {MAX_GROUPS} groups.")


def _regression_scores(y: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Average over the targets. Importing scikit-learn's metrics takes longer than a small fit."""
    if not np.isfinite(y).all():
        raise ValueError("y has a missing or infinite value.")
    errors = y - predicted
    squared, variance = (errors**2).mean(axis=0), y.var(axis=0)
    unexplained = np.divide(squared, variance, out=np.array(squared > 0, float), where=variance > 0)
    r2 = 1 - unexplained.mean() if len(y) > 1 else np.nan
    return {"r2": r2, "rmse": np.sqrt(squared).mean(), "mae": np.abs(errors).mean()}


def _labels(name: str, values: Any) -> np.ndarray:
    distinct = as_distinct(read_cells(np.array(values, object) if type(values) is list else values))
    check_groups(name, len(distinct.values))
    labels = [format_value(value).strip() for value in distinct.values]
    return np.array([*labels, "(missing)"], dtype=object)[distinct.positions]
