"""``stumpworks fit``."""

import csv
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from stumpworks import MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running, stopping_at_once
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions

_LEAVES = click.IntRange(1, 1024)
_COLUMNS: dict[str, Any] = {"metavar": "COLUMN", "multiple": True}


def _read_orders(_context: Any, _option: Any, given: tuple[str, ...]) -> list[Any]:
    """Turn each ``COLUMN=LOW,...,HIGH`` into the name and the levels."""
    orders = []
    for text in given:
        name, _, listed = text.partition("=")
        levels = [x.strip() for row in csv.reader([listed], skipinitialspace=True) for x in row]
        if len(levels) < 2 or "" in levels or len(set(levels)) < len(levels):
            raise click.BadParameter(
                f"{text!r} must list two or more different levels, as in grade=A,B,C."
            )
        orders.append((name, levels))
    return orders


@click.command()
@shared.data_argument
@click.option("--target", metavar="COLUMN", help="The column to predict. Series need none.")
@click.option("-o", "--output", type=shared.OUTPUT, help="Where to save the model.")
@click.option("--rules", type=shared.INPUT, help="Certify the rules in this file; learn no tree.")
@shared.alpha_option(default=0.1, show_default=True)
@click.option(
    "--stump",
    "stumps",
    metavar="NAME",
    multiple=True,
    help="A kind of split, of those that `stumpworks plugins` lists. By default axis for a "
    "table, with calendar if its dates have a pattern, and shapelet for series.",
)
@click.option("--sensitive", **_COLUMNS, help="Read it in no rule, and keep its groups mixed.")
@click.option("--penalty", type=click.FloatRange(0), help="How much to mix the sensitive groups.")
@click.option("--task", type=click.Choice([MODEL_TYPE_CLF, MODEL_TYPE_REG]), help="Else inferred.")
@click.option(
    "--leaves", "n_leaves", type=_LEAVES, help="The number of rules, instead of choosing it."
)
@click.option("--max-leaves", type=_LEAVES, help="The most to try: 16, or more for classes.")
@click.option("--min-leaf", type=click.IntRange(1), help="The fewest training rows in a rule.")
@click.option("--constant-leaves", is_flag=True, help="Give no rule of a regression linear terms.")
@click.option("--increasing", **_COLUMNS, help="The prediction may only rise with this column.")
@click.option("--decreasing", **_COLUMNS, help="The prediction may only fall with this column.")
@click.option("--weight", metavar="COLUMN", help="Each row's weight in training and the scores.")
@click.option(
    "--refine/--no-refine", default=None, help="Go beyond the greedy search, as by default."
)
@shared.calibrate_by_option
@shared.decision_options
@click.option("--test", type=shared.INPUT, help="Test on this file, not on DATA.")
@click.option("--entity", metavar="COLUMN", help="Keep each customer's, or such, rows together.")
@shared.no_entity_option
@shared.series_options
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    help="For dealing the rows.",
)
@click.option("--drop", **_COLUMNS, help="Do not learn from this column.")
@click.option("--text", **_COLUMNS, help="Read this column as text, whatever it looks like.")
@click.option("--number", **_COLUMNS, help="Read this column as numbers, whatever it looks like.")
@click.option(
    "--ordered",
    metavar="COLUMN=LOW,...,HIGH",
    multiple=True,
    callback=_read_orders,
    help="Split this column's levels only in this order.",
)
@shared.group_option
@shared.report_option
@shared.style_option
@shared.json_option
@shared.reading_options
def fit(
    data: Path,
    target: str | None,
    output: Path | None,
    task: str | None,
    test: Path | None,
    report: Path | None,
    style: str,
    as_json: bool,
    options: ReadOptions,
    deciding: shared.Deciding,
    recorded: SeriesOptions,
    **choices: Any,
) -> None:
    """Learn a small tree from DATA, calibrate it on held-out rows, and test the result.

    DATA is a table (CSV or TSV, which may be gzipped; Parquet; Excel), or series (.ts, UCR .tsv).
    A table with a row for each time step needs --series or --window.
    """
    if not choices["sensitive"] and ("fair" in choices["stumps"] or choices["penalty"] is not None):
        raise click.UsageError("Name the column whose groups to keep mixed with --sensitive.")
    if choices["refine"] and choices["sensitive"]:
        raise click.UsageError("A tree with --sensitive cannot be refined.")
    choices["refine"] = choices["refine"] is not False
    columns = {name: choices.pop(name) for name in ("drop", "text", "number", "ordered", "groups")}
    sampling = {name: choices.pop(name) for name in ("entity", "no_entity", "weight")}
    sampling |= asdict(recorded)
    for name in "entity", "time":
        shared.refuse_both(name, sampling[name], sampling[f"no_{name}"])
    columns["groups"] += choices["sensitive"]
    with running(grows_trees=not choices["rules"]) as console:
        shared.check_outputs([output, report], [data, test, choices["rules"]])
        from stumpworks_workbench.commands.fitting import learn
        from stumpworks_workbench.commands.outcome import print_outcome, save_outcome
        from stumpworks_workbench.modelling.dataset import Sampling, read_dataset

        with stopping_at_once():
            console.progress("Reading")
            dataset = read_dataset(
                data, target, options, Sampling(**sampling), choices["stumps"], **columns
            )
            test_file = (test, options) if test else None
            outcome = learn(dataset, task, choices, deciding, console, test_file)
        save_outcome(outcome, console, output, report)
        print_outcome(outcome, console, style, as_json)
        console.say(f"Saved {output}." if output else "To keep the model, pass -o model.json.")
