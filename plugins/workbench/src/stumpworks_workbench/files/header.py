"""Finding the row of column names, and the wanted columns in it."""

import difflib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

HEAD_ROWS = 100


class Header(NamedTuple):
    """A candidate for the row of names. The greater of two is the more likely."""

    n_wanted: int
    n_regular_rows: int
    width: int
    position: int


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


def tidy(text: str) -> str:
    """Remove padding, and write accents in one way."""
    return unicodedata.normalize("NFC", text.strip())


def name_key(name: str) -> str:
    """Return what two spellings of one column's name have in common."""
    return " ".join(tidy(name).casefold().split())


def find_columns(names: Sequence[str], wanted: Sequence[str], file: object) -> list[int]:
    """Return each wanted column's position: by its exact name, else ignoring case and padding."""
    exact, loose = defaultdict(list), defaultdict(list)
    claimed = set(wanted)
    for position, name in enumerate(names):
        exact[name].append(position)
    if not claimed <= exact.keys():
        for position, name in enumerate(names):
            if name not in claimed:
                loose[name_key(name)].append(position)
    found = {name: exact[name] or loose[name_key(name)] for name in wanted}
    if absent := [name for name, positions in found.items() if not positions]:
        close = difflib.get_close_matches(absent[0], set(names) - claimed, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Its columns are {quoted(names)}."
        raise ValueError(f"{file} has no column {quoted(absent)}. {hint}")
    if repeated := [name for name, positions in found.items() if len(positions) > 1]:
        raise ValueError(f"{file} has more than one column {quoted(repeated)}. Rename them.")
    return [found[name][0] for name in wanted]


def quoted(values: Sequence[object], limit: int = 12) -> str:
    """List the first few values for a message."""
    shown = ", ".join(repr(v[:60] if isinstance(v, str) else v) for v in values[:limit])
    return shown + (f" and {len(values) - limit:,} more" if len(values) > limit else "")
