"""Telling copies of a row from rows that coincide by chance."""

from typing import Any

import numpy as np

from stumpworks.sampling.hashing import as_matrices, hash_rows

# Equal rows are copies if chance would draw that row again less often than this.
_MOST_EXPECTED = 0.05
_LEAST_DISTINCT_ROWS = 10
_MOST_REPEATS_OF_A_TABLE = 10
_MOST_COLUMNS, _MOST_ROWS = 64, 20_000


def find_copies(X: Any, y: Any) -> np.ndarray | None:
    """Return, for each row, the position of the row that it copies or else its own.

    It is None if there are no copies.
    """
    for width in 2, None:  # Two measured columns tell most tables' rows apart.
        matrices = [*as_matrices(X, width=width), *as_matrices(y, width=width)]
        hashes = hash_rows(matrices)
        if np.diff(np.sort(hashes)).all():
            return None
    _, firsts, kinds, counts = np.unique(hashes, True, True, True)
    if len(firsts) < _LEAST_DISTINCT_ROWS:
        return None
    is_copied = _are_copied(np.hstack([matrix[firsts] for matrix in matrices]), counts)
    originals = np.where(is_copied[kinds], firsts[kinds], np.arange(len(hashes)))
    repeats = int(np.gcd.reduce(counts))
    if 1 < repeats <= _MOST_REPEATS_OF_A_TABLE:  # The whole table was pasted several times.
        order = np.argsort(kinds, kind="stable")
        pasted = np.empty_like(order)
        pasted[order] = order[::repeats].repeat(repeats)
        originals = np.where(is_copied[kinds], originals, pasted)
    elif not is_copied.any():
        return None
    return originals


def _are_copied(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark the distinct rows whose repeats chance does not explain."""
    # One row that is far commoner than the others, such as one of zeros, is a point mass.
    is_copied = (counts > 1) & (counts <= max(10, 3 * np.partition(counts, -5)[-5]))
    columns = np.unique(np.linspace(0, rows.shape[1] - 1, _MOST_COLUMNS).astype(int))
    shares = np.array([_shares(rows[:, j]) for j in columns])
    is_copied &= len(rows) * shares.prod(axis=0) < _MOST_EXPECTED
    if is_copied.any() and rows.shape[1] <= _MOST_COLUMNS:
        is_copied &= _expected_from_neighbours(rows, shares, is_copied) < _MOST_EXPECTED
    return is_copied


def _shares(values: np.ndarray) -> np.ndarray:
    """Return the chance that a new row has each row's value."""
    _, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
    # A measured fraction that no other row has is one of far more values than there are rows.
    is_measured = (counts[kinds] == 1) & (values != np.floor(values))
    return np.where(is_measured, 1 / len(values), counts[kinds]) / len(values)


def _expected_from_neighbours(rows: np.ndarray, shares: np.ndarray, suspects: np.ndarray) -> float:
    """Return how often a suspect would recur, by the rows that differ from it in one column.

    Columns that depend on each other coincide more often than their shares say, but then they
    nearly coincide often too.
    """
    kept = np.argsort(~suspects, kind="stable")[:_MOST_ROWS]
    rows, expected = rows[kept], np.zeros(len(kept))
    for j, share in enumerate(shares[:, kept]):
        others = hash_rows([np.delete(rows, j, axis=1)])
        _, kinds, counts = np.unique(others, return_inverse=True, return_counts=True)
        expected = np.maximum(expected, (counts[kinds] - 1) * share)
    return float(expected[suspects[kept]].clip(max=1).mean())
