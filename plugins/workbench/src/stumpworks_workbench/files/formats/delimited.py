"""CSV and its kin, gzipped or not. Polars splits the text, once it follows RFC 4180."""

import codecs
import gzip
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from stumpworks import BaseReader
from stumpworks_workbench.files.formats.header import HEAD_ROWS, find_header
from stumpworks_workbench.files.formats.source import RECORD, Source, rows_worth_a_batch

MAX_ROW_BYTES = 2**22
_USUAL_CELL_BYTES = 6
_END = "\0"  # Polars pads a short row in silence, so this is added to each row as a last cell.


class DelimitedReader(BaseReader):
    """Reads text whose cells are parted by commas, semicolons, tabs, bars or spaces."""

    typed = False

    def read(
        self,
        path: Path,
        wanted: Collection[str] = (),
        encoding: str = "utf-8",
        header: bool | None = None,
    ) -> Source:
        """Find the separator and the header, and stream the rows below it as text."""
        head = b"".join(islice(_blocks(path, encoding, 2**14), 4))
        splits = {s: _first_rows(head, s) for s in ",;\t| " if s.encode() in b"," + head}
        headers = {s: find_header(rows, wanted, header, s) for s, rows in splits.items()}
        spaced = headers.pop(" ", None)
        separator, best = max(headers.items(), key=lambda item: item[1].merit)
        if spaced and not best.n_wanted and spaced.n_regular_rows > best.n_regular_rows:
            # The last resort, since names and values hold spaces too.
            separator, best = " ", spaced
        names, above = best.checked_names(path), splits[separator][: best.first_row]
        skip = len(above) + sum(cell.count("\n") for row in above for cell in row)
        batches = _batches(path, encoding, separator, len(names), skip)
        # A semicolon is used where the comma is the decimal mark, but not only there.
        source = Source(path, names, batches, "line", decimal=None if separator == ";" else ".")
        if any(cell.strip() for row in above[: best.position] for cell in row):
            source.notes.append(
                f"Skipped the text above the table, whose data follows line {skip}."
            )
        return source


def _blocks(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    """Yield whole lines as UTF-8, about ``size`` bytes at a time."""
    rest = b""
    try:
        "-".encode(encoding)  # Unlike a look-up, this refuses a codec that is not for text.
        decoder = codecs.getincrementaldecoder(encoding)()
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            while data := file.read(size):
                is_last = not file.peek(1)
                if encoding != "utf-8" or is_last or not data.isascii():
                    data = decoder.decode(data, is_last).removeprefix("\ufeff").encode()
                data += b"\n" if is_last and not data.endswith(b"\n") else b""
                if end := max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1:
                    yield b"".join([rest, memoryview(data)[:end]])
                if len(rest := data[end:] if end else rest + data) > MAX_ROW_BYTES:
                    raise OSError(f"a row is longer than the limit of {MAX_ROW_BYTES >> 20} MiB.")
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as CSV UTF-8, or name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16."
        ) from error
    except (LookupError, OSError, EOFError, zlib.error) as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _batches(path: Path, encoding: str, sep: str, width: int, skip: int) -> Iterator[pl.DataFrame]:
    line, rest = 1, b""
    size = max(MAX_ROW_BYTES, rows_worth_a_batch(width) * width * _USUAL_CELL_BYTES)
    for block in _blocks(path, encoding, size):
        text, rest = _standardise(rest + block, sep)
        rows, next_line = _split(text, sep, width, line)
        rows = rows.slice(int((rows[RECORD] <= skip).sum()))
        if not (is_regular := rows.drop_in_place(str(width)).eq_missing(_END)).all():
            lines, odd = text.split(b"\n"), rows[RECORD].filter(~is_regular)
            if bad := next((n for n in odd if lines[n - line].strip(f" \t\r{sep}".encode())), 0):
                cells = _first_rows(b"\n".join(lines[bad - line :]), sep)[0]
                raise ValueError(
                    f"{path}, line {bad} has {len(cells)} cell(s), but the header has {width}: "
                    f"{sep.join(cells)[:60]!r}. Delete a line that is not data, and put quotes "
                    f"around a value that holds {sep!r}."
                )
            rows = rows.filter(is_regular)
        line = next_line
        yield rows
        if len(rest) > MAX_ROW_BYTES:
            break
    if rest:
        raise ValueError(f"{path}, line {line} has a quote that is not closed.")


