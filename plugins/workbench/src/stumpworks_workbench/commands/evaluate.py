"""``stumpworks evaluate``."""

from pathlib import Path

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions


@click.command()
@shared.model_argument
@shared.data_argument
@shared.target_option
@shared.alpha_option()
@shared.group_option
@shared.entity_option
@shared.json_option
@shared.series_options
@shared.reading_options
def evaluate(
    model_file: Path,
    data: Path,
    target: str | None,
    alpha: float | None,
    groups: tuple[str, ...],
    entity: str | None,
    as_json: bool,
    recorded: SeriesOptions,
    options: ReadOptions,
) -> None:
    """Measure the scores, coverage and decision of MODEL on DATA, which it should not have seen."""
    with running() as console:
        from stumpworks_workbench.commands.printing import (
            print_broken_promise,
            print_evaluation,
            print_json,
        )
        from stumpworks_workbench.modelling.evaluation import evaluate_model
        from stumpworks_workbench.modelling.held_out import read_test_rows
        from stumpworks_workbench.modelling.inputs import ModelInput
        from stumpworks_workbench.modelling.saved import load_model

        model, reading = load_model(model_file, alpha)
        source = ModelInput(data, model, reading, options, recorded, target)
        (X, y, columns), units = read_test_rows(source, target, groups, entity)
        console.note(*source.notes)
        evaluation = evaluate_model(model, X, y, columns.to_dict(), units)
        if as_json:
            print_json(evaluation.figures() | {"notes": console.notes})
        else:
            print_broken_promise(evaluation)
            print_evaluation(evaluation, "rows", model)
