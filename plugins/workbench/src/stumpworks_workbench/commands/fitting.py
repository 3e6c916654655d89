"""The work behind ``fit`` and ``demo``."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
import polars as pl

from stumpworks import DATA_TYPE_TS, MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks_workbench.commands.console import Console
from stumpworks_workbench.commands.printing import (
    describe_model,
    print_evaluation,
    print_json,
    print_model,
    print_table,
)
from stumpworks_workbench.files.formats.opening import extension
from stumpworks_workbench.files.names import find_columns, quoted
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.text import write_text
from stumpworks_workbench.files.training import ColumnAccount, read_training_table
from stumpworks_workbench.files.values import count_levels
from stumpworks_workbench.modelling.evaluation import Evaluation, check_groups, evaluate_model
from stumpworks_workbench.modelling.inputs import ModelInput, read_series, with_targets
from stumpworks_workbench.modelling.saved import Reading, save_model
from stumpworks_workbench.modelling.task import read_task
from stumpworks_workbench.modelling.training import Labelled, Recipe, fit_calibrated_tree


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from, and how they were read."""

    name: str
    X: Any
    y: pl.Series
    reading: Reading
    groups: pl.DataFrame = field(default_factory=pl.DataFrame)
    columns: list[ColumnAccount] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    """A fitted model, and all that is said about it."""

    dataset: Dataset
    model: Any
    summary: list[str]
    rows: dict[str, int]
    test: Evaluation


def read_dataset(path: Path, target: str | None, options: ReadOptions, **columns: Any) -> Dataset:
    """Read series from a .ts file or a .tsv file without a named target, and otherwise a table."""
    if extension(path) == ".ts" or (extension(path) == ".tsv" and target is None):
        if any(columns.values()):
            raise click.UsageError("A file of series has no named columns.")
        try:
            X, y = read_series(path, options)
        except ValueError as error:
            hint = " If this is a table, pass --target." if extension(path) == ".tsv" else ""
            raise ValueError(f"{error}{hint}") from error
        if y is None:
            raise ValueError(f"{path} has no labels to learn from.")
        notes: list[str] = []
        X, y, _ = with_targets(X, y, pl.DataFrame(), notes)
        return Dataset(path.name, X, y, Reading(na=list(options.na)), notes=notes)
    if target is None:
        raise click.UsageError("Name the column to predict with --target.")
    table = read_training_table(path, target, options, **columns)
    X, y, groups = with_targets(table.features, table.target, table.copied, table.notes)
    reading = Reading(y.name, list(options.na), table.habits)
    return Dataset(path.name, X, y, reading, groups, table.columns, table.notes)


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
    data = Labelled(dataset.X, task.y, dataset.groups)
    model, test, rows = fit_calibrated_tree(
        data, task.name, recipe, console.progress, not test_file
    )
    if is_table and model.estimator_.schema_.bare_type == DATA_TYPE_TS:
        reading = replace(dataset.reading, series_columns=dataset.X.columns)
        dataset = replace(dataset, reading=reading)
    if test_file:
        source = ModelInput(test_file[0], model, dataset.reading, test_file[1])
        test = source.labelled(None, dataset.groups.columns)
        console.note(*source.notes)
    rows["test"] = len(test.y)
    sizing = "" if recipe.leaves else f", chosen by validation from up to {recipe.max_leaves}"
    summary = [
        f"Task: {task.name} of {dataset.y.name!r} ({task.reason}).",
        "Rows: " + ", ".join(f"{count:,} for {role}" for role, count in rows.items()) + ".",
        f"Rules: {model.estimator_.get_n_leaves()}{sizing}.",
    ]
    if recipe.sensitive:
        summary.append(f"Sensitive, and read by no rule: {quoted(recipe.sensitive)}.")
    if model.estimator_.get_n_leaves() == 1 and recipe.leaves != 1:
        summary.append(_why_no_split(recipe))
    if not is_table or dataset.reading.series_columns:
        summary.append("Any row that a rule cites is counted from 0 among the training rows alone.")
    evaluation = evaluate_model(model, test.X, test.y, test.groups.to_dict())
    return Outcome(dataset, model, summary, rows, evaluation)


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
        print_json(
            describe_model(outcome.model) | reading | {"rows": outcome.rows, "test": outcome.test}
        )
        return
    shape = " x ".join(f"{size:,}" for size in dataset.X.shape)
    click.echo(f"Read {dataset.name}: {shape} values.")
    if dataset.columns:
        rows = [(c.name, c.kind, c.missing or "", c.remarks) for c in dataset.columns]
        print_table(["column", "read as", "missing", ""], rows)
    click.echo("\n".join(["", *outcome.summary, ""]))
    print_model(outcome.model, style)
    click.echo()
    print_evaluation(outcome.test, "test rows")
