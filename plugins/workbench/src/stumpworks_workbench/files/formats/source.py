"""A table of any format as batches of cells that are not yet typed."""

import re
from collections.abc import Callable, Iterable, Iterator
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
    """An opened table.

    Attributes
    ----------
    path : Path
        The file.
    names : list of str
        The names in its header.
    batches : iterator of DataFrame
        Its rows. Columns are named by position, and ``RECORD`` numbers the rows.
    locate : callable
        Turns a record's number into the place where the user finds it, such as "line 7".
    typed : bool
        Whether the format has types of its own, so that text in it is meant as text.
    decimal : str or None
        The decimal mark that goes with the format, for numbers that could be read with either.
    notes : list of str
        What the user should know of the reading. It grows as the batches are read.
    """

    path: Path
    names: list[str]
    batches: Iterator[pl.DataFrame]
    locate: Callable[[int], str]
    typed: bool = False
    decimal: str | None = "."
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise ValueError(f"{self.path} has more than the limit of {MAX_COLUMNS:,} columns.")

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
        for position, cell in enumerate(rows.row(-1)[:-1]):
            label = (cell or "").strip()
            if _TOTAL.fullmatch(label) and (rows[:, position] == cell).sum() == 1:
                raise ValueError(
                    f"{self.path}, {self.locate(rows[RECORD][-1])} has {label!r}, so it "
                    "seems to hold totals and not data. Delete it, or if it is data, move it up."
                )


def rows_worth_a_batch(width: int) -> int:
    """Return the least rows in a batch, so that the fixed cost of each column does not dominate."""
    return min(4 * width, _MOST_CELLS // width)


def numbered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Name the columns by position, and number the rows across the frames."""
    done = 0
    for frame in frames:
        frame.columns = list(map(str, range(frame.width)))
        yield frame.hstack([pl.Series(RECORD, np.arange(done, done + len(frame)))])
        done += len(frame)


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
    empty = batch[RECORD]
    for column in batch.get_columns()[:-1]:
        cells = column if len(empty) == len(batch) else column.gather(empty - batch[RECORD][0])
        is_filled = cells.str.contains(r"\S")
        if is_filled.sum() == len(cells):
            return batch
        empty = empty.filter(~is_filled.fill_null(False))
    return batch.filter(~pl.col(RECORD).is_in(empty.implode()))
