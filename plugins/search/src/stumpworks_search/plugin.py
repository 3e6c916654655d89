"""What this plugin offers. It imports no numerics."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1


@hookimpl
def stumpworks_searches() -> Iterator[Offer]:
    """Offer the searches."""
    summary = "Each split chosen by the trees that can be grown beneath it"
    yield Offer("lookahead", "stumpworks_search:LookaheadSearch", summary)
    summary = "A tree grown on a forest's probabilities, which ranks rows well from few"
    yield Offer("distilled", "stumpworks_search:DistilledSearch", summary, ("classification",))
    summary = "An unconstrained tree, made monotonic by isotonic regression on its leaves"
    yield Offer("isotonic", "stumpworks_search:IsotonicSearch", summary)
    summary = "The proven best tree of axis splits, over all thresholds"
    yield Offer("optimal", "stumpworks_search:OptimalSearch", summary)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each search and task."""
    for search in "lookahead", "optimal":
        for name in f"{search}_classifier", f"{search}_regressor":
            yield Offer(name, f"stumpworks_search.{search}.cases:{name}")
    for name in "distilled", "isotonic":
        yield Offer(name, f"stumpworks_search.cases:{name}")
