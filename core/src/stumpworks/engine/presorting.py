"""The training rows in the form that kernels search: each column sorted once."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from stumpworks.base.target import Target
from stumpworks.engine.kernels.layout import (
    ABSOLUTE,
    FLAG_BITS,
    LEVEL,
    MAX_ROWS,
    MISSING,
    NEW_VALUE,
    SPLIT,
    Medians,
    Ranks,
    Rows,
    Scratch,
)
from stumpworks.engine.kernels.ranks import MOST_DIGIT_BITS, write_ranks
from stumpworks.engine.kernels.sorting import keep_rows, pack, unpack
from stumpworks.engine.threads import Threads

_ONE_THREAD = Threads(1)
_ALL_ONES = np.empty(0)
_CELLS_PER_BATCH = 2**17
_LINE = 64

RankTables = tuple[np.ndarray, np.ndarray]
Memory = tuple[Scratch, Medians | None, Ranks]


def sort_columns(X: np.ndarray, threads: Threads = _ONE_THREAD) -> np.ndarray:
    """Return a (columns, rows) array of keys in the order of each column's values."""
    n_rows, n_columns = X.shape
    if n_rows >= MAX_ROWS:
        raise ValueError(f"A tree takes fewer than {MAX_ROWS:,} rows; got {n_rows:,}.")
    keys = np.empty((n_columns, n_rows), np.uint32)
    # Short columns go in batches, or the calls would cost more than the sorting.
    batch = max(1, _CELLS_PER_BATCH // n_rows)
    if threads.count == 1 and n_columns <= batch:
        _sort_batch(np.array(X.T, np.float64, order="C"), np.empty(keys.shape, np.uint64), keys)
        return keys

    def sort_share(share: slice) -> None:
        buffers = np.empty((batch, n_rows)), np.empty((batch, n_rows), np.uint64)
        for first in range(share.start, share.stop, batch):
            part = slice(first, min(first + batch, share.stop))
            values, packed = (buffer[: part.stop - first] for buffer in buffers)
            values[:] = X[:, part].T
            _sort_batch(values, packed, keys[part])

    threads.map(sort_share, threads.shares(n_columns))
    return keys


def _sort_batch(values: np.ndarray, packed: np.ndarray, keys: np.ndarray) -> None:
    row_mask, done = np.uint64(2 ** keys.shape[1].bit_length() - 1), 0
    pack(values.view(np.uint64), row_mask, packed)
    packed.sort()
    while (done := unpack(values, row_mask, packed, keys, done)) < len(values):
        keys[done] = _keys_by_argsort(values[done])
        done += 1


def _keys_by_argsort(values: np.ndarray) -> np.ndarray:
    """Sort a column whose values differ only in their last digits."""
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    missing = np.isnan(ordered)
    is_new = np.append(True, (ordered[1:] != ordered[:-1]) & ~missing[:-1])
    return order << FLAG_BITS | missing * MISSING | is_new * NEW_VALUE


def kernel_rows(
    target: Target,
    keys: np.ndarray,
    categorical: Sequence[int] = (),
    monotonic_cst: np.ndarray | None = None,
    is_kept: np.ndarray | None = None,
) -> Rows:
    """Bundle a target with sorted columns: for all rows, or for those of the mask ``is_kept``."""
    n_rows = len(target.y)
    y = _for_kernels(target.y)
    if len(target.n_classes) > 1:
        y = y + np.cumsum((0, *target.n_classes[:-1]))
    orders = np.arange(0, n_rows << FLAG_BITS, 1 << FLAG_BITS, dtype=np.uint32)[None]
    if target.family == ABSOLUTE:
        orders = np.vstack([orders, sort_columns(y)])
    if is_kept is not None:
        orders, keys = (
            select_keys(orders, is_kept),
            select_keys(keys, is_kept) if keys.size else keys,
        )
    weight, repeats = kernel_weights(target.weight), kernel_weights(target.repeats)
    is_category, direction = np.zeros(len(keys), bool), np.zeros(len(keys), np.int64)
    for column in categorical:
        is_category[column] = True
    if monotonic_cst is not None:
        direction[:] = monotonic_cst
    fills, goes_left = np.empty(len(keys), np.int64), np.empty(n_rows, np.uint8)
    fills.fill(-1)
    return Rows(y, weight, repeats, orders, keys, fills, is_category, direction, goes_left)


def kernel_weights(weight: np.ndarray | None) -> np.ndarray:
    """Return weights as kernels take them: empty if all are 1."""
    return _ALL_ONES if weight is None else _for_kernels(weight)


def _for_kernels(array: np.ndarray) -> np.ndarray:
    """Return contiguous, aligned and writable floats: for any others, kernels would recompile."""
    is_ready = array.dtype == np.float64 and array.flags.carray
    return array if is_ready else np.array(array, np.float64, order="C")


def select_keys(keys: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Return the keys of some of the rows, which keep their numbers."""
    kept = np.empty((len(keys), np.count_nonzero(is_kept)), np.uint32)
    keep_rows(keys, is_kept, kept)
    return kept


def rank_columns(keys: np.ndarray) -> RankTables:
    """Return the tables of ranks from which any rows' keys can be sorted again."""
    table = np.empty_like(keys)
    write_ranks(keys, table)
    return table, np.packbits(table > 0, axis=1, bitorder="little")


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Allocate from the start of a line of the cache, so that no vector straddles two."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % _LINE)


def count_levels(keys: np.ndarray, categorical: Iterable[int]) -> int:
    """Return the most levels that any category has, missing values included."""
    return max((int(np.count_nonzero(keys[j] & NEW_VALUE)) for j in categorical), default=0)


def new_memory(
    target: Target,
    shape: tuple[int, int],
    n_levels: int,
    size: int,
    tables: RankTables | None = None,
) -> Memory:
    """Allocate one thread's working memory, for nodes of up to ``size`` of a matrix's rows."""
    n_levels = min(n_levels, size)
    scratch = Scratch(
        sums=np.empty((3, target.n_slots)),
        columns=np.empty(shape[1], np.int64),
        found=np.empty(shape[1], SPLIT),
        spill=np.empty(size, np.uint32),
        levels=np.empty(n_levels, LEVEL),
        level_sums=np.empty((n_levels, target.n_slots)),
        level_order=np.empty(n_levels, np.int64),
    )
    ranks = _new_ranks(tables, size) if tables else _NO_RANKS
    if target.family != ABSOLUTE:
        return scratch, None, ranks
    medians = Medians(
        place=np.empty(shape[0], np.uint32),
        links=np.empty((2, size + 2), np.uint32),
        values=np.empty((2, size + 2)),
        costs=np.empty((3, size)),
        keys=np.empty(size, np.uint32),
    )
    return scratch, medians, ranks


def _new_ranks(tables: RankTables, size: int) -> Ranks:
    counts = np.empty(2**MOST_DIGIT_BITS, np.uint32)
    return Ranks(*tables, np.empty((2, size), np.uint64), counts, np.empty(size, np.uint32))


_NO_RANKS = _new_ranks((np.empty((0, 0), np.uint32), np.empty((0, 0), np.uint8)), 0)
