"""A later table, streamed in batches and typed as the model's training table was."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from stumpworks.toolkit import Column, Schema
from stumpworks_workbench.files.formats.opening import open_table
from stumpworks_workbench.files.formats.source import RECORD, Source
from stumpworks_workbench.files.names import find_columns, name_key, tidy
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parsing.guessing import Guesser
from stumpworks_workbench.files.parsing.parser import Cells, Parser
from stumpworks_workbench.files.parsing.spellings import DATES, HOURS, NUMBERS, TIMES, Readings
from stumpworks_workbench.files.parsing.units import (
    CLOCK,
    LOCAL,
    UNIT,
    ZONED,
    as_duration,
    check_unit,
    in_century,
    in_zone,
)
from stumpworks_workbench.files.values import (
    MARKERS,
    are_abbreviations,
    as_text,
    is_opaque,
    is_text,
    plainly,
)

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_ADVICE = "The model needs one here. Correct it, or pass --na with it if it marks a missing value."


class Batch(NamedTuple):
    """Some rows: the model's input, their targets if asked for, and columns to copy as they are."""

    X: Any
    y: pl.Series | None
    copied: pl.DataFrame


class SchemaReader:
    """Reads a table by a model's schema, so that no column's type depends on this file.

    It passes on the columns in ``copy``, and those in ``optional`` that the file has. Those in
    ``unread`` that the file lacks come as missing values. Those in ``untyped`` hold numbers,
    booleans or times, whichever their cells show. For ``habits``, see `Parser`.
    """

    def __init__(
        self,
        path: Path,
        schema: Schema,
        options: ReadOptions,
        habits: Mapping[str, str],
        target: Column | None = None,
        copy: Sequence[str] = (),
        optional: Sequence[str] = (),
        unread: Sequence[str] = (),
        untyped: Sequence[str] = (),
    ) -> None:
        targets = [target] if target else []
        if target and target.name in schema.names:
            raise ValueError(f"{target.name!r} is a feature of the model, so it is not its target.")
        self.target, self.untyped = target, set(untyped)
        self.columns = {column.name: column for column in [*schema.columns, *targets]}
        source = open_table(path, [*self.columns, *copy], options, habits.get("decimal"))
        self.parser, self.notes = Parser(source, options, habits), source.notes
        names = source.tidy_names()
        present = set(map(name_key, names))
        self.absent = {name for name in unread if name_key(name) not in present}
        self.names, wanted = schema.names, [n for n in schema.names if n not in self.absent]
        self.columns = {name: c for name, c in self.columns.items() if name not in self.absent}
        copy = list(dict.fromkeys([*copy, *(n for n in optional if name_key(n) in present)]))
        self.copied = dict(zip(copy, find_columns(names, copy, path), strict=True))
        others = find_columns(names, [column.name for column in targets], path)
        if schema.named or set(schema.names) <= set(names):
            self.positions = find_columns(names, wanted, path) + others
        else:
            unwanted = {*others, *self.copied.values()}
            self.positions = _by_position(source, len(schema.columns), unwanted) + others
        self.unseen: dict[str, tuple[str, int]] = {}
        self.doubts: dict[str, str] = {}

    def __iter__(self) -> Iterator[Batch]:
        for rows in self.parser.source.data_rows():
            pairs = zip(self.columns, self.positions, strict=True)
            columns = [Cells(name, rows[str(j)], rows[RECORD]) for name, j in pairs]
            typed = self.parser.read_each(self._read, columns) if columns else {}
            typed = {cells.name: self._in_unit(cells, typed[cells.name]) for cells in columns}
            y = typed.pop(self.target.name).alias(self.target.name) if self.target else None
            copied = rows.select(pl.col(str(j)).alias(name) for name, j in self.copied.items())
            if self.absent:
                nothing = pl.repeat(None, len(rows), dtype=pl.Float64, eager=True)
                typed = {name: typed.get(name, nothing) for name in self.names}
            yield Batch(pl.DataFrame(typed), y, copied)
        self.notes += sorted(self.doubts.values())
        for name, (example, count) in sorted(self.unseen.items()):
            fate = "rank lowest" if self.columns[name].ordered else "take the 'not in' side"
            self.notes.append(
                f"Column {name!r} has a level that training did not see in {count:,} "
                f"row(s), such as {example!r}. Those rows {fate}."
            )

    def _read(self, cells: Cells) -> pl.Series | Readings:
        column, values = self.columns[cells.name], cells.values
        if column.kind == "empty":
            return pl.repeat(None, len(values), dtype=pl.Float64, eager=True)
        if is_opaque(values):
            raise ValueError(f"Column {cells.name!r} holds {values.dtype} values, unlike training.")
        if cells.name in self.untyped and is_text(values) and _holds_no_number(values):
            guessed = Guesser(self.parser, {}, "").read(cells)
            if isinstance(guessed, dict) or guessed.dtype == pl.Boolean:
                return guessed
        level_types = column.level_types
        if level_types != {bool} and str not in level_types and not is_text(values):
            return values
        cells = cells._replace(values=as_text(values))
        if level_types == {bool} or str in level_types:
            return self._levels(cells, column) if str in level_types else self._booleans(cells)
        notation = DATES if column.has_dates else NUMBERS
        if column.kind == "duration" or CLOCK.format(cells.name) in self.parser.habits:
            notation = TIMES
        plain = self.parser.parse_plain(cells, notation)
        return plain or self.parser.parse(cells, notation, _ADVICE)

    def _in_unit(self, cells: Cells, values: pl.Series) -> pl.Series:
        is_clock = cells.name in self.untyped and self.parser.styles.get(cells.name) == HOURS
        if is_clock or (self.columns[cells.name].kind == "duration" and is_text(cells.values)):
            return as_duration(values)
        zoned = self.columns[cells.name].zoned  # All that a model from Python has to say so.
        known = "" if zoned is None else ZONED if zoned else LOCAL
        unit = self.parser.habits.get(UNIT.format(cells.name), known)
        if note := check_unit(self.parser, cells, values, unit, "training"):
            self.doubts[cells.name] = note
        values = in_century(self.parser, cells, values)
        return values if zoned is None else in_zone(values, zoned)

    def _booleans(self, cells: Cells) -> pl.Series:
        words = self.parser.unmarked(cells.values).str.to_lowercase()
        if not (known := words.is_in(list(_BOOLEANS))).all():
            self.parser.refuse(cells, ~known, f"is not true or false. {_ADVICE}")
        return words.replace_strict(_BOOLEANS, return_dtype=pl.Boolean)

    def _levels(self, cells: Cells, column: Column) -> pl.Series:
        """Spell each value as the model's level is spelt. A marker that is a level stays one."""
        levels, is_target = (
            pl.Series([*map(str, column.levels)], dtype=pl.String),
            column is self.target,
        )
        distinct = cells.values.drop_nulls().unique()
        keys = [plainly(levels), plainly(distinct)]
        if is_target:  # Its classes may have been numbers, so that 0.50 is 0.5.
            keys = [key.str.replace(r"^(-?\d+)[.,](\d*[1-9])0*$", "${1}.${2}") for key in keys]
        known = dict(zip(keys[0], levels, strict=True)) | {level: level for level in levels}
        markers = set(MARKERS) - ({"NA"} if is_target and are_abbreviations(levels) else set())
        spelt, unseen, stripped = {}, [], self.parser.unmarked(distinct, markers)
        for value, key, unmarked in zip(distinct, keys[1], stripped, strict=True):
            level = known.get(value, known.get(tidy(value), known.get(key)))
            if tidy(value) in self.parser.options.na:
                level = None
            elif level is None and unmarked is not None:
                unseen.append(level := value)
            if level != value:
                spelt[value] = level
        if unseen:
            self._account_for_unseen(cells, column, unseen)
        if not spelt:
            return cells.values
        return cells.values.replace(list(spelt), pl.Series(list(spelt.values()), dtype=pl.String))

    def _account_for_unseen(self, cells: Cells, column: Column, unseen: list[str]) -> None:
        padded = {str(x).lstrip("0") or "0": x for x in column.levels if str(x).isdigit()}
        shortened = [v for v in unseen if len(padded.get(v.strip(), "")) > len(v.strip())]
        if shortened:
            level = padded[shortened[0].strip()]
            reason = f"was {level!r} in training. Save the column as text, with its leading zeros."
            self.parser.refuse(cells, cells.values == shortened[0], reason)
        spellings = zip(unseen, plainly(pl.Series(unseen)), strict=True)
        unseen = [pair[0] for pair in spellings if all(map(column.is_unseen, pair))]
        if column is self.target or not unseen:
            return
        is_unseen = cells.values.is_in(unseen)
        example, count = self.unseen.get(cells.name, (cells.values.filter(is_unseen)[0], 0))
        self.unseen[cells.name] = example, count + int(is_unseen.sum())


def _holds_no_number(values: pl.Series) -> bool:
    head = [cell.strip().replace(",", ".") for cell in values.head(100).cast(pl.String) if cell]
    return not pl.Series(head, dtype=pl.String).cast(pl.Float64, strict=False).count()


def _by_position(source: Source, n_columns: int, unwanted: set[int]) -> list[int]:
    """Match the columns of a model that was fitted on an array, which had no names."""
    positions = [j for j in range(len(source.names)) if j not in unwanted]
    if len(positions) != n_columns:
        raise ValueError(
            f"The model was fitted without column names, so {source.path} needs "
            f"exactly {n_columns} column(s) of features, in the order of training."
        )
    source.notes.append("The model has no column names, so columns were taken by position.")
    return positions
