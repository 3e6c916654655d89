"""A column of time stamps: its unit, and the sampling interval that it shows."""

import re
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from stumpworks.toolkit import format_value
from stumpworks_workbench.files.parsing.guessing import SERIAL_DAYS
from stumpworks_workbench.recordings.resampling import JITTER

_UNITS = {
    "ns|nanos?|nanoseconds?": 1e-9,
    "us|µs|usecs?|micros?|microseconds?": 1e-6,
    "ms|msecs?|millis?|milliseconds?": 1e-3,
    "s|secs?|seconds?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "days?": 86400.0,
}
_NAMES = "t|ts|time|timestamps?|stamp|datetime|elapsed|steps?|timestep|samples?|frame|tick|cycle"
_FILLERS = "in|since|start|unix|epoch|utc|index|idx|no|nr|number"
_CLOCKS = "t|ts|time|timestamps?|elapsed"
# The seconds from 1970 to 2001 and to 2100.
_EPOCH = 1e9, 4.1e9
# Recordings this much slower than the rest set the rate, if they are this share of all.
SLOWER, _SLOW_SHARE = 1.5, 0.1
_EVEN_SHARE, _DROPOUT = 2 / 3, 15


def is_like_time(column: pl.Series) -> bool:
    """Tell whether a column is typed or named like time stamps."""
    words = [word for word in _words(column.name) if not re.fullmatch(_FILLERS, word)]
    known = "|".join([_NAMES, *_UNITS])
    is_named = bool(words) and all(re.fullmatch(known, word) for word in words)
    is_named |= bool(re.search(rf"[(\[]({'|'.join(_UNITS)})[)\]]", column.name))
    return column.dtype.is_temporal() or (is_named and column.dtype.is_numeric())


def guess_unit(stamps: pl.Series) -> float | None:
    """Return the seconds that stamps count as 1: by their type, their name, or their size."""
    if stamps.dtype.is_temporal():
        return 1.0
    if not stamps.dtype.is_numeric():
        example = stamps.drop_nulls().first()
        raise ValueError(f"The time {stamps.name!r} needs numbers or dates, but has {example!r}.")
    words = _words(stamps.name)
    for pattern, seconds in _UNITS.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return seconds
    numbers: Any = stamps.cast(pl.Float64)
    for seconds in 1.0, 1e-3, 1e-6, 1e-9:
        if _EPOCH[0] <= (numbers.median() or 0) * seconds <= _EPOCH[1]:
            return seconds
    steps = numbers.head(1000).unique().sort().diff()
    if SERIAL_DAYS[0] <= (numbers.median() or 0) <= SERIAL_DAYS[1] and (steps.median() or 1) < 1e-3:
        return 86400.0
    has_fractions = (numbers != numbers.floor()).any()
    return 1.0 if has_fractions and any(re.fullmatch(_CLOCKS, word) for word in words) else None


def as_ticks(stamps: pl.Series, unit: float | None) -> tuple[pl.Series, float]:
    """Return stamps as numbers that are exact, and the time that they count as 1."""
    if stamps.dtype == pl.Date:
        return stamps.to_physical().cast(pl.Int64), 86400.0
    if stamps.dtype.is_temporal():
        ticks = getattr(stamps.dtype, "time_unit", "ns")
        return stamps.to_physical(), {"ns": 1e-9, "us": 1e-6, "ms": 1e-3}[ticks]
    return stamps.cast(pl.Int64 if stamps.dtype.is_integer() else pl.Float64), unit or 1.0


def estimate_interval(recording: np.ndarray, ticks: np.ndarray, slowest: bool) -> float | None:
    """Return the usual step between sorted stamps, or that of the ``slowest`` recordings."""
    steps = np.diff(ticks)
    is_step = (steps > 0) & (recording[1:] == recording[:-1])
    if not is_step.any():
        return None
    steps = steps[is_step]
    interval = _usual(steps)
    # No interpolation gives a slow recording the detail of a fast one.
    if slowest and (is_long := steps > SLOWER * interval).any():
        counts = np.bincount(recording := recording[1:][is_step])
        is_slow = np.bincount(recording[is_long], minlength=len(counts)) > 0.9 * counts
        if is_slow.sum() >= _SLOW_SHARE * np.count_nonzero(counts):
            interval = _usual(steps[is_slow[recording]])
    return interval


def format_rate(interval: float, unit: float | None) -> str:
    """Word a sampling interval."""
    if not unit:
        return f"one step in {interval:.4g}"
    return f"{1 / interval:.4g} Hz" if interval <= 1 else f"one step in {format_seconds(interval)}"


def format_seconds(seconds: float) -> str:
    """Word a measured length of time."""
    if 120 <= seconds < timedelta.max.total_seconds():
        return format_value(timedelta(seconds=round(seconds)))
    return f"{seconds:.4g} s"


def _usual(steps: np.ndarray) -> float:
    """Average the steps near the median, since stamps are rounded; or all but dropouts."""
    median = np.quantile(steps[:: len(steps) // 100_000 | 1], 0.5, method="lower")
    is_near = abs(steps - median) <= JITTER * median  # Unlike np.abs, it reuses the array.
    is_even = is_near.mean() >= _EVEN_SHARE
    return float(steps[is_near if is_even else steps <= _DROPOUT * median].mean())


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
