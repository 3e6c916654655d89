"""Telling whether a sample shares rows with an earlier one, of which only a sketch was kept.

The sketch is the signs of a count sketch (Charikar, Chen and Farach-Colton, 2002). A row's hash
picks a bit and a sign. Half of all possible rows agree with their bit, so no single row is
revealed, but the rows that made the sketch agree more often.
"""

import base64
import math

import numpy as np
from scipy.special import bdtrc

_BITS_FOR_A_ROW, _MOST_BITS = 2, 2**15


def sketch_rows(hashes: np.ndarray) -> str:
    """Return the bits, after the share by which chance lets new rows agree more than half."""
    distinct, counts = np.unique(hashes, return_counts=True)
    counts //= np.gcd.reduce(counts)  # The whole table may have been pasted several times.
    # A row that recurs says nothing by recurring again.
    single, n_pairs = distinct[counts == 1], np.count_nonzero(counts == 2)
    n_bits = min(_BITS_FOR_A_ROW * len(single) // 8 * 8 + 8, _MOST_BITS)
    positions, signs = _place(single, n_bits)
    bits = np.bincount(positions, 2.0 * signs - 1, n_bits) > 0
    lead = np.count_nonzero(bits[positions] == signs) / max(len(single), 1) - 0.5
    # Good-Turing: the chance that a new row equals a single one, at three standard errors.
    recurring = 2 * (n_pairs + 3 * math.sqrt(n_pairs) + 1) / max(counts.sum(), 1)
    return f"{max(lead, 0) * recurring:.4f}:{base64.b64encode(np.packbits(bits).data).decode()}"


def chance_of_overlap(sketch: str, hashes: np.ndarray) -> float:
    """Return the probability that as many new rows would agree with the sketch as these do."""
    excess, _, text = sketch.partition(":")
    bits = np.unpackbits(np.frombuffer(base64.b64decode(text), np.uint8))
    distinct = np.unique(hashes, return_counts=True)[0]  # Sorting is the quicker way.
    if not len(bits) or not len(distinct):
        return 1.0
    positions, signs = _place(distinct, len(bits))
    usual = min(0.5 + float(excess) * len(hashes) / len(distinct), 1)
    return float(bdtrc(np.count_nonzero(bits[positions] == signs) - 1, len(distinct), usual))


def _place(hashes: np.ndarray, n_bits: int) -> tuple[np.ndarray, np.ndarray]:
    return (hashes % np.uint64(n_bits)).astype(np.intp), hashes >= np.uint64(2**63)
