"""The contract of a conformal scorer."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from stumpworks.saving.saveable import Saveable


class BaseScorer(Saveable, ABC):
    """Measures how badly an outcome fits a prediction. The calibrator owns the quantile.

    Attributes
    ----------
    task : str
        ``MODEL_TYPE_CLF`` or ``MODEL_TYPE_REG``.
    """

    task: ClassVar[str]

    @abstractmethod
    def score(self, prediction: np.ndarray, y: Any = None) -> np.ndarray:
        """Return scores, which are higher for a worse fit.

        For classification, ``prediction`` is a (rows, classes) matrix of probabilities, and so is
        the result: the score of every class. For regression it is the score of each ``y``.
        """

    def invert(self, prediction: np.ndarray, threshold: Any) -> tuple[np.ndarray, np.ndarray]:
        """For regression, return the least and greatest ``y`` that score at most the threshold."""
        raise NotImplementedError(f"{type(self).__name__} must implement invert.")
