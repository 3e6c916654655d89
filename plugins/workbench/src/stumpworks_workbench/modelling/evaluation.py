"""Score and coverage on labelled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from stumpworks.toolkit import SamplingUnits, as_distinct, format_value, read_cells
from stumpworks_conformal import (
    Coverage,
    Decision,
    Rate,
    interval_score,
    measure_decision,
    tabulate_coverage,
)
from stumpworks_workbench.modelling.parts import is_calibrated, is_tree, positive_of
from stumpworks_workbench.modelling.scores import score_rows, standard_errors

MAX_GROUPS = 200
SEEN_ROWS = "Some or all of these are the rows on which the model was fitted, so they flatter it."
_WORDING = {
    "auc": ("AUC", ".3f"),
    "accuracy": ("Accuracy", ".1%"),
    "majority_accuracy": ("Accuracy of always naming the commonest class", ".1%"),
    "brier": ("Brier score", ".4f"),
    "r2": ("R²", ".3f"),
    "rmse": ("Root mean squared error", ",.6g"),
    "mae": ("Mean absolute error", ",.6g"),
    "coverage": ("Coverage", ".1%"),
    "width": ("Mean interval width", ",.6g"),
    "set_size": ("Mean set size", ".2f"),
}


@dataclass(frozen=True)
class Answers:
    """What a model says of each labelled row. What does not apply to it is None.

    Attributes
    ----------
    y, predicted : ndarray
        The target and the prediction.
    probability : ndarray
        That of the positive class, or for many classes that of the predicted one.
    covered, size : ndarray
        Whether the interval or set holds the target, and its width or number of classes.
    interval, leaf, action : ndarray
        The interval's ends, the tree's leaf, and what the decision does.
    weight, unit : ndarray
        In an `Evaluation`, each row's weight in the scores, and its sampling unit.
    """

    y: np.ndarray
    predicted: np.ndarray
    probability: Any = None
    covered: Any = None
    size: Any = None
    interval: Any = None
    leaf: Any = None
    action: Any = None
    weight: Any = None
    unit: Any = None

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, positive: Any = None) -> Self:
        """Ask a model about some rows."""
        y, predicted = np.asarray(y), model.predict(X)
        y = y[:, 0] if y.ndim == 2 and y.shape[1] == predicted.ndim == 1 else y
        if y.shape != predicted.shape:
            raise ValueError(
                f"y has the shape {y.shape}, but the predictions have {predicted.shape}."
            )
        found: dict[str, Any] = {}
        if is_classifier(model):
            if y.ndim > 1:
                raise ValueError(
                    "A classifier of several targets has no one accuracy. Leave out X, y."
                )
            chances = model.predict_proba(X)
            is_wanted = model.classes_ == (predicted[:, None] if positive is None else positive)
            found["probability"] = (chances * is_wanted).sum(axis=1)
        elif not is_regressor(model):
            raise ValueError(f"A {type(model).__name__} has no target to be scored against.")
        elif not np.isfinite(y := y.astype(float)).all():
            raise ValueError("y has a missing or infinite value.")
        if is_calibrated(model):
            found["covered"], found["size"] = model.covers(X, y)
            found["interval"] = model.predict_interval(X) if is_regressor(model) else None
            found["leaf"] = model.apply(X) if is_tree(model) else None
            found["action"] = model.decide(X) if getattr(model, "decision_", None) else None
        return cls(y, predicted, **found)

    @classmethod
    def of_folds(cls, parts: Sequence[Self]) -> Self:
        """Put together the answers of several models, whose leaves cannot be compared."""
        arrays = {each.name: [getattr(part, each.name) for part in parts] for each in fields(cls)}
        joined = {k: np.concatenate(v) for k, v in arrays.items() if all(a is not None for a in v)}
        return replace(cls(**joined), leaf=None)


@dataclass(frozen=True)
class Evaluation:
    """What some labelled rows show of a model.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    scores : dict
        AUC, accuracy or R², and for a calibrated model the coverage and the mean width or set size.
    standard_errors : dict
        Those of the scores of the predictions.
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
    n_folds : int or None
        If the rows were answered by models that the same recipe made without them, their number.
    positive : object
        The class that AUC and the Brier score concern.
    answers : Answers
        The answer to each row.
    """

    n_rows: int
    scores: dict[str, float]
    standard_errors: dict[str, float]
    answers: Answers = field(repr=False)
    positive: Any = None
    overall: Coverage | None = None
    by_rule: list[Coverage] = field(default_factory=list)
    by_class: list[Coverage] = field(default_factory=list)
    by_group: dict[str, list[Coverage]] = field(default_factory=dict)
    n_units: int | None = None
    broken_promise: str | None = None
    decision: dict[str, dict[str, float]] = field(default_factory=dict)
    rates: dict[int, float] = field(default_factory=dict)
    n_folds: int | None = None

    def worded_scores(self) -> dict[str, str]:
        """Return the main scores as text, each with its 95% margin, by their names in words."""
        worded = {}
        for key, (name, layout) in _WORDING.items():
            if key in self.scores:
                worded[name] = format(self.scores[key], f"z{layout}")
                if key != "majority_accuracy" and (error := self.standard_errors.get(key, 0)) > 0:
                    worded[name] += f" ± {1.96 * error:{layout.replace('.6g', '.3g')}}"
        return worded

    def figures(self) -> dict[str, Any]:
        """Return every attribute but the answers to single rows."""
        return {name: value for name, value in vars(self).items() if name != "answers"}


def evaluate_model(
    model: Any, X: Any, y: Any, groups: Mapping[str, Any], units: SamplingUnits | None = None
) -> Evaluation:
    """Score a model, and break down the coverage of a calibrated one."""
    if is_tree(model) and get_tags(model).estimator_type is None:
        raise ValueError(f"There are no scores for the task {model.task_!r}. Leave out the target.")
    answers = Answers.of(model, X, y, positive_of(model))
    units = SamplingUnits.read(X, answers.y) if units is None else units
    return evaluate_answers(model, answers, groups, units)


def evaluate_answers(
    model: Any,
    answers: Answers,
    groups: Mapping[str, Any],
    units: SamplingUnits,
    weight: np.ndarray | None = None,
    evidence: float = 1.0,
) -> Evaluation:
    """Summarise answers. ``evidence`` is the share of a unit that each counts in the bounds."""
    y, positive, n_rows = answers.y, positive_of(model), len(answers.y)
    scored = y, answers.predicted, answers.probability, positive
    weight = np.ones(n_rows) if weight is None else weight
    answers = replace(answers, weight=weight, unit=units.unit)
    scores = {name: float(each[0]) for name, each in score_rows(*scored, weight[None]).items()}
    evaluation = Evaluation(
        n_rows, scores, standard_errors(*scored, weight, units.unit), answers, positive
    )
    if answers.covered is None:
        return evaluation
    table = partial(
        tabulate_coverage, answers.covered, answers.size, weight=units.weights() * evidence
    )
    (overall,) = table(np.zeros(n_rows, int))
    scores["coverage"] = overall.coverage
    if answers.interval is None:
        empty, singletons = (float(np.mean(answers.size == size)) for size in (0, 1))
        scores |= {"set_size": overall.size, "empty": empty, "singletons": singletons}
    else:
        winkler = interval_score(answers.interval, y, model.alpha / model.n_outputs_)
        scores |= {"width": overall.size, "interval_score": winkler}
    decision, measures = getattr(model, "decision_", None), {}
    if decision and answers.action is not None:
        hits = y == (answers.predicted if decision.kind == "max_error" else positive)
        measures = measure_decision(answers.action, hits, weight=units.weights() * evidence)
    broken = _broken_promise(overall, model.target_coverage()), _broken_level(decision, measures)
    has_rates = answers.leaf is not None and answers.interval is None
    return replace(
        evaluation,
        overall=replace(overall, group="all"),
        by_rule=[] if answers.leaf is None else table(answers.leaf),
        by_class=table(y) if answers.interval is None else [],
        by_group={name: table(_labels(name, values)) for name, values in groups.items()},
        n_units=None if units.are_rows else len(units),
        broken_promise=" ".join(filter(None, broken)) or None,
        decision={name: rate._asdict() for name, rate in measures.items()},
        rates=_rates(model, answers, units.weights()) if has_rates else {},
    )


def check_groups(name: str, count: int) -> None:
    """Refuse more groups than a table of coverage can show."""
    if count > MAX_GROUPS:
        raise ValueError(f"{name!r} has more than the limit of {MAX_GROUPS} groups.")


def _rates(model: Any, answers: Answers, weight: np.ndarray) -> dict[int, float]:
    classes = {rule.leaf: rule.annotations["rate_of"] for rule in model.list_rules()}
    if None in classes.values():
        return {}
    leaves, at = np.unique(answers.leaf, return_inverse=True)
    hits = answers.y == np.array([classes[leaf] for leaf in leaves])[at]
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


def _labels(name: str, values: Any) -> np.ndarray:
    distinct = as_distinct(read_cells(np.array(values, object) if type(values) is list else values))
    check_groups(name, len(distinct.values))
    labels = [format_value(value).strip() for value in distinct.values]
    return np.array([*labels, "(missing)"], dtype=object)[distinct.positions]
