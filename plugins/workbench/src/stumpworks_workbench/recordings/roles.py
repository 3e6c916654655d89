"""Which columns of a long table are channels, which are static, and which is the time."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.files.values import count_levels
from stumpworks_workbench.recordings.layout import Layout
from stumpworks_workbench.recordings.ordering import RECORDING, TICK, varying_columns
from stumpworks_workbench.recordings.stamps import guess_unit, is_like_time

_SAMPLE, _MOST_COLUMNS = 100_000, 8
_FEWEST_IDS, _SHORTEST = 5, 20
_NEARLY_ALL = 0.9


def find_time(table: pl.DataFrame, series: str | None, names: Sequence[str]) -> str | None:
    """Return the column that is named or typed like stamps and acts like them, if there is one."""
    found = [n for n in names if is_like_time(table[n]) and _step(table, series, n) is not None]
    others = [] if found else [n for n in names if table[n].dtype.is_numeric()][:_MOST_COLUMNS]
    rivals = found if len(found) > 1 else [n for n in others if _step(table, series, n, _SHORTEST)]
    if unsorted := [name for name in rivals if not _is_sorted(table, series, name)]:
        raise ValueError(
            f"The rows are not in the order of {quoted(unsorted)}, which may hold the time. Name "
            "the time with --time, or keep the rows' order with --no-time."
        )
    # A clock tells the rate, and a counter does not.
    return min(found, key=lambda name: guess_unit(table[name]) is None, default=None)


def find_roles(
    table: pl.DataFrame, layout: Layout, features: Sequence[str], numbers: Collection[str]
) -> tuple[Layout, dict[str, str]]:
    """Add the channels and the static columns of ordered rows. Say why others are left out.

    The ``numbers`` are channels even if they look like a counter or an id.
    """
    varying, channels, static, left_out = set(varying_columns(table, features)), [], [], {}
    n_recordings = table[RECORDING][-1] + 1
    unsure = [] if layout.series else [table[name] for name in features if name not in numbers]
    if ids := [column.name for column in unsure if _may_be_ids(column, ()) and _blocks(column)]:
        raise ValueError(
            f"The column {ids[0]!r} seems to tell recordings apart. Pass --series {ids[0]!r}. If "
            "the file is one recording, name the column with --drop, or as a channel with --number."
        )
    for name in features:
        column = table[name]
        is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
        if name in varying and is_number and (name in numbers or not _is_clock(table, name)):
            channels.append(name)
        elif (
            name in varying
            and not (is_number or column.dtype.is_temporal())
            and _alternates(column)
        ):
            raise ValueError(
                f"The column {name!r} changes from row to row, as if each row held one sensor. "
                "Give each sensor a column of its own, or leave this one out with --drop."
            )
        elif name in varying:
            is_time = is_number or column.dtype.is_temporal()
            left_out[name] = "a clock or counter" if is_time else "text that changes in a recording"
        elif column.dtype.is_temporal() or not column.count():
            left_out[name] = "a date" if column.count() else "empty"
        elif (n_values := count_levels(column)) == 1:
            left_out[name] = "constant"
        elif not is_number and n_values == n_recordings >= _FEWEST_IDS:
            left_out[name] = "another id"
        else:
            static.append(name)
    if not channels:
        raise ValueError(
            f"No column of numbers changes within a value of {layout.series!r}, so the table has "
            "no channel. --series names the column that the rows of one recording share."
        )
    return replace(layout, channels=tuple(channels), static=tuple(static)), left_out


def suspect_long_table(columns: pl.DataFrame, target: pl.Series, is_asked: bool) -> str | None:
    """Return the options that would read a table as recordings, if it seems to hold some.

    Unless series are asked for, that needs a target that holds for many steps on end, and steps
    that are no days or months. Otherwise the rows are a panel, which is an ordinary table.
    """
    target = target.alias("\0target")
    times = [column.name for column in columns if is_like_time(column)][:3]
    table = columns.with_columns(target)
    head = table.head(_SAMPLE)
    ids = [c.name for c in head if c.name not in (*times, target.name) and _may_be_ids(c, times)]
    for time in times:
        for series in [*sorted(ids, key=lambda name: -_likeness_to_ids(head[name]))[:8], None]:
            if _is_sampled(table, series, time, target.name, is_asked):
                return (
                    f"--series {series!r} --time {time!r}"
                    if series
                    else f"--time {time!r} --window N"
                )
    for series in ids:
        if count := _blocks(head[series]):
            y = head[target.name]
            holds = (y.rle_id().diff() <= head[series].rle_id().diff()).all()
            if is_asked or (holds and count > 2 * y.n_unique()):
                return f"--series {series!r}"
    return None


def _alternates(column: pl.Series) -> bool:
    head = column.head(_SAMPLE).drop_nulls()
    return (
        head.rle_id()[-1] > len(column.head(_SAMPLE)) / 2 > 2 * head.n_unique()
        if len(head)
        else False
    )


def _blocks(column: pl.Series) -> int:
    """Count the values of a column, if each fills one long run of rows and they are several."""
    n_runs = column.rle_id()[-1] + 1
    is_blocks = _FEWEST_IDS <= n_runs <= len(column) / _SHORTEST and n_runs == column.n_unique()
    return n_runs * is_blocks


def _may_be_ids(column: pl.Series, times: Sequence[str]) -> bool:
    if column.dtype.is_float() and ((head := column.head(100)) != head.floor()).any():
        return False
    if not times:  # Then only rows that follow one another can be a recording.
        return column.head(_SHORTEST).n_unique() <= 2
    return column.dtype != pl.Boolean and column.n_unique() <= len(column) / _SHORTEST


def _likeness_to_ids(column: pl.Series) -> int:
    """Rank the finest text first, and then the coarsest numbers, since channels have many."""
    return -column.n_unique() if column.dtype.is_numeric() else column.n_unique()


def _is_sampled(
    table: pl.DataFrame, series: str | None, time: str, target: str, is_asked: bool
) -> bool:
    if (step := _step(table, series, time, _SHORTEST)) is None:
        return False
    if is_asked:
        return True
    stamps = table[time]
    is_calendar = any(word in time.lower() for word in ("day", "hour", "hr"))
    is_quick = step < 60e6 if stamps.dtype.is_temporal() else not is_calendar
    if series is None:  # One clock: only a rate of several samples a second tells.
        is_quick &= step < (1e6 if stamps.dtype.is_temporal() else 1)
    rows = _some_recordings(table, series, [time, target]).sort(*filter(None, [series]), time)
    n_runs = rows[target].rle_id()[-1] + 1
    return is_quick and n_runs <= len(rows) / (_SHORTEST / 2)


def _some_recordings(table: pl.DataFrame, series: str | None, names: list[str]) -> pl.DataFrame:
    rows = pl.DataFrame([table[name] for name in dict.fromkeys(filter(None, [series, *names]))])
    if series is None or len(rows) <= _SAMPLE:
        return rows
    ids = rows[series].head(_SAMPLE).unique(maintain_order=True).head(_SHORTEST)
    return rows.filter(rows[series].is_in(ids.implode()))


def _step(table: pl.DataFrame, series: str | None, time: str, shortest: int = 2) -> float | None:
    """Return the usual step of a column, if it acts like the time within each recording."""
    rows = _some_recordings(table, series, [time]).drop_nulls()
    stamps = rows[time]
    if stamps.dtype.is_temporal() and len(stamps):
        stamps = (stamps - stamps.first()).dt.total_microseconds()
    stamps = stamps.cast(pl.Float64)
    if series:
        ids, stamps = pl.DataFrame({"id": rows[series], "time": stamps}).sort("id", "time")
        steps = np.diff(stamps.to_numpy())[np.diff(ids.rle_id().to_numpy()) == 0]
    else:
        steps = np.diff(np.sort(stamps.to_numpy()))
    if not steps.size or len(rows) < shortest * (len(rows) - len(steps)):
        return None
    usual = np.median(steps)
    # A reading named t, for temperature, has steps of every size between its sorted values.
    is_even = np.mean(np.abs(steps - usual) <= usual / 2) > 0.6
    is_stamps = np.mean(steps > 0) > _NEARLY_ALL and (is_even or _is_sorted(rows, series, time))
    return float(usual) if is_stamps else None


def _is_sorted(table: pl.DataFrame, series: str | None, time: str) -> bool:
    rows = _some_recordings(table, series, [time]).drop_nulls()
    parts = rows.partition_by(series) if series else [rows]
    # A count down to an event follows the rows' order too.
    return any(
        all(part[time].is_sorted(descending=down) for part in parts[:100]) for down in (False, True)
    )


def _is_clock(table: pl.DataFrame, name: str) -> bool:
    """Tell whether a column rises by the same amount with each row, or with each tick."""
    rows = table.head(_SAMPLE).select(RECORDING, TICK, name).drop_nulls().cast(pl.Float64)
    recording, ticks, values = np.diff(rows.to_numpy(), axis=0).T
    is_step = (recording == 0) & (ticks > 0)
    if is_step.sum() < _SHORTEST:
        return False
    return any(
        np.mean(np.abs(rise - np.median(rise)) < 0.05 * np.median(rise)) > _NEARLY_ALL
        for rise in (values[is_step], values[is_step] / ticks[is_step])
    )
