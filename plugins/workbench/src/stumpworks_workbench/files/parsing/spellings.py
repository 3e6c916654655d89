"""The ways in which numbers and dates are written.

Each function reads text in every style that it is given, with null for a value that does not fit.
"""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import polars as pl

Readings = dict[str, pl.Series]


class Notation(NamedTuple):
    """A kind of value that has several styles, and the option that chooses among them.

    ``read_plain`` is a quick ``read`` of clean columns only, and ``never`` is a pattern that no
    value of this kind has.
    """

    noun: str
    option: str
    styles: dict[str, str]
    read: Callable[[pl.Series, Sequence[str]], Readings]
    read_plain: Callable[[pl.Series, Sequence[str], Collection[str]], Readings]
    never: str


_GAP = "[ '\u2019]"
_NUMBER = {
    ".": rf"^[+-]?([1-9][0-9]{{0,2}}((,[0-9]{{2}})*(,[0-9]{{3}})+|({_GAP}[0-9]{{3}})+)|[0-9]*)"
    r"(\.[0-9]*)?([eE][+-]?[0-9]+)?$",
    ",": rf"^[+-]?([1-9][0-9]{{0,2}}((\.|{_GAP})[0-9]{{3}})+|[0-9]*)(,[0-9]+)?([eE][+-]?[0-9]+)?$",
}
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]*([eE][+-]?[0-9]+)?")
_HEAD = 100
_GROUPING = {".": f",|{_GAP}", ",": rf"\.|{_GAP}"}
_CURRENCY = "[$€£¥₹]"
_LOSS_IN_ACCOUNTS = rf"^\((.*({_CURRENCY}|[.,]).*)\)$"  # A bare (1) may be a footnote.
_CLOCK = r"^(?:(-?[0-9]+) days?,? \+?)?([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?$"

# Each shape of a date, as it is once its parts are joined by "-", with its format in each order.
_DATES = {
    r"\d{4}-\d\d?-\d\d?": ("%Y-%m-%d",) * 2,
    r"\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d\d?-\d\d?-\d\d": ("%d-%m-%y", "%m-%d-%y"),
    r"\d\d?-[A-Za-z]{3,9}-\d{4}": ("%d-%B-%Y",) * 2,
    r"\d\d?-[A-Za-z]{3,9}-\d\d": ("%d-%B-%y",) * 2,
    r"[A-Za-z]{3,9}-\d\d?-\d{4}": ("%B-%d-%Y",) * 2,
}
_TIMES = {
    "": "",
    r" \d\d?:\d\d:\d\d(\.\d+)?": " %H:%M:%S%.f",
    r" \d\d?:\d\d": " %H:%M",
    r" \d\d?:\d\d:\d\d(\.\d+)?[+-]\d\d(:?\d\d)?": " %H:%M:%S%.f%#z",
    r" \d\d?:\d\d[+-]\d\d(:?\d\d)?": " %H:%M%#z",
    r" \d\d?:\d\d:\d\d[AaPp][Mm]": " %I:%M:%S%p",
    r" \d\d?:\d\d[AaPp][Mm]": " %I:%M%p",
}
# The same for what programs write, which needs no joining: digits, in one layout throughout.
_PLAIN_DATES = {
    shape.replace("-", f"[{separator}]"): [each.replace("-", separator) for each in by_order]
    for shape, by_order, separators in [
        (r"\d{4}-\d\d-\d\d", ("%Y-%m-%d",) * 2, "-/"),
        (r"\d\d?-\d\d?-\d{4}", ("%d-%m-%Y", "%m-%d-%Y"), "-/."),
        (r"\d\d?-\d\d?-\d\d", ("%d-%m-%y", "%m-%d-%y"), "-/"),
    ]
    for separator in separators
}
_PLAIN_TIMES = {
    "": "",
    r" \d\d?:\d\d [AP]M": " %I:%M %p",
    r" \d\d?:\d\d:\d\d [AP]M": " %I:%M:%S %p",
}
_PLAIN_TIMES |= {
    rf"{separator}\d\d?:\d\d{seconds}{zone}": f"{separator}%H:%M{layout}{offset}"
    for separator in " T"
    for seconds, layout in [("", ""), (r":\d\d", ":%S"), (r":\d\d\.\d+", ":%S%.f")]
    for zone, offset in [("Z?", ""), (r"[+-]\d\d(:?\d\d)?", "%#z")]
}
_DATE_PARTS = r"^(\w+)(?:[-/ ]|\. ?)(\w+)(?:[-/ ]|[.,] ?)(\d+)(?:(?:T|,? )(\d))?"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"


