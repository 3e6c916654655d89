"""Labels, target values and weights, checked and encoded."""

from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight

from stumpworks.data.cells import Cells, Distinct, as_distinct, read_cells
from stumpworks.data.rows import is_frame
from stumpworks.data.tables import Table

# Within these, no sum of squares overflows or vanishes.
MAGNITUDES = (1e-60, 1e60)


def read_labels(y: Any, n_rows: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each target's sorted classes, and a (rows, targets) matrix of positions in them."""
    classes, codes = [], []
    for cells in _target_columns(y, n_rows):
        labels = as_distinct(cells)
        if (missing := np.flatnonzero(labels.positions < 0)).size:
            raise ValueError(f"y is missing (None or NaN) in {_rows(missing)}.")
        if any(isinstance(value, float) and not value.is_integer() for value in labels.values):
            raise ValueError(
                "Unknown label type: continuous. y holds fractions or infinity; for a numeric "
                "target use a regressor."
            )
        is_text = {isinstance(value, str) for value in labels.values}
        if len(is_text) > 1:
            raise ValueError("Unknown label type: y mixes text and numbers.")
        dtype = cells.dtype if isinstance(cells, np.ndarray) else None
        if is_text == {True} and not (isinstance(y, np.ndarray) and y.dtype.kind == "U"):
            dtype = np.dtype(object)
        found, order = np.unique(np.array(labels.values, dtype), return_inverse=True)
        classes.append(found)
        codes.append(order[labels.positions])
    return classes, np.column_stack(codes)


def unite_classes(*lists: Any) -> np.ndarray:
    """Return the sorted union of lists of classes, which must be all text or all not."""
    arrays = [np.asarray(labels) for labels in lists]
    if len({isinstance(label, str) for labels in arrays for label in labels.tolist()}) > 1:
        raise ValueError(f"The labels {arrays[0][:5]} of earlier fits are of another type than y.")
    return np.unique(np.concatenate(arrays))


def read_values(y: Any, n_rows: int) -> np.ndarray:
    """Return numeric targets as a (rows, targets) matrix."""
    columns = []
    for cells in _target_columns(y, n_rows):
        if isinstance(cells, Distinct):
            if others := [v for v in cells.values if not isinstance(v, int | float | Decimal)]:
                raise ValueError(f"y must hold numbers, not {others[0]!r}. Use a classifier.")
            cells = cells.spread(np.array(cells.values, np.float64), np.nan)
        if cells.dtype.kind in "Mm":
            raise ValueError("y must hold numbers, not dates or durations.")
        columns.append(_check_magnitude("y", cells.astype(np.float64, copy=False)))
    return np.column_stack(columns)


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return one weight a row, or None if none was given."""
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}; expected {(n_rows,)}.")
    if (negative := np.flatnonzero(_check_magnitude("sample_weight", weights) < 0)).size:
        raise ValueError(f"sample_weight is negative in {_rows(negative)}.")
    return weights


def class_weights(
    class_weight: Any,
    classes: list[np.ndarray],
    codes: np.ndarray,
    weights: np.ndarray | None,
    is_batch: bool = False,
) -> np.ndarray:
    """Return each row's weight by its classes. "balanced" takes sample weights into account.

    A weight for an absent class suggests a misspelling, except in one batch of many.
    """
    if isinstance(class_weight, str) and class_weight != "balanced":
        raise ValueError(f"class_weight must be 'balanced', a dict or None; got {class_weight!r}.")
    specs = class_weight if isinstance(class_weight, list) else [class_weight] * len(classes)
    if len(specs) != len(classes) or (isinstance(class_weight, dict) and len(classes) > 1):
        raise ValueError(f"class_weight needs one dict for each of the {len(classes)} target(s).")
    product = np.ones(len(codes))
    for spec, labels, column in zip(specs, classes, codes.T, strict=True):
        if spec == "balanced":
            totals = np.bincount(column, weights, len(labels))
            by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1)
        elif is_batch and isinstance(spec, dict):
            by_class = np.array([spec.get(label, 1) for label in labels.tolist()], np.float64)
        else:
            by_class = compute_sample_weight(spec, labels)
        product *= by_class[column]
    if not (product >= 0).all() or np.isinf(product).any():
        raise ValueError("class_weight must be finite and not negative.")
    return product


def check_weighted_classes(class_weight: Any, classes: list[np.ndarray]) -> None:
    """Refuse a weight for an unknown class beside a class without one, as ``fit`` does.

    While only one class is known, weights decide nothing.
    """
    specs = class_weight if isinstance(class_weight, list) else [class_weight] * len(classes)
    for spec, labels in zip(specs, classes, strict=True):
        known = labels.tolist()
        unknown = [label for label in spec if label not in known] if isinstance(spec, dict) else []
        if unknown and len(known) > 1 and not spec.keys() >= set(known):
            raise ValueError(
                f"class_weight names {unknown[0]!r}, which is none of the classes {labels}. "
                "If it is still to come, list it in partial_fit's classes=."
            )


def _target_columns(y: Any, n_rows: int) -> list[Cells]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise ValueError("y is a sparse matrix. Pass y.toarray().")
    if isinstance(y, np.ma.MaskedArray):
        y = np.array(y.tolist(), object) if np.ma.is_masked(y) else y.data
    if nw.dependencies.is_pandas_index(y):
        y = y.to_series()
    if not is_frame(y) and not hasattr(y, "to_list"):
        array = np.asarray(y)
        # NumPy turns the numbers and NaNs beside a string into strings.
        y = np.asarray(y, object) if array.dtype.kind == "U" and isinstance(y, list) else array
    shape: tuple[int, ...] = y.shape
    if len(shape) not in (1, 2) or shape[0] != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has the shape {shape}.")
    if not n_rows:
        raise ValueError("Found 0 sample(s) while a minimum of 1 is required.")
    if len(shape) == 1:
        return [read_cells(y)]
    table = Table(y)
    return [table.cells(position) for position in range(shape[1])]


def _check_magnitude(name: str, values: np.ndarray) -> np.ndarray:
    largest = max(-values.min(), values.max())
    if not np.isfinite(largest):
        positions = np.flatnonzero(~np.isfinite(values))
        raise ValueError(f"{name} is NaN or infinity in {_rows(positions)}.")
    if largest and not MAGNITUDES[0] <= largest <= MAGNITUDES[1]:
        raise ValueError(
            f"The largest magnitude in {name} is {largest:g}; it must lie between "
            f"{MAGNITUDES[0]:g} and {MAGNITUDES[1]:g}. Rescale it."
        )
    return values


def _rows(positions: np.ndarray) -> str:
    return f"{len(positions)} row(s), the first at position {positions[0]}"
