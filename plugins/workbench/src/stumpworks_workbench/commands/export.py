"""``stumpworks export``."""

import inspect
import sys
from pathlib import Path
from typing import Any

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running

_DEFAULT = "workbench:sql"


@click.command()
@shared.model_argument
@click.option("-o", "--output", type=shared.OUTPUT, help="The file. Else text is printed.")
@click.option(
    "--format",
    "form",
    metavar="NAME",
    help="An exporter that `stumpworks plugins` lists. By default the file's extension, or sql.",
)
@click.option(
    "--dialect",
    type=click.Choice(
        ["duckdb", "sqlite", "postgres", "postgresql", "spark"], case_sensitive=False
    ),
    default="duckdb",
    show_default=True,
    help="The database.",
)
@click.option("--table", default="t", show_default=True, help="The table to select from.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Select this column, not them all.")
@click.option("--na", metavar="TEXT", multiple=True, help="A further marker of a missing value.")
@click.option("--prediction-only", is_flag=True, help="Leave the interval or set out.")
@click.option(
    "--set", "further", metavar="NAME=VALUE", multiple=True, help="A further setting of the format."
)
@shared.alpha_option()
def export(
    model_file: Path,
    output: Path | None,
    form: str | None,
    dialect: str,
    table: str,
    keep: tuple[str, ...],
    na: tuple[str, ...],
    prediction_only: bool,
    further: tuple[str, ...],
    alpha: float | None,
) -> None:
    """Write MODEL as SQL, Python, C, ONNX, Graphviz text, a picture, or a plugin's format."""
    shared.check_outputs([output], [model_file])
    with running():
        from stumpworks.toolkit import atomic_write
        from stumpworks_workbench.modelling.parts import estimator_of
        from stumpworks_workbench.modelling.saved import load_model

        registration = _find_format(form or (output and output.suffix.lower()) or _DEFAULT)
        model, reading = load_model(model_file, alpha)
        markers = _with_dates([*reading.na, *na], reading.habits)
        usual = {"dialect": dialect, "table": table, "keep": keep or None, "na": markers}
        exporter = _configured(registration, usual, further)
        content = exporter.export(estimator_of(model) if prediction_only else model)
        if output is None and isinstance(content, bytes):
            raise click.UsageError(
                f"The format {registration.offer.name} is not text: it needs -o."
            )
        data = content.encode() if isinstance(content, str) else content
        if output is None:
            sys.stdout.buffer.write(data)
        else:
            with atomic_write(output) as temporary:
                temporary.write_bytes(data)


def _find_format(name: str) -> Any:
    from stumpworks.toolkit import find_registered, list_registered

    try:
        return find_registered("exporter", name)
    except ValueError as error:
        offers = [each.offer for each in list_registered("exporter")]
        if error.__cause__ or any(name in (each.name, *each.extensions) for each in offers):
            raise  # A plugin is broken, or two offer the format.
        raise click.UsageError(
            f"Cannot write {name}. The formats are {', '.join(each.name for each in offers)}; "
            "--format chooses one for a file of any name."
        ) from error


def _configured(registration: Any, usual: dict[str, Any], further: tuple[str, ...]) -> Any:
    """Make an exporter with the usual settings that it names, and all those of ``--set``."""
    exporter = registration.load()
    names = inspect.signature(exporter).parameters
    settings = {name: value for name, value in usual.items() if name in names}
    for name, equals, value in (each.partition("=") for each in further):
        if name not in names or not equals:
            raise click.UsageError(
                f"--set takes NAME=VALUE, and the settings of {registration.offer.name} are: "
                f"{', '.join(names) or 'none'}."
            )
        settings[name] = value
    return exporter(**settings)


def _with_dates(markers: list[str], habits: dict[str, str]) -> list[str]:
    """Add the ISO spelling of each marker that is a date in a file, such as 31/12/9999."""
    if not markers:
        return markers
    import polars as pl

    from stumpworks_workbench.files.parsing.spellings import DATES

    order = habits.get(DATES.option)
    readings = DATES.read(pl.Series(markers), [order] if order else list(DATES.styles))
    return [*markers, *(str(day) for days in readings.values() for day in days.drop_nulls())]
