"""Which of a node's rows are worth trying as pivots."""

import math
from typing import Any

import numpy as np

from stumpworks.toolkit import check_number
from stumpworks_geometric.oblique.base import ObliqueTransformer
from stumpworks_geometric.oblique.bivariate import BivariateTransformer
from stumpworks_geometric.oblique.householder import HouseholderTransformer
from stumpworks_geometric.oblique.sums import Sum
from stumpworks_geometric.pivots.examples import Examples
from stumpworks_geometric.ranking import best_first
from stumpworks_geometric.sample import Sample
from stumpworks_geometric.successive_halving import successive_halving

DIRECTIONS = {"bivariate": BivariateTransformer, "householder": HouseholderTransformer}
# With many classes, each supplies fewer rows, so that all together stay near this many.
_POOL = 32
_CONTRAST = 0.2
# A medoid is sought against this many of its group, and then this many.
_MEDOID_PROBES = (32, 512)


def find_candidates(
    sample: Sample, rows: Examples, n_pivots: int, directions: str | None = None
) -> tuple[list[list[int]], float]:
    """Return the candidates of each group, and the best gain of a distance.

    They are the group's medoid and the ``n_pivots`` rows whose distances split best; with
    ``directions``, those of the better rows whose distances split best in a sum.
    """
    check_number("n_pivots", n_pivots, 1, whole=True)
    keep = max(1, min(n_pivots, _POOL // len(sample.groups))) * (2 if directions else 1)
    candidates, top = [], 0.0
    for members in sample.groups:
        best, gains = successive_halving(sample, sample.values, rows.near_distances, members, keep)
        chosen, top = best.tolist(), max(top, gains[0])
        if directions:
            plain, sums = sum_distances(sample, rows, best, directions)
            chosen = best[[term.position for terms in sums for term in terms] + plain].tolist()
        if not sample.target.n_classes:
            distinct = _most_distinct(rows.near_distances(sample.values, best), gains)
            chosen.append(int(best[distinct]))
        candidates.append(list(dict.fromkeys([*chosen, medoid(sample, rows, members)])))
    return candidates, top


def sum_distances(
    sample: Sample, rows: Examples, which: Any, directions: str
) -> tuple[list[int], list[Sum]]:
    """Return the best single distances and sums of them, by their places in ``which``."""
    if directions not in DIRECTIONS:
        raise ValueError(f"directions must be one of {', '.join(DIRECTIONS)}; got {directions!r}.")
    search: ObliqueTransformer = DIRECTIONS[directions]()
    return search.find_features(sample.with_table(rows.near_distances(sample.values, which)))


def medoid(sample: Sample, rows: Examples, members: np.ndarray) -> int:
    """Return the member nearest to the others in all. Beyond 32 members it is an estimate."""
    contenders = members
    for count in _MEDOID_PROBES:
        probes = members[:: math.ceil(len(members) / count)]
        distances = rows.near_distances(sample.values.take(probes, axis=1), contenders)
        totals = distances @ sample.weight[probes]
        contenders = contenders[best_first(totals.max() - totals)[: _MEDOID_PROBES[0]]]
        if len(probes) == len(members):
            break
    return int(contenders[0])


def _most_distinct(distances: np.ndarray, gains: np.ndarray) -> int:
    """Return the example that best joins a high gain with near neighbours and far strangers."""
    count = max(5, math.isqrt(distances.shape[1]))
    distances.sort(axis=1)
    contrast = distances[:, -count:].mean(axis=1) - distances[:, :count].mean(axis=1)
    gain, contrast = ((a - a.min()) / (np.ptp(a) or 1.0) for a in (gains, contrast))
    return int(best_first(gain + _CONTRAST * contrast)[0])
