"""Oblique transformers that list directions, and choose among them by successive halving."""

from abc import abstractmethod

import numpy as np

from stumpworks.toolkit import check_number
from stumpworks_geometric.kernels.regression import project_each
from stumpworks_geometric.kernels.screening import standardise
from stumpworks_geometric.oblique.base import ObliqueTransformer
from stumpworks_geometric.oblique.sums import Sum, Term, tidy
from stumpworks_geometric.ranking import best_first
from stumpworks_geometric.sample import Sample
from stumpworks_geometric.successive_halving import column_merits, successive_halving

# Estimated gains are passed on to the exact search if they reach this share of the best.
_CLOSE = 0.97
_FINALISTS = 3


class DirectionSearch(ObliqueTransformer):
    """The best of the columns, and of some directions among the standardised numbers."""

    max_columns: int

    @abstractmethod
    def directions(self, Z: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Return (directions, terms) matrices of rows of ``Z``, and of their coefficients."""

    def find_features(self, sample: Sample) -> tuple[list[int], list[Sum]]:
        """Return the columns and sums that may be the best."""
        most = check_number("max_columns", self.max_columns, 2, whole=True)
        numbers = np.flatnonzero(sample.addable)
        merits = column_merits(sample)[numbers]
        if len(numbers) < 2 or not merits.any():
            return list(range(len(sample.columns))), []
        ranking = best_first(merits)
        used = numbers[np.sort(ranking[:most])]
        Z = sample.standardised[used]
        terms, coefficients = self.directions(Z, sample)

        def project(table: np.ndarray, which: np.ndarray) -> np.ndarray:
            scores = np.empty((len(which), table.shape[1]))
            project_each(table, terms[which], coefficients[which], scores)
            return scores

        best, gains = successive_halving(sample, Z, project, np.arange(len(terms)), _FINALISTS)
        top = max(gains.max(initial=0.0), merits.max())
        best, sums = best[gains >= _CLOSE * top], []
        for k, scores in zip(best, project(Z, best), strict=True):
            parts = zip(used[terms[k]].tolist(), coefficients[k].tolist(), strict=True)
            factor = standardise(scores, sample.weight)[1]
            if not factor:  # The sum is constant.
                continue
            if found := tidy([Term.in_own_units(sample, *part) for part in parts], 1 / factor):
                sums.append(found)
        if top > merits.max():
            self.trust_ = sample.trust(top, len(terms))
        close = [k for k in ranking[:_FINALISTS] if not sums or merits[k] >= _CLOSE * top]
        return sorted([*numbers[close].tolist(), *np.flatnonzero(~sample.addable).tolist()]), sums
