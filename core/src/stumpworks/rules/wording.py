"""The text of one value or one condition."""

import datetime
import math
import re
from functools import lru_cache
from typing import Any

from stumpworks.base.conditions import Condition

_ROUNDING = 1e-14  # Some tens of units in the last place of a float64.
_TIME_UNITS = {"days": 86_400, "h": 3600, "min": 60}
# What a reader, or the parser of rules files, would take for a part of the rule around it.
_MISREAD = re.compile(
    r"""^$ | ^[\s'"`\u201c\u2018] | \s$ | (^|\s)(and|or|then)(\s|$) | ^not\s | \s(is|not)$
    | missing\) | ^(always|else)$ | \s[<>=!]+(\s|$) | \sin\s\{
    | \sis\s(not\s)?(missing|anything)""",
    re.IGNORECASE | re.VERBOSE,
)
_MISREAD_IN_SET = re.compile(r"""^$|^[\s"`\u201c\u2018]|\s$|[,{}']""")


def format_condition(condition: Condition, float_precision: int | None = None) -> str:
    """Write a condition, such as ``18 < age <= 65`` or ``job in {clerk, cook} (or missing)``.

    Numbers are exact, unless ``float_precision`` gives a number of decimals.
    """
    if condition.statement is not None:
        return _printable(condition.statement)
    is_column = condition.node is None and not condition.shared
    name = format_name(condition.feature) if is_column else _printable(condition.feature)
    low = None if condition.above is None else format_value(condition.above, float_precision)
    high = None if condition.at_most is None else format_value(condition.at_most, float_precision)
    if condition.one_of == ():
        return f"{name} is missing"
    text = ""
    if low and high:
        text = f"{low} < {name} <= {high}"
    elif low or high:
        text = f"{name} > {low}" if low else f"{name} <= {high}"
    if condition.one_of or condition.none_of:
        among = _membership(name, condition)
        text = f"{text} and {among}" if text else among
    if not text:
        return f"{name} is {'anything' if condition.missing else 'not missing'}"
    if not condition.mentions_missing:
        return text
    return f"{text} ({'or' if condition.missing else 'not'} missing)"


@lru_cache(4096)  # A tree names each column many times.
def format_name(name: str) -> str:
    """Write a column's name, in quotes if it could be read as more than a name."""
    return repr(name) if _MISREAD.search(name) else _printable(name)


def format_name_in_sum(name: str) -> str:
    """Write a column's name in a sum, in backticks if it could be read as arithmetic."""
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else "`" + name.replace("`", "``") + "`"


def sql_number(number: float) -> str:
    """Write a constant of SQL that no database rounds."""
    return f"CAST('{float(number)!r}' AS DOUBLE)"


def format_levels(levels: Any) -> str:
    """Write a set of levels or classes, quoting any that could be misread."""
    return "{" + ", ".join(map(_level, levels)) + "}"


def format_value(value: Any, float_precision: int | None = None) -> str:
    """Write a threshold or a label exactly, or a float to a number of decimals."""
    if isinstance(value, float):
        value = value if float_precision is None else round(value, float_precision)
        return repr(float(value) + 0.0).removesuffix(".0")
    if isinstance(value, datetime.timedelta):
        return _duration(value)
    return _printable(str(value))


def format_estimate(value: float, spread: float = 0.0) -> str:
    """Write a prediction to six significant digits, or to the unit if it has more.

    It gets further digits if they are needed to show a hundredth of ``spread``: how far apart
    the values lie that a reader will compare it with. What is only a rounding error beside
    ``spread`` is written as 0.
    """
    if not value or abs(value) < _ROUNDING * spread < math.inf:
        return "0"
    digits = 6
    if 0 < spread < abs(value) < min(1e12 * spread, math.inf):  # Beyond that, it is rounding.
        digits = max(
            digits, 3 + math.floor(math.log10(abs(value))) - math.floor(math.log10(spread))
        )
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e16 else f"{value:.{digits}g}"


def _duration(value: datetime.timedelta) -> str:
    """Write it in the largest unit of which it has two or more, and needs at most two decimals."""
    for name, seconds in _TIME_UNITS.items():
        unit = datetime.timedelta(seconds=seconds)
        if abs(value) >= 2 * unit and not value % (unit / 100):
            return f"{format_value(value / unit)} {name}"
    return f"{format_value(value.total_seconds())} s"


def _membership(name: str, condition: Condition) -> str:
    """Write a test of levels: as a name if it is true or false, and as a range if it is one."""
    levels, order = condition.one_of or condition.none_of, condition.order
    if len(levels) == 1 and levels[0] is True:
        return name if condition.one_of else f"not {name}"
    levels = tuple(filter(set(levels).__contains__, order)) or levels
    start = order.index(levels[0]) if levels[0] in order else 0
    stop = start + len(levels)
    if levels == order[start:stop]:
        if stop == len(order):
            return f"{name} {'>=' if condition.one_of else '<'} {_rank(order[start])}"
        if condition.one_of and len(levels) > 1:
            return f"{_rank(order[start])} <= {name} < {_rank(order[stop])}"
    return f"{name} {'in' if condition.one_of else 'not in'} {format_levels(levels)}"


def _level(level: Any) -> str:
    is_misread = isinstance(level, str) and _MISREAD_IN_SET.search(level)
    return repr(level) if is_misread else format_value(level)


def _rank(level: Any) -> str:
    """Write the end of a range of levels, which no braces set apart."""
    if isinstance(level, str) and (_MISREAD.search(level) or set(level) & set("<>=≤≥()[]#")):
        return repr(level)
    return _level(level)


def _printable(text: str) -> str:
    """Keep line breaks and terminal codes in users' text from acting as such."""
    return text if text.isprintable() else repr(text)
