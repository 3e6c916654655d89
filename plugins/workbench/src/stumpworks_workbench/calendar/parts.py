"""The parts of a date that recur."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

_HOUR, _DAY = 3600, 86_400
FIRST_SECOND, LAST_SECOND = -719_162 * _DAY, 2_932_897 * _DAY - 1  # Of the years 1 and 9999.


class Part(NamedTuple):
    """One part of a date.

    Attributes
    ----------
    of : callable
        Computes it from whole seconds since 1970.
    cycle : int
        The seconds after which it recurs, at most.
    field : str
        Its name in SQL's ``EXTRACT``.
    levels : tuple of str
        The names of its values, from 1, if a rule lists them. Else a rule has a threshold.
    """

    of: Callable[[np.ndarray], np.ndarray]
    cycle: int
    field: str
    levels: tuple[str, ...] = ()


def seconds_of(microseconds: np.ndarray) -> np.ndarray:
    """Return the whole seconds since 1970 of encoded dates, of which none is missing."""
    # As a float, the last microsecond of 9999, which often stands for "never", is in 10000.
    return np.minimum(microseconds.astype(np.int64) // 1_000_000, LAST_SECOND)


def _hour(seconds: np.ndarray) -> np.ndarray:
    return seconds // _HOUR % 24


def _weekday(seconds: np.ndarray) -> np.ndarray:
    return (seconds // _DAY + 3) % 7 + 1  # 1970 began on a Thursday.


def _day(seconds: np.ndarray) -> np.ndarray:
    return _days_and_months()[0].take(seconds // _DAY, mode="wrap")


def _month(seconds: np.ndarray) -> np.ndarray:
    return _days_and_months()[1].take(seconds // _DAY, mode="wrap")


@cache
def _days_and_months() -> tuple[np.ndarray, np.ndarray]:
    """Tabulate the 400 years after which the calendar repeats: NumPy's conversion is slow."""
    days = np.arange("1970-01-01", "2370-01-01", dtype="M8[D]")
    months = days.astype("M8[M]")
    return (days - months).astype(np.int8) + 1, (months.astype(int) % 12 + 1).astype(np.int8)


_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

PARTS = {
    "hour": Part(_hour, _DAY, "HOUR"),
    "weekday": Part(_weekday, 7 * _DAY, "ISODOW", _WEEKDAYS),
    "day": Part(_day, 31 * _DAY, "DAY"),
    "month": Part(_month, 366 * _DAY, "MONTH", _MONTHS),
}
