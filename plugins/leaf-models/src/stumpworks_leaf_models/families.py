"""The three generalised linear models: Gaussian, Poisson and binomial."""

import numpy as np
from scipy.special import expit, logit, xlogy

_LEAST_VARIANCE = 1e-9


class Gaussian:
    """Least squares. The other families override what differs."""

    link = "identity"
    # The precision of a normal prior on the coefficients of standardised terms.
    ridge = 0.0
    dispersion: float | None = None

    def mean(self, score: np.ndarray) -> np.ndarray:
        """Apply the inverse link."""
        return score

    def score(self, mean: float) -> float:
        """Apply the link."""
        return mean

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """Return the variance function."""
        return np.ones(len(mean))

    def deviance(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Return each row's deviance."""
        return (y - score) ** 2

    def score_range(self, y: np.ndarray) -> tuple[float, float]:
        """Return the range to which scores are clipped."""
        return float(y.min()), float(y.max())

    def linearise(
        self, y: np.ndarray, weight: np.ndarray, score: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the response and weights of the least squares that approximate the deviance."""
        return y, weight


class Poisson(Gaussian):
    """Counts and rates, with a dispersion that is estimated."""

    link = "log"
    ridge = 1e-3

    def mean(self, score: np.ndarray) -> np.ndarray:
        """Apply the inverse link."""
        return np.exp(score.clip(-700, 700))

    def score(self, mean: float) -> float:
        """Apply the link."""
        return float(np.log(max(mean, 1e-300)))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """Return the variance function."""
        return np.maximum(mean, _LEAST_VARIANCE * mean.max())

    def deviance(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Return each row's deviance."""
        return 2 * (xlogy(y, y) - y * score - y + self.mean(score))

    def score_range(self, y: np.ndarray) -> tuple[float, float]:
        """Return the range to which scores are clipped. Zero has no logarithm."""
        return self.score(max(y.min(), 1e-6 * y.max())), self.score(y.max())

    def linearise(
        self, y: np.ndarray, weight: np.ndarray, score: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the working response and weights of Newton's method."""
        variance = self.variance(mean := self.mean(score))
        return score + (y - mean) / variance, weight * variance


class Binomial(Poisson):
    """Logistic regression, for the probability of the second class."""

    link = "logit"
    ridge = 1.0
    dispersion = 1.0

    def mean(self, score: np.ndarray) -> np.ndarray:
        """Apply the inverse link."""
        return expit(score)

    def score(self, mean: float) -> float:
        """Apply the link."""
        return float(logit(min(max(mean, 1e-9), 1 - 1e-9)))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """Return the variance function."""
        return np.maximum(mean * (1 - mean), _LEAST_VARIANCE)

    def deviance(self, y: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Return each row's deviance."""
        return 2 * (np.maximum(score, 0) + np.log1p(np.exp(-abs(score))) - y * score)

    def score_range(self, y: np.ndarray) -> tuple[float, float]:
        """Return no limits: every score is a probability."""
        return -np.inf, np.inf


FAMILIES = {family.link: family for family in (Gaussian(), Poisson(), Binomial())}
