"""From the rows and options of ``fit`` or ``demo`` to a tested model."""

from pathlib import Path
from typing import Any

import polars as pl

from stumpworks import MODEL_TYPE_CLF, MODEL_TYPE_REG, Modalities
from stumpworks_workbench.commands.console import Console
from stumpworks_workbench.commands.options import Deciding
from stumpworks_workbench.commands.outcome import Outcome
from stumpworks_workbench.commands.summary import summarise
from stumpworks_workbench.files.names import find_columns
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.values import count_levels
from stumpworks_workbench.modelling.dataset import Dataset, is_for_series
from stumpworks_workbench.modelling.evaluation import check_groups, evaluate_model
from stumpworks_workbench.modelling.held_out import read_test_rows
from stumpworks_workbench.modelling.inputs import ModelInput
from stumpworks_workbench.modelling.leakage import find_leakage
from stumpworks_workbench.modelling.task import Task, read_task
from stumpworks_workbench.recipe.estimators import AutoTreeClassifier, AutoTreeRegressor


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
