"""The quick way to split a text file, for as long as each line is one row with no quotes."""

from collections.abc import Generator
from typing import IO

import numpy as np
import polars as pl

from stumpworks_workbench.files.formats.source import rows_worth_a_batch

_USUAL_CELL_BYTES = 6


def plain_batches(
    file: IO[bytes], n_skipped: int, separator: str, width: int, block_size: int
) -> Generator[pl.DataFrame, None, int | None]:
    """Yield the rows of UTF-8 text in batches. At any doubt, stop and return the count so far."""
    head = [file.readline(block_size) for _ in range(n_skipped)]
    if width == 1 or not all(line.endswith(b"\n") and _has_no_bare_return(line) for line in head):
        return 0
    n_rows, size = 0, max(block_size, rows_worth_a_batch(width) * width * _USUAL_CELL_BYTES)
    while block := file.read(size):
        rest = file.readline(block_size)
        if len(rest) == block_size or (batch := _split(block + rest, separator, width)) is None:
            return n_rows
        n_rows += len(batch)
        yield batch
    return None


def _split(block: bytes, separator: str, width: int) -> pl.DataFrame | None:
    if b'"' in block or not _has_no_bare_return(block):
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        batch = pl.read_csv(
            block, has_header=False, separator=separator, quote_char=None, schema=schema
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    # polars refuses a row that is too long, but fills up a short one in silence.
    characters = np.frombuffer(block, np.uint8)
    n_separators, n_ends = (np.count_nonzero(characters == ord(c)) for c in (separator, "\n"))
    n_lines = n_ends + (not block.endswith(b"\n"))
    return batch if len(batch) == n_lines and n_separators == n_lines * (width - 1) else None


def _has_no_bare_return(text: bytes) -> bool:
    return b"\r" not in text or text.count(b"\r") == text.count(b"\r\n")
