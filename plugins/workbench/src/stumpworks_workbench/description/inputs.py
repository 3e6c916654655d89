"""What every format needs in order to read a column as the model does."""

import contextlib
import datetime
import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_TS
from stumpworks.toolkit import Column, Schema
from stumpworks_workbench.description.records import SeriesInput

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)


class Markers:
    """The user's markers of a missing value, as ``texts``, ``numbers`` and ``moments``."""

    def __init__(self, na: Any = ()) -> None:
        markers = np.array(na, object, ndmin=1).tolist()
        for marker in markers:
            if not isinstance(marker, str | numbers.Real | datetime.date):
                raise ValueError(f"A marker in na is text, a number or a date; got {marker!r}.")
        self.texts = list(dict.fromkeys(str(marker).strip() for marker in markers))
        self.numbers = [x for x in parsed(float, self.texts) if not math.isnan(x)]
        self.moments = parsed(datetime.datetime.fromisoformat, self.texts)

    def encoded(self, column: Column) -> list[float]:
        """Return the markers that a column could hold, as `as_double` gives them."""
        if column.has_dates:
            return [float(to_microseconds(moment)) for moment in self.moments]
        return [x - column.origin for x in self.numbers] if is_numeric(column) else []


def series_of(schema: Schema) -> SeriesInput | None:
    """Return what a model expects of its series, if it takes any."""
    if DATA_TYPE_TS not in schema.shapes:
        return None
    n_channels, length = schema.shapes[DATA_TYPE_TS]
    names = tuple(map(schema.series.channel_name, range(n_channels)))
    return SeriesInput(names, length, schema.series.interval, schema.series.least_values)


def series_text(series: SeriesInput) -> str:
    """Say how long a series is, and how it is sampled."""
    rate = "evenly spaced, at the rate of the training series"
    if series.interval:
        rate = f"one every {series.interval:.6g} s ({1 / series.interval:.6g} Hz)"
    return f"{series.length} samples, {rate}"


def is_numeric(column: Column) -> bool:
    """Tell whether a column may be stored as floats, and so hold NaN."""
    return column.kind == "number" or bool(column.level_types - {str})


def takes_text(column: Column, form: str) -> bool:
    """Tell whether a format with fixed types takes a column as text, and not as a double."""
    if str in column.level_types and len(column.level_types) > 1:
        raise ValueError(f"The column {column.name!r} mixes text and numbers, which {form} cannot.")
    if any(not isinstance(level, str) and float(level) != level for level in column.levels):
        raise ValueError(f"The column {column.name!r} has levels too large for a double in {form}.")
    return str in column.level_types


def as_double(value: Any, column: Column) -> float:
    """Convert a cell that is not text: a time to microseconds, and an integer less the origin."""
    if value is None or column.kind == "empty":
        return math.nan
    if isinstance(value, datetime.date | datetime.timedelta):
        return float(to_microseconds(value))
    return float(value - column.origin)


def double_text(column: Column) -> str:
    """Say what `as_double` makes of a column."""
    if column.has_dates:
        return f"microseconds since 1970{', in UTC' if column.zoned else ''}"
    if column.kind == "duration":
        return "microseconds"
    return f"an integer less {column.origin}" if column.origin else "a number"


def to_microseconds(value: datetime.date | datetime.timedelta) -> int:
    """Count the microseconds of a duration, or since 1970. A moment without a zone is in UTC."""
    if isinstance(value, datetime.date):
        moment = datetime.datetime.fromisoformat(value.isoformat())
        value = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH
    return value // _MICROSECOND


def parsed(parse: Callable[[str], Any], texts: Iterable[str]) -> list[Any]:
    """Return the values of those texts that a function can parse."""
    values = []
    for text in texts:
        with contextlib.suppress(ValueError):
            values.append(parse(text))
    return values
