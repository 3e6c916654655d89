"""Results on standard output, as text or as JSON."""

import json
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict, is_dataclass, replace
from typing import Any

import click

from stumpworks.toolkit import format_premise, format_value
from stumpworks_conformal import Coverage
from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.modelling.parts import (
    classes_of,
    estimator_of,
    is_calibrated,
    is_tree,
    is_written,
    positive_of,
    ranked_importances,
)

_WIDTH = 100
_MEASURES = {
    "flagged": "Rows flagged",
    "recall": "Recall",
    "precision": "Precision",
    "referred": "Rows referred",
    "error": "Error rate of the other rows",
}


def print_json(document: dict[str, Any]) -> None:
    """Print strict JSON, in which an infinite bound is null."""
    click.echo(json.dumps(_plain(document), indent=2, allow_nan=False))


def model_as_json(model: Any) -> dict[str, Any]:
    """Return a model's kind, columns, guarantee and rules, for JSON."""
    estimator = estimator_of(model)
    rules = model.list_rules() if is_tree(model) else []
    return {
        "model": type(estimator).__name__,
        "task": estimator.task_.name if is_tree(model) else estimator.task,
        "features": {column.name: column.kind for column in estimator.schema_.columns},
        "classes": classes_of(model),
        "positive": positive_of(model),
        "decision": getattr(model, "decision_", None),
        "alpha": model.alpha if is_calibrated(model) else None,
        "target_coverage": model.target_coverage() if is_calibrated(model) else None,
        "guarantee": model.guarantee() if is_calibrated(model) else None,
        "rules": [{"rule": format_premise(rule), **asdict(rule)} for rule in rules],
    }


def print_model(model: Any, style: str | None) -> None:
    """Print a tree's rules or an ensemble's main columns, and the guarantee."""
    estimator = estimator_of(model)
    style = style or ("list" if is_written(model) else "tree")
    if is_tree(model):
        without = {"guarantee": False} if is_calibrated(model) else {}
        click.echo(model.format_rules(style=style, **without))
    else:
        click.echo(f"A {type(estimator).__name__}, which has too many rules to read.")
        shares = [(name, f"{share:.1%}") for name, share in ranked_importances(model, 20)]
        print_table(["column", "importance"], shares)
    if is_calibrated(model):
        mark = "# " if style == "list" else ""  # So that all of the output is a rules file.
        text = textwrap.fill(model.guarantee(), _WIDTH, initial_indent=mark, subsequent_indent=mark)
        click.echo(f"\n{text}")


def print_paragraphs(texts: Iterable[str]) -> None:
    """Print each text on lines of its own, after an empty one."""
    click.echo("\n".join(["", *(textwrap.fill(t, _WIDTH, subsequent_indent="  ") for t in texts)]))


def print_broken_promise(evaluation: Evaluation) -> None:
    """Print the verdict that comes before all else, if there is one."""
    if evaluation.broken_promise:
        click.echo(textwrap.fill(evaluation.broken_promise, _WIDTH) + "\n")


def print_evaluation(evaluation: Evaluation, rows: str, model: Any = None) -> None:
    """Print the scores and the coverage by group; given the model, by class and rule too."""
    units = f", which count as {evaluation.n_units:,} for coverage" if evaluation.n_units else ""
    click.echo(f"On {evaluation.n_rows:,} {rows}{units}:")
    scores = evaluation.worded_scores()
    if overall := evaluation.overall:
        scores["Coverage"] += f" (95% bounds {overall.low:.1%} to {overall.high:.1%})"
    for name, rate in evaluation.decision.items():
        scores[_MEASURES[name]] = "{share:.1%} (95% bounds {low:.1%} to {high:.1%})".format(**rate)
    for name, score in scores.items():
        click.echo(f"  {name}: {score}")
    tables = list(evaluation.by_group.items())
    if model is not None and evaluation.by_rule:
        premises = {rule.leaf: format_premise(rule) for rule in model.list_rules()}
        tables.insert(
            0, ("rule", [replace(c, group=premises[c.group]) for c in evaluation.by_rule])
        )
    if model is not None and evaluation.by_class:
        tables.insert(0, ("class", evaluation.by_class))
    size = "set size" if evaluation.by_class else "width"
    for name, table in tables:
        click.echo()
        print_table(["rows", "coverage", "95% bounds", size, name], map(_cells, table))
    if model is not None and evaluation.rates:
        click.echo()
        print_table(["rate", "of", "stated bounds", "rule"], _rate_cells(evaluation.rates, model))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns, in which users' text cannot act on the terminal."""
    lines = [list(map(format_value, row)) for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  " + "  ".join(map(str.ljust, line, widths)).rstrip())


def _cells(row: Coverage) -> list[Any]:
    bounds = f"{row.low:.1%} to {row.high:.1%}"
    return [f"{row.n:,}", f"{row.coverage:.1%}", bounds, f"{row.size:,.5g}", row.group]


def _rate_cells(rates: dict[int, float], model: Any) -> Iterable[list[Any]]:
    for rule in model.list_rules():
        if rule.leaf in rates:
            found = rule.annotations
            bounds = "{:.1%} to {:.1%}".format(*found["rate_bounds"])
            bounds += " (shared)" if found["rate_pooled_with"] else ""
            yield [f"{rates[rule.leaf]:.1%}", found["rate_of"], bounds, format_premise(rule)]


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
