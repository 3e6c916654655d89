"""Dates and durations as microseconds, counted from 1970 for a date. Finer parts round up."""

import datetime
import math

import numpy as np

DAY = 86_400_000_000
YEAR_1, YEAR_10000 = -719_162 * DAY, 2_932_897 * DAY
ROUND_TIMES = (DAY, DAY // 24, 60_000_000, 1_000_000, 1_000, 1)

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


def encode_times(times: np.ndarray) -> np.ndarray:
    """Convert an array of dates or durations, with NaN for NaT."""
    floored = times.astype(f"{times.dtype.kind}8[us]")
    ticks = floored.astype(np.int64) + (floored < times)
    return np.where(np.isnat(times), np.nan, ticks)


def encode_duration(duration: datetime.timedelta) -> float:
    """Convert one duration."""
    return float(-(-duration // _MICROSECOND))


def encode_moment(moment: datetime.date) -> float:
    """Convert one date or moment. A time with a zone is taken in UTC."""
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    if moment.tzinfo is not None:
        moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return float(-((_EPOCH - moment) // _MICROSECOND))


def decode_duration(microseconds: float) -> datetime.timedelta:
    """Invert `encode_duration`."""
    return math.floor(microseconds) * _MICROSECOND


def decode_moment(microseconds: float) -> datetime.datetime:
    """Invert `encode_moment`."""
    return _EPOCH + decode_duration(microseconds)
