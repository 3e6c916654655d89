"""Partial pivots: training rows, compared with in only a few of their columns."""

from itertools import combinations
from typing import Any

import numpy as np

from stumpworks import NoSplitFoundWarning
from stumpworks.toolkit import check_number, read_seed
from stumpworks_geometric.pivots.base import DistanceTransformer, PairTransformer
from stumpworks_geometric.pivots.examples import Examples
from stumpworks_geometric.pivots.space import Space
from stumpworks_geometric.pivots.subsets import (
    disjoint_subsets,
    draw_subsets,
    forest_importances,
    leading_columns,
    read_sizes,
)
from stumpworks_geometric.sample import Sample
from stumpworks_geometric.successive_halving import column_merits, successive_halving

_CHOICES = {
    "subsets": ("random", "gap", "knee", "greedy"),
    "selection": ("gain", "random", "cluster", "all"),
}
_MAX_CANDIDATES = 100_000
_GREEDY_ROWS = 16
_PROFILE_ROWS = 128


class PartialSearch(DistanceTransformer):
    """Draws candidates: rows of the node, each restricted to a subset of the columns."""

    size: Any
    subsets: str
    combine: bool
    n_candidates: int
    random_state: Any

    def _draw_subsets(
        self, sample: Sample, space: Space, cache: dict[Any, Any], rng: np.random.Generator
    ) -> np.ndarray:
        """Return a (candidates, columns) mask."""
        count = check_number("n_candidates", self.n_candidates, 1, _MAX_CANDIDATES, whole=True)
        sizes = read_sizes(self.size, len(space.columns))
        if self._choice("subsets") == "random":
            merits = column_merits(sample)
            # Columns that matter only together must still get their turn.
            return draw_subsets(count, sizes, merits + (merits.mean() or 1.0), rng)
        if self.subsets == "greedy":
            values = sample.values.T[_draw_rows(sample, _GREEDY_ROWS, rng)]

            def best_of(trials: np.ndarray) -> int:
                used = trials.repeat(len(values), axis=0)
                examples = Examples(space, np.tile(values, (len(trials), 1)), used)
                return int(_race_all(sample, examples, 1)[0][0]) // len(values)

            subsets = disjoint_subsets(sizes, len(space.columns), best_of)
            return np.resize(subsets, (count, len(space.columns)))
        if "importances" not in cache:
            cache["importances"] = forest_importances(sample, int(rng.integers(2**32)))
        leading = leading_columns(cache["importances"], self.subsets)
        used = np.tile(leading, (count, 1))
        if self.combine:
            width = int(leading.sum())
            used[:, leading] = draw_subsets(count, range(1, width + 1), np.ones(width), rng)
        return used

    def _choice(self, name: str) -> str:
        value = getattr(self, name)
        if value not in _CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(_CHOICES[name])}; got {value!r}.")
        return value


