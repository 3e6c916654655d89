"""Cells as numbers or dates, in the one style that the file allows."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import polars as pl

from stumpworks_workbench.files.formats.source import Source
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parsing.notations import DATES, HOURS, NUMBERS, Notation
from stumpworks_workbench.files.parsing.spellings import Readings
from stumpworks_workbench.files.values import numbers_among, threads_for

MARKERS = ("", "?", "NA", "N/A", "n/a", "<NA>", "#N/A", "NaN", "nan", "NULL", "null", r"\N")
# These may be real levels of a text column, but they are never numbers or dates.
NUMERIC_MARKERS = (*MARKERS, "na", "NAN", "-nan", "NaT", "None", "none", "Null", "missing", ".")
SHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")


class Cells(NamedTuple):
    """One column of a batch, and the numbers of its records."""

    name: str
    values: pl.Series
    records: pl.Series


class AmbiguousError(Exception):
    """A column has two readings. Another column of the file may yet decide between them."""


@dataclass
class Parser:
    """Parses the columns of one file, and keeps each in the same style from batch to batch.

    Attributes
    ----------
    habits : mapping
        By option, the style of the training file. It decides, with a note, if this file cannot.
        It also has an entry for each column that held times of day, dates or percentages.
    styles : dict
        The style of each column for which it has mattered.
    shown : dict
        By option, the styles that columns of this file have shown beyond doubt.
    """

    source: Source
    options: ReadOptions
    habits: Mapping[str, str] = field(default_factory=dict)
    styles: dict[str, str] = field(default_factory=dict)
    shown: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def markers(self, usual: Sequence[str] = NUMERIC_MARKERS) -> set[str]:
        """Return the usual markers of a missing value, with a spreadsheet's and the user's."""
        return {*usual, *SHEET_ERRORS, *self.options.na}

    def has_own_markers(self, text: pl.Series) -> bool:
        """Tell whether a column has any of the user's markers, which may look like values."""
        return bool(self.options.na) and text.is_in(list(self.options.na)).any()

    def unmarked(self, text: pl.Series, usual: Sequence[str] = NUMERIC_MARKERS) -> pl.Series:
        """Remove padding, and make null of each marker of a missing value."""
        text = text.str.strip_chars()
        is_marker = text.is_in(list(self.markers(usual)))
        return text.set(is_marker.fill_null(False), None) if is_marker.any() else text

    def parse_plain(self, cells: Cells, notation: Notation) -> Readings:
        """Return the readings of a column that needs no cleaning; else none."""
        if self.has_own_markers(cells.values):
            return {}
        return notation.read_plain(cells.values, self._allowed(cells, notation), self.markers())

    def parse(self, cells: Cells, notation: Notation, advice: str) -> Readings:
        """Return the readings that leave no value unread, or raise on the best one's first."""
        text, styles = self.unmarked(cells.values), self._allowed(cells, notation)
        readings = notation.read(text, styles)
        if whole := {s: v for s, v in readings.items() if v.null_count() == text.null_count()}:
            return whole
        unread = min(readings.values(), key=pl.Series.null_count).is_null() & text.is_not_null()
        if unread[0] and cells.records[0] == 0:
            advice += " If this row holds units or more of the header, delete it."
        manner = f" with {notation.styles[styles[0]]}" if len(styles) < len(notation.styles) else ""
        self.refuse(cells, unread, f"is not a {notation.noun}{manner}. {advice}")

    def choose(
        self, cells: Cells, notation: Notation, readings: Readings, patient: bool
    ) -> pl.Series:
        """Return the right reading. If in doubt, a ``patient`` call raises `AmbiguousError`."""
        (style, values), *others = readings.items()
        rival = others[0][1] if others else values
        if rival is not values and (differ := values.ne_missing(rival)).any():
            style = self._settle(cells, notation, differ, patient)
            self.styles[cells.name] = style
        elif not others and cells.name not in self.styles:
            self.record(cells.name, notation, style)
        return readings[style]

    def record(self, name: str, notation: Notation, style: str) -> None:
        """Note that a column has shown its style beyond doubt."""
        self.styles[name] = style
        self.shown[notation.option].add(style)

    def shown_habits(self) -> dict[str, str]:
        """Return the ``habits`` for later files, once this one is read."""
        shown = {notation.option: self.shown[notation.option] for notation in (NUMBERS, DATES)}
        agreed = {option: min(styles) for option, styles in shown.items() if len(styles) == 1}
        times = {_times_key(name): HOURS for name, style in self.styles.items() if style == HOURS}
        return agreed | times

    def held_times(self, name: str) -> bool:
        """Tell whether a column of numbers was times of day in the training file."""
        return _times_key(name) in self.habits

    def cleaned(self, cells: Cells, values: pl.Series) -> pl.Series:
        """Make null of the user's markers among typed values, and of NaN. Refuse infinity."""
        if values.dtype.is_numeric():
            return self._finite(cells, values)
        if not self.options.na or values.dtype not in (pl.Date, pl.Datetime):
            return values
        order = self.options.date_order or self.habits.get(DATES.option)
        readings = DATES.read(pl.Series(self.options.na), [order] if order else list(DATES.styles))
        markers = pl.concat(readings.values()).drop_nulls().implode()
        clocks = values.cast(pl.Datetime("us", getattr(values.dtype, "time_zone", None)))
        is_marker = clocks.dt.replace_time_zone(None).is_in(markers)
        return pl.select(pl.when(~is_marker).then(values))[:, 0]

    def refuse(self, cells: Cells, faulty: pl.Series, reason: str) -> NoReturn:
        """Raise an error that names the first faulty cell."""
        first = int(faulty.arg_true()[0])
        place = f"{self.source.path}, {self.source.locate(cells.records[first])}"
        raise ValueError(
            f"{place}, column {cells.name!r}: {str(cells.values[first])[:60]!r} {reason}"
        )

    def _finite(self, cells: Cells, numbers: pl.Series) -> pl.Series:
        if not self.options.na and numbers.dtype == pl.Float64 and math.isfinite(numbers.sum()):
            return numbers
        if numbers.dtype.is_float():
            numbers = numbers.cast(pl.Float64).fill_nan(None)
        for marker in numbers_among(self.options.na):
            numbers = numbers.set((numbers.cast(pl.Float64) == marker).fill_null(False), None)
        if numbers.dtype.is_float() and (infinite := numbers.is_infinite()).any():
            self.refuse(
                cells, infinite, "is not a finite number. Name it with --na, or correct it."
            )
        return numbers

    def _allowed(self, cells: Cells, notation: Notation) -> list[str]:
        fixed = self.styles.get(cells.name) or getattr(self.options, notation.option, None)
        return [fixed] if fixed else list(notation.styles)

    def _settle(self, cells: Cells, notation: Notation, differ: pl.Series, patient: bool) -> str:
        if patient:
            raise AmbiguousError(cells.name)
        shown = set(self.shown[notation.option])
        has_comma = cells.values.str.contains(",", literal=True).any()
        if notation is NUMBERS and self.source.decimal and not has_comma:
            shown.add(self.source.decimal)
        if len(shown) == 1:
            return shown.pop()
        flag = "--" + notation.option.replace("_", "-")
        if (habit := self.habits.get(notation.option)) in notation.styles and not shown:
            self.source.notes.append(
                f"Column {cells.name!r} can be read in two ways. It was read with "
                f"{notation.styles[habit]}, like the training file; {flag} changes that."
            )
            return habit
        choices = " or ".join(f"{flag} {s} for {words}" for s, words in notation.styles.items())
        self.refuse(cells, differ, f"can be read in two ways. Pass {choices}.")


def _times_key(name: str) -> str:
    return f"column {name}"


def read_each(
    read: Callable[[Cells, bool], pl.Series], columns: Sequence[Cells]
) -> dict[str, pl.Series]:
    """Read the columns that are beyond doubt first, since they show the style of the others."""

    def attempt(cells: Cells) -> pl.Series | None:
        try:
            return read(cells, True)
        except AmbiguousError:
            return None

    with threads_for(len(columns[0].values)) as threads:
        attempts = threads.map(attempt, columns)
    return {
        cells.name: read(cells, False) if values is None else values
        for cells, values in zip(columns, attempts, strict=True)
    }
