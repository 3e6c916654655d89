"""A table for training, in which the type of each column has to be found out."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from stumpworks_workbench.files.formats import open_table
from stumpworks_workbench.files.header import find_columns, quoted, tidy
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parser import (
    DATES,
    MARKERS,
    NUMBERS,
    NUMERIC_MARKERS,
    Cells,
    Notation,
    Parser,
    as_text,
    is_text,
    read_each,
)
from stumpworks_workbench.files.source import RECORD

_SAMPLE = 500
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

    ``habits`` holds the styles of numbers and dates that the file showed, by option.
    """

    features: pl.DataFrame
    target: pl.Series
    copied: pl.DataFrame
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
) -> TrainingTable:
    """Read a whole table. The user may name columns that are text, numbers or not to be used."""
    source = open_table(path, [target, *text, *number, *drop], options)
    names = [tidy(name) or f"column {j + 1}" for j, name in enumerate(source.names)]
    orders: dict[str, str] = {}
    for order, given in ("text", text), ("number", number), ("drop", drop):
        orders |= {names[j]: order for j in find_columns(names, list(given), path)}
    target = names[find_columns(names, [target], path)[0]]
    if orders.get(target) == "drop":
        raise ValueError(f"The target, {target!r}, cannot be dropped.")
    kept = [name for name in names if orders.get(name) != "drop"]
    positions = find_columns(names, kept, path)
    rows = pl.concat(source.data_rows(), rechunk=True)
    columns = [Cells(names[j], rows[str(j)], rows[RECORD]) for j in positions]
    guesser = _Guesser(Parser(source, options), orders)
    typed = read_each(guesser.read, columns)

    accounts = []
    for cells, j in zip(columns, positions, strict=True):
        name, values = cells.name, typed[cells.name]
        reason = None if name == target or name in orders else _reason_to_leave_out(name, values)
        role = "target" if name == target else f"left out: {reason}" if reason else "feature"
        if source.names[j].strip() or values.count():
            detail = guesser.describe(cells, values)
            accounts.append(ColumnAccount(name, _kind(values), values.null_count(), detail, role))
    features = pl.DataFrame({a.name: typed[a.name] for a in accounts if a.role == "feature"})
    if not features.width:
        raise ValueError(
            f"{path} has no column to learn from besides {target!r}. Empty columns and "
            "identifiers are left out, unless --text or --number names them."
        )
    habits = {option: min(s) for option, s in guesser.parser.shown.items() if len(s) == 1}
    grouped = dict.fromkeys(find_columns(names, list(groups), path))
    copied = rows.select(pl.col(str(j)).alias(names[j]) for j in grouped)
    y = typed[target].alias(target)
    return TrainingTable(features, y, copied, accounts, habits, source.notes)


