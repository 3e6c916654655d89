"""A later file of recordings, streamed as the series that a model takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from stumpworks import DATA_TYPE_TS
from stumpworks.toolkit import Column, Schema
from stumpworks_workbench.files.by_schema import Batch, SchemaReader
from stumpworks_workbench.files.formats.opening import open_table
from stumpworks_workbench.files.names import name_key, quoted
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions
from stumpworks_workbench.files.values import as_text
from stumpworks_workbench.recordings import account
from stumpworks_workbench.recordings.cutting import Cutter
from stumpworks_workbench.recordings.layout import Layout
from stumpworks_workbench.recordings.ordering import ID, TICK, in_order, spread_values, with_keys
from stumpworks_workbench.recordings.reading import (
    as_input,
    at_rate,
    locate,
    with_unit,
)
from stumpworks_workbench.recordings.stamps import is_like_time
from stumpworks_workbench.recordings.wide import as_long, find_channels, has_steps, wide_series

# A column may be wanted both typed and as it is written.
_WRITTEN = "\0written {}".format
_WORD = r"^\s*[^\W\d]"


@dataclass
class RecordingFile:
    """A long or wide table. ``notes`` grows as it is read.

    A long table takes memory for one batch and the unfinished windows, if each recording's rows
    are in order of time. Otherwise it is read whole.
    """

    path: Path
    layout: Layout
    static: tuple[Column, ...]
    options: ReadOptions
    habits: Mapping[str, str]
    notes: list[str] = field(default_factory=list)

    def batches(
        self, copy: Sequence[str], target: Column | None, optional: Sequence[str]
    ) -> Iterator[Batch]:
        """Yield the series. Their copied columns start with the id and a window's ends."""
        layout, ids = self.layout, self.layout.ids
        clock = [layout.time] if layout.time else []
        needed, wanted = ([], ids) if layout.columns and not layout.window else ([*ids, *clock], [])
        columns = (*map(Column, layout.measured), *self.static)
        reader = self._reader(
            columns, target=target, copy=[*needed, *copy], optional=[*wanted, *optional]
        )
        asked = {*copy, *optional}
        copied = [name for name in reader.copied if name in asked and name not in ids]
        if layout.columns and not layout.window:
            for table in self._tables(reader):
                lead = [table[name] for name in ids if name in table]
                yield self._batch(wide_series(table, layout), table, lead, copied, target)
        else:
            yield from self._cut(reader, copied, target)
        self.notes += reader.notes

    def _cut(
        self, reader: SchemaReader, copied: list[str], target: Column | None
    ) -> Iterator[Batch]:
        layout, tables, ends = self.layout.as_long(), self._tables(reader), None
        if self.layout.columns:
            tables = (as_long(table, self.layout) for table in tables)
        elif target or (ends := self._last_batches()) is None:
            tables = iter([pl.concat(tables, how="vertical_relaxed")])
        first = next(tables)
        first, scale = with_keys(first, layout := with_unit(first, layout))
        layout, notes = at_rate(table := in_order(first), layout, scale)
        targets, stamps = [target.name] if target else [], layout.time and _WRITTEN(layout.time)
        cutter = Cutter(layout, scale, [*layout.static, *map(_WRITTEN, copied), *targets])
        for number, later in enumerate(chain(tables, [None])):
            table = spread_values(table, layout.static, targets)
            unfinished = {n for n in table[ID].unique() if ends[n] > number} if ends else set()
            for cut in cutter.cut(table, unfinished):
                lead = locate(cut, layout, stamps)
                yield self._batch(cut.series, cut.columns, lead, copied, target)
            if later is not None:
                table = in_order(_continued(cutter.rest, with_keys(later, layout)[0], layout))
        self.notes += [*notes, *account.count_repairs(cutter.counts, layout)]

    def _batch(
        self,
        series: Any,
        table: pl.DataFrame,
        lead: list[pl.Series],
        copied: list[str],
        target: Any,
    ) -> Batch:
        if clash := set(copied) & {column.name for column in lead}:
            raise ValueError(f"Cannot keep {clash.pop()!r}: the output has such a column.")
        static = pl.DataFrame([table[name] for name in self.layout.static])
        columns = pl.DataFrame([*lead, *(table[_WRITTEN(name)].alias(name) for name in copied)])
        return Batch(as_input(series, static), table[target.name] if target else None, columns)

    def _reader(self, columns: tuple[Column, ...] = (), **wanted: Any) -> SchemaReader:
        clock = [self.layout.time] if self.layout.time else []
        schema = Schema((*columns, *map(Column, clock)), named=True)
        untyped = [*clock, *([] if self.layout.columns else self.layout.channels)]
        return SchemaReader(self.path, schema, self.options, self.habits, untyped=untyped, **wanted)

    def _tables(self, reader: SchemaReader) -> Iterator[pl.DataFrame]:
        for X, y, copied in reader:
            ids = [column for column in copied if column.name in self.layout.ids]
            written = [column.alias(_WRITTEN(column.name)) for column in copied]
            targets = [y.alias(reader.target.name)] if reader.target and y is not None else []
            yield pl.DataFrame([*X, *ids, *written, *targets])

    def _last_batches(self) -> dict[str, int] | None:
        """Return the last batch of each recording; None if some recording's time goes back."""
        layout, ends = self.layout, {}
        latest: dict[str, float] = {}
        if not layout.time and not layout.series:
            return {"1": sum(1 for _ in self._reader()) - 1}
        reader = self._reader(copy=layout.ids)
        tick = pl.col(TICK).drop_nulls()
        for number, table in enumerate(self._tables(reader)):
            table = with_keys(table, with_unit(table.head(1000), layout))[0]
            spans = table.group_by(ID).agg(
                first=tick.first(), last=tick.last(), back=(tick < tick.shift()).any()
            )
            for name, first, last, goes_back in spans.iter_rows():
                ends[name] = number
                if layout.time and first is not None:
                    if goes_back or first < latest.get(name, first):
                        return None
                    latest[name] = last
        return ends


