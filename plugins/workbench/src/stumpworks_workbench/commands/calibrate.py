"""``stumpworks calibrate``."""

from dataclasses import replace
from pathlib import Path

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running
from stumpworks_workbench.files.options import ReadOptions


@click.command()
@shared.model_argument
@shared.data_argument
@click.option("-o", "--output", type=shared.OUTPUT, required=True, help="The new model's file.")
@shared.target_option
@shared.alpha_option()
@shared.calibrate_by_option
@shared.style_option
@shared.json_option
@shared.reading_options
def calibrate(
    model_file: Path,
    data: Path,
    output: Path,
    target: str | None,
    alpha: float | None,
    calibrate_by: str | None,
    style: str,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Keep the rules of MODEL, and set its intervals or sets from DATA.

    The guarantee needs rows on which the model was not trained.
    """
    shared.check_outputs([output], [data])
    with running() as console:
        from stumpworks_workbench.commands.printing import describe_model, print_json, print_model
        from stumpworks_workbench.modelling.inputs import ModelInput
        from stumpworks_workbench.modelling.saved import load_model, save_model
        from stumpworks_workbench.modelling.training import calibrator_for

        model, reading = load_model(model_file)
        source = ModelInput(data, model, reading, options)
        X, y, _ = source.labelled(target)
        console.note(*source.notes)
        model = calibrator_for(model, alpha, calibrate_by).calibrate(X, y)
        save_model(model, replace(reading, target=reading.target or target), output)
        if as_json:
            print_json(describe_model(model) | {"rows": len(y), "notes": console.notes})
        else:
            print_model(model, style)
        console.say(f"Calibrated on {len(y):,} rows. Saved {output}.")
