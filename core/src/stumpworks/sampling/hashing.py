"""Hashes of rows, and the fingerprint of a set of rows as a whole."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from stumpworks.data.arrays import is_ragged
from stumpworks.data.cells import Cells
from stumpworks.data.column import Column
from stumpworks.data.modalities import Modalities
from stumpworks.data.recordings import with_names
from stumpworks.data.rows import count_rows, is_frame
from stumpworks.data.tables import Table
from stumpworks.engine.kernels.compiling import kernel
from stumpworks.sampling.overlap import chance_of_overlap, sketch_rows

# Two samples that agree more easily than this by chance are not taken to be the same rows.
_MOST_CHANCE = 1e-6


def fingerprint_rows(
    X: Any, y: Any, names: Sequence[str] | None = None, *, sketch: bool = False
) -> str:
    """Return a fingerprint of rows as a whole, which does not depend on their order.

    ``names`` are the columns of a frame that count; by default all, by position. With ``sketch``,
    a space and up to 5,500 characters follow, by which a part of the rows is recognised too.
    """
    hashes = hash_rows([*as_matrices(X, names), *as_matrices(y)])
    return f"{fingerprint(hashes)} {sketch_rows(hashes)}" if sketch else fingerprint(hashes)


def has_fingerprint(known: str | None, X: Any, y: Any, names: Sequence[str] | None = None) -> bool:
    """Tell whether these are the rows for which `fingerprint_rows` gave ``known``.

    If it has a sketch, it is enough that they hold more of those rows than chance explains.
    """
    whole, _, sketch = (known or "").partition(" ")
    if not sketch and not counts_rows_of(whole, X):
        return False
    hashes = hash_rows([*as_matrices(X, names), *as_matrices(y)])
    return is_same_sample(whole, hashes) or chance_of_overlap(sketch, hashes) < _MOST_CHANCE


def row_keys(X: Any) -> list[int]:
    """Return a number for each row of any input, which is the same in every batch."""
    return hash_rows(as_matrices(X)).tolist()


def as_matrices(
    X: Any, names: Sequence[str] | None = None, width: int | None = None
) -> list[np.ndarray]:
    """Return float matrices whose rows are equal where those of any input are.

    Of a frame that has them, only the columns in ``names`` count, in that order. With a
    ``width``, only so many of the first columns do.
    """
    if isinstance(X, Modalities):
        parts = (part for _, part in sorted(X.parts.items()))
        return [matrix for part in parts for matrix in as_matrices(part, names, width)]
    if sparse.issparse(X):
        return [X @ np.random.RandomState(0).random_sample((X.shape[1], 1))]
    if not is_frame(X := with_names(X)):
        if not hasattr(X, "__array__") and is_ragged(X):
            X = np.fromiter(X, object, len(X))
        X = np.asarray(X, None if hasattr(X, "__array__") else object)
        X = X.reshape(len(X), math.prod(X.shape[1:]))
        if X.dtype.kind in "biuf":
            return [X[:, :width]]
    if not all(X.shape):
        return []
    table = Table(X)
    positions = {name: j for j, name in enumerate(table.names())}
    names = [] if names is None else list(names)
    has_names = names and positions.keys() >= set(names)
    chosen = [positions[name] for name in names] if has_names else range(X.shape[1])
    chosen = list(chosen)[:width]
    if chosen == list(range(X.shape[1])) and (matrix := table.floats()) is not None:
        return [matrix]
    try:
        matrix = np.empty((X.shape[0], len(chosen)), order="F")
        for column, j in zip(matrix.T, chosen, strict=True):
            column[:] = _as_numbers(table.cells(j))
        return [matrix]
    except TypeError:  # Cells that are lists or dictionaries, which only a pipeline can read.
        return [_as_matrix(np.asarray(X, object))]


def hash_rows(matrices: Iterable[np.ndarray]) -> np.ndarray:
    """Return 64 bits for each row of some arrays. Missing values at a row's end play no part."""
    matrices = list(map(_as_matrix, matrices))
    hashes = np.zeros(len(matrices[0]), np.uint64)
    for number, matrix in enumerate(matrices):
        # A block at a time, so that any type and layout takes one compiled form and little memory.
        size = max(1, 2**15 // max(1, matrix.shape[1]))
        for start in range(0, len(matrix), size):
            block = np.add(matrix[start : start + size], 0.0, dtype=np.float64, order="C")
            with np.errstate(over="ignore"):
                _add_hashes(block, block.view(np.uint64), number, hashes[start : start + size])
    return hashes


def fingerprint(hashes: np.ndarray) -> str:
    """Return the number of rows and a digest of their sum, which reveals none of them."""
    return f"{len(hashes)}:{hashlib.sha256(str(hashes.sum()).encode()).hexdigest()[:16]}"


def counts_rows_of(known: str | None, X: Any) -> bool:
    """Tell whether a fingerprint is of as many rows as ``X`` has, without which it cannot match."""
    return known is not None and known.startswith(f"{count_rows(X)}:")


def is_same_sample(known: str | None, hashes: np.ndarray) -> bool:
    """Tell whether rows have a fingerprint that a new sample could not share by chance."""
    if known != fingerprint(hashes):
        return False
    counts = np.unique(hashes, return_counts=True)[1]
    # The normal approximation to the chance that two multinomial samples are equal.
    log_chance = (math.log(4 * math.pi * len(hashes)) - np.log(4 * math.pi * counts).sum()) / 2
    return bool(log_chance < math.log(_MOST_CHANCE))


def _as_numbers(cells: Cells) -> np.ndarray:
    """Give each value a number that does not depend on the other rows."""
    try:
        column, values = Column.learn("", cells)
    except ValueError:
        column, values = Column.learn("", cells, categorical=True)
    if not column.levels:
        return values + column.origin
    checksums = [zlib.crc32(_as_bytes(level)) for level in column.levels]
    return np.array([*checksums, np.nan])[np.nan_to_num(values, nan=-1).astype(np.intp)]


def _as_matrix(array: np.ndarray) -> np.ndarray:
    if array.dtype != object:
        return array.reshape(len(array), math.prod(array.shape[1:]))
    return np.array([zlib.crc32(_as_bytes(row)) for row in array], np.float64)[:, None]


def _as_bytes(row: Any) -> bytes:
    return ascii(row.tolist() if isinstance(row, np.ndarray) else row).encode()


@kernel
def _add_hashes(values: np.ndarray, bits: np.ndarray, number: int, hashes: np.ndarray) -> None:
    half, odd = np.uint64(32), np.uint64(0x9E3779B97F4A7C15)
    for row in range(values.shape[0]):
        total = hashes[row] + np.uint64(number + 1)
        for column in range(values.shape[1]):
            cell = (bits[row, column] ^ (bits[row, column] >> half)) + np.uint64(column + 1) * odd
            cell *= odd
            is_present = values[row, column] == values[row, column]
            total += (cell ^ (cell >> half)) * odd if is_present else np.uint64(0)
        total = (total ^ (total >> half)) * odd
        hashes[row] = total ^ (total >> half)
