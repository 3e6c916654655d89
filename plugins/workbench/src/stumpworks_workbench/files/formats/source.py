"""A table of any format as batches of cells that are not yet typed."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from stumpworks_workbench.files.names import tidy

RECORD = "record"
MAX_COLUMNS = 100_000
_MOST_CELLS = 2**24
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|totaal|totale", re.IGNORECASE)


@dataclass
class Source:
    """An opened table, whose ``notes`` for the user grow as its batches are read.

    A batch's columns are named by position, and ``RECORD`` has each row's number in the ``unit``
    of "line" or "row". A ``typed`` format has types of its own, so that its text is meant as text.
    ``decimal`` is the mark that goes with the format, for numbers that could be read with either.
    """

    path: Path
    names: list[str]
    batches: Iterator[pl.DataFrame]
    unit: str
    typed: bool = False
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise ValueError(f"{self.path} has more than the limit of {MAX_COLUMNS:,} columns.")

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Yield the batches under the columns' names, as every reader does."""
        for rows in self.data_rows():
            yield rows.drop(RECORD).rename({str(j): name for j, name in enumerate(self.names)})

    def tidy_names(self) -> list[str]:
        """Return the names without padding. A column that has none is named by its place."""
        return [tidy(name) or f"column {j + 1}" for j, name in enumerate(self.names)]

    def data_rows(self) -> Iterator[pl.DataFrame]:
        """Yield the batches without their empty rows. Refuse no rows, or a last row of totals."""
        last, n_empty = None, 0
        for batch in _ahead(self.batches):
            rows = batch if self.typed or len(self.names) == 1 else _without_empty_rows(batch)
            n_empty += len(batch) - len(rows)
            if len(rows):
                if last is not None:
                    yield last
                last = rows
        if last is None:
            raise ValueError(f"{self.path} has no rows of data.")
        if n_empty:
            self.notes.append(f"Skipped {n_empty:,} row(s) in which every cell is empty.")
        if not self.typed:
            self._refuse_totals(last)
        yield last

    def _refuse_totals(self, rows: pl.DataFrame) -> None:
        """Refuse a last row that has a label such as "Total", and an empty or a largest cell."""
        *cells, record = rows.row(-1)
        for position, label in enumerate(cells):
            if _TOTAL.fullmatch((label or "").strip()) and (rows[:, position] == label).sum() == 1:
                sizes = pl.col(pl.String).str.replace_all(r"[^\d.]", "").cast(float, strict=False)
                peaks = rows.select(sizes.last() > sizes.shift().max()).row(0)
                if None in cells or any(peaks):
                    raise ValueError(
                        f"{self.path}, {self.unit} {record} has {label!r}, so it seems to hold "
                        "totals and not data. Delete it, or if it is data, move it up."
                    )


def rows_worth_a_batch(width: int) -> int:
    """Return the least rows in a batch, so that the fixed cost of each column does not dominate."""
    return min(4 * width, _MOST_CELLS // width)


def numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    """Name the columns by position, and number the rows."""
    frame.columns = list(map(str, range(frame.width)))
    return frame.hstack([pl.Series(RECORD, np.arange(first, first + len(frame)))])


def _ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Fetch each batch in another thread, while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        batch = next(batches, None)
        while batch is not None:
            coming = pool.submit(next, batches, None)
            yield batch
            batch = coming.result()


def _without_empty_rows(batch: pl.DataFrame) -> pl.DataFrame:
    """Test each further column only on the rows that are empty so far, which are few."""
    empty = pl.Series(np.arange(len(batch)))
    for column in batch.get_columns()[:-1]:
        cells = column if len(empty) == len(batch) else column.gather(empty)
        empty = empty.filter((cells < "!").fill_null(True))  # Far quicker than the next test.
        if len(empty):
            empty = empty.filter(column.gather(empty).str.strip_chars().fill_null("") == "")
        if not len(empty):
            return batch
    return batch.filter(~pl.col(RECORD).is_in(batch[RECORD].gather(empty).implode()))
