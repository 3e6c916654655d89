"""Nonconformity scores for regression that need only the model's prediction."""

from abc import abstractmethod
from typing import Any, final

import numpy as np

from stumpworks import MODEL_TYPE_REG, BaseScorer
from stumpworks.toolkit import check_number


class BandScorer(BaseScorer):
    """How far ``y`` lies outside a band, in units of a scale.

    A subclass implements `band` alone. Its intervals are straight lines in the threshold, which
    lets CV+ find them without comparing every pair of rows.
    """

    task = MODEL_TYPE_REG

    @abstractmethod
    def band(self, prediction: np.ndarray) -> tuple[Any, Any, Any]:
        """Return the band's lower end, its upper end, and a scale above zero.

        For a signed score, the two ends are the same.
        """

    @final
    def score(self, prediction: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the score of each ``y``."""
        low, high, scale = self.band(prediction)
        return (y - high if self.signed else np.maximum(low - y, y - high)) / scale

    @final
    def invert(self, prediction: np.ndarray, threshold: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and greatest ``y`` that score at most the threshold."""
        low, high, scale = self.band(prediction)
        reach = threshold * scale
        return np.full(len(low), -np.inf) if self.signed else low - reach, high + reach


class AbsoluteScorer(BandScorer):
    """The size of the error. Intervals are symmetric, and equally wide within a stratum."""

    def band(self, prediction: np.ndarray) -> tuple[Any, Any, Any]:
        """Return the prediction, with a scale of one."""
        return prediction, prediction, 1.0


class SignedScorer(AbsoluteScorer):
    """The error with its sign. Each end takes half of alpha, so intervals follow a skew."""

    signed = True


class RelativeScorer(BandScorer):
    """The size of the error over that of the prediction, for errors that grow with the target.

    Parameters
    ----------
    floor : float
        The least divisor. It must be above zero if the model can predict exactly zero.
    """

    def __init__(self, floor: float = 0.0) -> None:
        self.floor = floor

    def band(self, prediction: np.ndarray) -> tuple[Any, Any, Any]:
        """Return the prediction, with its own size as the scale."""
        floor, size = check_number("floor", self.floor, 0), np.abs(prediction)
        return prediction, prediction, np.maximum(size, floor) if floor else size


class GammaScorer(RelativeScorer):
    """`RelativeScorer` with its sign, for skewed positive targets such as prices and claims."""

    signed = True
