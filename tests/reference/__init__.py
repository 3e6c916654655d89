"""The reference harness, run over core's cases and those of every installed plugin."""

from dataclasses import replace

from stumpworks import list_plugins
from stumpworks.plugins.discovery import read_plugin
from tests.reference import cases


def plugins_with_cases():
    """List the installed plugins. Core's record gains the cases that it does not ship."""
    core, *others = list_plugins()
    added = read_plugin(core.name, core.distribution, core.version, lambda: cases)
    registrations = core.registrations + added.registrations
    return [replace(core, registrations=registrations, error=added.error), *others]
