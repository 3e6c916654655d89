"""``stumpworks monitor``."""

from pathlib import Path

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions

ALARM = 3


@click.command()
@shared.model_argument
@shared.data_argument
@click.option("--state", type=shared.OUTPUT, help="Go on from this file, if any, and update it.")
@click.option(
    "--false-alarm-rate",
    type=click.FloatRange(1e-9, 1, max_open=True),
    metavar="R",
    help="The chance of ever raising an alarm without drift: 0.05 by default.",
)
@shared.target_option
@shared.alpha_option()
@shared.entity_option
@shared.no_entity_option
@shared.report_option
@shared.json_option
@shared.series_options
@shared.reading_options
def monitor(
    model_file: Path,
    data: Path,
    state: Path | None,
    false_alarm_rate: float | None,
    target: str | None,
    alpha: float | None,
    entity: str | None,
    no_entity: bool,
    report: Path | None,
    as_json: bool,
    recorded: SeriesOptions,
    options: ReadOptions,
) -> None:
    """Test whether DATA has drifted from the rows of MODEL, and whether its promises still hold.

    DATA may have targets for all rows, some or none. It is streamed, and tested and drawn in the
    order of --time. An alarm gives exit status 3.
    """
    shared.check_outputs([state, report], [model_file, data])
    shared.refuse_both("entity", entity, no_entity)
    with running() as console:
        from stumpworks_conformal import Monitor
        from stumpworks_workbench.commands.printing import print_json
        from stumpworks_workbench.files.text import write_text
        from stumpworks_workbench.modelling.saved import load_model
        from stumpworks_workbench.monitoring.rows import MonitoredFile
        from stumpworks_workbench.monitoring.summary import print_summary, summarise

        model, reading = load_model(model_file, alpha)
        if state and state.exists():
            watcher = Monitor.load(state, model)
            if false_alarm_rate not in (None, watcher.false_alarm_rate):
                raise ValueError(f"{state} has a false alarm rate of {watcher.false_alarm_rate:g}.")
        else:
            watcher = Monitor(model, false_alarm_rate or 0.05)
        rows = MonitoredFile(
            data, model, reading, options, recorded, target, False if no_entity else entity
        )
        watcher.update_batches(rows.batches(console.progress))
        console.note(*rows.notes, *watcher.notes)
        if report:
            from stumpworks_workbench.monitoring.report import monitor_report  # Slow to import.

            title = f"Monitoring {model_file.name}"
            write_text(monitor_report(watcher, title=title, notes=console.notes), report)
        if state:
            watcher.save(state)
        console.clear()
        if as_json:
            print_json(summarise(watcher) | {"notes": console.notes})
        else:
            print_summary(watcher)
    if watcher.alarm:
        raise click.exceptions.Exit(ALARM)
