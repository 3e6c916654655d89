"""One typed column: how its values become float64, and how thresholds become values again."""

import datetime
import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from decimal import MAX_PREC, Context, Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from stumpworks.data import times
from stumpworks.data.cells import EXACT_INTEGERS, Cells, Distinct, as_distinct, zones_of
from stumpworks.data.levels import MARKER_OUTLINES, as_level, checksum, other_spellings, outline

NUMBER, CATEGORY, DATE, DATETIME, DURATION, EMPTY = KINDS = (
    "number",
    "category",
    "date",
    "datetime",
    "duration",
    "empty",
)
TIMES = (DATE, DATETIME, DURATION)
UNSEEN = -1.0
MAX_CHECKSUMS = 64

_LEVEL_TYPES = {kind.__name__: kind for kind in (str, bool, int, float)}
_DESCRIPTIONS = {NUMBER: "numbers", CATEGORY: "text", DATETIME: "dates", DURATION: "durations"}


@dataclass(frozen=True)
class Column:
    """What training showed of a column.

    Components see a category as its position in `levels` (-1 if unseen), a date or duration as
    microseconds, a number as its distance from `origin`, and a missing value as NaN.

    Attributes
    ----------
    name : str
        The name, unchanged.
    kind : {"number", "category", "date", "datetime", "duration", "empty"}
        A "date" column held only midnights, and an "empty" one only missing values.
    levels : tuple
        The levels of a category: sorted, or in the declared order.
    origin : int
        Zero, unless the column held integers too large for float64.
    has_missing : bool
        Whether training had a missing value here.
    zoned : bool or None
        Whether its times had a time zone. None for other kinds, and if a file does not say.
    unread_types : tuple of str
        In a loaded model, the types of the levels that its file left out. See `keeping`.
    unread_checksums : tuple of int
        The checksums of those levels, if the file has them. See `is_unseen`.
    ordered : bool
        Whether the levels rise in order. An unseen one then ranks below them all.
    """

    name: str
    kind: str = NUMBER
    levels: tuple[Any, ...] = ()
    origin: int = 0
    has_missing: bool = False
    zoned: bool | None = None
    unread_types: tuple[str, ...] = ()
    unread_checksums: tuple[int, ...] = ()
    ordered: bool = False

    def __post_init__(self) -> None:
        types = type(self.name), type(self.levels), type(self.origin), type(self.has_missing)
        if (
            types != (str, tuple, int, bool)
            or self.kind not in KINDS
            or self.ordered not in (False, self.kind == CATEGORY)
            or self.zoned not in (None, False, True)
            or not _LEVEL_TYPES.keys() >= set(self.unread_types)
            or not all(type(each) is int for each in self.unread_checksums)
        ):
            raise ValueError(f"The description of the column {self.name!r} is not valid.")
        if self.levels and len(self._codes) < len(self.levels):
            raise ValueError(f"The column {self.name!r} repeats a level.")

    @classmethod
    def of_numbers(cls, name: str, has_missing: bool = False) -> Self:
        """Return a column of numbers in a fifth of the constructor's time."""
        column = object.__new__(cls)
        vars(column).update(name=name, has_missing=has_missing)
        return column

    @classmethod
    def learn(cls, name: str, cells: Cells, categorical: bool = False) -> tuple[Self, np.ndarray]:
        """Infer a column from its training values, and encode them."""
        if categorical or (isinstance(cells, Distinct) and cells.categorical):
            kind = CATEGORY
        else:
            kind = _kind_of(name, cells)
        if kind == CATEGORY and isinstance(cells, Distinct) and cells.order:
            column = cls(name, kind, tuple(map(as_level, cells.order)), ordered=True)
        elif kind == CATEGORY:
            cells = as_distinct(cells)
            levels = sorted(set(map(as_level, cells.values)), key=lambda x: (isinstance(x, str), x))
            column = cls(name, kind, tuple(levels))
        else:
            zoned = any(zones_of(cells)) if kind == DATETIME else None
            column = cls(name, kind, zoned=zoned, origin=_origin(cells) if kind == NUMBER else 0)
        values = column.encode(cells)
        if column.origin and len(np.unique(values[values == values])) < _count_distinct(cells):
            raise ValueError(
                f"The integers in column {name!r} span too wide a range to be told apart. If they "
                "are identifiers, drop the column or list it in categorical_features."
            )
        finite = np.isfinite(values)
        if not finite.all():
            if np.isinf(values).any():
                raise ValueError(f"Column {name!r} holds infinity. Use NaN for a missing value.")
            if not finite.any():
                return cls(name, EMPTY, has_missing=True), values
            column = replace(column, has_missing=True)
        if kind == DATETIME:
            moments = values[finite]
            if not times.YEAR_1 <= moments.min() <= moments.max() <= times.YEAR_10000:
                raise ValueError(f"Column {name!r} holds a date outside the years 1 to 9999.")
            if not (moments % times.DAY).any():
                column = replace(column, kind=DATE)
        return column, values

    @property
    def has_dates(self) -> bool:
        """Whether it holds dates, with or without a time of day."""
        return self.kind in (DATE, DATETIME)

    def extended(self, cells: Cells) -> Self:
        """Return the column after more training values. New levels follow the old ones."""
        if self.kind == EMPTY:
            return replace(self.learn(self.name, cells)[0], has_missing=True)
        values = self.encode(cells)
        if self.kind == CATEGORY:
            cells = as_distinct(cells)
            cells = cells._replace(values=list(map(self._known_level, cells.values)), order=())
            if self.ordered and (new := [x for x in cells.values if x not in self._codes]):
                raise ValueError(
                    f"Column {self.name!r} is ordered, and {new[0]!r} has no place in its order. "
                    "Declare every level in the first batch."
                )
        later = self.learn(self.name, cells, self.kind == CATEGORY)[0]
        return replace(
            self,
            kind=DATETIME if later.kind == DATETIME else self.kind,
            levels=tuple(dict.fromkeys(self.levels + later.levels)),
            has_missing=self.has_missing or bool(np.isnan(values).any()),
        )

    def encode(self, cells: Cells) -> np.ndarray:
        """Convert values to float64, or raise if they are of another kind than in training."""
        if self.kind == CATEGORY:
            return self._encode_levels(as_distinct(cells))
        found = EMPTY if self.kind == EMPTY else _kind_of(self.name, cells)
        if found == EMPTY:
            return np.full(len(cells.positions if isinstance(cells, Distinct) else cells), np.nan)
        expected = DATETIME if self.kind == DATE else self.kind
        if found != expected and not (expected == NUMBER and _are_booleans(cells)):
            raise ValueError(
                f"Column {self.name!r} held {_DESCRIPTIONS[expected]} in training, but now holds "
                f"{_DESCRIPTIONS[found]}, such as {as_distinct(cells).values[0]!r}."
            )
        if self.zoned is not None and zones_of(cells) != {self.zoned}:
            had, has = ("a", "without") if self.zoned else ("no", "with")
            raise ValueError(
                f"Column {self.name!r} has times {has} a time zone, but in training it had {had} "
                "zone, so they would be shifted. Give all times a zone, or none."
            )
        if isinstance(cells, Distinct):
            return cells.spread([self._encode_value(value) for value in cells.values], np.nan)
        if self.kind in TIMES:
            return times.encode_times(cells)
        if self.origin or _has_large_integers(cells):
            return self.encode(as_distinct(cells))
        return cells.astype(np.float64, copy=False)

    def decode(self, number: float) -> Any:
        """Return the level, date or exact number that an encoded value or threshold stands for."""
        if self.kind == CATEGORY:
            return self.levels[int(number)]
        if self.kind == DURATION:
            return times.decode_duration(number)
        if self.kind in TIMES:
            moment = times.decode_moment(number)
            return moment.date() if self.kind == DATE and not number % times.DAY else moment
        if self.origin:
            exact = Decimal(repr(number)) if abs(number) < EXACT_INTEGERS else int(number)
            return Context(prec=MAX_PREC).add(self.origin, exact)
        return number

    def tidy_threshold(self, threshold: Any, values: np.ndarray) -> Any:
        """Move a threshold on dates or durations to a round one that parts the values alike."""
        if self.kind not in TIMES or not isinstance(threshold, float):
            return threshold
        low, high = values[values <= threshold], values[values > threshold]
        if not low.size or not high.size:
            return threshold
        return self.round_time(float(low.max()), float(high.min()))

    def round_time(self, low: float, high: float) -> float:
        """Return a round moment that is at least ``low`` and less than ``high``."""
        middle, slack = (low + high) / 2, (high - low) / 4
        for step in times.ROUND_TIMES:
            moment = middle // step * step
            if self.kind == DATE or middle - moment <= slack:
                return moment
            if moment + step - middle <= slack:
                return moment + step
        return low

    def keeping(self, codes: Collection[int] | None) -> Self:
        """Return a category without the levels that are not among these codes, for a model file.

        None stands for a column that is not read at all. Booleans and ordered levels stay, and
        so does a level that would otherwise be mistaken for a kept one, or for a missing value.
        """
        if self.ordered or self.level_types == {bool}:
            return self
        wanted = MARKER_OUTLINES.union(outline(self.levels[code]) for code in codes or ())
        kept = {level: outline(level) in wanted for level in self.levels}
        if not (unread := [level for level in self.levels if not kept[level]]):
            return self
        checksums: set[int] = set()
        is_known = self.unread_checksums or not self.unread_types
        if codes is not None and is_known and len(unread) <= MAX_CHECKSUMS:
            checksums = {*self.unread_checksums, *map(checksum, unread)}
        return replace(
            self,
            levels=tuple(level for level in self.levels if kept[level]),
            unread_types=tuple(sorted({*self.unread_types, *(type(x).__name__ for x in unread)})),
            unread_checksums=tuple(sorted(checksums)) if len(checksums) <= MAX_CHECKSUMS else (),
        )

    def is_unseen(self, value: Any) -> bool:
        """Tell whether training surely lacked a level. A loaded model may be unable to say so."""
        if (level := self._known_level(value)) in self._codes:
            return False
        if not self.unread_checksums:
            return not self.unread_types
        return checksum(level) not in self.unread_checksums

    @cached_property
    def level_types(self) -> set[type]:
        """The types of the training levels."""
        return {*map(type, self.levels), *(_LEVEL_TYPES[name] for name in self.unread_types)}

    def get_state(self) -> dict[str, Any]:
        """Return the constructor's arguments, leaving out those at their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _level_is_text(self) -> set[bool]:
        return {kind is str for kind in self.level_types}

    def _known_level(self, value: Any) -> Any:
        """Spell a value as training did, if it is the same but for its type."""
        if (level := as_level(value)) in self._codes:
            return level
        return next((other for other in other_spellings(value) if other in self._codes), level)

    def _encode_levels(self, cells: Distinct) -> np.ndarray:
        levels = list(map(self._known_level, cells.values))
        codes = [self._codes.get(level, UNSEEN) for level in levels]
        for level, code in zip(levels, codes, strict=True):
            # Otherwise 1 against "1" would pass as an unseen level on every row.
            if code == UNSEEN and isinstance(level, str) not in self._level_is_text:
                had = f"such as {self.levels[0]!r}" if self.levels else f"of {self.unread_types[0]}"
                raise ValueError(
                    f"Column {self.name!r} had levels {had} in training, "
                    f"but now holds {level!r}, which is of another type."
                )
        return cells.spread(codes, np.nan)

    def _encode_value(self, value: Any) -> float:
        if self.kind == DURATION:
            return times.encode_duration(value)
        if self.kind in TIMES:
            return times.encode_moment(value)
        if not math.isfinite(value) or value != int(value):
            return float(value - self.origin)
        # Rounding up keeps `value <= threshold` exact for every float threshold.
        number = float(exact := int(value) - self.origin)
        return math.nextafter(number, math.inf) if number < exact else number


def _kind_of(name: str, cells: Cells) -> str:
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "fMm" and np.isnan(cells[:1]).all() and np.isnan(cells).all():
            return EMPTY
        return {"M": DATETIME, "m": DURATION}.get(cells.dtype.kind, NUMBER)
    by_type = {type(value): value for value in cells.values}
    examples = {_kind_of_value(value): value for value in by_type.values()}
    if len(examples) > 1:
        mixture = " and ".join(f"{_DESCRIPTIONS[k]} ({v!r})" for k, v in examples.items())
        raise ValueError(
            f"Column {name!r} mixes {mixture}. Replace any marker of missing values with None, "
            "or list the column in categorical_features."
        )
    return next(iter(examples), EMPTY)


def _kind_of_value(value: Any) -> str:
    if isinstance(value, datetime.date | datetime.timedelta):
        return DATETIME if isinstance(value, datetime.date) else DURATION
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return NUMBER if is_number else CATEGORY


def _are_booleans(cells: Cells) -> bool:
    return isinstance(cells, Distinct) and all(type(value) is bool for value in cells.values)


def _count_distinct(cells: Cells) -> int:
    return len(as_distinct(cells).values)


def _has_large_integers(array: np.ndarray) -> bool:
    if array.dtype.kind not in "iu" or array.dtype.itemsize < 8:
        return False
    return max(-int(array.min()), int(array.max())) > EXACT_INTEGERS


def _origin(cells: Cells) -> int:
    """Return what to subtract so that float64 holds large integers exactly."""
    if isinstance(cells, np.ndarray) and not _has_large_integers(cells):
        return 0
    integers = [value for value in as_distinct(cells).values if isinstance(value, int)]
    if max(map(abs, integers), default=0) <= EXACT_INTEGERS:
        return 0
    return min(integers) or 1