def read_plain_numbers(
    text: pl.Series, marks: Sequence[str], markers: Collection[str] = ()
) -> Readings:
    """Read a column quickly if it is all markers and numbers as programs write them.

    Otherwise return nothing. Most columns end here, so it avoids polars' expressions, each of
    which takes as long as parsing thousands of numbers.
    """
    head = _head(text, markers)
    if not all(map(_PLAIN_NUMBER.fullmatch, head[:3])):
        return {}
    marks = _narrowed(marks, head)
    if "," in marks and (has_point := text.str.contains(".", literal=True)).any():
        marks = _narrowed(marks, _head(text.filter(has_point), markers))
        if "," in marks:  # The points may be separators of thousands.
            return {}
    points = text if "." in marks else text.str.replace(",", ".", literal=True)
    numbers = _cast(points)
    return dict.fromkeys(marks, numbers) if _is_complete(numbers, text, markers) else {}


def read_plain_dates(
    text: pl.Series, orders: Sequence[str], markers: Collection[str] = ()
) -> Readings:
    """Read a column quickly if it is all markers and dates in digits, of one layout.

    Return only the orders in which every date can be read.
    """
    first = "".join(_head(text, markers)[:1])
    for date, by_order in _PLAIN_DATES.items():
        for time, time_format in _PLAIN_TIMES.items() if re.match(date, first) else ():
            if re.fullmatch(date + time, first):
                fits = text.str.contains(f"^{date}{time}$")
                fitting = text if fits.all() else text.set(~fits.fill_null(False), None)
                fitting = fitting.str.strip_suffix("Z") if time else fitting
                layouts = {order: by_order[order == "mdy"] + time_format for order in orders}
                found = {layout: _moments(fitting, layout) for layout in set(layouts.values())}
                readings = {order: found[layout] for order, layout in layouts.items()}
                return {o: v for o, v in readings.items() if _is_complete(v, text, markers)}
    return {}


def read_numbers(text: pl.Series, marks: Sequence[str]) -> Readings:
    """Read numbers under each decimal mark, with any grouping, currency sign or percent sign."""
    if readings := read_plain_numbers(text, marks):
        return readings
    if (text.str.len_bytes() > text.str.len_chars()).any():
        text = text.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    text = _replaced(_replaced(text, _LOSS_IN_ACCOUNTS, "-${1}"), r"^(\d.*\d)-$", "-${1}")
    if len(signs := text.str.extract(_CURRENCY, 0).drop_nulls().unique()) == 1:
        text = text.str.replace(f" ?{re.escape(signs[0])} ?", "")
    text = _replaced(_replaced(text, " ?%$", "e-2"), r"(?i)^([+-]?)inf(inity)?$", "${1}1e999")
    for mark in marks:
        digits = text.str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)
        readings[mark] = _cast(
            pl.select(pl.when(text.str.contains(_NUMBER[mark])).then(digits))[:, 0]
        )
    return readings


