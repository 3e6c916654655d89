"""The values of terms and formulas on encoded rows. Their levels are codes."""

from collections.abc import Iterator

import numpy as np

from stumpworks.toolkit import Formula, Term


def factor(term: Term, values: np.ndarray) -> np.ndarray:
    """Return what a term's coefficient multiplies, given its column."""
    values = values.astype(np.float64, copy=False)
    if term.levels is None:
        out = np.minimum(np.maximum(values, term.low), term.high)  # type: ignore[arg-type]
    else:
        # Codes past the last level land on the zero at the end, and so does an unseen one's -1.
        members = np.zeros(max(term.levels, default=0) + 2)
        members[list(term.levels)] = 1
        out = members[np.fmax(np.fmin(values, len(members) - 1), -1).astype(np.intp)]
    out[np.isnan(values)] = term.missing
    return out


def score(formula: Formula, flat: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a formula's clipped sum, before the inverse link."""
    total = np.full(len(rows), formula.intercept)
    for term in formula.terms:
        total += term.coefficient * factor(term, flat[:, term.column][rows])
    return total if formula.low is None else total.clip(formula.low, formula.high)


def rows_by_leaf(leaves: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each leaf that is reached, with its rows."""
    counts = np.bincount(leaves)
    order = leaves.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    ends = counts.cumsum()
    for leaf in np.flatnonzero(counts).tolist():
        yield leaf, order[ends[leaf] - counts[leaf] : ends[leaf]]
