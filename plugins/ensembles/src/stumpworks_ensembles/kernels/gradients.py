"""The Newton steps of the log loss, in one pass where NumPy would take ten."""

from stumpworks.toolkit import kernel
from stumpworks_ensembles.kernels.layout import Array

# A row's Newton step is at most the inverse of this, so that no one row swamps a node's loss.
_LEAST_HESSIAN = 1e-6


@kernel
def newton_on_odds(
    y: Array, first: int, odds: Array, totals: Array, factor: float, out: Array, start: int
) -> None:
    """Write the steps and hessians of some rows from ``start``, for the classes from ``first``.

    A class's probability is its share of the row's total odds.
    """
    for score in range(len(odds)):
        steps, hessians, labels = out[0, score][start:], out[1, score][start:], y[start:]
        for i in range(len(totals)):
            share = odds[score, i] / totals[i]
            hessian = (1 - share) * share * factor
            hessian = hessian if hessian > _LEAST_HESSIAN else _LEAST_HESSIAN
            steps[i], hessians[i] = ((labels[i] == first + score) - share) / hessian, hessian
