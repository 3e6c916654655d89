"""The few sentences with which the report begins."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stumpworks.toolkit import format_value
from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.pictures.labels import format_coverage_level
from stumpworks_workbench.report.comparison import Comparison, main_score
from stumpworks_workbench.report.study import Study

MEASURES = {"auc": ("AUC", ".3f"), "accuracy": ("Accuracy", ".1%"), "r2": ("R²", ".3f")}
_FEW_POSITIVES, _MOST_NAMED = 100, 3


def write_verdict(
    model: Any, test: Evaluation | None, study: Study | None, notes: Sequence[str]
) -> dict[str, list[str]]:
    """Return statements under their headings. ``notes`` are cautions that the caller has found."""
    if test is None:
        untested = "Unknown. No test rows were given, so this page shows no score or coverage."
        return {"Score": [untested]}
    comparison = study and study.comparison
    verdict = {
        "Score": [_score(test)],
        "Promises": list(_promises(model, test)),
        "Decision": [_decision(test)] if test.decision else [],
        "Price of readability": [_price(comparison)] if comparison else [],
        "Cautions": [*notes, *_cautions(model, test, study)],
    }
    return {heading: statements for heading, statements in verdict.items() if statements}


def _score(test: Evaluation) -> str:
    name = MEASURES[key := main_score(test.scores)][0]
    of = f" for class {format_value(test.positive)}" if key == "auc" else ""
    score = f"{name} {test.worded_scores()[name]}{of} on {test.n_rows:,}"
    if not test.n_folds:
        return f"{score} test rows."
    return (
        f"{score} rows, by cross-validation. All test results are those of {test.n_folds} "
        "model(s) that the same recipe built without the tested rows, not of this very tree."
    )


def _promises(model: Any, test: Evaluation) -> Iterator[str]:
    if (overall := test.overall) is None:
        yield "None: the model is not calibrated."
        return
    held = _held(model.target_coverage(), overall.coverage, overall.high)
    yield (
        f"{format_coverage_level(model)} coverage {held}: the test got {overall.coverage:.1%} "
        f"({overall.low:.1%} to {overall.high:.1%})."
    )
    if model.scheme_ != "split":
        yield "That level is an aim. The guarantee is weaker, since no rows were held out for it."
    if (decision := getattr(model, "decision_", None)) is None:
        return
    if decision.confidence is not None:
        name = decision.kind.partition("_")[2]
        promise = f"The certified {name} of {100 * decision.level:.6g}%"
        if (rate := test.decision.get(name)) is None:
            yield f"{promise} could not be tested on these rows."
            return
        sign, best = (-1, "low") if name == "error" else (1, "high")
        held = _held(sign * decision.level, sign * rate["share"], sign * rate[best])
        yield f"{promise} {held}: the test got " + "{share:.1%} ({low:.1%} to {high:.1%}).".format(
            **rate
        )


def _held(promised: float, measured: float, at_best: float) -> str:
    if measured >= promised:
        return "held"
    return "held within the test's margin" if at_best >= promised else "did not hold"


def _decision(test: Evaluation) -> str:
    layout = "{} {share:.1%} ({low:.1%} to {high:.1%})"
    rates = (layout.format(name, **rate) for name, rate in test.decision.items())
    return f"In the test: {', '.join(rates)}."


def _price(comparison: Comparison) -> str:
    name, layout = MEASURES[comparison.measure]
    best = max(comparison.rivals, key=lambda rival: rival.score)
    scores = " and ".join(f"{r.name.lower()} {r.score:{layout}}" for r in comparison.rivals)
    price = f"{best.lead:{layout}} ± {best.margin:{layout}} of {name}"
    if best.lead <= 0:
        price = "None found"
    elif best.lead <= best.margin:
        price += ", which may be chance"
    return f"{price}. On the same rows the tree scores {comparison.tree:{layout}}, {scores}."


def _cautions(model: Any, test: Evaluation, study: Study | None) -> Iterator[str]:
    key = main_score(test.scores)
    guess = {"auc": 0.5, "r2": 0.0, "accuracy": test.scores.get("majority_accuracy", 0.0)}[key]
    if not test.scores[key] - 1.96 * test.standard_errors.get(key, 0) > guess:
        yield "The test does not show that the model is better than a constant guess."
    if test.positive is not None:
        label, answers = format_value(test.positive), test.answers
        if (count := np.count_nonzero(answers.y == test.positive)) < _FEW_POSITIVES:
            yield f"Only {count} test row(s) are of class {label}, so all figures on it are rough."
        if count and not test.decision:
            recall = np.mean(answers.predicted[answers.y == test.positive] == test.positive)
            if recall < 0.5:
                yield (
                    f"The predictions find only {recall:.0%} of class {label}. To find "
                    "more, set a cut-off by a cost or a least recall."
                )
    if test.overall:
        yield from _shortfalls(model, test)
    if study and study.stability:
        splits, n_rows = study.stability
        if unstable := sum(split.same_split < 0.5 for split in splits):
            yield (
                f"{unstable} of the {len(splits)} split(s) recur in under half of the resamples "
                f"of {n_rows:,} rows. Other rows may give other rules."
            )


def _shortfalls(model: Any, test: Evaluation) -> Iterator[str]:
    promised, level = model.target_coverage(), format_coverage_level(model)
    short = [
        f"{format_value(name)} {format_value(row.group)} ({row.coverage:.1%})"
        for name, table in [("class", test.by_class), *test.by_group.items()]
        for row in table
        if row.n and row.high < promised
    ]
    if short:
        more = f" and {len(short) - _MOST_NAMED:,} more" if len(short) > _MOST_NAMED else ""
        yield f"Coverage is clearly below {level} for {', '.join(short[:_MOST_NAMED])}{more}."
    if count := sum(row.high < promised for row in test.by_rule if row.n):
        is_promised = model.list_rules()[0].annotations["pooled_with"] is not None
        excuse = "" if is_promised else " It is not promised for each rule."
        yield f"Coverage is clearly below {level} in {count:,} rule(s).{excuse}"
