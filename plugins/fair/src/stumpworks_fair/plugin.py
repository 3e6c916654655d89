"""What this plugin offers. It imports no numerics."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1

_EXAMPLE = {"sensitive": 4}


@hookimpl
def stumpworks_transformers() -> Iterator[Offer]:
    """Offer the wrapper that fair stumps are saved with."""
    summary = "Hides columns from another transformer"
    yield Offer("blindfold", "stumpworks_fair:FeatureMask", summary, example=_EXAMPLE)


@hookimpl
def stumpworks_splitters() -> Iterator[Offer]:
    """Offer the fair search."""
    summary = "The best split that keeps sensitive groups mixed"
    yield Offer("fair", "stumpworks_fair:FairSplitter", summary, example=_EXAMPLE)


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer the fair test on one column."""
    summary = "A test on one column that keeps sensitive groups mixed"
    yield Offer("fair", "stumpworks_fair:fair_stump", summary, example=_EXAMPLE)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each criterion."""
    for name in "balance", "max_cost", "privacy":
        yield Offer(name, f"stumpworks_fair.cases:{name}")
