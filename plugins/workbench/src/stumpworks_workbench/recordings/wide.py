"""A wide table: a row for each recording, and a numbered column for each channel and step."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stumpworks import Recordings
from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.recordings.layout import Layout
from stumpworks_workbench.recordings.ordering import recording_ids

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_MONTH = re.compile(
    r"(?i)jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?"
)
_MARK_OF_TIME = re.compile(r"(?i)(^|[\W_])(t|ts|time|step|column)[\W_]*$")
# Fewer numbered columns than these are no channel; are static beside one; are no sure sign of one.
_FEWEST_STEPS, _FEWEST_IN_DOUBT, _FEWEST_UNASKED = 3, 8, 24
_SAME_STEPS = 0.9

Steps = dict[tuple[str, str], dict[float, str]]


def is_plainly_wide(table: pl.DataFrame) -> bool:
    """Tell whether a table holds series beyond doubt: several long channels, or numbered times."""
    found = {key: s for key, s in _numbered(_numeric(table)).items() if len(s) >= _FEWEST_UNASKED}
    if len(found) == 1:
        return bool(re.fullmatch(r"(?i)(t|ts|time|step)[\W_]*", "".join(*found)))
    return len({frozenset(steps) for steps in found.values()}) == 1


def has_steps(table: pl.DataFrame) -> bool:
    """Tell whether enough columns are numbered to be time steps."""
    return any(len(steps) >= _FEWEST_IN_DOUBT for steps in _numbered(_numeric(table)).values())


def find_channels(table: pl.DataFrame, layout: Layout) -> Layout:
    """Add the channels and the static columns that the names of some features show."""
    numeric = _numeric(table)
    found = _numbered(numeric)
    most = max(map(len, found.values()), default=0)
    if len(unnamed := [name for name in numeric if not re.search(r"[^\W\d_T]|^\D", name)]) > most:
        found, most = {("", ""): dict(enumerate(unnamed))}, len(unnamed)  # Dates, or times of day.
    if len(months := [name for name in numeric if _MONTH.fullmatch(name)]) > most:
        found, most = {("", ""): dict(enumerate(months))}, len(months)
    if most < _FEWEST_STEPS:
        raise ValueError(
            "No columns are numbered as time steps, such as x_0, x_1, x_2. If each row is a "
            "recording, number them. If it is a time step, pass --series with the column that "
            "the rows of one recording share."
        )
    channels = {key: steps for key, steps in found.items() if len(steps) >= _SAME_STEPS * most}
    numbers = sorted(set().union(*channels.values()))
    rivals = [steps for steps in found.values() if len(steps) >= _FEWEST_IN_DOUBT]
    if len(rivals) > len(channels) or most < _SAME_STEPS * len(numbers):
        ranges = [f"{s[min(s)]} to {s[max(s)]}" for s in rivals or channels.values()]
        raise ValueError(
            f"The numbered columns {quoted(ranges)} do not have the same steps, so they are not "
            "channels of one series. Delete or rename those that are no time steps."
        )
    columns = tuple(tuple(map(steps.get, numbers)) for steps in channels.values())
    names = tuple(_channel_name(*key) for key in channels)
    names = names if all(names) and len(set(names)) == len(names) else ()
    layout = replace(layout, columns=columns, channels=names)
    measured = set(layout.measured)
    static = [c.name for c in table if c.name not in measured and not c.dtype.is_temporal()]
    return replace(layout, static=tuple(static))


def wide_series(table: pl.DataFrame, layout: Layout) -> Recordings:
    """Return each row as a series."""
    values = np.full((len(table), len(layout.columns), len(layout.columns[0])), np.nan)
    for channel, names in enumerate(layout.columns):
        steps = {
            j: table[name].cast(pl.Float64) for j, name in enumerate(names) if name is not None
        }
        values[:, channel, list(steps)] = pl.DataFrame(list(steps.values())).to_numpy()
    if not layout.ids or not set(layout.ids) <= set(table.columns):
        return Recordings(values, layout.channels, ids=range(1, len(table) + 1))
    if (ids := recording_ids(table, layout)).is_duplicated().any():
        raise ValueError(
            f"Each row is a whole recording, but {layout.series!r} repeats. For the person or "
            "machine that several recordings are from, pass --entity."
        )
    return Recordings(values, layout.channels, ids=ids)


def as_long(table: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Give each step a row, so that it can be cut into windows."""
    if layout.series is None:
        raise ValueError("To cut each row into windows, name the column of its id with --series.")
    values, measured = wide_series(table, layout).values, set(layout.measured)
    is_known = ~np.isnan(values).all(axis=1)
    is_known[:, 0] = True
    lengths = values.shape[2] - is_known[:, ::-1].argmax(axis=1)
    rows, steps = np.nonzero(np.arange(values.shape[2]) < lengths[:, None])
    channels = map(pl.Series, layout.as_long().channels, values[rows, :, steps].T)
    return pl.DataFrame(
        [*(column[rows] for column in table if column.name not in measured), *channels]
    )


def _numeric(table: pl.DataFrame) -> list[str]:
    return [name for name, dtype in table.schema.items() if dtype.is_numeric()]


def _numbered(names: Sequence[str]) -> Steps:
    """Group names by the text around their last number, or their first if that groups more."""
    readings = []
    for position in -1, 0:
        found: Steps = defaultdict(dict)
        for name in names:
            if numbers := list(_NUMBER.finditer(name)):
                number = numbers[position]
                before, after = name[: number.start()], name[number.end() :]
                # As in t-3, t-2, t-1, and in lags, which count back.
                is_back = re.search(r"(?i)(^|[\W_])(t-|lag[\W_]*)$|^-$", before)
                found[before, after][float(number[0]) * (-1 if is_back else 1)] = name
        readings.append(found)
    return max(readings, key=lambda found: max(map(len, found.values()), default=0))


def _channel_name(before: str, after: str) -> str:
    parts = _MARK_OF_TIME.sub("", before), after
    return "_".join(filter(None, (part.strip(" _-.[]()") for part in parts)))
