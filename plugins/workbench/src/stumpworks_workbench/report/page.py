"""The content of the report. The template escapes all text."""

import base64
import hashlib
import math
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from stumpworks import Rule
from stumpworks.toolkit import SamplingUnits, format_estimate, format_premise, format_value
from stumpworks_workbench.description.inputs import series_of, series_text
from stumpworks_workbench.modelling.curves import list_cutoffs
from stumpworks_workbench.modelling.evaluation import SEEN_ROWS, Evaluation, evaluate_model
from stumpworks_workbench.modelling.parts import (
    classes_of,
    estimator_of,
    is_calibrated,
    is_tree,
    ranked_importances,
)
from stumpworks_workbench.pages.templates import fill_template
from stumpworks_workbench.pictures.coverage import coverage_figure
from stumpworks_workbench.pictures.labels import (
    format_coverage_level,
    format_outcome,
    format_promise,
    spreads_of,
    with_short_names,
)
from stumpworks_workbench.pictures.patterns import short_names
from stumpworks_workbench.pictures.performance import gains_figure
from stumpworks_workbench.pictures.shapes import shapes_figure
from stumpworks_workbench.pictures.splits import series_splits, split_figures
from stumpworks_workbench.pictures.style import to_svg
from stumpworks_workbench.pictures.tree import tree_svg
from stumpworks_workbench.report.comparison import TREES
from stumpworks_workbench.report.figures import draw_test
from stumpworks_workbench.report.stability import RESAMPLES
from stumpworks_workbench.report.study import Study
from stumpworks_workbench.report.verdict import MEASURES, write_verdict

MAX_RULES = 2000
_MOST_PLOTTED_GROUPS = 64
_RECALLS = 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99
_PACKAGES = (
    "stumpworks",
    "stumpworks-conformal",
    "stumpworks-workbench",
    "numpy",
    "numba",
    "scikit-learn",
)


def html_report(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    groups: Mapping[str, Any] | None = None,
    cv_groups: Any = None,
    title: str = "Model report",
) -> str:
    """Return one HTML page that needs no other file and no network. Save it as UTF-8.

    Parameters
    ----------
    model : fitted tree or ensemble, calibrated or not
        The page shows its tree, its rules with their guarantees, and what it assumes.
    X, y : array-like, optional
        Rows on which it was neither trained nor calibrated. They add the verdict, the scores,
        their pictures and the coverage.
    groups : dict, optional
        By name, a label for each of those rows, to break down coverage.
    cv_groups : array-like, optional
        The entity of each of those rows, whose rows then count as one in the coverage.
    title : str
        The heading.
    """
    if (X is None) != (y is None) or ((groups or cv_groups is not None) and X is None):
        raise ValueError("Give X and y together; groups needs them both.")
    if X is None:
        return render_page(model, None, title)
    units = None if cv_groups is None else SamplingUnits.read(X, y, cv_groups)
    test = evaluate_model(model, X, y, groups or {}, units)
    is_seen = is_calibrated(model) and model.was_fitted_on(X, y)
    cautions = [SEEN_ROWS] * is_seen
    return render_page(model, test, title, cautions=cautions, rows=(X, y))


