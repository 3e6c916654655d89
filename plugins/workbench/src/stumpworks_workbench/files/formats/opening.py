"""Finding a file's reader, by the name that the user gave or else by the file's extension."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS, import_optional
from stumpworks.toolkit import call_with, find_registered, list_registered
from stumpworks_workbench.files.formats.source import Source, numbered
from stumpworks_workbench.files.options import ReadOptions

_DEFAULT = "workbench:csv"


def extension(path: Path) -> str:
    """Return the extension that tells the format, in lower case and without ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def data_types_of(path: Path, options: ReadOptions) -> set[str]:
    """Return what a file may hold. A .tsv file may hold a table or series."""
    readers = [find_registered("reader", options.reader)] if options.reader else _readers_of(path)
    if not readers and extension(path) == ".ts":
        import_optional("stumpworks_ts", "./plugins/stumps-ts")
    return {kind for each in readers for kind in each.offer.data_types} or {DATA_TYPE_TABULAR}


def open_table(
    path: Path, wanted: Collection[str], options: ReadOptions, habit: str | None = None
) -> Source:
    """Open a table. The wanted names tell its header, and ``habit`` is training's decimal mark."""
    name = options.reader or (extension(path) if _readers_of(path) else _DEFAULT)
    reader = find_registered("reader", name, DATA_TYPE_TABULAR).load()()
    batches = _read(reader, path, options, wanted=wanted, habit=habit)
    return batches if isinstance(batches, Source) else _as_source(path, batches, reader.typed)


def open_series(path: Path, options: ReadOptions, labelled: bool) -> tuple[Any, Any]:
    """Return the series of a file, and their labels or None."""
    if DATA_TYPE_TS not in data_types_of(path, options):
        if not _series_readers():
            import_optional("stumpworks_ts", "./plugins/stumps-ts")
        known = {e for each in _series_readers() for e in each.offer.extensions}
        raise ValueError(
            f"{path}: the name of a file of series ends in {' or '.join(sorted(known))}."
        )
    reader = find_registered("reader", options.reader or extension(path), DATA_TYPE_TS).load()()
    return _read(reader, path, options, labelled=labelled)


def _readers_of(path: Path) -> list[Any]:
    return [each for each in list_registered("reader") if extension(path) in each.offer.extensions]


def _series_readers() -> list[Any]:
    return [each for each in list_registered("reader") if DATA_TYPE_TS in each.offer.data_types]


def _read(reader: Any, path: Path, options: ReadOptions, **others: Any) -> Any:
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Save the data to a file first.")
    settings = {key: getattr(options, key) for key in ("encoding", "sheet", "header", "decimal")}
    return call_with(reader.read, path, **settings, **others)


def _as_source(path: Path, batches: Iterable[Any], typed: bool) -> Source:
    """Give the batches of any reader the first one's columns, and number their rows."""
    frames = (pl.DataFrame(batch) for batch in batches)
    if (first := next(frames, None)) is None:
        raise ValueError(f"{path} has no rows of data.")
    names = first.columns

    def checked() -> Iterator[pl.DataFrame]:
        start = 1
        for frame in chain([first], frames):
            if frame.columns != names:
                raise ValueError(f"{path} has other columns from row {start} on.")
            yield numbered(frame.clone() if typed else frame.cast(pl.String), start)
            start += len(frame)

    return Source(path, names, checked(), "row", typed)
