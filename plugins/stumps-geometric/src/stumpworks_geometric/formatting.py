"""How columns and numbers are written inside a formula."""

import re


def formula_name(name: str) -> str:
    """Write a column's name, in backticks if it could be read as arithmetic."""
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else "`" + name.replace("`", "``") + "`"


def sql_number(number: float) -> str:
    """Write a constant that no database rounds."""
    return f"CAST('{float(number)!r}' AS DOUBLE)"


def rounded(number: float, digits: int) -> float:
    """Round to some significant digits."""
    return float(f"{number:.{digits}g}")
