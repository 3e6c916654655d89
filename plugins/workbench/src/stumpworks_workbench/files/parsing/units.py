"""Percent signs, time zones and centuries. A column may not gain or lose them unnoticed."""

import datetime
from typing import Any

import polars as pl

from stumpworks_workbench.files.parsing.parser import Cells, Parser
from stumpworks_workbench.files.values import as_text, is_text, numbers_among

ZONED, LOCAL, UTC = "zoned", "local", "utc"
# The keys of a column's habits: its unit, its earliest year, and whether it held hours.
UNIT, FIRST_YEAR, CLOCK = "unit {}", "first year {}", "column {}"

_OFFSET = r":\d\d(\.\d+)? ?[+-]\d\d(:?\d\d)?\s*$"
_UTC = r"(Z|UTC|:\d\d(\.\d+)? ?[+-]00(:?00)?)\s*$"


def learn_unit(parser: Parser, cells: Cells, values: pl.Series) -> str | None:
    """Return a training column's unit, for `check_unit`: its zone, or its largest percentage."""
    unit = None
    if values.dtype in (pl.Date, pl.Datetime):
        shifted, bare = _zones(cells.values, values)
        if not shifted.any():
            return LOCAL if bare.any() else UTC
        unit = ZONED
    elif values.dtype.is_numeric() and (signed := _percent_signs(parser, cells)).any():
        largest: Any = values.filter(signed).abs().max() or 0.0
        unit = repr(float(largest))
    if unit:
        check_unit(parser, cells, values, unit, "other rows")
    return unit


def check_unit(parser: Parser, cells: Cells, values: pl.Series, unit: str, like: str) -> str | None:
    """Refuse a column that is plainly in another unit. Return a note if it may be."""
    if values.dtype in (pl.Date, pl.Datetime) and unit:
        shifted, bare = _zones(cells.values, values)
        if unit == ZONED and bare.any():
            parser.refuse(cells, bare, f"has no time zone, unlike {like}. Add one; Z is UTC.")
        if unit == LOCAL and shifted.any():
            parser.refuse(cells, shifted, f"has a time zone, unlike {like}. Leave it out.")
    elif values.dtype.is_numeric():
        bare = ~_percent_signs(parser, cells)
        if not (largest := numbers_among([unit]) if unit else None):
            return (
                None if bare.all() else f"Column {cells.name!r} has % signs: 12% was read as 0.12."
            )
        if (large := bare & (values.abs() > max(1, 2 * largest[0]))).any():
            parser.refuse(cells, large, f"has no % sign, unlike {like}, where 12% is 0.12. Add it.")
        if not parser.source.typed and (bare & (values != 0)).any():
            return f"Column {cells.name!r} lacks the % signs of training: 0.5 was read as 50%."
    return None


def as_duration(hours: pl.Series) -> pl.Series:
    """Type the hours that were read from a clock's notation."""
    return (hours * 3.6e9).round().cast(pl.Int64).cast(pl.Duration("us"))


def in_zone(values: pl.Series, zoned: bool) -> pl.Series:
    """Give times, which `check_unit` has passed, the zone UTC or none, as a model expects."""
    if values.dtype not in (pl.Date, pl.Datetime) or (values.dtype == pl.Date and not zoned):
        return values
    moments = values.cast(pl.Datetime("us")) if values.dtype == pl.Date else values
    return moments.dt.convert_time_zone("UTC").dt.replace_time_zone("UTC" if zoned else None)


def in_century(parser: Parser, cells: Cells, moments: pl.Series) -> pl.Series:
    """Place the years of two digits, which were read as 1970 to 2069, or refuse a doubtful one."""
    if moments.dtype != pl.Datetime or not is_text(cells.values):
        return moments
    last = parser.options.last_year or int(parser.habits.get("last_year", 0))
    # In doubt is a year to come, or one that would fit training's dates a century earlier.
    first = int(parser.habits.get(FIRST_YEAR.format(cells.name), 9999))
    doubtful = min(datetime.date.today().year + 1, max(2000, first + 90))
    if not last and getattr(moments.max(), "year", 0) < doubtful:
        return moments
    years, is_short = moments.dt.year(), ~as_text(cells.values).str.contains(r"^[^:]*\d{4}")
    if last:
        return moments.dt.offset_by(((last - years) // 100 * 100 * is_short).cast(str) + "y")
    if (faulty := is_short & (years >= doubtful)).any():
        year = years.filter(faulty)[0]
        advice = "Pass --last-year with the latest year that two digits can stand for."
        parser.refuse(cells, faulty, f"may be in {year - 100} or {year}. {advice}")
    return moments


def _zones(cells: pl.Series, moments: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Mark the times that were moved to UTC, and those that name no zone. UTC itself is neither."""
    present = moments.is_not_null()
    if not is_text(cells) or ((text := as_text(cells)).str.len_bytes() <= len("2024-01-31")).all():
        zone = getattr(cells.dtype, "time_zone", None)
        return present & (zone not in (None, "UTC")), present & (zone is None)
    has_offset, is_other = text.str.contains(_OFFSET), present & ~text.str.contains(_UTC)
    return is_other & has_offset, is_other & ~has_offset


def _percent_signs(parser: Parser, cells: Cells) -> pl.Series:
    if not is_text(cells.values) or cells.name in parser.plain:
        return pl.Series([False])
    return as_text(cells.values).str.contains("%", literal=True).fill_null(False)
