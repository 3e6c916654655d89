"""CSV and TSV, gzipped or not. Arrow splits the lines that are not plain."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import polars as pl
import pyarrow as pa
import pyarrow.csv

from stumpworks_workbench.files.formats.header import HEAD_ROWS, find_header
from stumpworks_workbench.files.formats.plain_lines import plain_batches
from stumpworks_workbench.files.formats.quotes import Quotes
from stumpworks_workbench.files.formats.source import Source, numbered, rows_worth_a_batch

SEPARATORS = ",;\t|"
MAX_ROW_BYTES = 2**22


def open_delimited(path: Path, wanted: Collection[str], encoding: str) -> Source:
    """Find the separator and the header, and stream the rows below it as text."""
    try:
        "-".encode(encoding)
    except LookupError as error:
        raise ValueError(f"There is no encoding {encoding!r}.") from error
    text = _Text(path, codecs.lookup(encoding).name)
    head = text.head()
    marks = [mark for mark in SEPARATORS if mark == "," or mark in head]
    splits = {mark: list(islice(_records(head, mark, padded=True), HEAD_ROWS)) for mark in marks}
    headers = {mark: find_header([r for _, r in rows], wanted) for mark, rows in splits.items()}
    separator = max(headers, key=lambda mark: headers[mark].merit)
    header, rows = headers[separator], splits[separator]
    if not header.width:
        raise ValueError(f"{path} is empty.")
    first_line, names = rows[header.position]
    n_skipped = first_line + sum(name.count("\n") for name in names)
    body = _Body(text, separator, len(names), n_skipped)
    source = Source(path, names, numbered(body.frames()), body.locate)
    if separator == ";":  # It is used where the comma is the decimal mark, but not only there.
        source.decimal = None
    if any(cell.strip() for _, row in rows[: header.position] for cell in row):
        source.notes.append(f"Skipped the text above the header, which is on line {first_line}.")
    return source


class _Text:
    """A text file, and the wording of the failures to read it."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding = path, encoding
        self.is_gzipped = path.suffix.lower() == ".gz"

    def open(self) -> IO[str]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(self.open_bytes(), encoding)

    def open_bytes(self) -> Any:
        return gzip.open(self.path) if self.is_gzipped else self.path.open("rb")

    def head(self) -> str:
        with self.explaining(), self.open() as file:
            return file.read(2**16) + file.readline(MAX_ROW_BYTES) + file.readline(MAX_ROW_BYTES)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (UnicodeError, pa.ArrowInvalid, OSError, EOFError, zlib.error) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise ValueError(
                    f"{self.path} is not {self.encoding} text. Save it as CSV UTF-8, or name its "
                    "encoding, such as --encoding cp1252 or --encoding utf-16."
                ) from error
            if "straddl" in str(error):
                raise ValueError(
                    f"{self.path} has a quote that is never closed, or a row longer than the "
                    f"limit of {MAX_ROW_BYTES >> 20} MiB."
                ) from error
            raise ValueError(f"Cannot read {self.path}: {error}") from error


class _Body:
    """The rows below the header."""

    def __init__(self, text: _Text, separator: str, width: int, n_skipped: int) -> None:
        self.text, self.separator, self.width, self.n_skipped = text, separator, width, n_skipped
        self.is_ragged = False

    def frames(self) -> Iterator[pl.DataFrame]:
        with self.text.explaining():
            n_read: int | None = 0
            if self.text.encoding == "utf-8":
                with self.text.open_bytes() as file:
                    layout = self.n_skipped, self.separator, self.width
                    n_read = yield from plain_batches(file, *layout, MAX_ROW_BYTES)
            if n_read is None:
                return
            try:
                yield from self._parse(n_read)
            except pa.ArrowInvalid as error:
                if self.is_ragged:
                    self._refuse_ragged_row()
                if not re.search("Empty CSV file|Could not skip", str(error)):
                    raise

    def locate(self, record: int) -> str:
        """Count the lines only when a message needs them."""
        lines = (line for line, cells in self._rows() if len(cells) == self.width or not cells)
        line = next(islice(lines, record, None), None)
        return f"line {line}" if line else f"row {record + 1} of the data"

    def _parse(self, n_read: int) -> Iterator[pl.DataFrame]:
        names = list(map(str, range(self.width)))
        reading = pyarrow.csv.ReadOptions(
            block_size=MAX_ROW_BYTES,
            skip_rows=self.n_skipped,
            skip_rows_after_names=n_read,
            column_names=names,
            encoding=self.text.encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=self.width > 1,
            invalid_row_handler=self._judge_ragged_row,
        )
        as_text = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        stream = pa.input_stream(self.text.path, "gzip" if self.text.is_gzipped else None)
        quotes = Quotes(self.text.path, self.separator, self.width)
        with pyarrow.csv.open_csv(stream, reading, parsing, as_text) as reader:
            yield from map(quotes.checked, _gathered(reader, rows_worth_a_batch(self.width)))

    def _judge_ragged_row(self, row: Any) -> str:
        if not row.text.replace(self.separator, "").strip():
            return "skip"
        self.is_ragged = True
        return "error"

    def _refuse_ragged_row(self) -> None:
        for line, cells in self._rows():
            if len(cells) != self.width and "".join(cells).strip():
                raise ValueError(
                    f"{self.text.path}, line {line} has {len(cells)} cell(s), but the header has "
                    f"{self.width}: {self.separator.join(cells)[:60]!r}. Delete a line that is "
                    f"not data, and put quotes around a value that holds {self.separator!r}, "
                    "with no space before the first quote."
                )

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with self.text.open() as file:
            for line, cells in _records(islice(file, self.n_skipped, None), self.separator):
                if cells or self.width == 1:
                    yield line + self.n_skipped, cells


def _gathered(batches: Iterable[Any], least_rows: int) -> Iterator[Any]:
    waiting = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= least_rows:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


def _records(lines: Any, separator: str, padded: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with its first line's number, as far as the text is well formed."""
    lines = io.StringIO(lines) if isinstance(lines, str) else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        return
