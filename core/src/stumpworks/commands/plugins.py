"""``stumpworks plugins``."""

import json
from dataclasses import asdict
from typing import Any

import click

from stumpworks.plugins.records import Plugin
from stumpworks.plugins.registry import find_plugin, list_plugins


@click.command()
@click.argument("names", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--check", is_flag=True, help="Run the conformance kit and the reference checks.")
def plugins(names: tuple[str, ...], as_json: bool, check: bool) -> None:
    """List the installed plugins, or those of NAMES: what they provide, and why any failed."""
    listing = []
    for plugin in map(find_plugin, names) if names else list_plugins():
        listing.append(entry := _describe(plugin) | (_check(plugin) if check else {}))
        if not as_json:
            _show(entry)
    if as_json:
        click.echo(json.dumps(listing, indent=2, default=repr))
    if any(entry.get("failures") for entry in listing):
        raise SystemExit(1)


def _show(plugin: dict[str, Any]) -> None:
    click.echo("{name} ({distribution} {version})".format_map(plugin))
    cases = [each for each in plugin["components"] if each["kind"] == "reference_case"]
    for component in plugin["components"]:
        if component not in cases:
            click.echo("  {kind:<11} {name:<21} {summary}".format_map(component).rstrip())
    if cases:
        click.echo(f"  reference cases: {len(cases)}")
    for failure in plugin.get("failures", [plugin["error"]] if plugin["error"] else []):
        click.echo(f"  FAILED: {failure}")
    if "checks" in plugin:
        passed = plugin["checks"] - len(plugin["failures"]) - len(plugin["skipped"])
        click.echo(f"  {passed} of {plugin['checks']} checks passed")
        for reason in plugin["skipped"]:
            click.echo(f"  {reason}")


def _check(plugin: Plugin) -> dict[str, Any]:
    # Imported here, because listing alone must not import numerics.
    from stumpworks.testing.check import failures
    from stumpworks.testing.suite import list_checks

    checks = list_checks(plugin)
    skipped: list[str] = []
    failed = list(map(str, failures(checks, skipped.append)))
    return {"checks": len(checks), "failures": failed, "skipped": skipped}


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
