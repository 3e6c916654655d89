"""Finding the row of column names among any titles and notes."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from stumpworks_workbench.files.names import name_key

HEAD_ROWS = 100


class Header(NamedTuple):
    """A candidate for the row of names."""

    n_wanted: int
    n_regular_rows: int
    width: int
    position: int

    @property
    def merit(self) -> tuple[int, int, int]:
        """Of the headers that two separators give, the one with the greater is the more likely."""
        return self.n_wanted, self.n_regular_rows, self.width


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> Header:
    """Find the first well-filled row that holds a wanted name; failing that, any such row."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    named = _wanted_names(rows, filled, set(map(name_key, wanted)))
    candidates = [
        Header(len(named[position]), widths[len(row)], len(row), position)
        for position, row in enumerate(rows)
        if 2 * filled[position] > max(filled)
    ]
    # Any separator that a file does not use gives it one regular column.
    candidates = [c if c.width > 1 else c._replace(n_regular_rows=0) for c in candidates]
    return max(candidates, key=lambda c: (c.n_wanted, c.n_regular_rows), default=Header(0, 0, 0, 0))


def _wanted_names(
    rows: Sequence[Sequence[str]], filled: list[int], keys: set[str]
) -> list[set[str]]:
    """Return the wanted names in each row, without those that are values of a column.

    Such a value has a full row above it, and recurs in its column.
    """
    found = [{(j, key) for j, key in enumerate(map(name_key, row)) if key in keys} for row in rows]
    counts, most = Counter(chain(*found)), max(filled, default=0)
    # A header may lack one name, such as that of an index.
    first_full = next((i for i, n in enumerate(filled) if n >= max(most - 1, 2)), len(rows))
    names = []
    for position, (row, cells) in enumerate(zip(rows, found, strict=True)):
        is_below = position > first_full and len(row) == len(rows[first_full])
        is_value = len(cells) == 1 and counts[min(cells)] > 1
        names.append(set() if is_below and is_value else {key for _, key in cells})
    return names
