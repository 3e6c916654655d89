"""``stumpworks show``."""

from pathlib import Path

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running


@click.command()
@shared.model_argument
@shared.alpha_option()
@shared.style_option
@shared.json_option
def show(model_file: Path, alpha: float | None, style: str, as_json: bool) -> None:
    """Print the rules of MODEL, and what is guaranteed of them."""
    with running():
        from stumpworks_workbench.commands.printing import model_as_json, print_json, print_model
        from stumpworks_workbench.modelling.parts import is_calibrated
        from stumpworks_workbench.modelling.saved import load_model

        model, reading = load_model(model_file, alpha)
        if as_json:
            print_json(model_as_json(model) | {"target": reading.target})
        else:
            print_model(model, style)
        if style == "list" and is_calibrated(model) and not as_json:
            click.echo(
                "# A rule edited after seeing these figures needs new rows for its guarantee."
            )