class _Guesser:
    """Types a column by all of its values, and refuses one that is nearly of some type."""

    def __init__(self, parser: Parser, orders: dict[str, str]) -> None:
        self.parser, self.orders = parser, orders

    def read(self, cells: Cells, patient: bool) -> pl.Series:
        name, values, order = cells.name, cells.values, self.orders.get(cells.name)
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
            raise ValueError(f"Column {name!r} holds {values.dtype} values. Pass --drop {name!r}.")
        if not is_text(values) and order != "text":
            return self.parser.finite(cells, values) if values.dtype.is_numeric() else values
        is_coded = values.dtype in (pl.Categorical, pl.Enum)
        cells = cells._replace(values=as_text(values))
        notation = NUMBERS if order == "number" else None
        if order is None and not is_coded:
            notation = self._notation(cells)
        if notation is None:
            return self._levels(cells.values, may_be_boolean=order is None)
        advice = (
            "Correct it, or pass --na with it if it marks a missing value, "
            f"or --text {name!r} if the column is text."
        )
        parsed = self.parser.parse(cells, notation, advice, patient)
        return self.parser.finite(cells, parsed) if notation is NUMBERS else parsed

    def describe(self, cells: Cells, values: pl.Series) -> str:
        details = []
        if values.dtype == pl.String and values.count():
            levels = values.drop_nulls().unique()
            details.append(f"{len(levels):,} level(s)")
            if levels.cast(pl.Float64, strict=False).count() * 2 > len(levels):
                details.append(f"such as {values.drop_nulls()[0]!r}, not read as numbers")
            words = levels.filter(levels.str.len_chars() > 1)
            if words.str.to_lowercase().n_unique() < len(words):
                details.append("some differ only in case")
        if (style := self.parser.styles.get(cells.name)) not in (None, "."):
            details.append((NUMBERS.styles | DATES.styles)[style])
        markers = as_text(cells.values.filter(values.is_null())).str.strip_chars().drop_nulls()
        if spellings := sorted(set(markers) - {""}):
            details.append(f"missing as {quoted(spellings, 4)}")
        return ", ".join(details)

    def _notation(self, cells: Cells) -> Notation | None:
        text = self.parser.unmarked(cells.values).drop_nulls()
        if text.is_empty():
            return None
        sample = text.gather_every(len(text) // _SAMPLE + 1)
        if sample.str.contains(r"^\d+$").all() and (
            text.str.contains(r"^0\d").any()
            or (self.parser.source.typed and len(text) == cells.values.count())
        ):
            return None  # Codes, such as zip codes.
        for notation in NUMBERS, DATES:
            if 2 * self._unread(cells.name, sample, notation).len() > len(sample):
                continue
            strays = self._unread(cells.name, text, notation)
            few_kinds = strays.n_unique() <= 3 and text.n_unique() > 15
            if len(strays) <= max(1, len(text) // 20) or few_kinds:
                return notation
            if not text.str.contains(r"[\p{L}&&[^eET]]").any() and not self._unread_in_any_style(
                strays, notation
            ):
                return notation  # Two styles in one column, which parsing will point out.
        return None

    def _unread(self, name: str, text: pl.Series, notation: Notation) -> pl.Series:
        return text.filter(
            next(iter(self.parser.readings(name, text, notation).values())).is_null()
        )

    def _unread_in_any_style(self, text: pl.Series, notation: Notation) -> bool:
        readings = notation.read(text, list(notation.styles)).values()
        return all(values.has_nulls() for values in readings)

    def _levels(self, cells: pl.Series, may_be_boolean: bool) -> pl.Series:
        distinct = cells.drop_nulls().unique()
        levels = self.parser.unmarked(distinct, MARKERS).drop_nulls()
        markers = list(MARKERS)
        if len(levels) and levels.str.contains("^([A-Z]{2}|EMEA|APAC|LATAM)$").all():
            markers.remove("NA")  # Namibia or North America.
        words = self.parser.unmarked(distinct, NUMERIC_MARKERS).str.to_lowercase()
        if may_be_boolean and words.count() and words.is_in(["true", "false"]).all():
            return cells.replace_strict(distinct, words == "true", return_dtype=pl.Boolean)
        clean = self.parser.unmarked(distinct, markers).str.normalize("NFC")
        return cells if clean.equals(distinct) else cells.replace_strict(distinct, clean)


def _reason_to_leave_out(name: str, values: pl.Series) -> str | None:
    present = values.drop_nulls()
    if present.is_empty():
        return "empty"
    if len(present) < _LEAST_ROWS_TO_JUDGE:
        return None
    if values.dtype == pl.String and present.n_unique() > 0.9 * len(present):
        return "nearly every value differs"
    is_label = values.dtype.is_numeric() and _ROW_LABEL.fullmatch(name) and _are_whole(present)
    return "a row identifier" if is_label and present.is_unique().all() else None


def _are_whole(numbers: pl.Series) -> bool:
    return not numbers.dtype.is_float() or bool((numbers == numbers.floor()).all())


def _kind(values: pl.Series) -> str:
    if not values.count():
        return "empty"
    if values.dtype.is_numeric():
        return "number"
    if values.dtype.is_temporal():
        return "duration" if values.dtype == pl.Duration else "date"
    return "true/false" if values.dtype == pl.Boolean else "text"
