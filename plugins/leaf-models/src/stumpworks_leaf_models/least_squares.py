"""Weighted least squares on standardised terms, and Newton's method on top of it."""

import numpy as np
from scipy.linalg.lapack import dposv

from stumpworks_leaf_models.families import Gaussian
from stumpworks_leaf_models.kernels.bounds import standardise
from stumpworks_leaf_models.kernels.selection import select_forward

_MAX_STEPS = 25


class Basis:
    """The constant, some standardised terms and a centred target, times the roots of the weights.

    Attributes
    ----------
    matrix : ndarray of shape (1 + terms + 1, rows)
        Those three, in that order. The terms are numbered from 1.
    gram : ndarray
        Its inner products.
    """

    def __init__(self, values: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
        self.roots = np.sqrt(weight)
        self.matrix, moments = np.empty((len(values) + 2, len(y))), np.empty((2, len(values)))
        standardise(values, self.roots, self.matrix[1:-1], moments)
        self.centres, self.scales = moments
        self.mean = float(y[0] + weight @ (y - y[0]) / weight.sum())
        self.matrix[0], self.matrix[-1] = self.roots, (y - self.mean) * self.roots
        self.gram = self.matrix @ self.matrix.T

    def select(self, count: int, price: float) -> tuple[float, np.ndarray]:
        """Return the penalised squared error of forward selection, and the terms that it chose."""
        chosen = np.empty(min(count, len(self.gram) - 2), np.int64)
        price = max(price, 1e-10 * self.gram[-1, -1])
        cost = select_forward(self.gram, price, chosen, np.empty((len(chosen) + 3, len(self.gram))))
        return cost, chosen[chosen > 0]

    def solve(self, chosen: np.ndarray, ridge: np.ndarray | float = 0.0) -> np.ndarray:
        """Return the coefficients of the chosen terms. They are orthogonal to the constant."""
        if not len(chosen):
            return np.zeros(0)
        system = self.gram[chosen][:, chosen]
        system.flat[:: len(chosen) + 1] += ridge + 1e-13 * self.gram[0, 0]
        return dposv(system, self.gram[chosen, -1])[1]

    def residual(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients of the chosen terms, and what they leave of the target."""
        slopes = self.solve(chosen)
        return slopes, self.matrix[-1] - slopes @ self.matrix[chosen]


def fit_glm(
    family: Gaussian, values: np.ndarray, y: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes of a generalised linear model of (terms, rows) values, and its scores."""
    basis, every = Basis(values, y, weight), np.arange(1, len(values) + 1)
    scales = np.where(basis.scales > 0, basis.scales, np.inf)
    matrix = basis.matrix[:-1] / basis.roots
    if family.link == "identity":
        slopes = basis.solve(every)
        return slopes / scales, basis.mean + slopes @ matrix[1:]
    ridge = np.r_[1e-12, np.full(len(values), family.ridge)] * (
        family.dispersion or basis.mean + 1e-300
    )
    coefficients = np.r_[family.score(basis.mean), np.zeros(len(values))]

    def loss(trial: np.ndarray) -> tuple[float, np.ndarray]:
        scores = trial @ matrix
        return weight @ family.deviance(y, scores) + ridge @ trial**2, scores

    least, scores = loss(coefficients)
    for _ in range(_MAX_STEPS):
        mean = family.mean(scores)
        gradient = matrix @ (weight * (y - mean)) - ridge * coefficients
        hessian = matrix * (weight * family.variance(mean)) @ matrix.T + np.diag(ridge)
        step = dposv(hessian, gradient)[1]
        if not step @ gradient > 1e-7 * least:
            break
        for _ in range(30):
            found, moved = loss(coefficients + step)
            if found < least:
                break
            step /= 2
        else:
            break
        coefficients, least, scores = coefficients + step, found, moved
    return coefficients[1:] / scales, scores
