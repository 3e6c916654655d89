"""The values and labels that both formats hold."""

import math
from typing import NamedTuple

import numpy as np

_MISSING = frozenset(["?", "", "na", "nan"])


class Case(NamedTuple):
    """One line of data."""

    channels: list[np.ndarray]
    label: str | float | None


def parse_values(fields: list[str]) -> np.ndarray:
    """Convert the values of one channel, with NaN for those that are missing."""
    try:
        values = np.array(fields, np.float64)
        if not np.isinf(values).any() and "_" not in "".join(fields):
            return values
    except ValueError:
        pass
    return np.array([math.nan if is_missing(field) else parse_number(field) for field in fields])


def parse_number(field: str) -> float:
    """Convert one finite number."""
    try:
        value = float(field.replace("_", "!"))  # Python alone reads 1_0 as ten.
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{excerpt(field)} is not a finite number")
    return value


def is_missing(field: str) -> bool:
    """Tell whether a field marks a missing value."""
    return field.strip().lower() in _MISSING


def excerpt(text: str) -> str:
    """Quote the start of a text, for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
