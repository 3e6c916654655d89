"""Checks that a plugin's records tell the truth about its components."""

from typing import Any

import click

from stumpworks.base.formats import BaseExporter, BaseReader
from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.base.scorer import BaseScorer
from stumpworks.base.search import BaseSearch
from stumpworks.base.splitter import BaseSplitter
from stumpworks.base.stump import BaseStump
from stumpworks.base.task import BaseTask
from stumpworks.base.transformer import BaseTransformer
from stumpworks.io.saveable import Saveable
from stumpworks.plugins.records import Plugin, Registration
from stumpworks.testing.check import CheckFailedError, require

_BASES: dict[str, Any] = {
    "transformer": BaseTransformer,
    "splitter": BaseSplitter,
    "stump": BaseStump,
    "task": BaseTask,
    "leaf_model": BaseLeafModel,
    "search": BaseSearch,
    "scorer": BaseScorer,
    "exporter": BaseExporter,
    "reader": BaseReader,
    "model": Saveable,
}


def check_loads(plugin: Plugin) -> None:
    """Check that discovery accepted the plugin."""
    if plugin.error is not None:
        raise plugin.error if isinstance(plugin.error, Exception) else RuntimeError(plugin.error)


def check_offer(registration: Registration) -> None:
    """Check that a target is of its hook's kind, and serves the tasks and data types offered."""
    kind, offer, target = registration.kind, registration.offer, registration.load()
    if kind == "command":
        require(isinstance(target, click.Command), "The target must be a click command.")
        return
    if kind == "display":
        require(callable(target), "The target must be a function of a model.")
        return
    base = _BASES[kind]
    if isinstance(target, type) or kind != "stump":
        require(
            isinstance(target, type) and issubclass(target, base),
            f"The target must be a subclass of {base.__name__}.",
        )
        require(
            offer.target.endswith(f":{target.__qualname__}"),
            f"End the target in ':{target.__qualname__}', or saving will not find the class.",
        )
    for task in () if kind == "model" else offer.tasks:
        component = registration.make(task=task)
        require(isinstance(component, base), f"The target must return a {base.__name__}.")
        serves = getattr(component, "task", None)
        require(serves in (None, task), f"It serves only {serves}: offer tasks=({serves!r},).")
        served = getattr(component, "tasks", offer.tasks)
        require(task in served, f"It serves only {served}: offer tasks={served}.")
        accepted = tuple(getattr(component, "supported_data_types", offer.data_types))
        accepted = (component.data_type,) if kind == "reader" else accepted
        require(
            set(offer.data_types) <= set(accepted),
            f"It does not take all of {offer.data_types}: offer data_types={accepted}.",
        )


def check_can_be_made(error: Exception) -> None:
    """Report the error that calling an offer's target raised."""
    if isinstance(error, CheckFailedError):
        raise error
    raise CheckFailedError(
        f"Calling the target raises {type(error).__name__}: {error}. If it needs arguments, give "
        "them as the offer's `example`."
    ) from error
