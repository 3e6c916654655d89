"""Checks of the arrays that callers, estimators and model files supply."""

from typing import Any

import numpy as np

from stumpworks_conformal.calibration.rows import Rows


def read_column(name: str, values: Any, n_rows: int, high: float = np.inf) -> np.ndarray | None:
    """Check and copy an optional argument that holds a number from 0 to ``high`` for each row."""
    if values is None:
        return None
    column = np.array(values, np.float64)
    if column.shape != (n_rows,):
        raise ValueError(f"{name} needs one number for each of {n_rows} rows; got {column.shape}.")
    if not (np.isfinite(column) & (column >= 0) & (column <= high)).all():
        allowed = "finite and not negative" if high == np.inf else f"from 0 to {high:g}"
        raise ValueError(f"Every value of {name} must be {allowed}.")
    return column


def check_finite(name: str, values: np.ndarray) -> np.ndarray:
    """Return an array, unless it holds NaN or infinity."""
    if not (finite := np.isfinite(values)).all():
        position = np.argwhere(~np.atleast_1d(finite))[0, 0]
        raise ValueError(f"{name} is NaN or infinite at position {position}.")
    return values


def check_probabilities(matrix: np.ndarray) -> np.ndarray:
    """Return a float64 array, unless it holds a number outside 0 to 1 by more than rounding."""
    # As unsigned integers, the bits of negative numbers and NaN are above those of 1: one pass.
    if matrix.view(np.uint64).max(initial=0) <= np.float64(1).view(np.uint64):
        return matrix
    if not (np.abs(check_finite("A probability", matrix) - 0.5) <= 0.5 + 1e-6).all():
        raise ValueError("Probabilities must lie between 0 and 1. Apply softmax to logits first.")
    return matrix.clip(0, 1)


def check_held(held: Rows, counts: dict[str, int]) -> None:
    """Check calibration rows that come from a file, given how many values each code can take."""
    for name, array in held.arrays().items():
        if not isinstance(array, np.ndarray) or array.shape[:1] != (len(held),) or not len(held):
            raise ValueError(f"its calibration array {name!r} does not have one entry a row")
        if array.dtype.kind not in "if" or np.isnan(array).any():
            raise ValueError(f"its calibration array {name!r} does not hold numbers")
    for name, count in (counts | {"row": 0 if held.row is None else len(held)}).items():
        codes = getattr(held, name)
        if codes is None and not count:
            continue
        is_codes = codes is not None and codes.dtype.kind == "i" and codes.ndim == 1
        if not is_codes or codes.min() < 0 or codes.max() >= count:
            raise ValueError(f"its calibration array {name!r} is absent or out of range")
    if counts.get("fold") and not np.isin(np.diff(held.fold, prepend=0), (0, 1)).all():
        raise ValueError("its calibration rows are not in the order of their folds")
    if counts.get("fold", 0) and (held.fold[0], held.fold[-1]) != (0, counts["fold"] - 1):
        raise ValueError("one of its folds has no calibration rows")
    read_column("likelihood_ratio", held.weight, len(held))
    read_column("uniforms", held.uniforms, len(held), high=1)
