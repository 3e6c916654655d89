"""The levels of a category, which libraries spell in different ways."""

import datetime
import re
import unicodedata
import zlib
from typing import Any

import numpy as np

_MIDNIGHT = " 00:00:00"
_INSIGNIFICANT = re.compile(r"^\W*0*|([.,]0+| 00:00:00)\s*$|\W")
# What a reader of files would take for a missing value, were it not a known level.
MARKER_OUTLINES = frozenset({"", "na", "nan", "null", "n"})


def as_level(value: Any) -> Any:
    """Return a value as a level: text, a boolean or a number, which a model file can hold."""
    if isinstance(value, float) and value.is_integer():  # A NaN turns a column's 1 into 1.0.
        return int(value)
    return value if type(value) in (str, bool, int, float) else str(value)


def other_spellings(value: Any) -> list[Any]:
    """List the levels that another library may make of a value: a day's midnight, or a float32."""
    if isinstance(value, datetime.date):
        return [str(value).removesuffix(_MIDNIGHT), str(value) + _MIDNIGHT]
    if isinstance(value, float) and abs(value) < 1e38 and not value.is_integer():
        single = np.float32(value)
        spellings = [float(single), float(str(single))]
        return spellings if value in spellings else []
    return []


def outline(level: Any) -> str:
    """Return what is left of a level without case, padding, punctuation and leading zeros."""
    text = f"{level:.6g}" if isinstance(level, float) else str(level)
    return _INSIGNIFICANT.sub("", unicodedata.normalize("NFKD", text).casefold())


def checksum(level: Any) -> int:
    """Return 16 bits of a level: enough to notice a new one, and too few to spell it out."""
    return zlib.crc32(ascii(unicodedata.normalize("NFC", str(level).strip())).encode()) & 0xFFFF
