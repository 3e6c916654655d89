"""What the plugin offers."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1

_TASKS = ("uplift",)


@hookimpl
def stumpworks_tasks() -> Iterator[Offer]:
    """Offer the task, with data for the conformance kit."""
    target, data = "stumpworks_uplift.task:UpliftTask", "stumpworks_uplift.cases:data"
    yield Offer("uplift", target, "The effect of a randomised treatment", _TASKS, data=data)


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer the estimator, so that saved models can name it."""
    yield Offer("tree", "stumpworks_uplift.tree:UpliftTree", "An honest uplift tree", _TASKS)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer the case whose results must not change unnoticed."""
    yield Offer("tree", "stumpworks_uplift.cases:tree")
