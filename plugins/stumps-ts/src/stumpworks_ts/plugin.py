"""What this plugin offers. It imports no numerics."""

from collections.abc import Iterator

from stumpworks import DATA_TYPE_IMAGE, DATA_TYPE_TS, Offer, hookimpl

STUMPWORKS_API = 1

_KINDS = (
    ("shapelet", "The distance to a pattern, anywhere in a series", DATA_TYPE_TS),
    ("shapelet-sum", "A weighted sum of the distances to up to three patterns", DATA_TYPE_TS),
    ("proximity", "Closer to one pattern than to another", DATA_TYPE_TS),
    ("exemplar", "Closer to one whole series than to another, under DTW", DATA_TYPE_TS),
    ("interval", "A statistic of a stretch of a series", DATA_TYPE_TS),
    ("patch", "The distance to a patch, anywhere in an image", DATA_TYPE_IMAGE),
)


@hookimpl
def stumpworks_transformers() -> Iterator[Offer]:
    """Offer the transformers."""
    for name, summary, data_type in _KINDS:
        target = f"stumpworks_ts:{name.title().replace('-', '')}Transformer"
        yield Offer(name, target, summary, data_types=(data_type,), example={"n_candidates": 20})


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer a named stump for each transformer."""
    for name, summary, data_type in _KINDS:
        target = f"stumpworks_ts.presets:{name.replace('-', '_')}"
        yield Offer(name, target, summary, data_types=(data_type,))


@hookimpl
def stumpworks_readers() -> Iterator[Offer]:
    """Offer the files of series to the commands."""
    yield Offer(
        "ts",
        "stumpworks_ts.reading.reader:SeriesReader",
        "Series in the .ts format, or in UCR's .tsv",
        data_types=(DATA_TYPE_TS,),
        data="stumpworks_ts.reading.reader:sample",
        extensions=(".ts", ".tsv"),
    )


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a reference case for each stump."""
    for name, _, _ in _KINDS:
        yield Offer(name, f"stumpworks_ts.cases:{name.replace('-', '_')}")
