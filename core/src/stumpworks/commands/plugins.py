"""``stumpworks plugins``."""

import json
from dataclasses import asdict
from typing import Any

import click

from stumpworks.plugins.records import Plugin
from stumpworks.plugins.registry import list_plugins


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def plugins(as_json: bool) -> None:
    """List the installed plugins, what they provide and why any failed to load."""
    listing = [_describe(plugin) for plugin in list_plugins()]
    if as_json:
        click.echo(json.dumps(listing, indent=2))
        return
    for plugin in listing:
        click.echo("{name} ({distribution} {version})".format_map(plugin))
        if plugin["error"]:
            click.echo(f"  FAILED: {plugin['error']}")
        for component in plugin["components"]:
            click.echo("  {kind:<12}{name:<22}{summary}".format_map(component))


def _describe(plugin: Plugin) -> dict[str, Any]:
    return {
        "name": plugin.name,
        "distribution": plugin.distribution,
        "version": plugin.version,
        "error": plugin.error and f"{type(plugin.error).__name__}: {plugin.error}",
        "components": [
            {"kind": each.kind, "id": each.id, **asdict(each.offer)}
            for each in plugin.registrations
        ],
    }
