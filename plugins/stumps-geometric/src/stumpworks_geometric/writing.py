"""How columns and numbers are written inside a formula, and kept short."""

import re

import numpy as np

_LARGEST = 1e300


def formula_name(name: str) -> str:
    """Write a column's name, in backticks if it could be read as arithmetic."""
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else "`" + name.replace("`", "``") + "`"


def sql_number(number: float) -> str:
    """Write a constant that no database rounds."""
    return f"CAST('{float(number)!r}' AS DOUBLE)"


def rounded(number: float, digits: int) -> float:
    """Round to some significant digits."""
    return float(f"{number:.{digits}g}")


def blur_rounding(values: np.ndarray, spread: float) -> None:
    """Make values equal, in place, if only rounding parts them, as it does 0.1 + 0.2 and 0.3.

    A threshold between such values would need 17 digits, and would part rows that a reader sees
    as equal. Only the splitter gets blurred values: after ``select`` a feature is exact.
    """
    shift = min(spread * 2**22, _LARGEST)
    values.clip(-_LARGEST, _LARGEST, out=values)
    values += shift
    values -= shift
