"""The selection of a few terms from a Gram matrix.

Its first row and column belong to the constant, its second to the target, and the rest to
standardised terms.
"""

from typing import Any

import numpy as np

from stumpworks.toolkit import helper, kernel

TARGET, FIRST_TERM = 1, 2
ZERO: Any = np.int64(0)  # For a plain 0, numba would compile a second copy of the callee.
# A term is collinear with those chosen if it keeps less than this share of its sum of squares.
_COLLINEAR = 1e-8
_TIE = 1 + 1e-9


@helper
def select_forward(
    gram: np.ndarray, price: float, n_kept: int, chosen: np.ndarray, work: np.ndarray
) -> float:
    """Add the term that lowers the squared error most, while it does so by more than its price.

    ``chosen`` keeps its first ``n_kept`` terms, and receives the others, then zeros. ``work``
    needs ``len(chosen) + 3`` rows as long as those of ``gram``. Returns the squared error plus the
    price of the terms.
    """
    size, most = len(gram), len(chosen)
    squares, products = most + 1, most + 2
    for j in range(size):
        work[squares, j], work[products, j] = gram[j, j], gram[TARGET, j]
    for step in range(n_kept, most):
        chosen[step] = 0
    pivot = step = 0
    while True:
        # One column of the Cholesky factor removes the pivot from all that remains.
        for j in range(size):
            work[step, j] = gram[pivot, j]
        for earlier in range(step):
            factor = work[earlier, pivot]
            for j in range(size):
                work[step, j] -= factor * work[earlier, j]
        scale = 1 / np.sqrt(work[squares, pivot])
        along = work[step, TARGET] * scale
        for j in range(size):
            work[step, j] = part = work[step, j] * scale
            work[squares, j] -= part * part
            work[products, j] -= part * along
        if step == most:
            break
        pivot, best = chosen[step], price
        for j in range(FIRST_TERM if step >= n_kept else size, size):
            left, explained = work[squares, j], work[products, j] ** 2
            if explained > best * left * _TIE and left > _COLLINEAR * (gram[j, j] + gram[0, 0]):
                pivot, best = j, explained / left
        if pivot == 0:
            break
        chosen[step] = pivot
        step += 1
    return max(work[squares, TARGET], 0.0) + price * step


@kernel
def select_terms(
    gram: np.ndarray, price: float, n_exchanges: int, chosen: np.ndarray, work: np.ndarray
) -> float:
    """Run `select_forward`; then, some times over, drop the oldest term and select again."""
    cost = select_forward(gram, price, ZERO, chosen, work)
    for _ in range(n_exchanges):
        n_kept = ZERO
        while n_kept + 1 < len(chosen) and chosen[n_kept + 1]:
            chosen[n_kept] = chosen[n_kept + 1]
            n_kept += 1
        cost = select_forward(gram, price, n_kept, chosen, work)
    return cost
