"""Scores that depend on the order of a row's classes."""

import numpy as np

from stumpworks.toolkit import kernel


@kernel
def pack_keys(bits: np.ndarray, mask: int, keys: np.ndarray) -> None:
    """Put each class's position in the low bits of its probability, so that one sort moves both."""
    kept = np.int64(2**63 - 1) & ~mask
    for row in range(bits.shape[0]):
        for column in range(bits.shape[1]):
            keys[row, column] = (bits[row, column] & kept) | column


@kernel
def score_by_rank(
    keys: np.ndarray, mask: int, mass: np.ndarray, penalty: np.ndarray, out: np.ndarray
) -> None:
    """Give each class the mass of all likelier classes, plus the penalty for their number.

    The keys are sorted. Equally likely classes get the same score.
    """
    n_classes = keys.shape[1]
    for row in range(keys.shape[0]):
        above, score, previous = 0.0, 0.0, -1
        for rank in range(n_classes):
            key = keys[row, n_classes - 1 - rank]
            if key | mask != previous:
                score, previous = above + penalty[rank], key | mask
            out[row, key & mask] = score
            above += mass[row, key & mask]
