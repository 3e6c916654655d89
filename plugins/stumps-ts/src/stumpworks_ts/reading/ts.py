"""The .ts format: ``@tag`` lines, then one case a line, with colons between its channels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from stumpworks_ts.reading.fields import Case, excerpt, parse_number, parse_values

_FLAGS = ("timestamps", "missing", "univariate", "equallength", "classlabel", "targetlabel")
_COUNTS = {"dimension": "dimensions", "dimensions": "dimensions", "serieslength": "serieslength"}
_PAIR = re.compile(r"\s*\([^(),]+,([^(),]*)\)\s*")
_BETWEEN_PAIRS = re.compile(r"(?<=\))\s*,")


@dataclass(frozen=True)
class _Header:
    timestamps: bool
    classes: str | None  # With a space between the labels. Empty if the header lists none.
    has_target: bool
    n_channels: int | None
    length: int | None


def parse_ts(lines: Iterator[str]) -> Iterator[Case]:
    """Yield the cases of a file's lines, and hold each to the header."""
    lines = (line.strip() for line in lines if not line.lstrip().startswith(("#", "%")))
    header = _parse_header(lines)
    for line in lines:
        fields = _split_channels(line) if header.timestamps else line.split(":")
        label = None
        if header.has_target or header.classes is not None:
            if len(fields) < 2:
                raise ValueError("the header promises a label after a colon, but there is none")
            label = _parse_label(fields.pop().strip(), header)
        elif len(fields) > (header.n_channels or 1) and not fields[-1]:
            fields.pop()  # Some writers put the label's colon even if there is no label.
        split = _timed_values if header.timestamps else lambda field: field.split(",")
        channels = [parse_values(split(field)) for field in fields]
        if header.n_channels not in (None, len(channels)):
            raise ValueError(f"{len(channels)} channel(s), but the header says {header.n_channels}")
        for values in channels:
            if header.length not in (None, len(values)):
                raise ValueError(f"{len(values)} value(s), but @seriesLength is {header.length}")
        yield Case(channels, label)


def _parse_header(lines: Iterator[str]) -> _Header:
    flags: dict[str, bool] = {}
    counts: dict[str, int] = {}
    classes: list[str] = []
    for line in lines:
        if not line.startswith("@"):
            raise ValueError(f"expected a tag such as @data; got {excerpt(line)}")
        tag, *words = line.split()
        name, first = tag[1:].lower(), words[0].lower() if words else ""
        if name == "data":
            if words:
                raise ValueError("the data must start on the line after @data")
            break
        if name in _FLAGS:
            if first not in ("true", "false"):
                raise ValueError(f"{tag} must be true or false")
            flags[name] = first == "true"
            classes = words[1:] if name == "classlabel" else classes
        elif name in _COUNTS:
            if not re.fullmatch(r"-?[0-9]{1,12}", first):
                raise ValueError(f"{tag} must be a whole number")
            counts[_COUNTS[name]] = max(int(first), 0)  # Some writers put -1 for "unknown".
    else:
        raise ValueError("the file ends before @data")
    if flags.get("classlabel") and flags.get("targetlabel"):
        raise ValueError("@classLabel and @targetLabel cannot both be true")
    if not flags.keys() & {"classlabel", "targetlabel"}:
        raise ValueError("the header needs @classLabel or @targetLabel, true or false")
    return _Header(
        timestamps=flags.get("timestamps", False),
        classes=" ".join(classes) if flags.get("classlabel") else None,
        has_target=flags.get("targetlabel", False),
        n_channels=counts.get("dimensions") or (1 if flags.get("univariate") else None),
        length=(counts.get("serieslength") or None) if flags.get("equallength", True) else None,
    )


def _parse_label(field: str, header: _Header) -> str | float:
    if header.has_target:
        return parse_number(field)
    return _spell_class(field, header.classes or field)


@lru_cache(maxsize=1024)
def _spell_class(label: str, classes: str) -> str:
    """Return a label in the header's case. The header does not show which spaces are in a label."""
    words = " ".join(label.split())
    found = set(re.findall(rf"(?i)(?<!\S){re.escape(words)}(?!\S)", classes))
    if not label or (words not in found and len(found) != 1):
        raise ValueError(f"the label {excerpt(label)} is not among those of @classLabel")
    return words if words in found else str(found.pop())


def _split_channels(line: str) -> list[str]:
    """Split at the colons that are not inside a (time, value) pair."""
    return re.sub(r"\([^()]*\)", lambda pair: pair[0].replace(":", "."), line).split(":")


def _timed_values(field: str) -> list[str]:
    values = []
    for text in _BETWEEN_PAIRS.split(field) if field.strip() else ():
        if not (pair := _PAIR.fullmatch(text)):
            raise ValueError(f"{excerpt(text)} is not a (time, value) pair")
        values.append(pair[1])
    return values
