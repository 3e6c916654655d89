"""What the plugin offers."""

from collections.abc import Iterator

from stumpworks import DATA_TYPE_TEXT, Offer, hookimpl

STUMPWORKS_API = 1

_TEXT = (DATA_TYPE_TEXT,)


@hookimpl
def stumpworks_transformers() -> Iterator[Offer]:
    """Offer the class, so that saved models can name it."""
    target = "stumpworks_keyword.stump:KeywordTransformer"
    yield Offer("keyword", target, "Which words a text contains", data_types=_TEXT)


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer the name that users give in ``base_stumps``."""
    target = "stumpworks_keyword.stump:keyword"
    yield Offer("keyword", target, "Whether a text contains a word", data_types=_TEXT)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each task."""
    yield Offer("classifier", "stumpworks_keyword.cases:classifier")
    yield Offer("regressor", "stumpworks_keyword.cases:regressor")