def read_dates(text: pl.Series, orders: Sequence[str]) -> Readings:
    """Read dates and moments with the day or the month first. A zone's time becomes UTC."""
    if len(readings := read_plain_dates(text, orders)) == len(orders):
        return readings
    distinct = text.drop_nulls().unique()
    joined = (
        distinct.str.replace(_VERSION, "")
        .str.replace(_WEEKDAY, "")
        .str.replace(r"(?i)\bsept\b", "Sep")
        .str.replace(r"^((?:19|20)\d\d)[-/M](\d\d)$", "${1}-${2}-1")
        .str.replace(r"^(\d\d?)[-/]((?:19|20)\d\d)$", "${2}-${1}-1")
        .str.replace(r"^([A-Za-z]{3,9})(?:[-/]|[.,]? )((?:19|20)\d\d)$", "1-${1}-${2}")
        .str.replace(r"^((?:19|20)\d\d)[-/ ]([A-Za-z]{3,9})$", "1-${2}-${1}")
        .str.replace(_DATE_PARTS, "${1}-${2}-${3} ${4}")
        .str.replace(r" ?(Z|UTC)$", "")
        .str.replace(r" ([AaPp][Mm]|[+-][\d:]+)?$", "${1}")
    )
    shapes = joined.str.replace_all(r"\d", "0").str.replace_all("[B-LNOQ-Zb-lnoq-z]", "a").unique()
    formats = [
        (f"^{date}{time}$", by_order, time_format)
        for date, by_order in _DATES.items()
        for time, time_format in _TIMES.items()
        if any(re.fullmatch(date + time, shape) for shape in shapes.head(1000))
    ]
    readings = {}
    for order in orders:
        parsed = [
            pl.when(joined.str.contains(shape)).then(_moments(joined, dates[order == "mdy"] + time))
            for shape, dates, time in formats
        ]
        nothing = joined.clear(len(joined)).cast(pl.Datetime("us"))
        moments = pl.select(pl.coalesce(*parsed, nothing))[:, 0]
        readings[order] = text.replace_strict(distinct, moments).cast(moments.dtype)
    return readings


def read_times(text: pl.Series, styles: Sequence[str]) -> Readings:
    """Read times of day and durations as hours: 8:30 is 8.5."""
    days, hours, minutes, seconds = text.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64)
    total = 24 * days.fill_null(0) + hours + minutes / 60 + seconds.fill_null(0) / 3600
    return dict.fromkeys(styles, total)


def _head(text: pl.Series, markers: Collection[str]) -> list[str]:
    return [cell for cell in text.head(_HEAD).to_list() if cell and cell not in markers]


def _replaced(text: pl.Series, pattern: str, value: str) -> pl.Series:
    """Look first, which takes a fifth of the time that replacing does."""
    return text.str.replace(pattern, value) if text.str.contains(pattern).any() else text


def _narrowed(marks: Sequence[str], cells: list[str]) -> Sequence[str]:
    """Return the one decimal mark that some cell allows, or else all of them."""
    for cell in cells if len(marks) > 1 else ():
        if not cell.isdigit():
            allowed = [mark for mark in marks if re.match(_NUMBER[mark], cell)]
            if len(allowed) == 1:
                return allowed
    return marks


def _is_complete(values: pl.Series, text: pl.Series, markers: Collection[str]) -> bool:
    """Tell whether every cell that was not read is a marker."""
    if values.null_count() == text.null_count():
        return True
    return bool(text.filter(values.is_null()).is_in(list(markers)).all())


def _cast(text: pl.Series) -> pl.Series:
    """Return floats, or integers if they are too large for floats to hold exactly."""
    numbers = text.cast(pl.Float64, strict=False)
    may_be_whole = len(text) and "." not in (text[0] or "")
    extremes: list[Any] = [numbers.min() or 0, numbers.max() or 0] if may_be_whole else [0]
    if max(map(abs, extremes)) >= 2**53:
        integers = text.cast(pl.Int128, strict=False)
        if integers.count() == numbers.fill_nan(None).count():
            return integers
    return numbers


def _moments(text: pl.Series, layout: str) -> pl.Series:
    return text.str.to_datetime(layout, time_unit="us", strict=False).dt.replace_time_zone(None)


HOURS = "hours"
_MARKS = {".": "a decimal point", ",": "a decimal comma"}
_ORDERS = {"dmy": "the day first", "mdy": "the month first"}
_NO_NUMBER = r"\d[-/:]\d|[A-Za-z&&[^eEinftyINFTY]]"
NUMBERS = Notation("number", "decimal", _MARKS, read_numbers, read_plain_numbers, _NO_NUMBER)
DATES = Notation("date", "date_order", _ORDERS, read_dates, read_plain_dates, r"^(\w*|\D*)$")
TIMES = Notation(
    "time", "clock", {HOURS: "8:30 as 8.5 hours"}, read_times, lambda *_: {}, "^[^:]*$"
)
