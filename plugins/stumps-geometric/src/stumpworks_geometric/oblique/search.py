"""The search for a sparse sum: where pursuits set out, and which of their sums is kept."""

import math
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import best_split
from stumpworks_geometric.kernels.pursuit import prepare, pursue
from stumpworks_geometric.kernels.regression import MAX_LEVELS
from stumpworks_geometric.oblique.sums import Sum, Term, tidy
from stumpworks_geometric.sample import Sample

# Tilting a boundary at all is worth about this many degrees of freedom.
_TILT = 2


class Part(NamedTuple):
    """A term of a sum of standardised columns. A category's levels are a bit mask."""

    position: int
    coefficient: float
    level_set: int


class Found(NamedTuple):
    """A sum of unit deviation, its gain net of chance, and the share of its gain that this is."""

    parts: list[Part]
    merit: float
    trust: float

    def terms(self, sample: Sample) -> Sum:
        """Return the sum as a rule shows it."""
        return tidy([_in_own_units(sample, *part) for part in self.parts], 1.0)


class SumSearch:
    """The search of one node.

    Parameters
    ----------
    sample : Sample
        The node.
    max_terms : int
        The most columns in a sum.
    penalty : float
        The multiple of the gain by chance that a sum forfeits.
    """

    def __init__(self, sample: Sample, max_terms: int, penalty: float) -> None:
        self.sample, self.chance = sample, penalty * sample.noise
        self.categories = [
            j
            for j in sample.categorical
            if len(sample.columns[j].levels) <= MAX_LEVELS and sample.moments[1, j]
        ]
        usable = sample.addable.copy()
        usable[self.categories] = True
        n_usable = int(usable.sum())
        self.size, self.per_term = min(max_terms, n_usable), 2 + 2 * math.log(n_usable or 1)
        Z = np.vstack([sample.standardised, np.ones(len(sample.weight))])
        Z[self.categories] = 0.0
        # A missing number makes the whole sum missing, so incomplete columns must promise more.
        self.appeal, missing = usable * 1.0, np.isnan(Z[:-1])
        if missing.any():
            self.appeal *= (1 - missing @ sample.weight / sample.n_observations).round(9) ** 4
        codes = np.fmin(sample.values[self.categories], MAX_LEVELS).astype(np.uint8)
        categories, n_slots = np.array(self.categories, np.int64), sample.target.n_slots
        self.work = prepare(Z, categories, codes, n_slots, self.size)
        self.best: Found | None = None

    def run(self, ranking: list[int], n_starts: int) -> Found | None:
        """Set out from the best columns, then try to replace the terms of the best sum."""
        if self.size < 2:
            return None
        for rank, j in enumerate([j for j in ranking if self.appeal[j]][:n_starts]):
            start = [Part(j, 1.0, self._best_levels(j) if j in self.categories else 0)]
            if not rank:
                self._pursue(start, local=False)
            self._pursue(start, local=True)
        # The last term was chosen beside all the others already.
        for dropped in self.best.parts[:-1] if self.best else ():
            assert self.best
            rest = [part for part in self.best.parts if part.position != dropped.position]
            if len(rest) < len(self.best.parts):
                self._pursue(rest, local=True)
        return self.best

    def _pursue(self, given: list[Part], local: bool) -> None:
        """Grow a sum from some terms, and keep it if at any length it is the best so far."""
        work, columns, size = self.work, self.sample.columns, self.size
        terms, gains = np.full(size + 1, len(columns)), np.zeros(size + 1)
        path = np.zeros((size + 1, size + 1))
        for k, (j, coefficient, level_set) in enumerate(given, 1):
            terms[k], path[len(given), k], work.level_sets[j] = j, coefficient, level_set
            if level_set:
                work.Z[j] = 2 * (np.int64(level_set) >> work.codes[self.categories.index(j)] & 1)
        pursue(
            work, self.sample.outcomes, len(given), local, self.appeal.copy(), terms, path, gains
        )
        chosen, freedom = terms[1:].tolist(), _TILT - self.per_term
        for k, (j, gain) in enumerate(zip(chosen, gains[1:].tolist(), strict=True), 1):
            if not 0 <= j < len(columns):
                break
            freedom += self.per_term + max(len(columns[j].levels) - 2, 0)
            merit = gain - self.chance * freedom
            if k > 1 and merit > (self.best.merit if self.best else 0) * (1 + 1e-9):
                levels = work.level_sets[chosen[:k]].tolist()
                parts = list(map(Part, chosen, path[k, 1:].tolist(), levels))
                self.best = Found(parts, merit, merit / gain)

    def _best_levels(self, position: int) -> int:
        """Return the shorter side of a category's best split, as a bit mask."""
        codes = self.sample.values[position]
        split = best_split(codes[:, None], self.sample.target, self.sample.limits, [0])
        present = np.unique(codes[~np.isnan(codes)]).astype(np.int64)
        left = np.isin(present, split.threshold if split else ())
        shorter = min(present[left], present[~left], key=lambda side: len(side) or math.inf)
        return int((1 << shorter).sum())


def _in_own_units(sample: Sample, position: int, coefficient: float, level_set: int) -> Term:
    column = sample.columns[position]
    if not column.levels:
        return Term.in_own_units(sample, position, coefficient)
    codes = tuple(code for code in range(len(column.levels)) if level_set >> code & 1)
    return Term(position, column, 2 * coefficient, abs(coefficient) * bool(codes), codes)
