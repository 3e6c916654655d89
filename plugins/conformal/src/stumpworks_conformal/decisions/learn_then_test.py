"""Cut-offs whose recall or precision is certified on held-out rows.

The method is Learn then Test (Angelopoulos, Bates, Candès, Jordan and Lei, 2021): each candidate
cut-off is a hypothesis, with an exact binomial p-value, and the family-wise error is controlled.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit

# A cut-off lies this far below a score, so that no decision hangs on a probability's last bit.
_MARGIN = 2.0**-36
# Without leaves the candidates are even in the logit. A few of them start with a share of the risk.
_LOGITS = np.r_[np.arange(12, 5, -0.125), np.arange(5, -5, -1 / 32), np.arange(-5, -12.1, -0.125)]
_GRID = np.append(expit(_LOGITS), 0)
_STARTS = np.append(
    _LOGITS % np.select([abs(_LOGITS) <= 3, abs(_LOGITS) <= 5], [0.25, 0.5], 2) == 0, False
)


class Leaves(NamedTuple):
    """Each leaf's score, and the number of held-out rows that training expects in it."""

    score: np.ndarray
    expected: np.ndarray


def recall_cutoff(scores: np.ndarray, level: float, risk: float) -> float | None:
    """Return the highest certified cut-off, given the scores of the positive rows.

    Recall only falls as the cut-off rises, so testing in a fixed sequence spends all of ``risk``
    on each candidate, and stops at an order statistic.
    """
    low, high = 0, len(scores)
    while low < high:  # Find the fewest misses that fail the test.
        middle = (low + high) // 2
        passes = bdtr(middle, len(scores), 1 - level) <= risk
        low, high = (middle + 1, high) if passes else (low, middle)
    return float(np.partition(scores, low - 1)[low - 1]) - _MARGIN if low else None


class PrecisionTest:
    """Tests of the share of hits among the rows whose score reaches a cut-off.

    Precision need not be monotone, so the candidates are tested from the highest down by the
    fallback procedure (Wiens, 2003): several hold a share of the risk, and one that passes hands
    all that it holds to the next. Neither candidates nor shares depend on the held-out rows.

    Parameters
    ----------
    scores, hits : ndarray
        Each held-out row's score, and whether it counts as a success.
    leaves : Leaves, optional
        The only scores that can occur. Otherwise the candidates are a fixed grid.
    """

    def __init__(self, scores: np.ndarray, hits: np.ndarray, leaves: Leaves | None) -> None:
        self.leaves = leaves
        self.cutoffs = (_GRID if leaves is None else np.unique(leaves.score)[::-1]) - _MARGIN
        self.trials, self.hits = (
            len(each) - np.searchsorted(np.sort(each), self.cutoffs)
            for each in (scores, scores.compress(hits))
        )

    def cutoff(self, level: float, risk: float) -> float | None:
        """Return the lowest cut-off whose precision is certified to reach ``level``."""
        misses, shares = self.trials - self.hits, self._shares(level)
        # A test cannot pass unless its held-out precision exceeds the level, or the risk is large.
        hopeful = np.flatnonzero((self.hits > level * self.trials) | (risk >= 0.5))
        p_values = bdtr(misses[hopeful], self.trials[hopeful], 1 - level)
        found, held = None, 0.0
        for at, share, p in zip(
            hopeful.tolist(), (risk * shares[hopeful]).tolist(), p_values.tolist(), strict=True
        ):
            held = share + (held if found == at - 1 else 0)
            if held and p <= held:
                found = at
        return None if found is None else float(self.cutoffs[found])

    def _shares(self, level: float) -> np.ndarray:
        """Spread the risk evenly; in a tree, most goes where training expects the best test."""
        if self.leaves is None:
            return _STARTS / _STARTS.sum()
        score, expected = self.leaves
        position = np.unique(-score, return_inverse=True)[1]
        trials, hits = (np.bincount(position, w).cumsum() for w in (expected, expected * score))
        shares = np.full(len(trials), 0.25 / len(trials))
        shares[np.argmax((hits - level * trials) / np.sqrt(trials + 1))] += 0.75
        return shares
