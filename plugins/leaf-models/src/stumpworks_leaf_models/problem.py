"""What every node's regression shares: the rows, the family and the candidate terms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stumpworks.toolkit import FEW_LEVELS, Column, Formula, Term, Training
from stumpworks_leaf_models.evaluation import factors
from stumpworks_leaf_models.families import FAMILIES
from stumpworks_leaf_models.least_squares import Basis
from stumpworks_leaf_models.rounding import round_range, round_to

# Terms and splits are chosen on at most this many of a node's rows. Coefficients use them all.
MAX_ROWS = 20_000
_KNOT_LEVELS = np.array([0.002, 0.01, *np.arange(1, 32) / 32, 0.99, 0.998])
_LEAST_LEVEL_WEIGHT = 10


class Problem:
    """The regression of one target on some of a training run's columns.

    Attributes
    ----------
    weight : ndarray
        The rows' weights, scaled to sum to the number of observations.
    candidates : tuple of Term
        The terms on offer, without coefficients.
    knots : dict
        For each numeric column, the values at which a term may be clipped.
    """

    def __init__(
        self,
        training: Training,
        columns: Sequence[int],
        max_terms: int,
        blending: float,
        fit_bounds: bool,
    ) -> None:
        target = training.target
        self.training, self.flat = training, training.unmasked_flat
        self.max_terms, self.blending = max_terms, blending
        link = (
            "logit" if target.n_classes else "log" if target.criterion == "poisson" else "identity"
        )
        self.family, self.y = FAMILIES[link], target.y[:, 0].astype(np.float64)
        self.score_range = round_range(*self.family.score_range(self.y))
        count = len(self.y) if target.repeats is None else float(target.repeats.sum())
        self.weight_unit = count / target.total_weight
        self.weight = (
            np.ones(len(self.y)) if target.weight is None else target.weight * self.weight_unit
        )
        self.fit_bounds, self.knots = fit_bounds, dict[int, np.ndarray]()
        self.candidates = self._list_candidates(columns, self.sample(np.arange(len(self.y))))

    def sample(self, rows: np.ndarray) -> np.ndarray:
        """Return at most `MAX_ROWS` of the rows: the same ones each time."""
        if len(rows) <= MAX_ROWS:
            return rows
        return np.sort(np.random.default_rng(len(rows)).choice(rows, MAX_ROWS, replace=False))

    def clipped(self, intercept: float, terms: tuple[Term, ...]) -> Formula:
        """Return a formula that is clipped to the targets' range, if it could leave it."""
        low, high = self.score_range
        if not terms:
            return Formula(min(max(intercept, low), high), (), self.family.link)
        least = most = intercept
        for term in terms:
            ends = (0, 1) if term.levels is not None else (term.low, term.high)
            products = [term.coefficient * end for end in ends]  # type: ignore[operator]
            least, most = least + min(products), most + max(products)
        limits = (low, high) if least < low or most > high else (None, None)
        return Formula(intercept, terms, self.family.link, *limits)

    def _list_candidates(self, columns: Sequence[int], rows: np.ndarray) -> tuple[Term, ...]:
        described = {j: self.training.schema.flat_column(j) for j in columns}
        terms: list[Term] = []
        for j, column in described.items():
            if column.kind == "number" and not column.origin:
                terms += self._numeric_terms(j, column, rows)
            if column.has_missing:
                terms.append(Term(column.name, j, 0.0, missing=1.0, levels=()))
        categories = [
            j for j in columns if described[j].levels and j not in self.training.identifiers
        ]
        if any(len(described[j].levels) > 3 for j in categories):
            residual = self._residual(tuple(terms), rows)
        else:
            residual = self.y[rows]
        for j in categories:
            terms += self._level_terms(j, described[j], rows, residual)
        return tuple(terms)

    def _numeric_terms(self, j: int, column: Column, rows: np.ndarray) -> list[Term]:
        """Offer the column as it is, and without its tails if they are long."""
        values = self.flat[:, j][rows].astype(np.float64)
        order = values.argsort()[: np.count_nonzero(values == values)]
        if not len(order) or values[order[0]] == values[order[-1]]:
            return []
        values, shares = values[order], self.weight[rows[order]].cumsum()
        places = shares.searchsorted(np.r_[0.05, 0.5, 0.95, _KNOT_LEVELS] * shares[-1] * (1 - 1e-9))
        low, median, high, *knots = values[places].tolist()
        width = high - low or values[-1] - values[0]
        median = round_to(median, width)
        term = Term(column.name, j, 0.0, -np.inf, np.inf, median, None, column.has_missing)
        if not self.fit_bounds:
            return [term]
        knots = sorted({round_to(knot, width) for knot in set(knots)})
        if inner := [knot for knot in knots if values[0] < knot < values[-1]]:
            self.knots[j] = np.array(inner)
        low, high = round_to(low - width, width), round_to(high + width, width)
        has_tails = values[0] < low or values[-1] > high
        return [term, replace(term, low=low, high=high)] if has_tails else [term]

    def _residual(self, terms: tuple[Term, ...], rows: np.ndarray) -> np.ndarray:
        """Return what a linear model of the numeric columns leaves of the target."""
        basis = Basis(factors(terms, self.flat, rows), self.y[rows], self.weight[rows])
        return basis.residual(basis.select(2 * self.max_terms, 0.0)[1])[1] / basis.roots

    def _level_terms(
        self, j: int, column: Column, rows: np.ndarray, residual: np.ndarray
    ) -> list[Term]:
        """Offer each common level, and the sets of those whose residuals are lowest or highest."""
        values = self.flat[:, j][rows]
        present = values == values
        codes, weight = values[present].astype(np.intp), self.weight[rows[present]]
        sizes = np.bincount(codes, weight, len(column.levels))
        common = np.argsort(-sizes, kind="stable")[:FEW_LEVELS]
        common = common[sizes[common] >= min(_LEAST_LEVEL_WEIGHT, max(sizes.max(), 1e-300))]
        means = np.bincount(codes, weight * residual[present], len(sizes))[common] / sizes[common]
        ranked = common[means.astype(np.float32).argsort(kind="stable")].tolist()
        is_pair = len(sizes) == 2 == len(ranked) and not column.has_missing
        groups = [[code] for code in ([1] if is_pair else sorted(ranked))]
        groups += [min(ranked[:k], ranked[k:], key=len) for k in range(2, len(ranked) - 1)]
        return [
            Term(
                column.name,
                j,
                0.0,
                levels=tuple(sorted(group)),
                mentions_missing=column.has_missing,
            )
            for group in groups
        ]
