"""Cells as numbers or dates, in the one style that the file allows."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import polars as pl

from stumpworks_workbench.files.formats.source import Source
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parsing.spellings import DATES, NUMBERS, Notation, Readings
from stumpworks_workbench.files.values import (
    NUMERIC_MARKERS,
    SHEET_ERRORS,
    numbers_among,
    threads_for,
)


class Cells(NamedTuple):
    """One column of a batch, and the numbers of its records."""

    name: str
    values: pl.Series
    records: pl.Series


@dataclass
class Parser:
    """Parses the columns of one file, and keeps each in the same style from batch to batch.

    ``habits`` is what the training file showed: by option, its style, and by column, any unit.
    ``styles`` has the style of each column for which it has mattered, and ``shown`` the styles
    that columns have shown beyond doubt. ``plain`` has the columns whose latest cells needed no
    cleaning, and so hold no sign of a unit.
    """

    source: Source
    options: ReadOptions
    habits: Mapping[str, str] = field(default_factory=dict)
    styles: dict[str, str] = field(default_factory=dict)
    shown: set[str] = field(default_factory=set)
    plain: set[str] = field(default_factory=set)

    def read_each(
        self, read: Callable[[Cells], pl.Series | Readings], columns: Sequence[Cells]
    ) -> dict[str, pl.Series]:
        """Type columns, given how to read one. Those beyond doubt show the style of the others."""
        with threads_for(len(columns[0].values)) as threads:
            pairs = list(zip(columns, threads.map(read, columns), strict=True))
        for cells, found in pairs:
            if isinstance(found, dict) and len(found) == 1 and cells.name not in self.styles:
                self.styles[cells.name] = min(found)
                self.shown.update(found)
        return {
            cells.name: self._cleaned(cells, self._choose(cells, v) if isinstance(v, dict) else v)
            for cells, v in pairs
        }

    def has_own_markers(self, text: pl.Series) -> bool:
        """Tell whether a column has any of the user's markers, which may look like values."""
        return bool(self.options.na) and text.is_in(list(self.options.na)).any()

    def unmarked(self, text: pl.Series, usual: Collection[str] = NUMERIC_MARKERS) -> pl.Series:
        """Remove padding, and make null of each marker of a missing value."""
        text = text.str.strip_chars()
        is_marker = text.is_in([*usual, *SHEET_ERRORS, *self.options.na])
        return text.set(is_marker.fill_null(False), None) if is_marker.any() else text

    def parse_plain(self, cells: Cells, notation: Notation) -> Readings:
        """Return the readings of a column that needs no cleaning; else none."""
        self.plain.discard(cells.name)
        if self.has_own_markers(cells.values):
            return {}
        styles = self._allowed(cells, notation)
        if readings := notation.read_plain(cells.values, styles, NUMERIC_MARKERS):
            self.plain.add(cells.name)
        return readings

    def parse(self, cells: Cells, notation: Notation, advice: str) -> Readings:
        """Return the readings that leave no value unread, or raise on the best one's first."""
        text, styles = self.unmarked(cells.values), self._allowed(cells, notation)
        readings = notation.read(text, styles)
        if whole := {s: v for s, v in readings.items() if v.null_count() == text.null_count()}:
            return whole
        unread = min(readings.values(), key=pl.Series.null_count).is_null() & text.is_not_null()
        if unread[0] and unread.sum() == 1:
            advice += " If this row holds units or more of the header, delete it."
        manner = f" with {notation.styles[styles[0]]}" if len(styles) < len(notation.styles) else ""
        self.refuse(cells, unread, f"is not a {notation.noun}{manner}. {advice}")

    def refuse(self, cells: Cells, faulty: pl.Series, reason: str) -> NoReturn:
        """Raise an error that names the first faulty cell."""
        first = int(faulty.arg_true()[0])
        place = f"{self.source.path}, {self.source.unit} {cells.records[first]}"
        value = str(cells.values[first])[:60]
        raise ValueError(f"{place}, column {cells.name!r}: {value!r} {reason}")

    def _allowed(self, cells: Cells, notation: Notation) -> list[str]:
        fixed = self.styles.get(cells.name) or getattr(self.options, notation.option, None)
        return [fixed] if fixed else list(notation.styles)

    def _choose(self, cells: Cells, readings: Readings) -> pl.Series:
        values, *rivals = readings.values()
        if not rivals or rivals[0] is values or not (differ := values.ne_missing(rivals[0])).any():
            return values
        notation = NUMBERS if "." in readings else DATES
        styles, habit = self.shown & readings.keys(), self.habits.get(notation.option)
        flag = "--" + notation.option.replace("_", "-")
        has_comma = cells.values.cast(pl.String).str.contains("^[^$€£¥₹]*,").any()
        if notation is NUMBERS and self.source.decimal and not has_comma:
            # The format speaks for a point in 1.234 and $1,234, but training may speak against it.
            styles |= {"."} if styles else {".", habit or "."}
        if not styles and habit in readings:
            styles = {habit}
            self.source.notes.append(
                f"Column {cells.name!r} can be read in two ways. It was read with "
                f"{notation.styles[habit]}, like the training file; {flag} changes that."
            )
        if len(styles) != 1:
            choices = " or ".join(f"{flag} {s} for {words}" for s, words in notation.styles.items())
            self.refuse(cells, differ, f"can be read in two ways. Pass {choices}.")
        return readings[self.styles.setdefault(cells.name, styles.pop())]

    def _cleaned(self, cells: Cells, values: pl.Series) -> pl.Series:
        """Make null of the user's markers among typed values, and of NaN. Refuse infinity."""
        na = self.options.na
        values = (
            values.cast(float) if values.dtype.is_float() and values.dtype != pl.Float64 else values
        )
        if values.dtype.is_float() and not math.isfinite(values.sum()):
            values = values.fill_nan(None)
            if (infinite := values.is_infinite() & ~values.is_in(numbers_among(na))).any():
                reason = "is not a finite number. Name it with --na, or correct it."
                self.refuse(cells, infinite, reason)
        if na and values.dtype.is_numeric():
            is_marker = values.cast(float).is_in(numbers_among(na))
        elif na and values.dtype in (pl.Date, pl.Datetime):
            order = self.options.date_order or self.habits.get(DATES.option)
            markers = pl.concat(
                DATES.read(pl.Series(na), [order] if order else [*DATES.styles]).values()
            )
            clocks = values.cast(pl.Datetime("us", getattr(values.dtype, "time_zone", None)))
            is_marker = clocks.dt.replace_time_zone(None).is_in(markers.drop_nulls().implode())
        else:
            return values
        return pl.select(pl.when(~is_marker).then(values))[:, 0]
