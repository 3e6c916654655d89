"""Order statistics of scores that come in runs."""

import numpy as np

from stumpworks.toolkit import kernel


@kernel(allocates=True)
def select_from_runs(
    values: np.ndarray,
    stops: np.ndarray,
    shifts: np.ndarray,
    scales: np.ndarray,
    k: int,
    out: np.ndarray,
) -> None:
    """For each row, find the k-th smallest of ``shift + value * scale`` over all runs.

    It discards from the top. With r values left to pass and K runs, the run whose (r // K)-th
    value from the top is largest can lose all of those: fewer than r others lie above them.
    """
    n_runs = len(stops)
    tops = np.empty(n_runs, np.int64)
    for row in range(len(out)):
        for run in range(n_runs):
            tops[run] = stops[run]
        remaining, largest = len(values) - k + 1, -np.inf
        while remaining:
            step = max(1, remaining // n_runs)
            largest, chosen, start = -np.inf, 0, 0
            for run in range(n_runs):
                at = tops[run] - step
                if at >= start:
                    value = shifts[row, run] + values[at] * scales[row, run]
                    if value >= largest:
                        largest, chosen = value, run
                start = stops[run]
            tops[chosen] -= step
            remaining -= step
        out[row] = largest


@kernel
def gather_by_code(values: np.ndarray, codes: np.ndarray, at: np.ndarray, out: np.ndarray) -> None:
    """Write the values of each code one after another, from that code's position in ``at``."""
    for row in range(len(values)):
        out[at[codes[row]]] = values[row]
        at[codes[row]] += 1
