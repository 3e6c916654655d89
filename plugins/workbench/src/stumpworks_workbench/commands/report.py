"""``stumpworks report``."""

from pathlib import Path

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions


@click.command()
@shared.model_argument
@click.argument("data", type=shared.INPUT, required=False)
@click.option("-o", "--output", type=shared.OUTPUT, required=True, help="The HTML file.")
@click.option("--title", help="The heading of the page.")
@shared.target_option
@shared.alpha_option()
@shared.group_option
@shared.entity_option
@shared.series_options
@shared.reading_options
def report(
    model_file: Path,
    data: Path | None,
    output: Path,
    title: str | None,
    target: str | None,
    alpha: float | None,
    groups: tuple[str, ...],
    entity: str | None,
    recorded: SeriesOptions,
    options: ReadOptions,
) -> None:
    """Write one self-contained HTML page on MODEL; with labelled DATA, on its test too."""
    shared.check_outputs([output], [model_file, data])
    if (groups or entity) and not data:
        raise click.UsageError(f"--{'group' if groups else 'entity'} needs DATA.")
    with running() as console:
        from stumpworks_workbench.files.text import write_text
        from stumpworks_workbench.modelling.evaluation import evaluate_model
        from stumpworks_workbench.modelling.held_out import read_test_rows
        from stumpworks_workbench.modelling.inputs import ModelInput
        from stumpworks_workbench.modelling.saved import load_model
        from stumpworks_workbench.report.page import render_page

        model, reading = load_model(model_file, alpha)
        evaluation, rows, facts = None, None, []
        if data:
            source = ModelInput(data, model, reading, options, recorded, target)
            (X, y, columns), units = read_test_rows(source, target, groups, entity)
            console.note(*source.notes)
            evaluation = evaluate_model(model, X, y, columns.to_dict(), units)
            rows = X, y
            facts = [f"The test rows are those of {data.name}."]
        title = title or (f"Predicting {reading.target}" if reading.target else model_file.name)
        flags, notes = shared.given_flags(), console.notes
        page = render_page(model, evaluation, title, facts, cautions=notes, rows=rows, flags=flags)
        write_text(page, output)
        console.say(f"Wrote {output}.")
