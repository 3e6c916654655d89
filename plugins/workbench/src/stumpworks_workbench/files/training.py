"""A table for training: its features, its target, and an account of each column."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from stumpworks_workbench.files.formats.opening import open_table
from stumpworks_workbench.files.formats.source import RECORD
from stumpworks_workbench.files.names import find_columns
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parsing.gathering import gather_columns
from stumpworks_workbench.files.parsing.guessing import Guesser
from stumpworks_workbench.files.parsing.parser import Cells, Parser
from stumpworks_workbench.files.parsing.spellings import DATES, HOURS, NUMBERS
from stumpworks_workbench.files.parsing.units import (
    CLOCK,
    FIRST_YEAR,
    UNIT,
    UTC,
    ZONED,
    in_century,
    in_zone,
    learn_unit,
)
from stumpworks_workbench.files.values import (
    MARKERS,
    are_whole,
    as_text,
    count_levels,
    is_opaque,
    is_text,
)

_LEAST_ROWS_TO_JUDGE = 20
_ROW_LABEL = re.compile(r"(?i:(.*[\W_])?id|index|unnamed: 0|__index_level_0__)|.*[a-z]I[dD]")


@dataclass(frozen=True)
class ColumnAccount:
    """How a column was read: its kind, its missing values, any detail, and if it is used."""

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
    ordered: Collection[tuple[str, Sequence[str]]] = (),
) -> TrainingTable:
    """Read a whole table. Named columns are text, numbers, unread, copied, or typed but unused.

    ``ordered`` pairs columns of text with their levels, from the lowest.
    """
    text = [*text, *(name for name, _ in ordered)]
    open_source = partial(open_table, path, [target, *text, *number, *drop, *aside], options)
    source = open_source()
    names = source.tidy_names()

    def find(given: Collection[str]) -> dict[str, str]:
        return {names[j]: str(j) for j in find_columns(names, list(given), path)}

    [target], apart, grouped = find([target]), find(aside), find(groups)
    dropped = {name: key for name, key in find(drop).items() if name not in apart}
    if target in apart | dropped:
        raise ValueError(f"The target, {target!r}, cannot be dropped, nor be the entity or time.")
    scales = {name: levels for given, levels in ordered for name in find([given])}
    if clash := scales.keys() & {target, *apart, *dropped, *find(number)}:
        raise ValueError(f"--ordered needs a column of levels to learn from, not {clash.pop()!r}.")
    orders = dict.fromkeys(find(text), "text") | dict.fromkeys(find(number), "number")
    kept = find([name for name in names if name not in dropped])
    guesser = Guesser(parser := Parser(source, options), orders, target)
    spelt = {target, *apart, *grouped, *find(text)}  # Their spelling matters.
    rows = gather_columns(parser, {k: n for n, k in kept.items() if n not in spelt}, open_source)
    columns = {name: Cells(name, rows[key], rows[RECORD]) for name, key in kept.items()}
    typed = parser.read_each(guesser.read, list(columns.values()))
    _refuse_total(parser, columns[target], typed[target])

    accounts, habits = [], {"last_year": str(options.last_year)} if options.last_year else {}
    for notation in NUMBERS, DATES:
        if len(shown := parser.shown & notation.styles.keys()) == 1:
            habits[notation.option] = shown.pop()
    for name, cells in columns.items():
        typed[name] = values = in_century(parser, cells, typed[name])
        if name in apart and is_text(cells.values) and values.dtype.is_numeric():
            written = parser.unmarked(as_text(cells.values))
            if count_levels(written.filter(values.is_not_null())) > count_levels(values):
                typed[name] = values = written  # Such as 1.1 and 1.10.
        title = source.names[int(kept[name])].strip()
        role = "target" if name == target else "set aside" if name in apart else "feature"
        if role == "feature" and name not in orders:
            reason = _reason_to_leave_out(name, values, not title and kept[name] == "0")
            role = f"left out: {reason}" if reason else role
        kind, unit = _kind(values), learn_unit(parser, cells, values)
        if unit:
            habits[UNIT.format(name)] = unit
        if kind == "date":
            habits[FIRST_YEAR.format(name)] = str(getattr(values.min(), "year", 9999))
        if parser.styles.get(name) == HOURS:
            habits[CLOCK.format(name)], kind = HOURS, "duration" if (values > 24).any() else kind
        if unit in (ZONED, UTC) and role == "feature":
            typed[name] = in_zone(values, True)
        if title or values.count():
            detail = guesser.describe(cells, values, unit)
            if name in scales:
                typed[name] = _in_order(parser, cells, values, scales[name])
                kind, detail = "ordered", " < ".join(scales[name])
            accounts.append(ColumnAccount(name, kind, values.null_count(), detail, role))
    features = pl.DataFrame({a.name: typed[a.name] for a in accounts if a.role == "feature"})
    if not features.width:
        raise ValueError(
            f"{path} has no column to learn from besides {target!r}. Empty columns and "
            "identifiers are left out, unless --text or --number names them."
        )
    others = {a.name: typed[a.name] for a in accounts if a.role not in ("feature", "target")}
    for name, key in dropped.items():
        if not is_opaque(rows[key]):
            others[name] = parser.unmarked(as_text(rows[key]), MARKERS)
    copied = pl.DataFrame({name: rows[key] for name, key in grouped.items()})
    y = typed[target].alias(target)
    return TrainingTable(features, y, copied, pl.DataFrame(others), accounts, habits, source.notes)


def _in_order(parser: Parser, cells: Cells, values: pl.Series, levels: Sequence[str]) -> pl.Series:
    ranked = values.cast(pl.String).cast(pl.Enum(levels), strict=False)
    if (is_unlisted := ranked.is_null() & values.is_not_null()).any():
        parser.refuse(cells, is_unlisted, "is not among the levels that --ordered lists.")
    return ranked


def _refuse_total(parser: Parser, cells: Cells, target: pl.Series) -> None:
    """Catch a row of totals that has no label."""
    if not target.dtype.is_float() or not target[-1]:
        return
    is_sum = math.isclose(target[-1], target[:-1].sum(), rel_tol=1e-6)
    if is_sum and target.n_unique() > 5 and (target[:-1].abs() < abs(target[-1])).all():
        is_last = cells.records == cells.records[-1]
        parser.refuse(cells, is_last, "is the sum of the rows above. Delete the row of totals.")


def _reason_to_leave_out(name: str, values: pl.Series, is_index: bool) -> str | None:
    count = values.count()
    if not count or (count < _LEAST_ROWS_TO_JUDGE and not is_index):
        return None if count else "empty"
    may_be_label = values.dtype.is_numeric() and (
        is_index or _ROW_LABEL.fullmatch(name) or _may_count_rows(values)
    )
    if may_be_label and are_whole(values) and count_levels(values) == count:
        return "a row identifier"
    if values.dtype == pl.String and count_levels(values) > 0.9 * count:
        return "nearly every value differs"
    return None


def _may_count_rows(numbers: Any) -> bool:
    """Tell whether numbers other than years are consecutive, or are in order and skip few."""
    if numbers[0] and numbers[0] % 1:
        return False
    low, high, count = numbers.min(), numbers.max(), numbers.count()
    if not count <= high - low + 1 <= 2 * count or 1800 <= low <= high <= 2100:
        return False
    return high - low + 1 == count or numbers.is_sorted() or numbers.is_sorted(descending=True)


def _kind(values: pl.Series) -> str:
    if not values.count():
        return "empty"
    if values.dtype.is_numeric():
        return "number"
    if values.dtype.is_temporal():
        return "duration" if values.dtype == pl.Duration else "date"
    return "true/false" if values.dtype == pl.Boolean else "text"