class PartialPivotTransformer(PartialSearch):
    """The distances to training rows, each over a few columns.

    Parameters
    ----------
    size : int, float, (int, int) or "all"
        The number of columns of an example, their share, a half-open range of numbers, or any
        number short of all the columns.
    subsets : {"random", "gap", "knee", "greedy"}
        Columns are drawn, the telling ones more often; or they are those that lead a forest's
        ranking, up to its largest gap or its knee, whatever ``size`` says; or each size gets its
        best subset among the columns that smaller sizes left.
    combine : bool
        With "gap" or "knee", whether any part of the leading columns is a subset too.
    selection : {"gain", "random", "cluster", "all"}
        Which candidates become features: those that split best, any, one from each cluster of
        candidates with similar distances, or all.
    n_candidates : int
        How many rows are drawn, each with its subset.
    n_pivots : int
        How many of them become features.
    metric : {"euclidean", "manhattan"}
        How the columns' differences add up.
    max_rows : int
        A larger node is searched on this many of its rows. The threshold is chosen on all.
    random_state : int, optional
        By default, the node's seed.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(PartialPivotTransformer(size=2))
    >>> tree = RuleTreeClassifier(max_depth=2, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        size: Any = 2,
        subsets: str = "random",
        combine: bool = True,
        selection: str = "gain",
        n_candidates: int = 1024,
        n_pivots: int = 8,
        metric: str = "euclidean",
        max_rows: int = 4096,
        random_state: int | None = None,
    ) -> None:
        self.keep_parameters(locals())

    def _choose(self, sample: Sample, space: Space, cache: dict[Any, Any]) -> None:
        rng = np.random.default_rng(read_seed(self.random_state))
        selection = self._choice("selection")
        keep = check_number("n_pivots", self.n_pivots, 1, whole=True)
        used = self._draw_subsets(sample, space, cache, rng)
        rows = _draw_rows(sample, len(used), rng)
        # No candidate is tried twice.
        packed = np.column_stack([rows[:, None].view(np.uint8), np.packbits(used, axis=1)])
        distinct = np.sort(np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1])
        candidates = Examples(space, sample.values.T[rows[distinct]], used[distinct])
        kept, self.trust_ = np.arange(len(candidates)), 1.0
        if selection == "gain":
            kept, gains = _race_all(sample, candidates, keep)
            self.trust_ = sample.trust(gains[0], len(candidates))
        elif selection == "random":
            kept = kept[:keep]
        elif selection == "cluster":
            kept = _representatives(sample, candidates, keep, rng)
        self.examples_ = candidates.take(kept)


class PartialProximityTransformer(PartialSearch, PairTransformer):
    """For pairs of partial pivots from different classes, whether a row is nearer to the second.

    Parameters
    ----------
    size, subsets, combine
        Which columns an example has. See `PartialPivotTransformer`.
    same_columns : bool
        Whether the two examples of a pair have the same columns.
    n_candidates : int
        How many pairs are drawn.
    metric : {"euclidean", "manhattan"}
        How the columns' differences add up.
    max_rows : int
        A larger node is searched on this many of its rows.
    random_state : int, optional
        By default, the node's seed.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(PartialProximityTransformer(size=2))
    >>> tree = RuleTreeClassifier(max_depth=2, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        size: Any = 2,
        subsets: str = "random",
        combine: bool = True,
        same_columns: bool = True,
        n_candidates: int = 256,
        metric: str = "euclidean",
        max_rows: int = 4096,
        random_state: int | None = None,
    ) -> None:
        self.keep_parameters(locals())

    def _choose(self, sample: Sample, space: Space, cache: dict[Any, Any]) -> None:
        rng = np.random.default_rng(read_seed(self.random_state))
        used = self._draw_subsets(sample, space, cache, rng)
        count = len(used)
        used = np.vstack([used, used if self.same_columns else rng.permutation(used)])
        drawn = np.array([_draw_rows(sample, count, rng, members) for members in sample.groups])
        if len(drawn) < 2:
            raise NoSplitFoundWarning("The rows are all of one class.")
        groups = np.resize(list(combinations(range(len(drawn)), 2)), (count, 2))
        rows = drawn[groups.T, np.arange(count)].ravel()
        pairs = np.arange(2 * count).reshape(2, -1).T
        self._keep_best_pairs(sample, Examples(space, sample.values.T[rows], used), pairs)


def _draw_rows(
    sample: Sample, count: int, rng: np.random.Generator, among: np.ndarray | None = None
) -> np.ndarray:
    among = np.arange(len(sample.weight)) if among is None else among
    reach = np.cumsum(sample.weight[among])
    return among[np.searchsorted(reach[:-1], rng.random(count) * reach[-1])]


def _race_all(sample: Sample, examples: Examples, keep: int) -> tuple[np.ndarray, np.ndarray]:
    return successive_halving(
        sample, sample.values, examples.near_distances, np.arange(len(examples)), keep
    )


def _representatives(
    sample: Sample, candidates: Examples, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Cluster candidates by their distances to some rows, which any subsets have in common."""
    from sklearn.cluster import KMeans  # Slow to import, and no named stump needs it.

    table = sample.values.take(sample.thinned(_PROFILE_ROWS)[0], axis=1)
    distances = candidates.near_distances(table, slice(None)).round(6)
    profiles, firsts = np.unique(distances, return_index=True, axis=0)
    clusters = KMeans(min(count, len(profiles)), n_init=1, random_state=int(rng.integers(2**32)))
    return firsts[np.unique(clusters.fit_transform(profiles).round(6).argmin(axis=0))]
