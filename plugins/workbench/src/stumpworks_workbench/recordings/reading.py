"""From a table of recordings to what a model takes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from stumpworks import Modalities, Recordings
from stumpworks_workbench.files.names import find_columns, quoted
from stumpworks_workbench.modelling.saved import load_model
from stumpworks_workbench.recordings import account
from stumpworks_workbench.recordings.cutting import Cut, Cutter, check_size, join
from stumpworks_workbench.recordings.frames import as_table
from stumpworks_workbench.recordings.layout import Layout
from stumpworks_workbench.recordings.ordering import (
    ID,
    RECORDING,
    TICK,
    in_order,
    order_of_ids,
    recording_ids,
    spread_values,
    varying_columns,
    with_keys,
)
from stumpworks_workbench.recordings.roles import find_roles, find_time, suspect_long_table
from stumpworks_workbench.recordings.stamps import (
    SLOWER,
    estimate_interval,
    format_rate,
    guess_unit,
)
from stumpworks_workbench.recordings.wide import (
    as_long,
    find_channels,
    has_steps,
    is_plainly_wide,
    wide_series,
)

_FAR_TOO_SHORT, _FAR_FASTER = 0.1, 500


@dataclass(frozen=True)
class SeriesTable:
    """A table's recordings, with a row for each recording or window. Printing it tells how.

    Attributes
    ----------
    X : Recordings or Modalities
        A model's input: the series, beside any static columns.
    y : ndarray or None
        The targets.
    groups : ndarray or None
        For ``cv_groups``: each row's entity, or else each window's recording.
    index : polars.DataFrame
        Each row's id, the ``start`` and ``end`` of a window, and the columns that were named.
    layout : Layout
        How the table was read. Pass it as ``like`` to read another in the same way.
    summary, notes : list of str
        The same in words, and what was merged, resampled or left out.
    """

    X: Any
    y: np.ndarray | None
    groups: np.ndarray | None
    index: pl.DataFrame
    layout: Layout
    summary: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join([*self.summary, *self.notes])


def read_recordings(
    table: Any,
    target: str | None = None,
    *,
    series: str | None = None,
    time: str | bool | None = None,
    window: int | None = None,
    step: int | None = None,
    entity: str | None = None,
    channels: Collection[str] = (),
    keep: Sequence[str] = (),
    like: Layout | str | PathLike[str] | None = None,
) -> SeriesTable:
    """Read a long or a wide table as evenly sampled series, as ``stumpworks fit`` does.

    Parameters
    ----------
    table : frame, or list or dict of frames
        A row for each time step, in any order; or for each recording, with numbered columns.
    target : str, optional
        The column to predict. With it, series without a target or far too short are left out.
    series : str, optional
        The column of the recordings' ids. Those of a long table come sorted by it.
    time : str or False, optional
        The column of time stamps. By default one is looked for. False keeps the rows' order.
    window, step : int, optional
        The time steps in a window, and from one window to the next: by default as many.
    entity : str, optional
        The column of the people or machines that have several recordings each.
    channels : collection of str
        Columns that are channels, even if they look like a counter or an id.
    keep : sequence of str
        Columns to copy to ``index``, and not to learn from.
    like : Layout or path, optional
        The layout of training, or a model that ``stumpworks fit`` saved.

    Returns
    -------
    SeriesTable
    """
    like = like if like is None or isinstance(like, Layout) else _saved_layout(Path(like))
    layout = overridden(like or Layout(), series, time, window, step)
    table, series = as_table(table, layout.series)
    layout, carried = replace(layout, series=series), _given(target, entity, *keep)
    roles = _given(*layout.ids, layout.time, *carried)
    table = _spelt_as(table, _given(*roles, *channels, *layout.measured, *layout.static))
    features = [name for name in table.columns if name not in roles]
    if like is None and series and entity and _is_nested(table, series, entity):
        layout = replace(layout, within=entity)
    if like is None and _is_wide(table, layout, features, target):
        carried += _given(layout.time)  # It dates whole recordings.
        layout = find_channels(_columns(table, features), replace(layout, time=None))
    elif like is None and time is None:
        layout = replace(
            layout,
            time=find_time(
                table.with_columns(recording_ids(table, layout)), series and ID, features
            ),
        )
    left_out: dict[str, str] = {}
    notes: list[str] = []
    if layout.columns and not layout.window:
        X, index = wide_series(table, layout), _columns(table, _given(*layout.ids, *carried))
        static = _columns(table, layout.static)
    else:
        table = as_long(table, layout) if layout.columns else table
        table, scale = with_keys(table, long := with_unit(table, layout.as_long()))
        table = in_order(table)
        if not long.channels:
            features = [name for name in features if name != long.time]
            long, left_out = find_roles(table, long, features, channels)
        _check_target(table, long, target)
        long, notes = at_rate(table, long, scale)
        layout = layout if layout.columns else long
        X, static, index = _cut_all(table, long, scale, carried, notes)
    rows = _usable_rows(X, index[target], layout, notes) if target else np.arange(len(X))
    if not layout.columns:  # So that the order of the table's rows changes nothing.
        rows = rows[order_of_ids(np.asarray(X.ids)[rows])]
    if not np.array_equal(rows, np.arange(len(X))):
        X, index, static = X[rows], index[rows], static[rows] if static.width else static
    return SeriesTable(
        as_input(X, static),
        index[target].to_numpy() if target else None,
        _groups(X, index[entity] if entity else None, layout),
        index,
        layout,
        account.describe(X, layout, left_out, table.schema),
        notes,
    )


def overridden(
    layout: Layout,
    series: str | None,
    time: str | bool | None,
    window: int | None,
    step: int | None,
) -> Layout:
    """Apply the user's options to the layout of training. Its windows' length has to stay."""
    if window and layout.window and window != layout.window:
        raise ValueError(
            f"The model was fitted on windows of {layout.window:,} steps, and neither its rules "
            f"nor its guarantee hold for {window:,}. Only --step may change."
        )
    if time is False or (isinstance(time, str) and time != layout.time):
        layout = replace(layout, time=time or None)
    given = {"series": series, "window": window, "step": step}
    return replace(layout, **{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]


def with_unit(table: pl.DataFrame, layout: Layout) -> Layout:
    """Add the unit of this table's stamps, which need not be that of training."""
    if layout.time is None:
        return layout
    stamps = table[layout.time]
    unit = guess_unit(stamps)
    if layout.interval is None or (layout.unit is None and stamps.dtype.is_temporal()):
        return replace(layout, unit=unit, interval=None)
    return replace(layout, unit=layout.unit and (unit or layout.unit))


