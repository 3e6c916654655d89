"""The work behind ``fit`` and ``demo``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import polars as pl

from stumpworks import MODEL_TYPE_CLF, MODEL_TYPE_REG, Modalities
from stumpworks_workbench.commands.console import Console
from stumpworks_workbench.commands.options import Deciding, given_flags
from stumpworks_workbench.commands.printing import (
    model_as_json,
    print_broken_promise,
    print_evaluation,
    print_json,
    print_model,
    print_paragraphs,
    print_table,
)
from stumpworks_workbench.commands.summary import summarise
from stumpworks_workbench.files.names import find_columns
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.text import write_text
from stumpworks_workbench.files.values import count_levels
from stumpworks_workbench.modelling.dataset import Dataset, is_for_series
from stumpworks_workbench.modelling.evaluation import Evaluation, check_groups, evaluate_model
from stumpworks_workbench.modelling.held_out import read_test_rows
from stumpworks_workbench.modelling.inputs import ModelInput
from stumpworks_workbench.modelling.leakage import find_leakage
from stumpworks_workbench.modelling.saved import save_model
from stumpworks_workbench.modelling.task import Task, read_task
from stumpworks_workbench.recipe.estimators import AutoTreeClassifier, AutoTreeRegressor


@dataclass(frozen=True)
class Outcome:
    """A fitted model, and all that is said about it."""

    dataset: Dataset
    model: Any
    summary: list[str]
    rows: dict[str, int]
    test: Evaluation
    recipe: Any
    y: Any
    test_inputs: Any
    learned_test: Evaluation | None = None

    def review(self) -> list[str]:
        """Return what is said of written rules: the findings, the comparison and the cautions."""
        if not (review := self.recipe.review_):
            return []
        findings = [finding.text for finding in review.findings]
        findings = findings or ["Every rule fires, and the data contradicts none."]
        return [*findings, review.compare(self.test, self.learned_test), *review.cautions]


def learn(
    dataset: Dataset,
    task_name: str | None,
    choices: dict[str, Any],
    deciding: Deciding,
    console: Console,
    test_file: tuple[Path, ReadOptions] | None = None,
) -> Outcome:
    """Run the recipe with the options in ``choices``. It tests itself, unless a file does."""
    console.note(*dataset.notes)
    is_table = isinstance(dataset.X, pl.DataFrame)
    if is_table or task_name or dataset.reading.layout:
        task = read_task(dataset.y, task_name)
    else:
        declared = MODEL_TYPE_REG if dataset.y.dtype.is_float() else MODEL_TYPE_CLF
        task = read_task(dataset.y, declared, "by the file's labels")
    for values in dataset.groups:
        check_groups(values.name, count_levels(values))
    recipe = _make_recipe(dataset, task, choices, deciding).set_params(test=not test_file)
    by_row = {"cv_groups": dataset.entity, "time": dataset.time, "groups": dataset.groups.to_dict()}
    recipe.fit(dataset.X, task.y, dataset.weight, **by_row, progress=console.progress)
    model, evaluation, rows = recipe.model_, recipe.evaluation_, recipe.rows_
    X, learned = None, recipe.review_ and recipe.review_.learned
    learned_test = learned and learned.evaluation_
    if test_file:
        source = ModelInput(test_file[0], model, dataset.reading, test_file[1])
        (X, y, groups), units = read_test_rows(source, None, dataset.groups.columns)
        console.note(*source.notes)
        evaluation = evaluate_model(model, X, y, groups.to_dict(), units)
        rows = rows | {"test": len(y)}
        if learned:  # It may read other columns.
            source = ModelInput(test_file[0], learned.model_, dataset.reading, test_file[1])
            learned_test = evaluate_model(learned.model_, *source.labelled(None)[:2], {}, units)
    if is_table:
        console.note(*find_leakage(model, dataset.X, task.y, evaluation))
    return Outcome(
        dataset,
        model,
        summarise(dataset, task, recipe, evaluation),
        rows,
        evaluation,
        recipe,
        task.y,
        X,
        learned_test,
    )


def _make_recipe(dataset: Dataset, task: Task, choices: dict[str, Any], deciding: Deciding) -> Any:
    """Return the estimator, with the columns in its parameters spelt as the file does."""
    choices, is_classes = dict(choices), task.name == MODEL_TYPE_CLF
    for name in "increasing", "decreasing", "sensitive":
        if choices.get(name) and not isinstance(dataset.X, pl.DataFrame):
            raise ValueError(f"--{name} needs a table of ordinary columns, and no series.")
    for name in "increasing", "decreasing":
        if given := choices.get(name):
            names = dataset.X.columns
            choices[name] = [names[j] for j in find_columns(names, given, dataset.name)]
    if given := choices.get("sensitive"):
        choices["sensitive"] = _sensitive_features(dataset, given)
    stumps = choices.get("stumps") or ()
    if isinstance(dataset.X, Modalities) and stumps and all(map(is_for_series, stumps)):
        choices["stumps"] = (*stumps, "axis")  # For the static columns.
    is_constant = choices.pop("constant_leaves", False)
    choices |= deciding.parameters(
        pl.Series(task.y).unique().sort().to_list() if is_classes else None
    )
    if is_classes:
        return AutoTreeClassifier(**choices)
    return AutoTreeRegressor(linear_leaves=not is_constant, **choices)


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
        # These load matplotlib and scikit-learn's forests, which is slow.
        from stumpworks_workbench.report.page import render_page
        from stumpworks_workbench.report.study import study_fit

        console.progress("Comparing with other models, and resampling")
        study = study_fit(outcome.recipe, dataset, outcome.y, outcome.test, outcome.test_inputs)
        console.progress("Writing the report")
        title = f"Predicting {dataset.y.name} from {dataset.name}"
        facts = outcome.summary + dataset.notes
        cautions = [note for note in console.notes if note not in facts] + outcome.review()
        told = title, facts, dataset.columns, cautions, study
        rows = dataset.X, outcome.y
        page = render_page(outcome.model, outcome.test, *told, rows=rows, flags=given_flags())
        write_text(page, report)
    console.clear()


def print_outcome(outcome: Outcome, console: Console, style: str, as_json: bool) -> None:
    """Print how the file was read, the rules, and the test."""
    dataset = outcome.dataset
    if as_json:
        reading = {"target": dataset.y.name, "columns": dataset.columns, "notes": console.notes}
        verdict = {"broken_promise": outcome.test.broken_promise}
        tested = {"rows": outcome.rows, "summary": outcome.summary, "test": outcome.test.figures()}
        if review := outcome.recipe.review_:
            tested["review"] = {
                "findings": [finding._asdict() for finding in review.findings],
                "rows_by_line": review.rows,
                "learned_tree": model_as_json(review.learned.model_)["rules"],
                "learned_test": outcome.learned_test and outcome.learned_test.figures(),
                "cautions": review.cautions,
            }
        print_json(verdict | model_as_json(outcome.model) | reading | tested)
        return
    print_broken_promise(outcome.test)
    shape = " x ".join(f"{size:,}" for size in dataset.shape or dataset.X.shape)
    click.echo(f"Read {dataset.name}: {shape} values.")
    if dataset.columns:
        rows = [(c.name, c.kind, c.missing or "", c.remarks) for c in dataset.columns]
        print_table(["column", "read as", "missing", ""], rows)
    click.echo("\n".join(["", *outcome.summary, ""]))
    print_model(outcome.model, style)
    click.echo()
    print_evaluation(
        outcome.test, "rows, by cross-validation" if outcome.test.n_folds else "test rows"
    )
    if outcome.recipe.review_:
        print_paragraphs(outcome.review())
