"""From a file to padded arrays."""

import gzip
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from stumpworks_ts.reading.fields import Case
from stumpworks_ts.reading.ts import parse_ts
from stumpworks_ts.reading.tsv import parse_tsv, typed_labels

MAX_VALUES = 2**29
MAX_LINE_CHARACTERS = 2**27
MAX_LABEL_CHARACTERS = 256


def read_series(
    path: str | os.PathLike[str], *, labelled: bool = True
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read a ``.ts`` file or a UCR ``.tsv`` file, plain or gzipped.

    Parameters
    ----------
    path : str or path
        The name ends in ``.ts``, ``.tsv``, ``.ts.gz`` or ``.tsv.gz``. The text is UTF-8.
    labelled : bool
        Whether each line of a ``.tsv`` file starts with a label. A ``.ts`` file says so itself.

    Returns
    -------
    X : ndarray of shape (rows, channels, length)
        NaN marks missing values and pads shorter series. Timestamps are dropped.
    y : ndarray of shape (rows,) or None
        Of a ``.ts`` file, text for classes and floats for regression. Of a ``.tsv`` file,
        integers if every label is a whole number, floats if every one is a number, else text.

    Raises
    ------
    ValueError
        If the file is malformed or too large. The message gives the line.
    """
    path = Path(path)
    name = path.name.lower()
    is_ts = name.endswith((".ts", ".ts.gz"))
    if not is_ts and not name.endswith((".tsv", ".tsv.gz")):
        raise ValueError(f"{path}: the name must end in .ts, .tsv, .ts.gz or .tsv.gz.")
    opener = gzip.open if name.endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = _Lines(file)
        try:
            X, y = _stack(parse_ts(iter(lines)) if is_ts else parse_tsv(iter(lines), labelled))
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path}, line {max(lines.number, 1)}: {error}.") from error
    return X, y if is_ts or y is None else typed_labels(y)


class _Lines:
    """The lines that are not blank, and the number of the last one read."""

    def __init__(self, file: IO[str]) -> None:
        self.file, self.number = file, 0

    def __iter__(self) -> Iterator[str]:
        while line := self.file.readline(MAX_LINE_CHARACTERS + 1):
            self.number += 1
            if len(line) > MAX_LINE_CHARACTERS:
                raise ValueError(f"the line has over {MAX_LINE_CHARACTERS:,} characters")
            if "\0" in line:
                raise ValueError("the text is not UTF-8")
            if not line.isspace():
                yield line


def _stack(cases: Iterator[Case]) -> tuple[np.ndarray, np.ndarray | None]:
    rows: list[list[np.ndarray]] = []
    labels, length = [], 1
    for channels, label in cases:
        if rows and len(channels) != len(rows[0]):
            raise ValueError(f"{len(channels)} channel(s), but earlier lines have {len(rows[0])}")
        if isinstance(label, str) and not label.isprintable():
            raise ValueError("the label is not printable UTF-8 text")
        if isinstance(label, str) and len(label) > MAX_LABEL_CHARACTERS:
            raise ValueError(f"the label has over {MAX_LABEL_CHARACTERS} characters")
        rows.append(channels)
        labels.append(label)
        length = max(length, *map(len, channels))
        if len(rows) * len(channels) * length > MAX_VALUES:
            raise ValueError(f"the series, once padded, hold over {MAX_VALUES:,} values")
    if not rows:
        raise ValueError("the file holds no series")
    X = np.full((len(rows), len(rows[0]), length), np.nan)
    for row, channels in zip(X, rows, strict=True):
        for padded, values in zip(row, channels, strict=True):
            padded[: len(values)] = values
    return X, None if labels[0] is None else np.array(labels)
