"""Gaps and padding."""

import numpy as np

from stumpworks.toolkit import kernel

MAX_BRIDGED_GAP = 4


@kernel
def bridge_gaps(rows: np.ndarray) -> None:
    """Draw a straight line, in place, across each gap of up to `MAX_BRIDGED_GAP` values."""
    for i in range(len(rows)):
        row, last = rows[i], -1
        for t in range(len(row)):
            if row[t] == row[t]:
                if last >= 0 and t - last <= MAX_BRIDGED_GAP + 1:
                    for step in range(1, t - last):
                        row[last + step] = row[last] + (row[t] - row[last]) * step / (t - last)
                last = t
