"""Whether a node's points are better described as two clusters than as one."""

import math

import numpy as np

from stumpworks_cluster.principal_components import PrincipalComponents, reciprocal


class MixtureBIC:
    """The Bayesian information criterion (BIC) of one cluster, and of any two. Lower is better.

    A cluster is a Gaussian with full covariance over the numbers' leading ``n_axes``, times an
    independent distribution over each category's levels.

    Attributes
    ----------
    whole : float
        The BIC of one cluster.
    """

    def __init__(self, pca: PrincipalComponents, n_axes: int) -> None:
        self.pca = pca
        variances, axes = pca.numeric_axes(n_axes)
        self.scores = axes.T @ pca.numbers
        # Rounding and missing values add to each column's variance. Otherwise any split
        # that leaves a column constant, as on a 0/1 flag, would look like a discovery.
        noise = pca.space.rounding * reciprocal(pca.variances) + 1 - pca.present
        self.noise = (axes.T * noise) @ axes
        self.covariance = np.diag(variances)
        count, shares = len(variances), pca.level_shares[pca.level_shares > 0]
        self.n_parameters = count * (count + 3) / 2 + len(shares) - len(pca.levels)
        self.constant = count * math.log(2 * math.pi)
        per_row = self.constant + np.linalg.slogdet(self.covariance + self.noise)[1] + count
        per_row -= 2 * shares @ np.log(shares)
        self.whole = float(pca.size * per_row + self.n_parameters * math.log(pca.size))

    def of_split(self, left: np.ndarray) -> tuple[float, np.ndarray]:
        """Fit a cluster to each side; return their BIC, and the rows likelier in the left."""
        pca = self.pca
        sides = pca.weighted(np.array([left, ~left], np.float64))
        sizes = sides.sum(axis=1)
        densities = self._numeric_densities(sides, sizes) + np.log(sizes / pca.size)[:, None]
        if len(pca.levels):
            for density, side, size in zip(densities, sides, sizes, strict=True):
                shares = (pca.count_levels(side, len(pca.level_shares)) + pca.level_shares) / (
                    size + 1
                )
                density += np.log(np.where(shares, shares, 1))[pca.levels].sum(axis=0)
        likelihood = pca.weighted(np.logaddexp(*densities)).sum()
        bic = (2 * self.n_parameters + 1) * math.log(pca.size) - 2 * likelihood
        return float(bic), densities[0] > densities[1]

    def _numeric_densities(self, sides: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return each row's log-density in each side's Gaussian."""
        apart = self.scores - (sides @ self.scores.T / sizes[:, None])[:, :, None]
        scatter = (apart * sides[:, None]) @ apart.transpose(0, 2, 1)
        # Each side borrows one observation's worth of the whole, so a tiny one is not too sharp.
        covariance = (scatter + self.covariance) / (sizes + 1)[:, None, None] + self.noise
        precision = np.linalg.inv(covariance)
        fixed = np.linalg.slogdet(covariance)[1] + (precision * self.noise).sum(axis=(1, 2))
        distances = np.einsum("kij,kij->kj", precision @ apart, apart)
        return -0.5 * (distances + (fixed + self.constant)[:, None])
