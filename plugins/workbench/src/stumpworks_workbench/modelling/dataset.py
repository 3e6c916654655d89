"""Labelled rows from a file, with the entities and the time by which they are divided."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
import polars as pl

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS
from stumpworks.toolkit import find_registered
from stumpworks_workbench.files.formats.opening import data_types_of, extension
from stumpworks_workbench.files.names import name_key
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parsing.units import CLOCK, as_duration
from stumpworks_workbench.files.training import ColumnAccount, TrainingTable, read_training_table
from stumpworks_workbench.files.values import column_named
from stumpworks_workbench.modelling.entities import different_rows, refuse_entities
from stumpworks_workbench.modelling.inputs import read_series
from stumpworks_workbench.modelling.saved import Reading, fingerprint_recordings
from stumpworks_workbench.modelling.targets import with_targets
from stumpworks_workbench.modelling.times import find_sorted_dates, with_dates
from stumpworks_workbench.recordings.layout import Layout
from stumpworks_workbench.recordings.reading import SeriesTable, read_recordings
from stumpworks_workbench.recordings.roles import suspect_long_table
from stumpworks_workbench.recordings.stamps import is_like_time
from stumpworks_workbench.recordings.wide import find_channels, has_steps, is_plainly_wide

# A group's column is kept as it is written, beside the same column as a feature.
_GROUP = "\0group "
_FEWEST_RECORDINGS = 5


@dataclass(frozen=True)
class Sampling:
    """The user's options on which rows belong together, on their order, weights and windows."""

    entity: str | None = None
    no_entity: bool = False
    time: str | None = None
    no_time: bool = False
    weight: str | None = None
    series: str | None = None
    window: int | None = None
    step: int | None = None


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from, and how they were read.

    If they are recordings, ``account`` says how the table held them, and ``shape`` is its shape.
    """

    name: str
    X: Any
    y: pl.Series
    reading: Reading
    groups: pl.DataFrame = field(default_factory=pl.DataFrame)
    columns: list[ColumnAccount] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    entity: pl.Series | None = None
    time: pl.Series | None = None
    weight: pl.Series | None = None
    account: list[str] = field(default_factory=list)
    shape: tuple[int, ...] = ()


def read_dataset(
    path: Path,
    target: str | None,
    options: ReadOptions,
    sampling: Sampling,
    stumps: Sequence[str] = (),
    **columns: Any,
) -> Dataset:
    """Read series from a .ts file or a .tsv file without a named target, and otherwise a table."""
    aside = [name for name in (sampling.entity, sampling.time, sampling.weight) if name is not None]
    kinds, is_cut = (
        data_types_of(path, options),
        any((sampling.series, sampling.window, sampling.step)),
    )
    if DATA_TYPE_TABULAR not in kinds or (DATA_TYPE_TS in kinds and target is None):
        if aside or is_cut or any(columns.values()):
            raise click.UsageError("A file of series has no named columns, and is not cut.")
        return _read_series(path, options)
    if target is None:
        raise click.UsageError("Name the column to predict with --target.")
    if is_cut:
        return _read_recordings(path, target, options, sampling, columns)
    table = read_training_table(path, target, options, aside=aside, **columns)
    is_asked = any(map(is_for_series, stumps))
    is_series = is_asked or (not stumps and is_plainly_wide(table.features))
    if (is_asked or not stumps) and not is_plainly_wide(table.features):
        _refuse_long_table(table, path, is_asked and not has_steps(table.features), sampling)
    X, y, groups = with_targets(table.features, table.target, table.copied, table.notes)
    others = with_targets(table.features, table.target, table.others, [])[2]
    reading = Reading(y.name, list(options.na), table.habits)
    dataset = Dataset(path.name, X, y, reading, groups, table.columns, table.notes)
    if sampling.weight is not None:
        dataset = replace(dataset, weight=_weights(column_named(others, sampling.weight, path)))
    dataset = _with_time(_with_entity(dataset, others, sampling), others, sampling, columns["drop"])
    if not is_series:
        return dataset
    read = read_recordings(dataset.X, like=find_channels(dataset.X, Layout()))
    if not sampling.entity and not sampling.no_entity:
        static = pl.DataFrame([dataset.X[name] for name in read.layout.static])
        refuse_entities(static, dataset.y, of_recordings=True)
    return _described(replace(dataset, X=read.X), read, table)


def is_for_series(stump: str) -> bool:
    """Tell whether a registered stump takes series, and no table."""
    kinds = find_registered("stump", stump).offer.data_types
    return DATA_TYPE_TS in kinds and DATA_TYPE_TABULAR not in kinds


def _refuse_long_table(
    table: TrainingTable, path: Path, is_asked: bool, sampling: Sampling
) -> None:
    columns = pl.DataFrame([*table.others, *table.features])
    if not (options := suspect_long_table(columns, table.target, is_asked)):
        return
    advice = f"Each row of {path} seems to be a time step. Pass {options} to learn from series"
    if is_asked or not (sampling.entity or sampling.no_entity):
        raise ValueError(f"{advice}, or --stump axis to predict from each row alone.")
    table.notes.append(f"{advice}. This model predicts from each row alone.")


def _read_recordings(
    path: Path, target: str, options: ReadOptions, sampling: Sampling, columns: dict[str, Any]
) -> Dataset:
    """Read a table that ``--series`` or ``--window`` describes."""
    aside = [
        name for name in (sampling.series, sampling.entity, sampling.weight) if name is not None
    ]
    time_key = name_key(sampling.time or "")
    dropped = [name for name in columns["drop"] if name_key(name) != time_key]
    table = read_training_table(path, target, options, aside=aside, **columns | {"drop": dropped})
    clocks = [c for c in table.features if CLOCK.format(c.name) in table.habits]
    wanted = {*map(name_key, aside), time_key} - {""}
    # Stamps that only count the rows were taken for an identifier.
    unread = [c for c in table.others if name_key(c.name) in wanted or is_like_time(c)]
    rows = pl.DataFrame([*table.features, *unread, table.target]).with_columns(
        *map(as_duration, clocks), *(c.alias(_GROUP + c.name) for c in table.copied)
    )
    series, entity, weight, time = (
        name and column_named(rows, name, path).name
        for name in (sampling.series, sampling.entity, sampling.weight, sampling.time)
    )
    grouped = [_GROUP + name for name in table.copied.columns]
    read = read_recordings(
        rows,
        table.target.name,
        series=series,
        time=False if sampling.no_time else time,
        window=sampling.window,
        step=sampling.step,
        entity=entity,
        channels=[column_named(rows, name, path).name for name in columns["number"]],
        keep=[*grouped, *filter(None, [weight])],
    )
    layout, index = read.layout, read.index
    y = index[table.target.name]
    groups = pl.DataFrame({name.removeprefix(_GROUP): index[name] for name in grouped})
    units, order = _units_and_order(read, entity, time)
    if series and not entity and not sampling.no_entity:
        firsts = rows[series].arg_unique()
        about = pl.DataFrame([*table.others, *(rows[name] for name in layout.static)]).drop(series)
        refuse_entities(
            about[firsts] if about.width else about, table.target[firsts], of_recordings=True
        )
    entity = entity or (None if units is None else layout.unit_of_windows)
    reading = Reading(
        y.name, list(options.na), table.habits, entity=entity, time=time if layout.columns else None
    )
    weights = _weights(index[weight]) if weight else None
    dataset = Dataset(path.name, read.X, y, reading, groups, [], table.notes, units, order, weights)
    return _described(dataset, read, table)


def _units_and_order(
    read: SeriesTable, entity: str | None, time: str | None
) -> tuple[pl.Series | None, pl.Series | None]:
    """Return each series' entity or recording, and its place in time, where these matter."""
    layout = read.layout
    order = read.index[time] if layout.columns and time else None
    if read.groups is None:
        return None, order
    units = pl.Series(read.groups.tolist())
    if entity or not layout.window or (count := units.n_unique()) >= _FEWEST_RECORDINGS:
        return units, order
    if count > 1:
        raise ValueError(
            f"Windows of {count} recordings cannot show how rules do on a new one, which needs "
            f"{_FEWEST_RECORDINGS}. A file of one recording is split in order of time instead."
        )
    if (layout.step or layout.window) < layout.window:
        raise ValueError(
            "With one recording, overlapping windows would be on both sides of a split. Leave "
            "out --step here, and pass it to predict."
        )
    return None, pl.Series(range(len(units)))


