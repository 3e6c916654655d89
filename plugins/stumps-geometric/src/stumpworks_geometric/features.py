"""What the ``transform`` of every transformer does before and after computing its features."""

import numpy as np

_LARGEST = 1e300


def by_column(X: np.ndarray, last: int) -> np.ndarray:
    """Return a table as (columns, rows), if it reaches the last column that a stump reads."""
    columns = np.asarray(X, np.float64).T
    if last >= len(columns):
        raise ValueError(
            f"A stump reads column {last}, but the table has {len(columns)} columns. If the model "
            "came from a file, the file is damaged."
        )
    return columns


def blur_rounding(values: np.ndarray, spread: float) -> None:
    """Make values equal, in place, if only rounding parts them, as it does 0.1 + 0.2 and 0.3.

    A threshold between such values would need 17 digits, and would part rows that a reader sees
    as equal. Only the splitter gets blurred values: after ``select`` a feature is exact.
    """
    shift = min(spread * 2**22, _LARGEST)
    values.clip(-_LARGEST, _LARGEST, out=values)
    values += shift
    values -= shift
