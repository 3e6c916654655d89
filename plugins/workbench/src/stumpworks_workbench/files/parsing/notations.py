"""The kinds of value that text can spell: numbers, dates and times of day."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import polars as pl

from stumpworks_workbench.files.parsing.spellings import (
    NO_DATE,
    NO_NUMBER,
    NO_TIME,
    Readings,
    read_dates,
    read_numbers,
    read_plain_dates,
    read_plain_numbers,
    read_times,
)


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


HOURS = "hours"
_MARKS = {".": "a decimal point", ",": "a decimal comma"}
_ORDERS = {"dmy": "the day first", "mdy": "the month first"}
NUMBERS = Notation("number", "decimal", _MARKS, read_numbers, read_plain_numbers, NO_NUMBER)
DATES = Notation("date", "date_order", _ORDERS, read_dates, read_plain_dates, NO_DATE)
TIMES = Notation("time", "clock", {HOURS: "8:30 as 8.5 hours"}, read_times, lambda *_: {}, NO_TIME)