def _described(dataset: Dataset, read: SeriesTable, table: TrainingTable) -> Dataset:
    """Say how the table held the recordings. Of its columns, list those with a remark."""
    steps = set(read.layout.measured if read.layout.columns else ())
    remarked = [
        c
        for c in table.columns
        if c.name not in steps and (c.missing or c.detail or c.role.startswith("left out"))
    ]
    return replace(
        dataset,
        reading=replace(
            dataset.reading,
            layout=read.layout,
            fingerprint=fingerprint_recordings(read.X) if read.layout.window else None,
        ),
        columns=remarked,
        notes=[*dataset.notes, *read.notes],
        account=read.summary,
        shape=(len(table.target), len(table.columns)),
    )


def _read_series(path: Path, options: ReadOptions) -> Dataset:
    try:
        X, y = read_series(path, options)
    except ValueError as error:
        hint = " If this is a table, pass --target." if extension(path) == ".tsv" else ""
        raise ValueError(f"{error}{hint}") from error
    if y is None:
        raise ValueError(f"{path} has no labels to learn from.")
    notes: list[str] = []
    X, y, _ = with_targets(X, y, pl.DataFrame(), notes)
    account = ["Recordings: numbered from 1, in the order of the file."]
    return Dataset(path.name, X, y, Reading(na=list(options.na)), notes=notes, account=account)


