"""The type of a column that no schema describes."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.files.parsing.parser import Cells, Parser
from stumpworks_workbench.files.parsing.spellings import DATES, NUMBERS, TIMES, Notation, Readings
from stumpworks_workbench.files.parsing.units import LOCAL, UTC, ZONED
from stumpworks_workbench.files.values import (
    MARKERS,
    NUMERIC_MARKERS,
    are_abbreviations,
    as_text,
    is_opaque,
    is_text,
    plainly,
)

_SAMPLE = 500
_MOST_SECTIONS = 100
_POSSIBLE_CLASSES = {"NA", "N/A", "n/a", "NULL", "null", "nan", "?"}
_LIKE_A_DATE = r"\b(19|20)\d\d[-/.]\d\d?[-/.]\d|\d.*[-/., ](19|20)\d\d\b"
SERIAL_DAYS = (32_874, 51_136)  # 1990 to 2040, as a spreadsheet counts days.


class Guesser:
    """Types a column by all of its values, and refuses one that is nearly of some type.

    ``orders`` holds "text" or "number" for the columns whose type the user gave. No class of the
    ``target`` may be lost to a marker or to another class.
    """

    def __init__(self, parser: Parser, orders: dict[str, str], target: str) -> None:
        self.parser, self.orders, self.target = parser, orders, target

    def read(self, cells: Cells) -> pl.Series | Readings:
        """Return a column as booleans or text, or its readings as numbers or dates."""
        name, values, order = cells.name, cells.values, self.orders.get(cells.name)
        if is_opaque(values):
            raise ValueError(f"Column {name!r} holds {values.dtype} values. Pass --drop {name!r}.")
        if not is_text(values) and order != "text":
            return values
        cells = cells._replace(values=as_text(values))
        advice = (
            "Correct it, or pass --na with it if it marks a missing value, "
            f"or --text {name!r} if the column is text."
        )
        if order == "number":
            return self.parser.parse(cells, NUMBERS, advice)
        if (
            not order
            and values.dtype not in (pl.Categorical, pl.Enum)
            and not self._are_codes(cells)
        ):
            for notation in NUMBERS, DATES:
                plain = self.parser.parse_plain(cells, notation)
                if any(values.count() for values in plain.values()):
                    return plain
            for notation in self._likely_notations(cells.values):
                try:
                    return self.parser.parse(cells, notation, advice)
                except ValueError:
                    if self._is_nearly_all(cells.values, notation):
                        raise
        return self._levels(cells, is_ordered=bool(order))

    def describe(self, cells: Cells, values: pl.Series, unit: str | None) -> str:
        """Say what the user may want to check of a column's reading. See `learn_unit`."""
        details = []
        if values.dtype.is_float() and _may_count_days(values):
            details.append("if these are a spreadsheet's day numbers, save them as dates")
        if values.dtype == pl.String and values.count():
            levels = values.drop_nulls().unique()
            details.append(f"{len(levels):,} level(s)")
            if levels.cast(pl.Float64, strict=False).count() * 2 > len(levels):
                details.append(f"such as {values.drop_nulls()[0]!r}, not read as numbers")
            elif _sample(levels).str.contains(_LIKE_A_DATE).sum() * 2 > len(_sample(levels)):
                details.append(f"such as {values.drop_nulls()[0]!r}, not read as dates")
            words = levels.filter(levels.str.len_chars() > 1)
            if words.str.to_lowercase().n_unique() < len(words):
                details.append("some differ only in case")
        if unit not in (None, LOCAL, UTC):
            details.append("converted to UTC" if unit == ZONED else "12% as 0.12")
        if (style := self.parser.styles.get(cells.name)) not in (None, "."):
            details.append((NUMBERS.styles | DATES.styles | TIMES.styles)[style])
        if values.null_count() > cells.values.null_count():
            markers = as_text(cells.values.filter(values.is_null()).unique()).drop_nulls()
            if spellings := sorted({marker.strip() for marker in markers} - {""}):
                details.append(f"missing as {quoted(spellings, 4)}")
        return ", ".join(details)

    def _are_codes(self, cells: Cells) -> bool:
        """Tell whether digits are codes: zip codes, say, or text in a format that has numbers."""
        if cells.name == self.target and _are_sections(cells.values):
            return True
        if not self.parser.source.typed and not may_be_codes(cells.values):
            return False
        if not self.parser.unmarked(cells.values.head(_SAMPLE)).str.contains(r"^\d+$").all():
            return False
        text = self.parser.unmarked(cells.values).drop_nulls()
        is_coded = may_be_codes(text) or len(text) == cells.values.count()
        return is_coded and _sample(text).str.contains(r"^\d+$").all()

    def _likely_notations(self, cells: pl.Series) -> Iterator[Notation]:
        """Yield each notation that reads most of a sample of a column."""
        sample = self.parser.unmarked(_sample(cells.drop_nulls())).drop_nulls()
        if len(sample) < _SAMPLE // 10 < cells.count():  # It is nearly all markers.
            sample = _sample(self.parser.unmarked(cells).drop_nulls())
        for notation in (NUMBERS, DATES, TIMES) if len(sample) else ():
            is_other = 2 * sample.str.contains(notation.never).sum() > len(sample)
            if is_other or 2 * len(_strays(sample, notation)) > len(sample) or _are_seasons(sample):
                continue
            yield notation

    def _is_nearly_all(self, cells: pl.Series, notation: Notation) -> bool:
        text = self.parser.unmarked(cells).drop_nulls()
        strays = _strays(text, notation)
        may_be_markers = strays.n_unique() <= 3 and text.n_unique() > 15
        return len(strays) <= max(1, len(text) // 20) or may_be_markers

    def _levels(self, cells: Cells, is_ordered: bool) -> pl.Series:
        text = cells.values
        distinct = text.drop_nulls().unique()
        words = self.parser.unmarked(distinct, NUMERIC_MARKERS).str.to_lowercase()
        if not is_ordered and words.count() and words.is_in(["true", "false"]).all():
            return text.replace_strict(distinct, words == "true", return_dtype=pl.Boolean)
        levels = self.parser.unmarked(distinct, MARKERS).drop_nulls()
        markers = set(MARKERS) - ({"NA"} if are_abbreviations(levels) else set())
        if cells.name == self.target and len(levels):
            doubtful = (markers & _POSSIBLE_CLASSES) - set(self.parser.options.na)
            if not is_ordered and distinct.str.strip_chars().is_in(doubtful).any():
                advice = f"if it marks a missing value, or --text {cells.name!r} if it is a class."
                faulty = text.str.strip_chars().is_in(doubtful)
                self.parser.refuse(cells, faulty, f"may be a class. Pass --na with it {advice}")
            markers -= doubtful
        clean = self.parser.unmarked(distinct, markers).str.normalize("NFC")
        plain = plainly(clean)  # It replaces a spelling only if the column has both.
        clean = plain.zip_with(plain.is_in(clean.implode()).fill_null(False), clean)
        return text if clean.equals(distinct) else text.replace_strict(distinct, clean)


def may_be_codes(text: pl.Series) -> bool:
    """Tell whether any value has a leading zero, unless the first few show other kinds of value."""
    head = [cell.strip() for cell in text.head(10).to_list() if cell]
    if len(set(head)) > 3 and not any(map(str.isdigit, head)):
        return False
    return bool(text.str.contains(r"^\s*0\d").any())


def _are_sections(text: pl.Series) -> bool:
    """Tell whether a few labels such as 1.1 and 1.10 would be one number."""
    if text.head(1000).n_unique() > _MOST_SECTIONS:
        return False
    labels = text.unique().str.strip_chars().unique()
    dotted = labels.filter(labels.str.contains(r"^\d+\.\d*[1-9]\d*$"))
    are_few = len(labels) <= min(_MOST_SECTIONS, max(20, len(text) // 4))
    return are_few and dotted.str.strip_chars_end("0").n_unique() < len(dotted)


def _are_seasons(text: pl.Series) -> bool:
    """Tell whether values such as 2010-11 and 2011-12 each span two years, and are no months."""
    labels = set(text)
    return len(labels) > 1 and all(
        re.fullmatch(r"\d{4}[-/]\d\d", x) and (int(x[:4]) + 1) % 100 == int(x[5:]) for x in labels
    )


def _sample(text: pl.Series) -> pl.Series:
    return text.gather_every(len(text) // _SAMPLE + 1)


def _may_count_days(numbers: Any) -> bool:
    low, high = SERIAL_DAYS
    return low <= (numbers[0] or low) and low <= (numbers.min() or 0) and numbers.max() <= high


def _strays(text: pl.Series, notation: Notation) -> pl.Series:
    """Return the values that no style can read."""
    for values in notation.read(text, list(notation.styles)).values():
        if not values.has_nulls():
            return text.clear()
        text = text.set(values.is_not_null(), None)
    return text.drop_nulls()
