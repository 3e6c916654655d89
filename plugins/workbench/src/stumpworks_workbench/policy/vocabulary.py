"""The columns, levels and values that a rules file may name, however people spell them."""

import datetime
import difflib
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import Column, format_name, format_value, read_cells
from stumpworks_workbench.calendar.parts import PARTS
from stumpworks_workbench.files.names import name_key, quoted
from stumpworks_workbench.policy.features import Feature, Summand

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`|“[^”]*”|‘[^’]*’"""  # noqa: RUF001
UNSIGNED = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"
NUMBER = rf"[+-]?{UNSIGNED}"
_ESCAPE = re.compile(r"""\\(?:[\\'"tnr]|x[0-9a-f]{2}|(?:u|U000[0-9a-f]|U0010)[0-9a-f]{4})""")
_SECONDS = {"s": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "day": 86_400}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_WHOLE_NAMES = re.compile(
    r"(mon|tues|wednes|thurs|fri|satur|sun)day|(jan|febr)uary|march|april|june|july|august"
    r"|(septem|octo|novem|decem)ber",
    re.IGNORECASE,
)


class Subject(NamedTuple):
    """A feature, described as a column, with its name as a rule writes it."""

    feature: Feature
    column: Column
    text: str


class Labels:
    """Finds a level or a class by its text: as it is printed, in any case, or by its value."""

    def __init__(self, labels: Iterable[Any], description: str) -> None:
        self.labels, self.description = list(labels), description
        self.exact = {str(label): code for code, label in enumerate(self.labels)}

    def find(self, text: str) -> int:
        """Return a label's position, or raise with the nearest."""
        if text in self.exact:
            return self.exact[text]
        key = name_key(text)
        found = [code for name, code in self.exact.items() if name_key(name) == key]
        with suppress(ValueError):
            value = _TRUTHS[key] if key in _TRUTHS else float(text)
            found = found or [code for code, label in enumerate(self.labels) if label == value]
        if len(found) == 1:
            return found[0]
        names = {name_key(name): name for name in self.exact}
        longer = [name for name in names if name.startswith(f"{key} ")]
        close = longer or difflib.get_close_matches(key, names, 1)
        hint = f"They are {quoted(self.labels)}."
        if close:
            hint = f"Did you mean {names[close[0]]!r}?"
            hint += " Write it in quotes." * bool(re.search(r",|\s(and|or|then)\s", close[0]))
        raise ValueError(f"{text!r} is not one of {self.description}. {hint}")


class Vocabulary:
    """Turns the names and values in rules into features and encoded numbers.

    Attributes
    ----------
    named_levels : dict
        By column, the levels that were asked for.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self.named_levels = columns, dict[str, dict[Any, None]]()
        self.names = Labels((column.name for column in columns), "the columns to learn from")
        self._levels: dict[str, Labels] = {}

    def column(self, name: str) -> Subject:
        """Return a column of the table."""
        column = self.columns[position := self.names.find(name)]
        return Subject(Feature.of_column(position), column, format_name(column.name))

    def part(self, part: str, dates: Subject) -> Subject:
        """Return a part of a column of dates, or of seconds since 1970."""
        in_seconds = dates.column.kind == "number" and not dates.column.origin
        if not dates.column.has_dates and not in_seconds:
            raise ValueError(f"{dates.text} holds no dates, so it has no {part}.")
        text, levels = f"{part} of {dates.text}", PARTS[part].levels
        kind = "category" if levels else "number"
        column = Column(text, kind, levels, has_missing=dates.column.has_missing)
        return Subject(Feature(dates.feature.terms, part, in_seconds), column, text)

    def weighted_sum(self, terms: Sequence[Summand], text: str) -> Subject:
        """Return a sum of numbers and of indicators."""
        numbers = [self.columns[j] for j, _, codes in terms if not codes]
        for column in numbers:
            if column.kind == "category" or column.origin:
                holds = "integers too large for float64" if column.origin else "levels"
                raise ValueError(f"{column.name!r} holds {holds}, which cannot be added up.")
        column = Column(text, has_missing=any(each.has_missing for each in numbers))
        return Subject(Feature(tuple(terms)), column, format_value(text))

    def value(self, subject: Subject, token: str) -> tuple[float, Any]:
        """Return a level's code or a threshold's encoded number, and what that stands for."""
        column, text = subject.column, unquote(token)
        if column.kind == "category":
            if column.name not in self._levels:
                self._levels[column.name] = Labels(column.levels, f"the levels of {subject.text}")
            is_whole = subject.feature.part and _WHOLE_NAMES.fullmatch(text)
            code = self._levels[column.name].find(text[:3] if is_whole else text)
            if subject.feature.position is not None:
                self.named_levels.setdefault(column.name, {})[column.levels[code]] = None
            return float(code), column.levels[code]
        if column.has_dates:
            value: Any = _read_moment(text, subject.text)
        elif column.kind == "duration":
            value = _read_duration(text, subject.text)
        elif not column.origin:
            return (number := read_number(text, subject.text)), number
        else:
            read_number(text, subject.text)
            value = Decimal(text.replace("\N{MINUS SIGN}", "-"))
        cells = read_cells(np.array([value], object))
        number = replace(column, zoned=None).encode(cells).item()
        return number, column.decode(number)


def unquote(token: str) -> str:
    """Return a name or a level without its quotes, if it has any."""
    if not re.fullmatch(QUOTED, token, re.DOTALL):
        return token
    if token[0] == "`":
        return token[1:-1].replace("``", "`")
    return _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), token[1:-1])


def read_number(text: str, subject: str) -> float:
    """Read a finite number, written with a decimal point."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(NUMBER, text) and math.isfinite(number := float(text)):
        return number
    hint = ""
    if text.endswith("%"):
        hint = " If the file writes this column with % signs, 40% is 0.4; otherwise it is 40."
    elif re.fullmatch(r"\W?[\d\s.,']+\W?", text):
        hint = " Write it with a decimal point, and without separators or units, as in 12500.5."
    elif re.search(r"\d\s*\*\s*\w|^[^\W\d]", text):
        hint = " To compare columns, put them on one side, as in debt - 0.4*income > 0."
    raise ValueError(f"{subject} needs a number, and {text!r} is none.{hint}")


def _read_moment(text: str, subject: str) -> datetime.datetime:
    try:
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"{subject} needs a date such as 2024-12-31 or 2024-12-31 18:00, and {text!r} is none."
        ) from None


def _read_duration(text: str, subject: str) -> datetime.timedelta:
    if found := re.fullmatch(rf"({NUMBER})\s*({'|'.join(_SECONDS)})s?", text.lower()):
        with suppress(OverflowError):
            return datetime.timedelta(seconds=float(found[1]) * _SECONDS[found[2]])
    raise ValueError(f"{subject} needs a duration such as 90 s or 3 days, and {text!r} is none.")
