"""The supervised sparse sum."""

import math
from collections.abc import Iterator

import numpy as np

from stumpworks.toolkit import best_split, check_number
from stumpworks_geometric.kernels.pursuit import prepare, pursue
from stumpworks_geometric.kernels.regression import MAX_LEVELS
from stumpworks_geometric.oblique.base import ObliqueTransformer
from stumpworks_geometric.oblique.sums import Sum, Term, evaluate, tidy
from stumpworks_geometric.sample import Sample, best_first

# A sample may misjudge the best column, so this many are passed on to the exact search.
_SHORTLIST = 3


class SparseObliqueTransformer(ObliqueTransformer):
    """A learned sum of a few columns, or the best single column if no sum is clearly better.

    Parameters
    ----------
    max_terms : int
        The most columns in a sum. A category enters as the indicator of some of its levels.
    penalty : float
        How much of the gain that chance would give its further terms a sum must forfeit.
    n_starts : int
        From how many of the best columns the search sets out.
    max_rows : int
        A larger node is searched on this many of its rows. The threshold is chosen on all.
    """

    def __init__(
        self, max_terms: int = 3, penalty: float = 1.0, n_starts: int = 2, max_rows: int = 4096
    ) -> None:
        self.max_terms = max_terms
        self.penalty = penalty
        self.n_starts = n_starts
        self.max_rows = max_rows

    def find_features(self, sample: Sample) -> tuple[list[int], list[Sum]]:
        """Return one sum, or else the best columns."""
        check_number("max_terms", self.max_terms, 1, whole=True)
        check_number("n_starts", self.n_starts, 1, whole=True)
        check_number("penalty", self.penalty, 0)
        gains = sample.gains(sample.values, sample.categorical)
        ranking = [j for j in best_first(gains).tolist() if gains[j] > -np.inf]
        if not ranking:
            return list(range(len(gains))), []
        found = max(self._candidates(sample, ranking), key=lambda c: c[0], default=None)
        if found and (terms := tidy(found[2], sample.values)):
            gain = sample.gains(evaluate(terms, sample.values)[None])[0]
            if gain * found[1] > max(gains[ranking[0]], 0) * (1 + 1e-9):
                self.trust_ = found[1]
                return [], [terms]
        return sorted(ranking[:_SHORTLIST]), []

    def _candidates(
        self, sample: Sample, ranking: list[int]
    ) -> Iterator[tuple[float, float, list[Term]]]:
        """Yield sums, each with its gain net of chance and the share of its gain that this is."""
        columns, outcomes, deviation = sample.columns, sample.outcomes, sample.moments[1]
        categories = [j for j in sample.categorical if len(columns[j].levels) <= MAX_LEVELS]
        usable = sample.addable.copy()
        usable[categories] = deviation[categories] > 0
        starts = [j for j in ranking if usable[j]][: self.n_starts]
        size = min(self.max_terms, int(usable.sum()))
        if size < 2 or not starts:
            return
        Z = np.vstack([sample.standardised(), np.ones(sample.values.shape[1])])
        Z[categories] = 0.0
        codes = np.fmin(sample.values[categories], MAX_LEVELS).astype(np.uint8)
        work = prepare(Z, np.array(categories, np.int64), codes, len(outcomes.mean), size)
        # A missing number blanks the whole sum, so columns with gaps must promise more.
        appeal = usable * np.average(~np.isnan(Z[:-1]), 1, sample.weight) ** 4
        chance = self.penalty * sample.noise
        per_term = 2 + 2 * math.log(usable.sum())
        for start, local in [(starts[0], False), *((start, True) for start in starts)]:
            chosen, gains = np.zeros(size + 1, np.int64), np.zeros(size + 1)
            path = np.zeros((size + 1, size + 1))
            if start in categories:
                levels = _best_levels(sample, start)
                work.level_sets[start] = sum(1 << level for level in levels)
                Z[start] = 2 * np.isin(sample.values[start], levels)
            pursue(work, outcomes, start, local, appeal.copy(), chosen, path, gains)
            for k in np.flatnonzero(gains[2:]) + 2:
                terms = [
                    _term(sample, j, coefficient, int(work.level_sets[j]))
                    for j, coefficient in zip(
                        chosen[1 : k + 1].tolist(), path[k, 1:].tolist(), strict=False
                    )
                ]
                freedom = (k - 1) * per_term + sum(max(len(t.column.levels) - 2, 0) for t in terms)
                net = gains[k] - chance * freedom
                if net > 0:
                    yield float(f"{net:.9g}"), float(net / gains[k]), terms


def _best_levels(sample: Sample, position: int) -> list[int]:
    """Return the shorter side of a category's best split."""
    codes = sample.values[position]
    split = best_split(codes[:, None], sample.target, sample.limits, [0])
    present = np.unique(codes[~np.isnan(codes)]).astype(int)
    left = np.isin(present, split.threshold if split else ())
    return min(present[left].tolist(), present[~left].tolist(), key=lambda s: len(s) or math.inf)


def _term(sample: Sample, position: int, coefficient: float, level_set: int) -> Term:
    """Take a standardised coefficient back to the column's own units."""
    column = sample.columns[position]
    if not column.levels:
        return Term.in_own_units(sample, position, coefficient)
    codes = tuple(code for code in range(len(column.levels)) if level_set >> code & 1)
    return Term(position, column, 2 * coefficient, abs(coefficient) * bool(codes), codes)
