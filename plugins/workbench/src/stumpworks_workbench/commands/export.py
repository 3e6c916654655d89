"""``stumpworks export``."""

import warnings
from pathlib import Path

import click

import stumpworks_workbench as workbench
from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running

_FORMATS = ("sql", "dot", "svg", "png", "pdf")
_OTHER_FORMATS = ("jpg", "jpeg", "gif", "webp", "tif", "tiff", "eps", "html", "json")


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
@click.option("--prediction-only", is_flag=True, help="Leave the interval or set out of the SQL.")
@shared.alpha_option()
def export(
    model_file: Path,
    output: Path | None,
    form: str | None,
    dialect: str,
    table: str,
    keep: tuple[str, ...],
    prediction_only: bool,
    alpha: float | None,
) -> None:
    """Write MODEL as a SQL query, as Graphviz text, or as a picture."""
    shared.check_outputs([output], [model_file])
    suffix = output.suffix.lower()[1:] if output else ""
    if not form and suffix in _OTHER_FORMATS:
        raise click.UsageError(f"Cannot write .{suffix}. The formats are {', '.join(_FORMATS)}.")
    form = form or (suffix if suffix in _FORMATS else "sql")
    if form in ("png", "pdf") and not output:
        raise click.UsageError(f"A {form} picture needs -o.")
    with running() as console:
        from stumpworks.toolkit import atomic_write
        from stumpworks_workbench.files.text import write_text
        from stumpworks_workbench.modelling.parts import estimator_of
        from stumpworks_workbench.modelling.saved import load_model

        model, _ = load_model(model_file, alpha)
        if form == "sql":
            model = estimator_of(model) if prediction_only else model
            write_text(workbench.to_sql(model, table, dialect, keep=keep or None) + "\n", output)
        elif form in ("dot", "svg"):
            write = workbench.export_graphviz if form == "dot" else workbench.tree_svg
            write_text(write(model), output)
        elif output:
            from stumpworks_workbench.pictures.tree import tree_figure

            with atomic_write(output) as temporary, warnings.catch_warnings(record=True) as caught:
                tree_figure(model).savefig(temporary, format=form, dpi=150)
            if any("Glyph" in str(warning.message) for warning in caught):
                console.note("The font lacks some characters. An .svg file will show them.")
