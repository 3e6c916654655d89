"""Forward selection on a Gram matrix.

Its first row and column belong to the constant, its last to the target, and the rest to
standardised terms.
"""

import numpy as np

from stumpworks.toolkit import kernel

# A term is collinear with those chosen if it keeps less than this share of its sum of squares.
_COLLINEAR = 1e-8
_TIE = 1 + 1e-9


@kernel
def select_forward(gram: np.ndarray, price: float, chosen: np.ndarray, work: np.ndarray) -> float:
    """Add the term that lowers the squared error most, while it does so by more than its price.

    ``chosen`` receives the terms, then zeros. ``work`` needs ``len(chosen) + 3`` rows as long as
    those of ``gram``. Returns the squared error plus the price of the terms.
    """
    size, most = len(gram), len(chosen)
    target, squares, products = size - 1, most + 1, most + 2
    for j in range(size):
        work[squares, j], work[products, j] = gram[j, j], gram[target, j]
    for step in range(most):
        chosen[step] = 0
    pivot = step = np.int64(0)
    while True:
        # One column of the Cholesky factor removes the pivot from all that remains.
        for j in range(size):
            work[step, j] = gram[pivot, j]
        for earlier in range(step):
            factor = work[earlier, pivot]
            for j in range(size):
                work[step, j] -= factor * work[earlier, j]
        scale = 1 / np.sqrt(work[squares, pivot])
        along = work[step, target] * scale
        for j in range(size):
            work[step, j] = part = work[step, j] * scale
            work[squares, j] -= part * part
            work[products, j] -= part * along
        if step == most:
            break
        pivot, best = 0, price
        for j in range(1, target):
            left, explained = work[squares, j], work[products, j] ** 2
            if explained > best * left * _TIE and left > _COLLINEAR * (gram[j, j] + gram[0, 0]):
                pivot, best = j, explained / left
        if pivot == 0:
            break
        chosen[step] = pivot
        step += 1
    return max(work[squares, target], 0.0) + price * step
