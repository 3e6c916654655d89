"""From the scores of all windows to each row's best. The scores are finite, so sums may reorder."""

import numpy as np

from stumpworks.toolkit import kernel
from stumpworks_ts.kernels.windows import FAR

_ZERO = np.float32(0)


@kernel
def highest_scores(scores: np.ndarray, out: np.ndarray) -> None:
    """Raise the (rows, patterns) maxima by (rows, windows, patterns) scores."""
    for i in range(len(scores)):
        best = out[i]
        for t in range(scores.shape[1]):
            line = scores[i, t]
            for c in range(len(line)):
                # Adding zero keeps this from becoming a masked store, which is slow with AVX2.
                best[c] = max(best[c], line[c]) + _ZERO


@kernel(fastmath=True)
def lowest_manhattan(
    windows: np.ndarray, patterns: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """Raise the (rows, patterns) maxima by negated distances, from what `fill_windows` wrote."""
    size, count = patterns.shape[1], windows.shape[1] // len(out)
    for c in range(len(patterns)):
        for t in range(len(sums)):
            sums[t] = FAR if windows[size, t] < -FAR / 2 else 0.0
        for j in range(size):
            line, value = windows[j], patterns[c, j]
            for t in range(len(sums)):
                sums[t] += abs(line[t] - value)
        for i in range(len(out)):
            for cost in sums[i * count : (i + 1) * count]:
                out[i, c] = max(out[i, c], -cost)
