"""Sending rows through splits on weighted sums of columns."""

import numpy as np

from stumpworks.engine.kernels.compiling import kernel
from stumpworks.engine.kernels.layout import Array

# A term multiplies a column or, if `levels` has bits set, the indicator of those levels.
TERM = np.dtype([("coefficient", "f8"), ("levels", "u8"), ("column", "u8")])
# A node where rows stop has no terms, and points to itself.
SUM = np.dtype([("threshold", "f8"), ("left", "u4"), ("n_terms", "u2"), ("missing_right", "u2")])
LEVEL_BITS = 63


@kernel
def descend_sums(
    X: Array, first: int, stop: int, sums: Array, terms: Array, at: Array, moving: Array
) -> None:
    """Move each row from its node in ``at`` to the next node that has no terms."""
    for base in range(first, stop, len(moving)):
        count = min(len(moving), stop - base)
        for j in range(count):
            moving[j] = base + j
        while count:
            kept = np.uint64(0)
            for j in range(count):
                row = moving[j]
                node, total = np.uint64(at[row]), 0.0
                split = sums[node]
                # As many turns for every node, so that the processor never has to guess.
                for k in range(terms.shape[1]):
                    term = terms[node, k]
                    value = np.float64(X[row, term.column])
                    if term.levels:
                        code = value if (value >= 0) & (value < LEVEL_BITS) else float(LEVEL_BITS)
                        value = np.float64(term.levels >> np.uint64(code) & np.uint64(1))
                    total += term.coefficient * value if k < split.n_terms else 0.0
                right = (total > split.threshold) | ((total != total) & (split.missing_right != 0))
                at[row] = node = np.uint64(split.left) + np.uint64(right)
                moving[kept] = row
                kept += np.uint64(sums[node].n_terms != 0)
            count = int(np.int64(kept))