def _continued(rest: pl.DataFrame, later: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Add a batch to the rows that wait for it. Without a time, its rows count on from theirs."""
    if not layout.time and len(rest):
        ids, counts = rest.group_by(ID).agg(pl.col(TICK).max() + 1)
        later = later.with_columns(pl.col(TICK) + later[ID].replace_strict(ids, counts, default=0))
    return pl.concat([rest, later], how="vertical_relaxed")


def find_layout(
    path: Path, schema: Schema, options: ReadOptions, given: SeriesOptions, target: str | None
) -> Layout:
    """Match a table to a model of series that was not fitted on one."""
    named, static = schema.series.channels, tuple(schema.names)
    known = [name for name in (given.series, given.time, target, *static) if name]
    source = open_table(path, [*known, *named], options)
    names, head = source.tidy_names(), next(source.data_rows()).head(100)
    unknown = [
        (n, c) for n, c in zip(names, head, strict=False) if name_key(n) not in map(name_key, known)
    ]
    # Only the names count, of the columns that hold no words.
    others = pl.DataFrame(
        {n: [0.5] for n, c in unknown if not as_text(c).str.contains(_WORD).all(ignore_nulls=False)}
    )
    layout = Layout(static=static, interval=schema.series.interval)
    has_channels = named and set(map(name_key, named)) <= set(map(name_key, names))
    if not has_channels and (has_steps(others) or not (given.series or given.window)):
        layout = replace(find_channels(others, layout), static=static, interval=None)
        channels = list(layout.as_long().channels)
    elif not given.series and not given.window:
        raise ValueError(f"Each row of {path} is a time step. Pass --series, --window, or both.")
    else:
        clocks = [c.name for c in others if is_like_time(c) and c.name not in named]
        time = clocks[0] if len(clocks) == 1 and not given.time else None
        channels = list(named or (name for name in others.columns if name != time))
        unit = 1.0 if layout.interval else None
        layout = replace(layout, time=time, channels=tuple(channels), unit=unit)
    if not named and len(channels) != (count := schema.shapes[DATA_TYPE_TS][0]):
        raise ValueError(
            f"The model's {count} channel(s) have no names, so {path} needs exactly so many, in "
            f"the order of training. It has {quoted(channels)}."
        )
    return layout
