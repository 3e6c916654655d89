"""What the plugin offers."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1

_TASKS = ("survival",)


@hookimpl
def stumpworks_tasks() -> Iterator[Offer]:
    """Offer the task, with data for the conformance kit."""
    target, data = "stumpworks_survival.task:SurvivalTask", "stumpworks_survival.cases:data"
    yield Offer("survival", target, "Right-censored times to an event", _TASKS, data=data)


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer the estimator, so that saved models can name it."""
    yield Offer("tree", "stumpworks_survival.tree:SurvivalTree", "A survival tree", _TASKS)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer the case whose results must not change unnoticed."""
    yield Offer("tree", "stumpworks_survival.cases:tree")
