"""Weighted least squares on standardised terms, and Newton's method on top of it."""

import numpy as np
from scipy.linalg.lapack import dposv

from stumpworks_leaf_models.families import Gaussian
from stumpworks_leaf_models.kernels.bounds import standardise
from stumpworks_leaf_models.kernels.selection import FIRST_TERM, TARGET, select_terms

_MAX_STEPS, _MAX_HALVINGS = 25, 30
# How often each selected term is offered for exchange.
_N_EXCHANGES = 2
_TINY = 1e-8


class Basis:
    """The constant, a centred target and standardised terms, times the roots of the weights.

    Parameters
    ----------
    values : ndarray of shape (terms, rows)
        The terms. They are numbered from `FIRST_TERM`.
    y, weight : ndarray
        The target and the weights.
    room : int
        How many terms `extend` may add.

    Attributes
    ----------
    matrix : ndarray
        A row for each of those vectors, and then the room.
    gram : ndarray
        Their inner products.
    moments : ndarray of shape (len(matrix), 2)
        The mean and the standard deviation of each term.
    """

    def __init__(
        self, values: np.ndarray, y: np.ndarray, weight: np.ndarray, room: int = 0
    ) -> None:
        size = FIRST_TERM + len(values)
        self.matrix, self.moments = np.empty((size + room, len(y))), np.empty((size + room, 2))
        self.roots = np.sqrt(weight, out=self.matrix[0])
        standardise(values, self.roots, self.matrix[FIRST_TERM:], self.moments[FIRST_TERM:])
        self.mean = float(y[0] + weight @ (y - y[0]) / weight.sum())
        np.multiply(y - self.mean, self.roots, out=self.matrix[TARGET])
        self.gram = self.matrix[:size] @ self.matrix[:size].T
        # Smaller falls in the squared error are rounding noise.
        self.least_gain = 1e-9 * self.gram.item(TARGET, TARGET)

    def extend(self, values: np.ndarray) -> None:
        """Add terms."""
        old, size = len(self.gram), len(self.gram) + len(values)
        standardise(values, self.roots, self.matrix[old:], self.moments[old:])
        gram = np.empty((size, size))
        gram[:old, :old], gram[old:] = self.gram, self.matrix[old:size] @ self.matrix[:size].T
        gram[:old, old:], self.gram = gram[old:, :old].T, gram

    def select(self, count: int, price: float, exchange: bool = False) -> tuple[float, np.ndarray]:
        """Return the penalised squared error of forward selection, and the terms that it chose."""
        chosen, work = np.empty(count, np.int64), np.empty((count + 3, len(self.gram)))
        price = max(price, self.least_gain)
        cost = select_terms(self.gram, price, _N_EXCHANGES * count * exchange, chosen, work)
        return cost, chosen[chosen > 0]

    def solve(self, chosen: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Return the coefficients of some terms, given their inner products with a target."""
        if not len(chosen):
            return products
        system = self.gram.take(chosen, 0).take(chosen, 1)
        system.ravel()[:: len(chosen) + 1] += 1e-13 * self.gram.item(0)
        return dposv(system, products)[1]

    def prune(self, chosen: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Drop terms while that lowers the leave-one-out error, as when one row decides a term.

        ``counts`` tells how many observations each row stands for.
        """
        while len(chosen):
            terms = self.matrix.take(chosen, 0)
            duals = self.solve(chosen, np.eye(len(chosen))) @ terms
            leverage = (duals * terms).sum(axis=0) + self.roots**2 / self.gram.item(0)
            residual = self.matrix[TARGET] - (duals @ self.matrix[TARGET]) @ terms
            # What each term adds to the others, after a row of zeros for dropping none.
            own = np.vstack([0 * residual, duals / np.linalg.norm(duals, axis=1)[:, None]])
            residuals = residual + own * (own @ self.matrix[TARGET])[:, None]
            free = 1 - (leverage - own**2) / np.maximum(counts, 1)
            # A row that is fitted exactly whatever its target counts as a gross error.
            errors = np.where(free > _TINY, residuals**2, self.gram.item(TARGET, TARGET))
            if not (best := int((errors / free.clip(_TINY) ** 2).sum(axis=1).argmin())):
                break
            chosen = np.delete(chosen, best - 1)
        return chosen

    def residual(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the chosen terms' parts of the fit, and what they leave of the target."""
        parts = self.matrix.take(chosen, 0)
        parts *= self.solve(chosen, self.gram[TARGET].take(chosen))[:, None]
        return parts, self.matrix[TARGET] - parts.sum(axis=0)


class GeneralisedModel:
    """A generalised linear model of given (terms, rows) values, which fits any target.

    Attributes
    ----------
    centres, scales : ndarray
        The mean and the standard deviation of each term.
    """

    def __init__(self, family: Gaussian, values: np.ndarray, weight: np.ndarray) -> None:
        self.family, self.weight, self.total = family, weight, weight.sum()
        roots, moments = np.sqrt(weight), np.empty((len(values), 2))
        self.matrix = np.ones((1 + len(values), len(weight)))
        standardise(values, roots, self.matrix[1:], moments)
        self.matrix[1:] /= roots
        self.centres, self.scales = moments.T

    def fit(
        self, y: np.ndarray, start: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the intercept and the standardised slopes, the scores, and their deviance."""
        family, matrix, weight = self.family, self.matrix, self.weight
        mean = float(y[0] + weight @ (y - y[0]) / self.total)
        if family.link == "identity":
            weighted = matrix * weight
            system = weighted @ matrix.T
            system.ravel()[:: len(system) + 1] += 1e-13 * self.total
            coefficients = dposv(system, weighted @ (y - mean))[1]
            coefficients[0] = mean
            scores = coefficients @ matrix
            return coefficients, scores, weight @ family.deviance(y, scores)
        ridge = np.full(len(matrix), family.ridge * (family.dispersion or mean + 1e-300))
        ridge[0] *= 1e-12

        def evaluate(trial: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, float]:
            deviance = weight @ family.deviance(y, scores := trial @ matrix)
            return deviance + ridge @ trial**2, trial, scores, deviance

        best = evaluate(
            np.append(family.score(mean), np.zeros(len(matrix) - 1)) if start is None else start
        )
        for _ in range(_MAX_STEPS):
            loss, coefficients, scores, _ = best
            fitted = family.mean(scores)
            gradient = matrix @ (weight * (y - fitted)) - ridge * coefficients
            hessian = matrix * (weight * family.variance(fitted)) @ matrix.T + np.diag(ridge)
            if not (step := dposv(hessian, gradient)[1]) @ gradient > 1e-9 * abs(loss):
                break
            trials = (evaluate(coefficients + step / 2**k) for k in range(_MAX_HALVINGS))
            best = next((trial for trial in trials if trial[0] < loss), best)
            if best[0] == loss:
                break
        return best[1:]
