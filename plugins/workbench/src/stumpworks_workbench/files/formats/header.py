"""Finding the row of column names among any titles and notes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from stumpworks_workbench.files.names import name_key
from stumpworks_workbench.files.values import MARKERS, numbers_among

HEAD_ROWS = 100
Rows = Sequence[Sequence[str]]
_is_figure = re.compile(r"\W*\d[\d\WeET]*").fullmatch  # A number, a date or a time.


class Header(NamedTuple):
    """The names of a table that starts at the row ``position``, with data from ``first_row``."""

    names: Sequence[str] = ()
    position: int = 0
    first_row: int = 0
    n_wanted: int = 0
    n_regular_rows: int = 0
    is_data: bool = False

    @property
    def merit(self) -> tuple[int, int, int]:
        """Of the headers that two separators give, the one with the greater is the more likely."""
        return self.n_wanted, self.n_regular_rows, len(self.names)

    def checked_names(self, file: object) -> list[str]:
        """Return the names, unless there are none or they seem to be values."""
        if not self.names:
            raise ValueError(f"{file} is empty, or starts with a quote that is not closed.")
        if self.is_data:
            raise ValueError(
                f"{file} needs a header, and its first row looks like data: {self.names[:4]}. Pass "
                "--no-header to name the columns 1, 2, 3 and so on, or --header if these are names."
            )
        return list(self.names)


def find_header(
    rows: Rows, wanted: Collection[str], has_header: bool | None, sep: str = ""
) -> Header:
    """Find the well-filled row that holds the most wanted names; failing that, the first one."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    widths[1], most = 0, max(filled, default=0)  # An unused separator gives one regular column.
    full = [i for i, count in enumerate(filled) if 2 * count >= most + (count < 2) and count]
    if not full:
        return Header()
    start = max(full, key=lambda i: widths[len(rows[i])])
    if has_header is False:
        while start and len(rows[start - 1]) == len(rows[start]) and filled[start - 1]:
            start -= 1
        names = [f"column {j + 1}" for j in range(len(rows[start]))]
        return Header(names, start, start, 0, widths[len(names)])
    keys = set(map(name_key, wanted))

    def header_at(i: int, hits: list[int]) -> Header:
        below = [row for row in rows[i + 1 :] if "".join(row).strip()]
        names = _completed(rows[i], below, sep)
        hits = [j + (names[0] != rows[i][0]) for j in hits]
        above = [rows[k] for k in full if k < i and len(rows[k]) == len(names) <= filled[k] + 1]
        below = [row for row in below if len(row) == len(names)]
        is_data = bool(above or not has_header) and _is_data(names, hits, above, below)
        n_regular = widths[len(names)] + (len(names) > len(rows[i]))
        return Header(names, i, i + 1, 0 if is_data else len(hits), n_regular, is_data)

    best = None
    for i in full:
        hits = [j for j, cell in enumerate(rows[i]) if name_key(cell) in keys]
        if hits and not (header := header_at(i, hits)).is_data:
            best = header if best is None or header.merit[:2] > best.merit[:2] else best
            if best.merit[:2] >= (len(keys), widths[len(rows[start])]):
                break
    return best or header_at(start, [j for j, c in enumerate(rows[start]) if name_key(c) in keys])


def _completed(names: Sequence[str], below: Rows, sep: str) -> Sequence[str]:
    """Add an empty name if every row has one more cell: an empty last one, or R's row name."""
    if len(names) < 2 or {len(row) for row in below} != {len(names) + 1}:
        return names
    if not any(row[-1].strip() for row in below):
        return [*names, ""]
    firsts = [row[0] for row in below]
    # A comma in each row's number or name gives one more cell too.
    is_safe = sep != "," or firsts[:3] == ["1", "2", "3"]
    return ["", *names] if is_safe and len(set(firsts)) == len(firsts) else names


def _is_data(row: Sequence[str], hits: list[int], above: Rows, below: Rows) -> bool:
    """Tell whether a row, which has wanted names at ``hits``, is like the rows around it."""

    def recurs(j: int, own: Sequence[str]) -> bool:
        return any(other[j] == own[j] and other != own for other in (*above, *below))

    def heads_figures(j: int) -> bool:
        values = [other[j] for other in below if other[j].strip() not in MARKERS]
        is_word = row[j].strip() not in MARKERS and not _is_figure(row[j])
        return is_word and bool(values) and all(map(_is_figure, values))

    places, has_figures = range(len(row)), any(map(_is_figure, row))
    n_names = sum(not _is_figure(row[j]) and not recurs(j, row) for j in hits[:9])
    if n_names > bool(above):
        return False
    if any(map(heads_figures, places)):
        return not n_names and any(_is_figure(cell) for other in above for cell in other)
    if above:
        return has_figures or not n_names or any(recurs(j, above[-1]) for j in places)
    steps = np.diff(numbers := numbers_among(row))  # Names may count columns, or be years.
    if len(steps) > 1 and steps.min() > 0 and (np.ptp(steps) == 0 or 1800 < numbers[0] < 2100):
        return False
    return list(row) != ["0", "1"] and (has_figures or all(recurs(j, row) for j in places))