def at_rate(table: pl.DataFrame, layout: Layout, scale: float) -> tuple[Layout, list[str]]:
    """Learn the interval of ordered rows, or else check theirs against that of training."""
    timed = _columns(table, [RECORDING, TICK]).drop_nulls()
    ticks = estimate_interval(
        timed[RECORDING].to_numpy(), timed[TICK].to_numpy(), layout.interval is None
    )
    if layout.time is None or ticks is None:
        return layout, []
    interval = float(f"{ticks * scale:.5g}")
    if layout.interval is None:
        return replace(layout, interval=interval), []
    found, known = (format_rate(each, layout.unit) for each in (interval, layout.interval))
    if interval > SLOWER * layout.interval:
        raise ValueError(
            f"By {layout.time!r}, the samples come at {found}, and the model's came at {known}. "
            "Resampling cannot restore the detail that its rules read. If the stamps are in "
            "another unit, convert them; otherwise fit a model at this rate."
        )
    if interval < layout.interval / _FAR_FASTER:
        raise ValueError(
            f"By {layout.time!r}, the samples come at {found}, and the model's came at {known}. "
            "Convert the stamps to the unit of training, or else reduce the rate first."
        )
    is_other = abs(interval / layout.interval - 1) > 0.05
    return layout, [f"The samples come at {found}, and were resampled to {known}."] * is_other


def as_input(series: Recordings, static: pl.DataFrame) -> Any:
    """Return series, beside their static columns if they have any."""
    return Modalities(tabular=static, ts=series) if static.width else series


def join_inputs(inputs: Sequence[Any]) -> Any:
    """Put the batches of any input that a file gives one after another."""
    if len(inputs) == 1:
        return inputs[0]
    if isinstance(inputs[0], Modalities):
        parts = inputs[0].parts
        return Modalities(**{kind: join_inputs([X.parts[kind] for X in inputs]) for kind in parts})
    is_table = isinstance(inputs[0], pl.DataFrame)
    return pl.concat(inputs, how="vertical_relaxed") if is_table else join(inputs)


def locate(cut: Cut, layout: Layout, time: str | None) -> list[pl.Series]:
    """Return each series' id, and the stamps of a window's first and last samples."""
    columns = [cut.first[name] for name in layout.ids]
    if layout.window:
        columns += [cut.first[time or TICK].alias("start"), cut.last[time or TICK].alias("end")]
    return columns


