"""A table for training: its features, its target, and an account of each column."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from stumpworks_workbench.files.formats.opening import open_table
from stumpworks_workbench.files.formats.source import RECORD
from stumpworks_workbench.files.names import find_columns
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parsing.gathering import gather_columns
from stumpworks_workbench.files.parsing.guessing import Guesser
from stumpworks_workbench.files.parsing.parser import MARKERS, Cells, Parser, read_each
from stumpworks_workbench.files.parsing.units import learn_unit, unit_key
from stumpworks_workbench.files.values import are_whole, as_text, count_levels, is_opaque, is_text

_LEAST_ROWS_TO_JUDGE = 20
_ROW_LABEL = re.compile(
    r"(?i:(.*[\W_])?id|index|unnamed: 0|__index_level_0__|column 1)|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class ColumnAccount:
    """How a column was read: its kind, its number of gaps, any detail, and if it is used."""

    name: str
    kind: str
    missing: int
    detail: str
    role: str

    @property
    def remarks(self) -> str:
        """The role, unless it is the usual one, and the detail."""
        return "; ".join(text for text in (self.role, self.detail) if text not in ("", "feature"))


@dataclass(frozen=True)
class TrainingTable:
    """The features, the target and any columns of groups, with the account of their reading.

    ``others`` holds every column that is neither feature nor target, the dropped ones as text.
    ``habits`` holds the styles of numbers and dates that the file showed: see `Parser`.
    """

    features: pl.DataFrame
    target: pl.Series
    copied: pl.DataFrame
    others: pl.DataFrame
    columns: list[ColumnAccount]
    habits: dict[str, str]
    notes: list[str]


def read_training_table(
    path: Path,
    target: str,
    options: ReadOptions,
    text: Collection[str] = (),
    number: Collection[str] = (),
    drop: Collection[str] = (),
    groups: Collection[str] = (),
    aside: Collection[str] = (),
) -> TrainingTable:
    """Read a whole table. The user may name columns that are text, numbers or not to be used.

    The columns named in ``aside`` are typed, but are not features.
    """
    open_source = partial(open_table, path, [target, *text, *number, *drop, *aside], options)
    source = open_source()
    names = source.tidy_names()
    orders: dict[str, str] = {}
    for order, given in ("text", text), ("number", number), ("drop", drop):
        orders |= {names[j]: order for j in find_columns(names, list(given), path)}
    target = names[find_columns(names, [target], path)[0]]
    if orders.get(target) == "drop":
        raise ValueError(f"The target, {target!r}, cannot be dropped.")
    apart = {names[j] for j in find_columns(names, list(aside), path)}
    if target in apart:
        raise ValueError(f"The target, {target!r}, cannot also be the entity or the time.")
    kept = [name for name in names if orders.get(name) != "drop" or name in apart]
    orders = {name: order for name, order in orders.items() if order != "drop"}
    positions = find_columns(names, kept, path)
    grouped = dict.fromkeys(find_columns(names, list(groups), path))
    guesser = Guesser(Parser(source, options), orders)
    free = [j for j in positions if j not in grouped and orders.get(names[j]) != "text"]
    free = [j for j in free if names[j] not in apart]
    rows = gather_columns(guesser.parser, {str(j): names[j] for j in free}, open_source)
    columns = [Cells(names[j], rows[str(j)], rows[RECORD]) for j in positions]
    typed = read_each(guesser.read, columns)

    _refuse_total(guesser.parser, columns[kept.index(target)], typed[target])

    accounts, habits = [], guesser.parser.shown_habits()
    for cells, j in zip(columns, positions, strict=True):
        name, values = cells.name, typed[cells.name]
        reason = None if name == target or name in orders else _reason_to_leave_out(name, values)
        role = "target" if name == target else f"left out: {reason}" if reason else "feature"
        if name in apart:
            role, written = "set aside", cells.values.filter(values.is_not_null())
            if is_text(written) and values.dtype.is_numeric():
                written = as_text(written).str.strip_chars()
                if written.n_unique() > count_levels(values):  # Such as 1.1 and 1.10.
                    values = typed[name] = guesser.parser.unmarked(as_text(cells.values))
        if unit := learn_unit(guesser.parser, cells, values):
            habits[unit_key(name)] = unit
        if source.names[j].strip() or values.count():
            detail = guesser.describe(cells, values, unit)
            accounts.append(ColumnAccount(name, _kind(values), values.null_count(), detail, role))
    features = pl.DataFrame({a.name: typed[a.name] for a in accounts if a.role == "feature"})
    if not features.width:
        raise ValueError(
            f"{path} has no column to learn from besides {target!r}. Empty columns and "
            "identifiers are left out, unless --text or --number names them."
        )
    copied = pl.DataFrame({names[j]: rows[str(j)] for j in grouped})
    y = typed[target].alias(target)
    others = {a.name: typed[a.name] for a in accounts if a.role not in ("feature", "target")}
    for j, name in enumerate(names):
        if name not in typed and not is_opaque(dropped := rows[str(j)]):
            dropped = dropped.dt.to_string("iso") if dropped.dtype == pl.Duration else dropped
            others[name] = guesser.parser.unmarked(as_text(dropped), MARKERS)
    return TrainingTable(features, y, copied, pl.DataFrame(others), accounts, habits, source.notes)


def _refuse_total(parser: Parser, cells: Cells, target: pl.Series) -> None:
    """Catch a row of totals that has no label."""
    if not target.dtype.is_float() or not target[-1]:
        return
    if math.isclose(target[-1], target[:-1].sum(), rel_tol=1e-6) and target.n_unique() > 5:
        is_last = cells.records == cells.records[-1]
        parser.refuse(cells, is_last, "is the sum of the rows above. Delete the row of totals.")


def _reason_to_leave_out(name: str, values: pl.Series) -> str | None:
    count = values.count()
    if count < _LEAST_ROWS_TO_JUDGE:
        return None if count else "empty"
    is_label = values.dtype.is_numeric() and _ROW_LABEL.fullmatch(name) and are_whole(values)
    if is_label and count_levels(values) == count:
        return "a row identifier"
    if values.dtype == pl.String and count_levels(values) > 0.9 * count:
        return "nearly every value differs"
    return None


def _kind(values: pl.Series) -> str:
    if not values.count():
        return "empty"
    if values.dtype.is_numeric():
        return "number"
    if values.dtype.is_temporal():
        return "duration" if values.dtype == pl.Duration else "date"
    return "true/false" if values.dtype == pl.Boolean else "text"
