"""Percent signs and time zones. They change a value, so a column may not gain or lose them."""

from typing import Any

import polars as pl

from stumpworks_workbench.files.parsing.parser import Cells, Parser
from stumpworks_workbench.files.values import as_text, is_text, numbers_among

ZONED, LOCAL = "zoned", "local"

_OFFSET = r":\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?\s*$"
_UTC = r"(Z|UTC|:\d\d(\.\d+)? ?[+-]00(:?00)?)\s*$"


def learn_unit(parser: Parser, cells: Cells, values: pl.Series) -> str | None:
    """Return a training column's unit, for `check_unit`: its zone, or its largest percentage."""
    if values.dtype in (pl.Date, pl.Datetime):
        shifted, bare = _zones(cells.values, values)
        if shifted.any() and bare.any():
            parser.refuse(cells, bare, "has no time zone, unlike other rows. Add one; Z is UTC.")
        return ZONED if shifted.any() else LOCAL if bare.any() else None
    if values.dtype.is_numeric() and (signed := _percent_signs(cells.values)).any():
        largest: Any = values.filter(signed).abs().max() or 0.0
        _refuse_bare_percentages(parser, cells, values, largest, "other rows")
        return repr(float(largest))
    return None


def check_unit(parser: Parser, cells: Cells, values: pl.Series) -> str | None:
    """Refuse a later column that is plainly in another unit. Return a note if it may be."""
    unit = parser.habits.get(unit_key(cells.name))
    if values.dtype in (pl.Date, pl.Datetime):
        if unit in (ZONED, LOCAL):
            shifted, bare = _zones(cells.values, values)
            if unit == ZONED and bare.any():
                parser.refuse(cells, bare, "has no time zone, unlike training. Add one; Z is UTC.")
            if unit == LOCAL and shifted.any():
                parser.refuse(cells, shifted, "has a time zone, unlike training. Leave it out.")
    elif values.dtype.is_numeric():
        signed = _percent_signs(cells.values)
        if largest := numbers_among([unit] if unit else []):
            _refuse_bare_percentages(parser, cells, values, largest[0], "training")
            if not parser.source.typed and (~signed & (values != 0)).any():
                return f"Column {cells.name!r} lacks the % signs of training: 0.5 was read as 50%."
        elif signed.any():
            return f"Column {cells.name!r} has % signs: 12% was read as 0.12."
    return None


def unit_key(name: str) -> str:
    """Return the key of a column's unit among the `Parser`'s habits."""
    return f"unit {name}"


def _zones(cells: pl.Series, moments: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Mark the times that were moved to UTC, and those that name no zone. UTC itself is neither."""
    present = moments.is_not_null()
    if not is_text(cells):
        zone = getattr(cells.dtype, "time_zone", None)
        return present & (zone not in (None, "UTC")), present & (zone is None)
    text = as_text(cells)
    has_offset, is_other = text.str.contains(_OFFSET), present & ~text.str.contains(_UTC)
    return is_other & has_offset, is_other & ~has_offset


def _percent_signs(cells: pl.Series) -> pl.Series:
    if not is_text(cells):
        return pl.Series([False])
    return as_text(cells).str.contains("%", literal=True).fill_null(False)


def _refuse_bare_percentages(
    parser: Parser, cells: Cells, numbers: pl.Series, largest: float, others: str
) -> None:
    """Refuse a number without a % sign that is too large to be a fraction like the others."""
    if (bare := ~_percent_signs(cells.values) & (numbers.abs() > max(1, 2 * largest))).any():
        parser.refuse(cells, bare, f"has no % sign, unlike {others}, where 12% is 0.12. Add it.")
