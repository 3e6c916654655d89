"""``stumpworks calibrate``."""

from dataclasses import replace
from pathlib import Path

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions


@click.command()
@shared.model_argument
@shared.data_argument
@click.option("-o", "--output", type=shared.OUTPUT, required=True, help="The new model's file.")
@shared.target_option
@shared.alpha_option()
@shared.calibrate_by_option
@shared.decision_options
@shared.entity_option
@shared.no_entity_option
@shared.style_option
@shared.json_option
@shared.series_options
@shared.reading_options
def calibrate(
    model_file: Path,
    data: Path,
    output: Path,
    target: str | None,
    alpha: float | None,
    calibrate_by: str | None,
    deciding: shared.Deciding,
    entity: str | None,
    no_entity: bool,
    style: str,
    as_json: bool,
    recorded: SeriesOptions,
    options: ReadOptions,
) -> None:
    """Keep the rules of MODEL, and set its intervals, or its probabilities and decision, from DATA.

    The guarantee needs rows on which the model was not trained.
    """
    shared.check_outputs([output], [data])
    shared.refuse_both("entity", entity, no_entity)
    with running() as console:
        from stumpworks_workbench.commands.printing import model_as_json, print_json, print_model
        from stumpworks_workbench.modelling.calibration import calibrate_rows, calibrator_for
        from stumpworks_workbench.modelling.held_out import read_calibration_rows
        from stumpworks_workbench.modelling.inputs import ModelInput
        from stumpworks_workbench.modelling.parts import classes_of
        from stumpworks_workbench.modelling.saved import load_model, save_model

        model, reading = load_model(model_file)
        settings = deciding.parameters(classes := classes_of(model))
        if classes:
            settings["probability"] = getattr(model, "probability", None) or "auto"
        source = ModelInput(data, model, reading, options, recorded, target)
        rows, entities = read_calibration_rows(source, target, entity, no_entity)
        console.note(*source.notes)
        model = calibrator_for(model, alpha, calibrate_by).set_params(**settings)
        calibrate_rows(model, rows.X, rows.y, entities, is_ordered=reading.time is not None)
        entity = None if entities is None else entities.name
        save_model(
            model, replace(source.reading, target=reading.target or target, entity=entity), output
        )
        if as_json:
            print_json(model_as_json(model) | {"rows": len(rows.y), "notes": console.notes})
        else:
            print_model(model, style)
        console.say(f"Calibrated on {model.n_calibration_:,} rows. Saved {output}.")
