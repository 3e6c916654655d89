"""``stumpworks references``."""

from collections.abc import Callable

import click

from stumpworks.plugins.records import Plugin
from stumpworks.plugins.registry import list_plugins
from stumpworks.testing.check import Check, failures
from stumpworks.testing.reference.checks import PLUGIN_CHECKS, Reference, references_of
from stumpworks.testing.reference.regenerating import plan_update


def references_command(find_plugins: Callable[[], list[Plugin]]) -> click.Command:
    """Make the command for some source of plugins."""

    @click.command()
    @click.option("--plugin", metavar="NAME", help="Only this plugin.")
    @click.option("--case", metavar="NAME", help="Only this case.")
    @click.option("--check", is_flag=True, help="Write nothing, and fail if anything would change.")
    @click.option("--new-inputs", is_flag=True, help="Replace the stored inputs by the case's own.")
    def references(plugin: str | None, case: str | None, check: bool, new_inputs: bool) -> None:
        """Fit the reference cases again, show what changed, and rewrite those files."""
        plugins = [each for each in find_plugins() if plugin in (None, each.name)]
        for each in plugins:
            if each.error is not None:
                raise click.ClickException(f"The plugin {each.name} failed to load: {each.error}")
        chosen = [r for each in plugins for r in references_of(each) if case in (None, r.name)]
        if not chosen:
            raise click.ClickException("No installed plugin offers such a reference case.")
        changed = [_update(reference, not check, new_inputs) for reference in chosen]
        checks = [
            Check.of(each.name, function, each)
            for each in plugins
            for function in PLUGIN_CHECKS
            if case is None and references_of(each)
        ]
        errors = list(failures(checks))
        for error in errors:
            click.echo(f"FAILED: {error}")
        if errors or (check and any(changed)):
            raise SystemExit(1)

    return references


def _update(reference: Reference, write: bool, new_inputs: bool) -> bool:
    update = plan_update(reference, new_inputs)
    if update.changes and write:
        update.write()
    outcome = f"wrote {reference.path}" if write else "would change"
    click.echo(f"{reference.registration.id}: {outcome if update.changes else 'unchanged'}")
    for line in update.changes:
        click.echo(f"    {line}")
    if update.stale_inputs:
        click.echo("    The case now gives other inputs. The stored ones stay until --new-inputs.")
    return bool(update.changes)


references = references_command(list_plugins)
