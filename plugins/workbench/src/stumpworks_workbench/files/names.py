"""Finding a column by its name, however that is padded or cased."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any


def tidy(text: str) -> str:
    """Remove padding, and write accents in one way."""
    return unicodedata.normalize("NFC", text.strip())


def name_key(name: str) -> str:
    """Return what two spellings of one column's name have in common."""
    key = " ".join(tidy(name).casefold().split())
    return key[7:] if key.startswith("column ") and key[7:].isdigit() else key


def find_columns(names: Sequence[str], wanted: Sequence[str], file: object) -> list[int]:
    """Return each wanted column's position: by its exact name, else ignoring case and padding."""
    exact, loose = defaultdict(list), defaultdict(list)
    claimed = set(wanted)
    for position, name in enumerate(names):
        exact[name].append(position)
    if not claimed <= exact.keys():
        for position, name in enumerate(names):
            if name not in claimed:
                loose[name_key(name)].append(position)
    found = {name: exact[name] or loose[name_key(name)] for name in wanted}
    if absent := [name for name, positions in found.items() if not positions]:
        close = difflib.get_close_matches(absent[0], set(names) - claimed, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Its columns are {quoted(names)}."
        hint += " If it has no header, pass --no-header." * name_key(absent[0]).isdigit()
        raise ValueError(f"{file} has no column {quoted(absent)}. {hint}")
    if repeated := [name for name, positions in found.items() if len(positions) > 1]:
        raise ValueError(f"{file} has more than one column {quoted(repeated)}. Rename them.")
    return [found[name][0] for name in wanted]


def quoted(values: Sequence[object], limit: int = 12) -> str:
    """List the first few values for a message."""
    shown = ", ".join(repr(v[:60] if isinstance(v, str) else v) for v in values[:limit])
    return shown + (f" and {len(values) - limit:,} more" if len(values) > limit else "")


def find_class(text: str, classes: Any) -> Any:
    """Return the class that a user's text names: as it is spelt, in any case, or by its value."""
    labels = classes.tolist() if hasattr(classes, "tolist") else list(classes)
    found = [label for label in labels if str(label) == text]
    found = found or [label for label in labels if name_key(str(label)) == name_key(text)]
    with suppress(ValueError):
        found = found or [label for label in labels if label == float(text)]
    if len(found) != 1:
        raise ValueError(f"{text!r} is not one of the classes, {quoted(labels)}.")
    return found[0]