def _with_entity(dataset: Dataset, others: pl.DataFrame, sampling: Sampling) -> Dataset:
    if sampling.entity is not None:
        entity = column_named(others, sampling.entity, dataset.name)
        return replace(dataset, entity=entity, reading=replace(dataset.reading, entity=entity.name))
    if not sampling.no_entity:
        rows = different_rows(dataset.X, dataset.y)
        given = [name for name in (sampling.time, sampling.weight) if name is not None]
        aside = [column_named(others, name, dataset.name).name for name in given]
        columns = pl.DataFrame([*others.drop(aside), *dataset.X])
        if len(rows) < len(columns):
            refuse_entities(columns[rows], dataset.y[rows])
        else:
            refuse_entities(columns, dataset.y)
    return dataset


def _with_time(
    dataset: Dataset, others: pl.DataFrame, sampling: Sampling, dropped: Sequence[str]
) -> Dataset:
    X, notes = dataset.X, dataset.notes
    if sampling.time is not None:
        time = column_named(others, sampling.time, dataset.name)
        if time.dtype in (pl.Date, pl.Datetime) and name_key(time.name) not in map(
            name_key, dropped
        ):
            X = X.with_columns(time)  # Its hour, weekday and month recur.
    else:
        dates = pl.DataFrame([*X, *with_dates(others)])
        if sampling.no_time or (found := find_sorted_dates(dates)) is None:
            return dataset
        time = found
        note = (
            f"The rows are sorted by {time.name!r}, so the earliest train the model, and the "
            "latest test it. To deal them at random, pass --no-time."
        )
        notes = [*notes, note]
    reading = replace(dataset.reading, time=time.name)
    return replace(dataset, X=X, reading=reading, notes=notes, time=time)


def _weights(column: pl.Series) -> pl.Series:
    if not column.dtype.is_numeric() or column.has_nulls() or (column < 0).any():
        raise ValueError(f"The weights in {column.name!r} must all be numbers, and none negative.")
    return column
