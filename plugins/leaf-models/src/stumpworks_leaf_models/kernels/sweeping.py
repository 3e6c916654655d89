"""The best cut of sorted rows, when each side gets a linear model of its own."""

import numpy as np

from stumpworks.toolkit import helper, kernel
from stumpworks_leaf_models.kernels.selection import TARGET, ZERO, select_forward

_TIE, _NOISE = 1 - 1e-9, 1e-11


@helper(fastmath={"contract"})
def _add_products(
    gram: np.ndarray, rows: np.ndarray, order: np.ndarray, start: int, stop: int
) -> None:
    """Add the outer products of some rows, four at a time. The last of ``rows`` is all zeros."""
    size, blank = len(gram), len(rows) - 1
    for i in range(start, stop, 4):
        a = order[i]
        b = order[i + 1] if i + 1 < stop else blank
        c = order[i + 2] if i + 2 < stop else blank
        d = order[i + 3] if i + 3 < stop else blank
        for j in range(size):
            u, v, w, x = rows[a, j], rows[b, j], rows[c, j], rows[d, j]
            for k in range(size):
                gram[j, k] += u * rows[a, k] + v * rows[b, k] + w * rows[c, k] + x * rows[d, k]


@kernel
def sweep_columns(
    keys: np.ndarray,
    orders: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
    least_rows: int,
    least_weight: float,
    price: float,
    n_bins: int,
    n_rounds: int,
    chosen: np.ndarray,
    work: np.ndarray,
    grams: np.ndarray,
    costs: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Find each key's cut of least cost: the penalised squared errors of its two sides.

    The first round tries the cuts between ``n_bins`` bins of equal weight. Each further round
    divides the two bins beside the best cut again. A cut is a number of rows on the left.

    ``grams`` holds the Gram matrix of ``rows``, and room for two more. ``chosen`` and ``work`` are
    those of `select_forward`.
    """
    total, left, right = grams[0], grams[1], grams[2]
    size, count = len(total), orders.shape[1]
    for column in range(len(keys)):
        key, order = keys[column], orders[column]
        costs[column], cuts[column] = np.inf, 0
        first, last, low, high = 0, count, 0.0, 0.0
        while first < count and (first < least_rows or low < least_weight):
            low += weight[order[first]]
            first += 1
        while last > 0 and (count - last < least_rows or high < least_weight):
            last -= 1
            high += weight[order[last]]
        for _ in range(n_rounds):
            for j in range(size):
                for k in range(size):
                    left[j, k] = 0.0
            step = 0.0
            for i in range(first, last):
                step += weight[order[i]] / n_bins
            at, since, before, after, skipped = ZERO, np.inf, first, last, False
            for cut in range(first, last + 1):
                since += weight[order[cut - 1]]
                if key[order[cut - 1]] == key[order[cut]]:
                    continue
                if since < step * _TIE and cut != cuts[column]:
                    skipped = True
                    continue
                _add_products(left, rows, order, at, cut)
                for j in range(size):
                    for k in range(size):
                        right[j, k] = total[j, k] - left[j, k]
                cost = select_forward(left, price, ZERO, chosen, work)
                cost += select_forward(right, price, ZERO, chosen, work)
                if cost < costs[column] - _NOISE * total[TARGET, TARGET]:
                    costs[column], cuts[column] = cost, cut
                if cut == cuts[column]:
                    before, after = max(first, at), last
                elif at == cuts[column]:
                    after = cut
                at, since = cut, 0.0
            if not skipped:
                break
            first, last = before, after
