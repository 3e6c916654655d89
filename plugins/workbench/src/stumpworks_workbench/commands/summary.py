"""What ``fit`` says of how it made its model."""

from typing import Any

from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.modelling.dataset import Dataset
from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.modelling.task import Task


def summarise(dataset: Dataset, task: Task, recipe: Any, test: Evaluation) -> list[str]:
    """Return a line on the task, the rows and the rules, and on whatever else applies."""
    tree, rows = recipe.model_.estimator_, recipe.rows_
    parts = f"Rows: {rows['training']:,} for training, {rows['calibration']:,} for calibration"
    lines = [*dataset.account, f"Task: {task.name} of {dataset.y.name!r} ({task.reason})."]
    if recipe.model_.scheme_ == "cross":
        lines.append(f"Rows: all {rows['training']:,} for training; cross-validation calibrates.")
        lines.append(
            f"Test: each of {test.n_folds} folds was answered by a tree grown without it, of the "
            "kind and size that the other folds chose. The same rows set the coverage, so only "
            "new ones can test it."
            if test.n_folds
            else f"Test: {test.n_rows:,} other rows."
        )
    elif test.n_folds:
        lines += [
            f"{parts}.",
            f"Test: the whole recipe was run again for {test.n_folds} folds, each a fifth of the "
            "rows. The scores are those models' mean; the bounds on coverage allow for this one.",
        ]
    else:
        lines.append(f"{parts}, {test.n_rows:,} for test.")
    lines += _describe_dealing(dataset, recipe)
    sizing = "" if recipe.n_leaves else f", chosen by validation from up to {recipe.max_leaves_}"
    leaves = "" if tree.leaf_model == "constant" else ", with linear terms"
    if recipe.review_:
        written = f"Rules: {len(recipe.review_.rows)} from {recipe.rules.name}"
        more = tree.get_n_leaves() - len(recipe.review_.rows)
        return [*lines, f"{written}{f', and {more} more' if more else ''}. The first match wins."]
    lines.append(f"Rules: {tree.get_n_leaves()}{leaves}{sizing}.")
    if recipe.sensitive:
        lines.append(f"Sensitive, and read by no rule: {quoted(recipe.sensitive)}.")
    if tree.get_n_leaves() == 1 and recipe.n_leaves != 1 and not leaves:
        lines.append(_why_no_split(recipe))
    return lines


def _describe_dealing(dataset: Dataset, recipe: Any) -> list[str]:
    lines, n_units = [], recipe.n_units_
    n_rows = len(dataset.y) if dataset.weight is None else (dataset.weight > 0).sum()
    if entity := dataset.reading.entity:
        lines.append(
            f"Entities: the rows of each of {n_units:,} values of {entity!r} stay together. "
            "Calibration takes one random row of each."
        )
    elif n_units < n_rows:
        lines.append(
            f"Copies: {n_rows - n_units:,} row(s) repeat others. They stay together, and count "
            "once in the guarantee."
        )
    if dataset.reading.layout and dataset.time is not None and not dataset.reading.time:
        lines.append(
            "Order: training, calibration and the test follow one another in the recording."
        )
    if time := dataset.reading.time:
        fixed = f" No rule cuts {quoted(recipe.fixed_times_)} at a fixed value."
        lines.append(
            f"Time: training, calibration and the test follow one another by {time!r}."
            + (fixed if recipe.fixed_times_ else "")
        )
        if n_unused := n_rows - sum(recipe.rows_.values()):
            lines.append(f"Unused: {n_unused:,} rows lie outside their entity's period.")
    return lines


def _why_no_split(recipe: Any) -> str:
    if recipe.sensitive:
        return (
            "No useful split keeps the sensitive groups mixed. Merge them into a few, such as "
            "bands of age, or lower --penalty."
        )
    if recipe.stumps:
        return f"{quoted(recipe.stumps)} found no useful split in these columns. Try --stump axis."
    return "No split predicts the target better than none."
