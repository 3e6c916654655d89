"""The command group, which imports a subcommand only when it runs."""

from typing import Any

import click

from stumpworks.errors import MissingOptionalDependencyError
from stumpworks.plugins.registry import find_registered, list_registered


class _RegisteredCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(each.offer.name for each in list_registered("command"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        try:
            return find_registered("command", cmd_name).load()
        except ValueError as error:
            raise click.UsageError(str(error), ctx) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        offers = [each.offer for each in list_registered("command")]
        with formatter.section("Commands"):
            formatter.write_dl(sorted((offer.name, offer.summary) for offer in offers))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left.
        except (ValueError, OSError, MissingOptionalDependencyError) as error:
            if ctx.params["debug"]:
                raise
            raise click.ClickException(str(error)) from error


@click.group(cls=_RegisteredCommands)
@click.version_option(package_name="stumpworks")
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
def main(debug: bool) -> None:
    """Small, readable decision trees with a guarantee on every rule."""
