"""The hook specifications. Each takes no argument and returns or yields `Offer` records."""

from collections.abc import Iterable

import pluggy

from stumpworks.plugins.records import Offer

PROJECT = "stumpworks"
API_VERSION = 1

hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)

HOOKS = {
    "transformer": "stumpworks_transformers",
    "splitter": "stumpworks_splitters",
    "stump": "stumpworks_stumps",
    "task": "stumpworks_tasks",
    "leaf_model": "stumpworks_leaf_models",
    "search": "stumpworks_searches",
    "scorer": "stumpworks_conformal_scorers",
    "model": "stumpworks_models",
    "exporter": "stumpworks_exporters",
    "reader": "stumpworks_readers",
    "command": "stumpworks_commands",
    "display": "stumpworks_displays",
    "reference_case": "stumpworks_reference_cases",
}


@hookspec
def stumpworks_transformers() -> Iterable[Offer]:
    """Offer subclasses of `BaseTransformer`."""
    return ()


@hookspec
def stumpworks_splitters() -> Iterable[Offer]:
    """Offer subclasses of `BaseSplitter`."""
    return ()


@hookspec
def stumpworks_stumps() -> Iterable[Offer]:
    """Offer subclasses of `BaseStump`, or functions that return a stump and may take ``task``."""
    return ()


@hookspec
def stumpworks_tasks() -> Iterable[Offer]:
    """Offer subclasses of `BaseTask`."""
    return ()


@hookspec
def stumpworks_leaf_models() -> Iterable[Offer]:
    """Offer subclasses of `BaseLeafModel`."""
    return ()


@hookspec
def stumpworks_searches() -> Iterable[Offer]:
    """Offer subclasses of `BaseSearch`."""
    return ()


@hookspec
def stumpworks_conformal_scorers() -> Iterable[Offer]:
    """Offer subclasses of `BaseScorer`."""
    return ()


@hookspec
def stumpworks_models() -> Iterable[Offer]:
    """Offer subclasses of `Saveable` that model files may name: estimators and their parts."""
    return ()


@hookspec
def stumpworks_exporters() -> Iterable[Offer]:
    """Offer subclasses of `BaseExporter`, with the ``extensions`` of the files that they write."""
    return ()


@hookspec
def stumpworks_readers() -> Iterable[Offer]:
    """Offer subclasses of `BaseReader`, with the ``extensions`` of the files that they read."""
    return ()


@hookspec
def stumpworks_commands() -> Iterable[Offer]:
    """Offer click commands, which become subcommands of ``stumpworks``."""
    return ()


@hookspec
def stumpworks_displays() -> Iterable[Offer]:
    """Offer functions that take a model and return its notebook display, by media type."""
    return ()


@hookspec
def stumpworks_reference_cases() -> Iterable[Offer]:
    """Offer the cases whose saved predictions reveal a change in the plugin's behaviour."""
    return ()
