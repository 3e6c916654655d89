"""``stumpworks export``."""

import warnings
from pathlib import Path

import click

import stumpworks_workbench as workbench
from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running

_FORMATS = ("sql", "dot", "svg", "png", "pdf")


@click.command()
@shared.model_argument
@click.option("-o", "--output", type=shared.OUTPUT, help="The file. Else text is printed.")
@click.option(
    "--format", "form", type=click.Choice(_FORMATS), help="By default the file's extension, or sql."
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
@click.option("--prediction-only", is_flag=True, help="Leave the interval or set out of the SQL.")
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
    alpha: float | None,
) -> None:
    """Write MODEL as a SQL query, as Graphviz text, or as a picture."""
    shared.check_outputs([output], [model_file])
    form = form or (output and output.suffix.lower()[1:]) or "sql"
    if form not in _FORMATS:
        raise click.UsageError(
            f"Cannot write .{form}. The formats are {', '.join(_FORMATS)}; --format chooses one "
            "for a file of any name."
        )
    if form in ("png", "pdf") and not output:
        raise click.UsageError(f"A {form} picture needs -o.")
    with running() as console:
        from stumpworks.toolkit import atomic_write
        from stumpworks_workbench.files.text import write_text
        from stumpworks_workbench.modelling.parts import estimator_of
        from stumpworks_workbench.modelling.saved import load_model

        model, reading = load_model(model_file, alpha)
        if form == "sql":
            model = estimator_of(model) if prediction_only else model
            markers = _with_dates([*reading.na, *na], reading.habits)
            query = workbench.to_sql(model, table, dialect, keep=keep or None, na=markers)
            write_text(query + "\n", output)
        elif form in ("dot", "svg"):
            write = workbench.export_graphviz if form == "dot" else workbench.tree_svg
            write_text(write(model), output)
        elif output:
            from stumpworks_workbench.pictures.tree import tree_figure

            with atomic_write(output) as temporary, warnings.catch_warnings(record=True) as caught:
                tree_figure(model).savefig(temporary, format=form, dpi=150)
            if any("Glyph" in str(warning.message) for warning in caught):
                console.note("The font lacks some characters. An .svg file will show them.")


def _with_dates(markers: list[str], habits: dict[str, str]) -> list[str]:
    """Add the ISO spelling of each marker that is a date in a file, such as 31/12/9999."""
    if not markers:
        return markers
    import polars as pl

    from stumpworks_workbench.files.parsing.spellings import DATES

    order = habits.get(DATES.option)
    readings = DATES.read(pl.Series(markers), [order] if order else list(DATES.styles))
    return [*markers, *(str(day) for days in readings.values() for day in days.drop_nulls())]
