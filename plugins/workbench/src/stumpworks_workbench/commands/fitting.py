"""The work behind ``fit`` and ``demo``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import polars as pl

from stumpworks import DATA_TYPE_TS, MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.toolkit import SamplingUnits
from stumpworks_workbench.commands.console import Console
from stumpworks_workbench.commands.printing import (
    describe_model,
    print_broken_promise,
    print_evaluation,
    print_json,
    print_model,
    print_table,
)
from stumpworks_workbench.files.names import find_columns, quoted
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.text import write_text
from stumpworks_workbench.files.values import count_levels
from stumpworks_workbench.modelling.dataset import Dataset, read_test_rows
from stumpworks_workbench.modelling.evaluation import Evaluation, check_groups, evaluate_model
from stumpworks_workbench.modelling.inputs import ModelInput
from stumpworks_workbench.modelling.leakage import find_leakage
from stumpworks_workbench.modelling.saved import save_model
from stumpworks_workbench.modelling.task import read_task
from stumpworks_workbench.modelling.training import Labelled, Recipe, fit_calibrated_tree


@dataclass(frozen=True)
class Outcome:
    """A fitted model, and all that is said about it."""

    dataset: Dataset
    model: Any
    summary: list[str]
    rows: dict[str, int]
    test: Evaluation


def learn(
    dataset: Dataset,
    task_name: str | None,
    recipe: Recipe,
    console: Console,
    test_file: tuple[Path, ReadOptions] | None = None,
) -> Outcome:
    """Fit, calibrate and test a tree. The test rows are held out, unless a file has them."""
    console.note(*dataset.notes)
    is_table = isinstance(dataset.X, pl.DataFrame)
    if is_table or task_name:
        task = read_task(dataset.y, task_name)
    else:
        declared = MODEL_TYPE_REG if dataset.y.dtype.is_float() else MODEL_TYPE_CLF
        task = read_task(dataset.y, declared, "by the file's labels")
    if recipe.sensitive:
        recipe = replace(recipe, sensitive=_sensitive_features(dataset, recipe.sensitive))
    for values in dataset.groups:
        check_groups(values.name, count_levels(values))
    dataset, recipe = _without_fixed_dates(dataset, recipe)
    data = Labelled(dataset.X, task.y, dataset.groups)
    units = SamplingUnits.read(data.X, data.y, dataset.entity, dataset.time)
    model, test, test_units, rows = fit_calibrated_tree(
        data, units, task.name, recipe, console.progress, not test_file
    )
    dealing = _describe_dealing(dataset, units, sum(rows.values()))
    if is_table and model.estimator_.schema_.bare_type == DATA_TYPE_TS:
        reading = replace(dataset.reading, series_columns=dataset.X.columns)
        dataset = replace(dataset, reading=reading)
    if test_file:
        source = ModelInput(test_file[0], model, dataset.reading, test_file[1])
        test, test_units = read_test_rows(source, None, dataset.groups.columns)
        console.note(*source.notes)
    rows["test"] = len(test.y)
    sizing = "" if recipe.leaves else f", chosen by validation from up to {recipe.max_leaves}"
    summary = [
        f"Task: {task.name} of {dataset.y.name!r} ({task.reason}).",
        "Rows: " + ", ".join(f"{count:,} for {role}" for role, count in rows.items()) + ".",
        *dealing,
        f"Rules: {model.estimator_.get_n_leaves()}{sizing}.",
    ]
    if recipe.sensitive:
        summary.append(f"Sensitive, and read by no rule: {quoted(recipe.sensitive)}.")
    if model.estimator_.get_n_leaves() == 1 and recipe.leaves != 1:
        summary.append(_why_no_split(recipe))
    if not is_table or dataset.reading.series_columns:
        summary.append("Any row that a rule cites is counted from 0 among the training rows alone.")
    evaluation = evaluate_model(model, test.X, test.y, test.groups.to_dict(), test_units)
    if is_table:
        console.note(*find_leakage(model, data.X, data.y, evaluation))
    return Outcome(dataset, model, summary, rows, evaluation)


def _without_fixed_dates(dataset: Dataset, recipe: Recipe) -> tuple[Dataset, Recipe]:
    """Keep columns of time from ``axis``; and from the tree, if other stumps could cut them."""
    if not dataset.fixed_times:
        return dataset, recipe
    if set(recipe.stumps) <= {"axis", "calendar"} and not recipe.sensitive:
        return dataset, replace(recipe, fixed_times=dataset.fixed_times)
    if not (X := dataset.X.drop(dataset.fixed_times)).width:
        raise ValueError("Every column follows the time, so no rule would hold later.")
    return replace(dataset, X=X), recipe


def _describe_dealing(dataset: Dataset, units: SamplingUnits, n_dealt: int) -> list[str]:
    lines, n_rows = [], len(units.unit)
    if entity := dataset.reading.entity:
        lines.append(
            f"Entities: the rows of each of {len(units):,} values of {entity!r} stay together. "
            "Calibration takes one random row of each."
        )
    elif not units.are_rows:
        lines.append(
            f"Copies: {n_rows - len(units):,} row(s) repeat others. They stay together, and count "
            "once in the guarantee."
        )
    if time := dataset.reading.time:
        fixed = f" No rule cuts {quoted(dataset.fixed_times)} at a fixed value."
        lines.append(
            f"Time: training, calibration and the test follow one another by {time!r}."
            + (fixed if dataset.fixed_times else "")
        )
    if n_dealt < n_rows:
        lines.append(f"Unused: {n_rows - n_dealt:,} rows lie outside their entity's period.")
    return lines


def _why_no_split(recipe: Recipe) -> str:
    if recipe.sensitive:
        return (
            "No useful split keeps the sensitive groups mixed. Merge them into a few, such as "
            "bands of age, or lower --penalty."
        )
    if recipe.stumps:
        return f"{quoted(recipe.stumps)} found no useful split in these columns. Try --stump axis."
    return "No split predicts the target better than none."


def _sensitive_features(dataset: Dataset, given: tuple[str, ...]) -> tuple[str, ...]:
    """Spell the sensitive columns as the file does, and check that the tree will get them."""
    grouped = dataset.groups.columns
    names = tuple(grouped[j] for j in find_columns(grouped, given, dataset.name))
    if absent := [name for name in names if name not in dataset.X.columns]:
        raise ValueError(
            f"The sensitive column {absent[0]!r} is the target, or was dropped or left out. Keep "
            "it: no rule will read it, but the fit has to know each row's group."
        )
    return names


def save(outcome: Outcome, console: Console, output: Path | None, report: Path | None) -> None:
    """Write the model and the report."""
    dataset = outcome.dataset
    if output:
        save_model(outcome.model, dataset.reading, output)
    if report:
        from stumpworks_workbench.report.page import render_page  # Loads matplotlib, which is slow.

        console.progress("Writing the report")
        title = f"Predicting {dataset.y.name} from {dataset.name}"
        facts = outcome.summary + console.notes
        write_text(render_page(outcome.model, outcome.test, title, facts, dataset.columns), report)
    console.clear()


def print_outcome(outcome: Outcome, console: Console, style: str, as_json: bool) -> None:
    """Print how the file was read, the rules, and the test."""
    dataset = outcome.dataset
    if as_json:
        reading = {"target": dataset.y.name, "columns": dataset.columns, "notes": console.notes}
        verdict = {"broken_promise": outcome.test.broken_promise}
        tested = {"rows": outcome.rows, "summary": outcome.summary, "test": outcome.test}
        print_json(verdict | describe_model(outcome.model) | reading | tested)
        return
    print_broken_promise(outcome.test)
    shape = " x ".join(f"{size:,}" for size in dataset.X.shape)
    click.echo(f"Read {dataset.name}: {shape} values.")
    if dataset.columns:
        rows = [(c.name, c.kind, c.missing or "", c.remarks) for c in dataset.columns]
        print_table(["column", "read as", "missing", ""], rows)
    click.echo("\n".join(["", *outcome.summary, ""]))
    print_model(outcome.model, style)
    click.echo()
    print_evaluation(outcome.test, "test rows")
