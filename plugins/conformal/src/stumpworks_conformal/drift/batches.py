"""A batch of rows as the monitor reads it: times, entities, labels and hashes."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import Column, SamplingUnits, as_distinct, read_per_row, row_keys
from stumpworks_conformal.drift.tally import DATE, NUMBER, RUN
from stumpworks_conformal.models.training import as_indexable

_MICROSECONDS_A_DAY = 86_400e6


class Batch(NamedTuple):
    """Some rows, as the arguments of `Monitor.update`."""

    X: Any
    y: Any = None
    time: Any = None
    cv_groups: Any = None


class ReadBatch(NamedTuple):
    """A batch's inputs, and each row's time, hash, entity's hash and whether it is no copy.

    ``labelled`` has the positions of the rows with a target, and ``y`` their targets. A hash leaves
    out the target: if revised targets counted as new rows, they would be a biased sample.
    """

    X: Any
    clock: str
    times: np.ndarray
    keys: np.ndarray
    entities: np.ndarray | None
    is_original: np.ndarray
    labelled: np.ndarray
    y: np.ndarray


def read_batch(batch: Batch, run: int) -> ReadBatch:
    """Check and hash a batch. Without a time, its rows have the number of the run."""
    X = as_indexable(batch.X)
    keys = _hash_rows(X)
    n_rows, entities = len(keys), None
    labelled, y = _find_labels(np.full(n_rows, np.nan) if batch.y is None else batch.y, n_rows)
    targets = np.zeros_like(keys)
    if len(labelled):
        targets[labelled] = _hash_rows(y)
    is_original = np.ones(n_rows, bool)
    if not np.diff(np.sort(_mix(keys, targets))).all():  # Find copies as calibration does.
        numbers = (targets >> np.uint64(16)).astype(float)
        if y.dtype.kind == "f" and y.ndim == 1:
            numbers[labelled] = y
        firsts = np.unique(SamplingUnits.read(X, numbers).unit, return_index=True)[1]
        is_original = np.bincount(firsts, minlength=n_rows) > 0
    clock, times = RUN, np.full(n_rows, float(run))
    if batch.time is not None:
        clock, times = _read_times(batch.time, n_rows)
        keys = _mix(keys, times.view(np.uint64))
    if batch.cv_groups is not None and batch.cv_groups is not False:
        named = _hash_entities(batch.cv_groups, n_rows)
        keys = _mix(keys, named)
        entities = np.where(named == 0, keys, named)  # A row without one is its own.
    return ReadBatch(X, clock, times, keys, entities, is_original, labelled, y)


def _read_times(time: Any, n_rows: int) -> tuple[str, np.ndarray]:
    """Return whether times are dates or numbers, and each as a number."""
    column, values = Column.learn("time", read_per_row("time", time, n_rows))
    if column.has_missing:
        raise ValueError(f"The time is missing in {np.count_nonzero(np.isnan(values)):,} row(s).")
    if column.has_dates:
        return DATE, values / _MICROSECONDS_A_DAY
    if column.kind != "number":
        raise ValueError(f"A time must be a date or a number, not {column.decode(values[0])!r}.")
    return NUMBER, values + float(column.origin)


def _hash_entities(entities: Any, n_rows: int) -> np.ndarray:
    """Return 64 bits for each row's entity, or 0 if it has none."""
    values, positions, *_ = as_distinct(read_per_row("entity", entities, n_rows))
    # A frame turns whole numbers into floats wherever one is missing.
    names = (str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values)
    digests = b"".join(hashlib.blake2b(ascii(n).encode(), digest_size=8).digest() for n in names)
    return np.frombuffer(digests + bytes(8), "<u8")[positions]


def _find_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the rows whose target is not missing, and those targets."""
    if np.ndim(y) == 2:
        y = np.asarray(y)
        if y.shape[1] == 1 or len(y) != n_rows:
            return _find_labels(y[:, 0], n_rows)
        rows = np.flatnonzero(~np.isnan(y.astype(float)).any(axis=1))
        return rows, y[rows].astype(float)
    cells = read_per_row("target", y, n_rows)
    if isinstance(cells, np.ndarray):
        rows = np.flatnonzero(~np.isnan(cells))
        return rows, cells[rows]
    rows = np.flatnonzero(cells.positions >= 0)
    are_alike = len(set(map(type, cells.values))) == 1
    return rows, np.array(cells.values, None if are_alike else object)[cells.positions[rows]]


def _hash_rows(X: Any) -> np.ndarray:
    """Return 64 bits for each row."""
    return np.array(row_keys(X), np.uint64)


def _mix(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Combine two hashes of each row."""
    keys = (keys ^ others) * np.uint64(0x9E3779B97F4A7C15)
    return keys ^ (keys >> np.uint64(32))
