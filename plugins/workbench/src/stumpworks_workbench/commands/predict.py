"""``stumpworks predict``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions


@click.command()
@shared.model_argument
@shared.data_argument
@click.option(
    "-o", "--output", type=shared.OUTPUT, help="A CSV, TSV or Parquet file. Else CSV is printed."
)
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column, such as an id.")
@shared.alpha_option()
@click.option(
    "--labelled/--unlabelled",
    default=None,
    help="Whether a .tsv file of series starts with labels.",
)
@click.option("--json", "as_json", is_flag=True, help="With -o, print a summary as JSON.")
@shared.series_options
@shared.reading_options
def predict(
    model_file: Path,
    data: Path,
    output: Path | None,
    keep: tuple[str, ...],
    alpha: float | None,
    labelled: bool | None,
    as_json: bool,
    recorded: SeriesOptions,
    options: ReadOptions,
) -> None:
    """Write each row's prediction, interval or set, rule, leaf, probability and decision.

    DATA needs only the columns that the rules read. They are found by name and read as they were
    in training. The file is streamed. A table of recordings gives a row for each recording or
    window, led by its id.
    """
    shared.check_outputs([output], [model_file, data])
    if as_json and not output:
        raise click.UsageError("--json prints a summary, so the predictions need -o.")
    with running() as console:
        from stumpworks_workbench.commands.printing import print_json
        from stumpworks_workbench.files.output import write_table
        from stumpworks_workbench.modelling.inputs import ModelInput
        from stumpworks_workbench.modelling.predictions import Predictor
        from stumpworks_workbench.modelling.saved import load_model

        model, reading = load_model(model_file, alpha)
        source = ModelInput(data, model, reading, options, recorded)
        predictor, n_rows = Predictor(model), 0

        def frames() -> Iterator[Any]:
            nonlocal n_rows
            for batch in source.batches(
                list(dict.fromkeys(keep)), labelled=labelled, only_read=True
            ):
                answers = predictor(batch.X)
                if clash := set(batch.copied.columns) & set(answers.columns):
                    raise ValueError(f"Cannot keep {clash.pop()!r}: the output has such a column.")
                n_rows += len(answers)
                yield answers.select(*batch.copied, *answers)
                if output:
                    console.progress(f"Predicted {n_rows:,} rows")

        write_table(frames(), output)
        console.note(*source.notes, *predictor.notes)
        if output:
            console.say(f"Wrote {n_rows:,} row(s) to {output}.")
        if as_json:
            print_json({"rows": n_rows, "output": output, "notes": console.notes})