def render_page(
    model: Any,
    test: Evaluation | None,
    title: str,
    facts: Sequence[str] = (),
    columns: Sequence[Any] = (),
    cautions: Sequence[str] = (),
    study: Study | None = None,
    *,
    rows: tuple[Any, Any] | None = None,
    flags: str = "",
) -> str:
    """Fill the template.

    ``facts`` and ``columns`` tell how the data was read and used; ``cautions`` join the verdict.
    The tests on series are drawn with the labelled ``rows``. ``flags`` are those of the command.
    """
    estimator, calibrated = estimator_of(model), is_calibrated(model)
    if not hasattr(estimator, "schema_"):
        raise ValueError(f"A report needs a stumpworks model, not a {type(estimator).__name__}.")
    rules = model.list_rules() if is_tree(model) else []
    patterns = short_names(estimator.root) if rules else {}
    cutoffs = list_cutoffs(test.answers, test.positive) if test and "auc" in test.scores else None
    series = series_of(estimator.schema_)
    script = (files(__package__) / "sorting.js").read_text("utf-8")
    return fill_template(
        "report/page.html",
        {
            "estimate": format_estimate,
            "value": format_value,
            "bounds": _format_bounds,
            "layout": format,
        },
        title=title,
        facts=facts,
        columns=columns,
        schema=estimator.schema_,
        kind=type(estimator).__name__,
        verdict=write_verdict(model, test, study, cautions),
        pictures=draw_test(test, cutoffs) if test else [],
        gains=test and cutoffs and to_svg(gains_figure(cutoffs.thinned(), test.decision)),
        trades=list(zip(*cutoffs.reaching(_RECALLS), strict=True)) if cutoffs else [],
        has_rates=any(rule.annotations.get("rate_bounds") for rule in rules),
        has_counts=any(rule.annotations.get("n_calibration") is not None for rule in rules),
        study=study,
        measures=MEASURES,
        n_trees=TREES,
        n_resamples=RESAMPLES,
        record=_record(model, study) | ({"Options of the command": flags} if flags else {}),
        has_classes=classes_of(model) is not None,
        level=format_coverage_level(model) if calibrated else None,
        target=model.target_coverage() if calibrated else None,
        guarantee=model.guarantee() if calibrated else None,
        test=test,
        tree=tree_svg(model) if rules else None,
        n_series_splits=len(series_splits(model)) if rules else 0,
        splits=[to_svg(each) for each in split_figures(model, *rows)] if rules and rows else None,
        series=series and f"{series_text(series)}. Channels: {', '.join(series.channels)}",
        shapes=to_svg(shapes_figure(model)) if getattr(estimator, "shapes_", None) else None,
        importances=[] if rules else ranked_importances(model, 30),
        n_rules=len(rules),
        rules=_rule_rows(rules, test, patterns),
        patterns=patterns,
        coverages=_coverages(model, test) if test else [],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _format_bounds(bounds: Sequence[float]) -> str:
    """Round outwards, so that the bounds still hold."""
    return f"{math.floor(1000 * bounds[0]) / 1000:.1%} to {math.ceil(1000 * bounds[1]) / 1000:.1%}"


def _record(model: Any, study: Study | None) -> dict[str, str]:
    """Return what it takes to build the model again."""
    estimator = estimator_of(model)
    seeds = (getattr(each, "random_state", None) for each in (model, estimator))
    fingerprint = getattr(model, "fingerprint_", None) or estimator.schema_.fingerprint
    options = {"Options of the recipe": study.options} if study else {}
    if is_calibrated(model):
        options["Calibration"] = model.get_params(deep=False)
    options[type(estimator).__name__] = estimator.get_params(deep=False)
    versions = [f"{name} {version(name)}" for name in _PACKAGES]
    return {
        "Seed": next((str(seed) for seed in seeds if seed is not None), "none was set"),
        "Fingerprint of the data": fingerprint.split()[0] if fingerprint else "not recorded",
        "Versions that wrote this page": ", ".join(
            [f"Python {platform.python_version()}", *versions]
        ),
    } | {
        name: ", ".join(
            f"{k}={v!r}" for k, v in given.items() if v is not None and k != "estimator"
        )
        for name, given in options.items()
    }


def _rule_rows(
    rules: list[Rule], test: Evaluation | None, patterns: dict[str, str]
) -> list[dict[str, Any]]:
    tested = {row.group: row for row in test.by_rule if row.n} if test else {}
    spreads = spreads_of([rule.value for rule in rules]) if rules else []
    if len(rules) > MAX_RULES:
        rules = sorted(rules, key=lambda rule: -rule.n_samples)[:MAX_RULES]
    return [
        {
            "rule": rule,
            "premise": with_short_names(format_premise(rule), patterns),
            "prediction": format_outcome(rule, spreads),
            "promise": format_promise(rule),
            "test": tested.get(rule.leaf),
            "test_rate": test.rates.get(rule.leaf) if test else None,
        }
        for rule in rules
    ]


def _coverages(model: Any, test: Evaluation) -> list[dict[str, Any]]:
    tables = [("leaf", "leaf ", test.by_rule), ("class", "", test.by_class)]
    tables += [(name, "", table) for name, table in test.by_group.items()]
    return [
        {
            "name": name,
            "rows": [row for row in table if row.n][:MAX_RULES],
            "picture": len(table) <= _MOST_PLOTTED_GROUPS
            and to_svg(coverage_figure(model, table, prefix)),
        }
        for name, prefix, table in tables
        if table
    ]
