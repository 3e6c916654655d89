"""The type of a column that no schema describes."""

from typing import Any

import polars as pl

from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.files.parsing.notations import DATES, NUMBERS, TIMES, Notation
from stumpworks_workbench.files.parsing.parser import MARKERS, NUMERIC_MARKERS, Cells, Parser
from stumpworks_workbench.files.parsing.spellings import Readings
from stumpworks_workbench.files.parsing.units import LOCAL, ZONED
from stumpworks_workbench.files.values import as_text, is_opaque, is_text

_SAMPLE = 500
_LIKE_A_DATE = r"\b(19|20)\d\d[-/.]\d\d?[-/.]\d|\d.*[-/., ](19|20)\d\d\b"
_SERIAL_DAYS = (32_874, 51_136)  # 1990 to 2040, as a spreadsheet counts days.


class Guesser:
    """Types a column by all of its values, and refuses one that is nearly of some type.

    ``orders`` holds "text" or "number" for the columns whose type the user gave.
    """

    def __init__(self, parser: Parser, orders: dict[str, str]) -> None:
        self.parser, self.orders = parser, orders

    def read(self, cells: Cells, patient: bool) -> pl.Series:
        """Return a column as numbers, dates, booleans or text. See `Parser.choose` on patience."""
        name, values, order = cells.name, cells.values, self.orders.get(cells.name)
        if is_opaque(values):
            raise ValueError(f"Column {name!r} holds {values.dtype} values. Pass --drop {name!r}.")
        if not is_text(values) and order != "text":
            return self.parser.cleaned(cells, values)
        is_coded = values.dtype in (pl.Categorical, pl.Enum)
        cells = cells._replace(values=as_text(values))
        notation: Notation | None = NUMBERS if order == "number" else None
        plain: Readings = {}
        if order is None and not is_coded and not self._are_codes(cells.values):
            notation, plain = self._notation(cells)
        if notation is None:
            return self._levels(cells.values, may_be_boolean=order is None)
        advice = (
            "Correct it, or pass --na with it if it marks a missing value, "
            f"or --text {name!r} if the column is text."
        )
        parsed = self.parser.choose(
            cells, notation, plain or self.parser.parse(cells, notation, advice), patient
        )
        return self.parser.cleaned(cells, parsed)

    def describe(self, cells: Cells, values: pl.Series, unit: str | None) -> str:
        """Say what the user may want to check of a column's reading. See `learn_unit`."""
        details = []
        if values.dtype.is_float() and values.count() and _may_count_days(values):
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
        if unit not in (None, LOCAL):
            details.append("converted to UTC" if unit == ZONED else "12% as 0.12")
        if (style := self.parser.styles.get(cells.name)) not in (None, "."):
            details.append((NUMBERS.styles | DATES.styles | TIMES.styles)[style])
        if values.null_count() > cells.values.null_count():
            markers = as_text(cells.values.filter(values.is_null()).unique()).drop_nulls()
            if spellings := sorted({marker.strip() for marker in markers} - {""}):
                details.append(f"missing as {quoted(spellings, 4)}")
        return ", ".join(details)

    def _are_codes(self, cells: pl.Series) -> bool:
        """Tell whether digits are codes: zip codes, say, or text in a format that has numbers."""
        is_meant_as_text = self.parser.source.typed
        if not is_meant_as_text and not may_be_codes(cells):
            return False
        text = self.parser.unmarked(cells).drop_nulls()
        is_coded = may_be_codes(text) or len(text) == cells.count()
        return is_coded and _sample(text).str.contains(r"^\d+$").all()

    def _notation(self, cells: Cells) -> tuple[Notation | None, Readings]:
        """Return what most of a column is, and its readings if they needed no cleaning."""
        for notation in NUMBERS, DATES:
            plain = self.parser.parse_plain(cells, notation)
            if any(values.count() for values in plain.values()):
                return notation, plain
        sample = self.parser.unmarked(_sample(cells.values.drop_nulls())).drop_nulls()
        if len(sample) < _SAMPLE // 10 < cells.values.count():  # It is nearly all markers.
            sample = _sample(self.parser.unmarked(cells.values).drop_nulls())
        for notation in NUMBERS, DATES, TIMES:
            if 2 * sample.str.contains(notation.never).sum() > len(sample) or sample.is_empty():
                continue
            if 2 * len(_strays(sample, notation)) > len(sample):
                continue
            text = self.parser.unmarked(cells.values).drop_nulls()
            strays = _strays(text, notation)
            if len(strays) <= max(1, len(text) // 20):
                return notation, {}
            if strays.n_unique() <= 3 and text.n_unique() > 15:  # They may be markers.
                return notation, {}
        return None, {}

    def _levels(self, cells: pl.Series, may_be_boolean: bool) -> pl.Series:
        distinct = cells.drop_nulls().unique()
        levels = self.parser.unmarked(distinct, MARKERS).drop_nulls()
        markers = list(MARKERS)
        if len(levels) and levels.str.contains("^([A-Z]{2}|EMEA|APAC|LATAM)$").all():
            markers.remove("NA")  # Namibia or North America.
        words = self.parser.unmarked(distinct, NUMERIC_MARKERS).str.to_lowercase()
        if may_be_boolean and words.count() and words.is_in(["true", "false"]).all():
            return cells.replace_strict(distinct, words == "true", return_dtype=pl.Boolean)
        clean = self.parser.unmarked(distinct, markers).str.normalize("NFC")
        return cells if clean.equals(distinct) else cells.replace_strict(distinct, clean)


def may_be_codes(text: pl.Series) -> bool:
    """Tell whether any value has a leading zero, unless the first few show other kinds of value."""
    head = [cell.strip() for cell in text.head(10).to_list() if cell]
    if len(set(head)) > 3 and not any(map(str.isdigit, head)):
        return False
    return bool(text.str.contains(r"^\s*0\d").any())


def _sample(text: pl.Series) -> pl.Series:
    return text.gather_every(len(text) // _SAMPLE + 1)


def _may_count_days(numbers: Any) -> bool:
    return _SERIAL_DAYS[0] <= numbers.min() and numbers.max() <= _SERIAL_DAYS[1]


def _strays(text: pl.Series, notation: Notation) -> pl.Series:
    """Return the values that no style can read."""
    for values in notation.read(text, list(notation.styles)).values():
        if not values.has_nulls():
            return text.clear()
        text = text.set(values.is_not_null(), None)
    return text.drop_nulls()