def _given(*names: str | None) -> list[str]:
    return list(dict.fromkeys(name for name in names if name is not None))


def _columns(table: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """Pick columns by their very names, which ``select`` may take for patterns."""
    return pl.DataFrame([table[name] for name in names])


def _spelt_as(table: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    if not len(table):
        raise ValueError("The table has no rows.")
    found = find_columns(table.columns, names, "The table")
    return table.rename({table.columns[j]: name for j, name in zip(found, names, strict=True)})


def _saved_layout(path: Path) -> Layout:
    if (layout := load_model(path)[1].layout) is None:
        raise ValueError(f"{path} was not fitted on a table of recordings.")
    return layout


def _is_nested(table: pl.DataFrame, series: str, entity: str) -> bool:
    """Tell whether entities share ids of recordings, as when each has a run 1, 2 and 3."""
    pairs = _columns(table, _given(series, entity)).drop_nulls().unique()
    return bool(pairs[series].is_duplicated().any())


def _is_wide(table: pl.DataFrame, layout: Layout, features: list[str], target: str | None) -> bool:
    """Tell whether each row is a recording. Refuse time steps that have no recordings."""
    columns = _columns(table, features)
    if is_plainly_wide(columns):
        return True
    if layout.series is not None:
        ids = recording_ids(table, layout)
        return ids.head(1000).is_unique().all() and ids.is_unique().all()
    if layout.window:
        return False
    y = table[target] if target else pl.zeros(len(table), eager=True)
    others = pl.DataFrame([column for column in table if column.name != target])
    if options := suspect_long_table(others, y, is_asked=not has_steps(columns)):
        raise ValueError(f"Each row of the table seems to be a time step. Pass {options}.")
    return True


def _check_target(table: pl.DataFrame, layout: Layout, target: str | None) -> None:
    if target and not layout.window and varying_columns(table, [target]):
        labels = table.group_by(ID, maintain_order=True).agg(
            pl.nth(table.get_column_index(target)).drop_nulls().unique(maintain_order=True)
        )
        name, values = labels.filter(labels[target].list.len() > 1).row(0)
        raise ValueError(
            f"In recording {name!r}, the target {target!r} has {quoted(values, 3)}. If it changes "
            "within a recording, pass --window with the number of steps from which to predict it."
        )


def _cut_all(
    table: pl.DataFrame, layout: Layout, scale: float, carried: list[str], notes: list[str]
) -> tuple[Recordings, pl.DataFrame, pl.DataFrame]:
    """Return the series, their static columns and their index, and add notes on the repairs."""
    if layout.window:  # Refuse before the work.
        spare = np.bincount(table[RECORDING]) - layout.window
        n_windows = np.maximum(spare // (layout.step or layout.window) + 1, 1).sum()
        check_size((n_windows, len(layout.channels), layout.window))
    table = spread_values(table, layout.static, carried)
    cutter = Cutter(layout, scale, [*layout.static, *carried])
    [cut] = cutter.cut(table, at_once=np.inf)
    X, places, columns = cut.series, pl.DataFrame(locate(cut, layout, layout.time)), cut.columns
    index = pl.DataFrame(
        [*places, *(c for c in columns if c.name in set(carried) - {*places.columns})]
    )
    static = _columns(columns, layout.static)
    notes += account.count_repairs(cutter.counts, layout)
    return X, static, index


def _usable_rows(X: Recordings, y: pl.Series, layout: Layout, notes: list[str]) -> np.ndarray:
    counts = np.count_nonzero(~np.isnan(X.values).all(axis=1), axis=1)
    usual = np.median(counts[counts > 0]) if counts.any() else 1
    is_short = counts < max(2, layout.window / 2 if layout.window else _FAR_TOO_SHORT * usual)
    is_unlabelled = y.is_null().to_numpy() & ~is_short
    notes += account.count_left_out(X, is_short, is_unlabelled, y.name, layout)
    if (is_short | is_unlabelled).all():
        hint = f" Is any recording {layout.window:,} steps long?" if layout.window else ""
        raise ValueError(f"No series has both values and a target {y.name!r}.{hint}")
    return np.flatnonzero(~is_short & ~is_unlabelled)


def _groups(X: Recordings, entity: pl.Series | None, layout: Layout) -> np.ndarray | None:
    if entity is None:
        return X.ids if layout.window else None
    own = "\0" + pl.Series(range(len(X)) if X.ids is None else X.ids.tolist()).cast(pl.String)
    return entity.cast(pl.String).fill_null(own).to_numpy()
