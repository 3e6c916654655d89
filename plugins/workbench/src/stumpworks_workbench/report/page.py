"""The content of the report. The template escapes all text."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2

from stumpworks import Rule
from stumpworks.toolkit import (
    SamplingUnits,
    format_estimate,
    format_premise,
    format_value,
)
from stumpworks_workbench.modelling.evaluation import Evaluation, evaluate_model
from stumpworks_workbench.modelling.parts import (
    classes_of,
    estimator_of,
    is_calibrated,
    is_tree,
    ranked_importances,
)
from stumpworks_workbench.pictures.coverage import coverage_figure
from stumpworks_workbench.pictures.labels import (
    format_coverage_level,
    format_outcome,
    format_promise,
    spreads_of,
)
from stumpworks_workbench.pictures.shapes import shapes_figure
from stumpworks_workbench.pictures.style import to_svg
from stumpworks_workbench.pictures.tree import tree_svg

MAX_RULES = 2000
_MOST_PLOTTED_GROUPS = 64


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
        Rows on which it was neither trained nor calibrated. They add scores and coverage.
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
    return render_page(model, evaluate_model(model, X, y, groups or {}, units), title)


def render_page(
    model: Any,
    test: Evaluation | None,
    title: str,
    facts: Sequence[str] = (),
    columns: Sequence[Any] = (),
) -> str:
    """Fill the template. ``facts`` and ``columns`` tell how the data was read and used."""
    estimator, calibrated = estimator_of(model), is_calibrated(model)
    if not hasattr(estimator, "schema_"):
        raise ValueError(f"A report needs a stumpworks model, not a {type(estimator).__name__}.")
    rules = model.list_rules() if is_tree(model) else []
    folder = files(__package__)
    script = (folder / "sorting.js").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        percent="{:.1%}".format, count="{:,}".format, estimate=format_estimate, value=format_value
    )
    return environment.from_string((folder / "page.html").read_text("utf-8")).render(
        title=title,
        facts=facts,
        columns=columns,
        schema=estimator.schema_,
        kind=type(estimator).__name__,
        version=version("stumpworks"),
        has_classes=classes_of(model) is not None,
        level=format_coverage_level(model) if calibrated else None,
        target=model.promised_coverage() if calibrated else None,
        guarantee=model.guarantee() if calibrated else None,
        test=test,
        tree=tree_svg(model) if rules else None,
        shapes=to_svg(shapes_figure(model)) if getattr(estimator, "shapes_", None) else None,
        importances=[] if rules else ranked_importances(model, 30),
        n_rules=len(rules),
        rules=_rule_rows(rules, test),
        coverages=_coverages(model, test) if test else [],
        style=(folder / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _rule_rows(rules: list[Rule], test: Evaluation | None) -> list[dict[str, Any]]:
    tested = {row.group: row for row in test.by_rule if row.n} if test else {}
    spreads = spreads_of([rule.value for rule in rules]) if rules else []
    if len(rules) > MAX_RULES:
        rules = sorted(rules, key=lambda rule: -rule.n_samples)[:MAX_RULES]
    return [
        {
            "rule": rule,
            "premise": format_premise(rule),
            "prediction": format_outcome(rule, spreads),
            "promise": format_promise(rule),
            "test": tested.get(rule.leaf),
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