def _standardise(text: bytes, sep: str) -> tuple[bytes, bytes]:
    """Rewrite lines as RFC 4180 has them. Return the whole rows, and any that a quote leaves open.

    Padding around a quoted cell is removed, and any other quote is an ordinary character.
    """
    if sep == " ":  # Columns may be aligned, and R writes a quote in a cell as \".
        spaces, lines = r'(?mR)("[^"]*"?)|^ +| +$|( ) +', text.decode().replace(r"\"", '""')
        text = pl.Series([lines]).str.replace_all(spaces, "${1}${2}")[0].encode()
    codes = np.frombuffer(text, np.uint8)
    has_bare_return = b"\r" in text and (
        text[-1] == 13 or ((codes[:-1] == 13) & (codes[1:] != 10)).any()
    )
    if b'"' not in text:
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if has_bare_return else text, b""
    ends, pad = rf"{sep}\r\n", " *" * (sep != " ")
    quotes, is_edge = np.flatnonzero(codes == 34), np.isin(range(256), [34, 10, 13, ord(sep)])
    quotes[::2] -= 1  # What is before each opening quote, and after each closing one.
    quotes[1::2] += 1
    if has_bare_return or not is_edge.take(codes.take(quotes)).all():
        quoted = rf'{pad}("[^"]*+(?:""[^"]*+)*+(?:"|\Z)){pad}(?![^{ends}])'
        cell = rf'(?<![^{ends}])(?:{quoted}|([^"{ends}]*+"[^{ends}]*))|\r(?!\n)'
        text = re.sub(cell.encode(), _mended, text)
    elif not len(quotes) % 2:
        return text, b""
    end, n_open = len(text), text.count(b'"')
    while n_open % 2:
        start = text.rfind(b"\n", 0, end - 1) + 1
        end, n_open = start, n_open - text.count(b'"', start, end)
    return text[:end], text[end:]


def _mended(cell: re.Match[bytes]) -> bytes:
    quoted, bare = cell.groups()
    return quoted or (b'"' + bare.replace(b'"', b'""') + b'"' if bare else b"\n")


def _split(text: bytes, sep: str, width: int, line: int) -> tuple[pl.DataFrame, int]:
    """Return the rows from ``line`` on, each with one further cell, and the line after them."""
    names, end = list(map(str, range(width + 1))), (sep + _END).encode()
    marked = text.replace(b"\n", end + b"\n")
    n_lines = (len(marked) - len(text)) // len(end)
    marked = marked.replace(b"\r" + end, end + b"\r") if b"\r" in text else marked
    rows = pl.read_csv(
        f"{sep.join(names)}\n".encode() + marked,
        separator=sep,
        schema=dict.fromkeys(names, pl.String),
        null_values=[""] if b'"' in text else None,
        truncate_ragged_lines=True,
    )
    lines = np.arange(line, line + len(rows))
    if len(rows) < n_lines:  # Some cells hold line breaks.
        counts = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        lines[1:] += rows.select(counts.cum_sum()).to_numpy()[:-1, 0]
        rows = rows.select(pl.all().str.replace_all(sep + _END, "", literal=True))
    return rows.hstack([pl.Series(RECORD, lines)]), line + n_lines


def _first_rows(text: bytes, sep: str) -> list[list[str]]:
    """Split rows of any widths, by reading each cell as a line."""
    text, end = _standardise(text, sep)[0], sep + _END + sep
    text = f"cell{sep}".encode() + text.replace(b"\n", end.encode())

    cells = (
        pl.read_csv(text, separator="\n", eol_char=sep, infer_schema=False)["cell"]
        .fill_null("")
        .to_list()
    )
    stops = [j for j, cell in enumerate(cells) if cell == _END][:HEAD_ROWS]
    return [[c.replace(end, "\n") for c in cells[a + 1 : b]] for a, b in pairwise([-1, *stops])]
