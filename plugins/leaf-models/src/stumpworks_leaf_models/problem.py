"""What every node's regression shares: the rows, the family and the candidate terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import FEW_LEVELS, Column, Term, Training
from stumpworks_leaf_models.evaluation import factor
from stumpworks_leaf_models.families import FAMILIES
from stumpworks_leaf_models.least_squares import Basis
from stumpworks_leaf_models.rounding import decimals, round_range

# Terms and splits are chosen on at most this many of a node's rows. Coefficients use them all.
MAX_ROWS = 20_000
# The quantiles that give a column's usual range and its median, then those that may bound a term.
_QUANTILES = np.array([0.05, 0.5, 0.95, 0.002, 0.01, *np.arange(1, 32) / 32, 0.99, 0.998])
_LEAST_LEVEL_WEIGHT = 10
_MAX_CACHED_VALUES = 2**23


class Clipped(NamedTuple):
    """One of `Problem.sources`, clipped to a range."""

    source: int
    low: float = -np.inf
    high: float = np.inf


class Problem:
    """The regression of one target on some of a training run's columns.

    Attributes
    ----------
    weight : ndarray
        The rows' weights times `weight_unit`, so that they sum to the number of observations.
    sources : list of Term
        The numeric columns and the indicators, without coefficients or bounds.
    candidates : list of Clipped
        The terms with which every node starts.
    knots : dict
        For a numeric source, the values at which it may be clipped.
    """

    def __init__(
        self,
        training: Training,
        columns: Sequence[int],
        max_terms: int,
        blending: float,
        fit_bounds: bool,
        n_candidates: int,
    ) -> None:
        target, self.training = training.target, training
        self.max_terms, self.blending, self.n_candidates = max_terms, blending, n_candidates
        link = "log" if target.criterion == "poisson" else "identity"
        self.family = FAMILIES["logit" if target.n_classes else link]
        self.y = target.y[:, 0].astype(np.float64)
        self.score_range = round_range(*self.family.score_range(self.y))
        count = len(self.y) if target.repeats is None else float(target.repeats.sum())
        self.weight_unit = count / target.total_weight
        self.weight = np.full(len(self.y), self.weight_unit) * (
            1 if target.weight is None else target.weight
        )
        self.sources, self.candidates = list[Term](), list[Clipped]()
        self.knots, self._cache = dict[int, np.ndarray](), list[np.ndarray]()
        self._list_candidates(columns, fit_bounds)

    def sample(self, rows: np.ndarray) -> np.ndarray:
        """Return at most `MAX_ROWS` of the rows: the same ones each time."""
        if len(rows) <= MAX_ROWS:
            return rows
        return np.sort(np.random.default_rng(len(rows)).choice(rows, MAX_ROWS, replace=False))

    def unclipped(self, source: int, rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Return a source's values, in ``out`` if that is given."""
        if source < len(self._cache):
            return self._cache[source].take(rows, out=out, mode="clip")
        term = self.sources[source]
        return np.positive(factor(term, self.training.unmasked_flat[:, term.column][rows]), out=out)

    def values(self, terms: list[Clipped], rows: np.ndarray) -> np.ndarray:
        """Return a (terms, rows) matrix."""
        matrix = np.empty((len(terms), len(rows)))
        for (source, low, high), out in zip(terms, matrix, strict=True):
            self.unclipped(source, rows, out)
            if low > -np.inf:
                np.maximum(out, low, out=out)
            if high < np.inf:
                np.minimum(out, high, out=out)
        return matrix

    def _add(self, term: Term) -> int:
        self.candidates.append(Clipped(len(self.sources)))
        self.sources.append(term)
        if len(self.sources) * len(self.y) <= _MAX_CACHED_VALUES:
            self._cache.append(factor(term, self.training.unmasked_flat[:, term.column]))
        return len(self.sources) - 1

    def _list_candidates(self, columns: Sequence[int], fit_bounds: bool) -> None:
        described = {j: self.training.schema.flat_column(j) for j in columns}
        rows = self.sample(np.arange(len(self.y)))
        for j, column in described.items():
            if column.kind == "number" and not column.origin:
                self._add_number(j, column, rows, fit_bounds)
            if column.has_missing:
                self._add(Term(column.name, j, 0.0, missing=1.0, levels=()))
        categories = {
            j: column
            for j, column in described.items()
            if column.levels and j not in self.training.identifiers
        }
        if categories:
            basis = Basis(self.values(self.candidates, rows), self.y[rows], self.weight[rows])
            residual = basis.residual(basis.select(2 * self.max_terms, 0.0)[1])[1] / basis.roots
            for j, column in categories.items():
                self._add_levels(j, column, rows, residual)

    def _add_number(self, j: int, column: Column, rows: np.ndarray, fit_bounds: bool) -> None:
        """Offer the column as it is, and without its tails if they are long."""
        values = self.training.unmasked_flat[:, j][rows]
        order = values.argsort()[: np.count_nonzero(values == values)]
        if not len(order) or values[order[0]] == values[order[-1]]:
            return
        values, shares = values[order], self.weight[rows[order]].cumsum()
        places = shares.searchsorted(_QUANTILES * (shares[-1] * (1 - 1e-9)))
        low, median, high, *knots = values[places].tolist()
        least, most = values.item(0), values.item(-1)
        digits = decimals(width := high - low or most - least)
        median = round(median, digits) + 0.0
        source = self._add(
            Term(column.name, j, 0.0, -np.inf, np.inf, median, None, column.has_missing)
        )
        if not fit_bounds:
            return
        knots = sorted({round(knot, digits) + 0.0 for knot in set(knots)})
        if inner := [knot for knot in knots if least < knot < most]:
            self.knots[source] = np.array(inner)
        low, high = round(low - width, digits), round(high + width, digits)
        if least < low or most > high:
            self.candidates.append(Clipped(source, low, high))

    def _add_levels(self, j: int, column: Column, rows: np.ndarray, residual: np.ndarray) -> None:
        """Offer each common level, and the sets of those whose residuals are lowest or highest."""
        values = self.training.unmasked_flat[:, j][rows]
        present = values == values
        codes, weight = values[present].astype(np.intp), self.weight[rows[present]]
        sizes = np.bincount(codes, weight, len(column.levels))
        common = np.argsort(-sizes, kind="stable")[:FEW_LEVELS]
        common = common[sizes[common] >= min(_LEAST_LEVEL_WEIGHT, max(sizes.max(), 1e-300))]
        means = np.bincount(codes, weight * residual[present], len(sizes))[common] / sizes[common]
        ranked = common[means.argsort(kind="stable")].tolist()
        is_pair = len(sizes) == 2 == len(ranked) and not column.has_missing
        groups = [[code] for code in ([1] if is_pair else sorted(ranked))]
        groups += [min(ranked[:k], ranked[k:], key=len) for k in range(2, len(ranked) - 1)]
        for group in groups:
            levels = tuple(sorted(group))
            self._add(Term(column.name, j, 0.0, levels=levels, mentions_missing=column.has_missing))
