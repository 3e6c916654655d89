"""One node's points, and their principal components."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from stumpworks_cluster.space import Space

RARE_SHARE = 0.01
# Beyond this many coordinates, the covariance matrix costs more than iterating without it.
MAX_DENSE = 300
_FEW_CELLS = 2**15
# A variance below this share of the largest is rounding noise.
_NEGLIGIBLE = 1e-12


class PrincipalComponents:
    """Some rows of a `Space`, as points whose coordinates do not depend on the columns' units.

    The coordinates are the numbers, standardised on these rows, and an indicator for each level,
    divided by the root of its share. So the components are those of PCA for numbers, MCA for
    categories and FAMD for both.

    Attributes
    ----------
    size : float
        The number of observations.
    numbers : ndarray of shape (numeric columns, rows)
        Standardised, with missing values at the mean.
    variances, present : ndarray
        Each numeric column's variance before that, and the share of its values that are present.
    levels : ndarray of shape (categorical columns, rows)
        Levels, numbered across the columns. The rare levels of a column count as one.
    level_shares, level_scales : ndarray
        Each level's share of the rows, and the length of its indicator: 0 for the rare ones.
    ginis : ndarray
        The Gini impurity of each categorical column.
    """

    def __init__(self, space: Space, rows: np.ndarray) -> None:
        self.space, self.rows = space, rows
        self.weight = None if space.weight is None else space.weight[rows]
        self.size = len(rows) if self.weight is None else float(self.weight.sum())
        self._standardise(space.numbers.take(rows, 1))
        self._number_levels(space.codes.take(rows, 1))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average over the rows, which lie along the last axis."""
        return (values.sum(axis=-1) if self.weight is None else values @ self.weight) / self.size

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Multiply each row's values, which lie along the last axis, by its weight."""
        return values if self.weight is None else values * self.weight

    def count_levels(self, weight: np.ndarray | None, n_levels: int) -> np.ndarray:
        """Return the total weight of each level."""
        repeated = None if weight is None else np.tile(weight, len(self.levels))
        return np.bincount(self.levels.ravel(), repeated, n_levels)

    def components(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the leading components' variances, and their (components, rows) scores."""
        spread = self.level_shares * (1 - self.level_shares) * self.level_scales**2
        if not (spread > _NEGLIGIBLE).any():
            variances, axes = self.numeric_axes(count)
            return variances, axes.T @ self.numbers
        width = len(self.numbers) + len(self.level_shares)
        covariance = self._covariance() if width <= MAX_DENSE else self._operator(width)
        variances, axes = _leading(covariance, count)
        return variances, self._project(axes)

    def numeric_axes(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the variances and (columns, axes) directions of PCA on the numbers alone."""
        width = len(self.numbers)
        if not self.variances.any():
            return np.empty(0), np.empty((width, 0))
        if width > MAX_DENSE:
            return _leading(self._operator(width), count)
        variances, axes = self._numeric_spectrum
        return variances[:count], axes[:, :count]

    def _standardise(self, numbers: np.ndarray) -> None:
        # Measured from one of its own values, a constant column is exactly zero.
        if self.space.has_missing:
            present = ~np.isnan(numbers)
            numbers = np.where(present, numbers - np.fmin.reduce(numbers, axis=1)[:, None], 0)
            self.present = self.mean(present)
            numbers -= present * (self.mean(numbers) * reciprocal(self.present))[:, None]
        else:
            self.present = np.ones(len(numbers))
            numbers -= numbers[:, :1].copy()
            numbers -= self.mean(numbers)[:, None]
        self.variances = np.einsum("ij,ij->i", self.weighted(numbers), numbers) / self.size
        numbers *= np.sqrt(reciprocal(self.variances))[:, None]
        self.numbers = numbers

    def _number_levels(self, codes: np.ndarray) -> None:
        self.levels, starts = codes, self.space.first_codes
        self.ginis = self.level_shares = self.level_scales = np.empty(0)
        if not len(codes):
            return
        own = self.count_levels(self.weight, len(self.space.rare_codes)) / self.size
        self.ginis = np.add.reduceat(own * (1 - own).clip(0), starts)
        common = own > RARE_SHARE
        own[starts] = np.add.reduceat(own * ~common, starts)
        kept = common.copy()
        kept[starts] = True
        numbers = kept.cumsum() - 1
        self.levels = np.where(common, numbers, numbers[self.space.rare_codes]).take(codes)
        self.level_shares = own[kept]
        self.level_scales = np.where(common, own, np.inf)[kept] ** -0.5

    @cached_property
    def _numeric_covariance(self) -> np.ndarray:
        return self.weighted(self.numbers) @ self.numbers.T / self.size

    @cached_property
    def _numeric_spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        return _leading(self._numeric_covariance, len(self.numbers))

    @cached_property
    def _indicators(self) -> Any:
        """The scaled (rows, levels) indicators: sparse unless few, and centred in use."""
        levels, scales = self.levels.T.ravel(), self.level_scales
        if len(self.rows) * len(scales) <= _FEW_CELLS:
            dense = np.zeros((len(self.rows), len(scales)))
            dense[np.arange(len(self.rows)), self.levels] = scales[self.levels]
            return dense
        starts = np.arange(len(self.rows) + 1) * len(self.levels)
        return sparse.csr_array((scales[levels], levels, starts), (len(self.rows), len(scales)))

    def _covariance(self) -> np.ndarray:
        is_sparse = sparse.issparse(indicators := self._indicators)
        weighted = self.weighted(indicators.T.tocsr() if is_sparse else indicators.T)
        means = self.level_shares * self.level_scales
        pairs = (weighted @ indicators).toarray() if is_sparse else weighted @ indicators
        levels = pairs / self.size - np.outer(means, means)
        both = weighted @ self.numbers.T / self.size
        return np.vstack([np.hstack([self._numeric_covariance, both.T]), np.hstack([both, levels])])

    def _operator(self, width: int) -> LinearOperator:
        """Return the covariance of the numbers or, if as wide, of all the coordinates."""

        def times(axis: np.ndarray) -> np.ndarray:
            scores = self.weighted(self._project(axis.reshape(-1, 1))[0]) / self.size
            levels = self._indicators.T @ scores if width > len(self.numbers) else ()
            return np.append(self.numbers @ scores, levels)

        return LinearOperator((width, width), times, dtype=np.float64)

    def _project(self, axes: np.ndarray) -> np.ndarray:
        numeric, categorical = axes[: len(self.numbers)], axes[len(self.numbers) :]
        scores = numeric.T @ self.numbers
        if len(categorical):
            scores += (self._indicators @ categorical).T
            scores -= self.mean(scores)[:, None]
        return scores


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Return one over each value, and zero for zero."""
    return 1 / np.where(values > 1e-300, values, np.inf)


def _leading(covariance: np.ndarray | LinearOperator, count: int) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(covariance, np.ndarray):
        variances, axes = np.linalg.eigh(covariance)
    else:
        start = np.random.default_rng(0).normal(size=covariance.shape[0])
        variances, axes = eigsh(covariance, min(count, len(start) - 1), v0=start, tol=1e-10)
    count = min(count, int(np.count_nonzero(variances > _NEGLIGIBLE * variances[-1])))
    return variances[::-1][:count], axes[:, ::-1][:, :count]
