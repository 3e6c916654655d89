"""The contract of a conformal scorer."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from stumpworks.constants import MODEL_TYPE_CLF
from stumpworks.io.saveable import Saveable


class BaseScorer(Saveable, ABC):
    """A nonconformity score: how badly an outcome fits. The calibrator owns the quantile.

    A classification scorer implements `score`; a regression scorer, `score` and `invert`. One
    that needs more than the model's prediction, such as a spread or a pair of quantiles, also
    implements `predict`, and `fit` if it learns. A row's result must depend on that row alone.

    Attributes
    ----------
    task : str
        ``MODEL_TYPE_CLF`` or ``MODEL_TYPE_REG``.
    signed : bool
        For regression: whether the score rises with ``y``, as ``y - prediction`` does. Each end
        of the interval is then calibrated by itself.

    References
    ----------
    Vovk, Gammerman and Shafer (2005). Algorithmic Learning in a Random World.

    Examples
    --------
    >>> class Surprise(BaseScorer):
    ...     task = "classification"
    ...     def score(self, prediction):
    ...         return -np.log2(prediction.clip(1e-12))
    >>> Surprise().score(np.array([[0.5, 0.25, 0.25]])).tolist()
    [[1.0, 2.0, 2.0]]
    """

    task: ClassVar[str]
    signed: bool = False

    def fit(self, estimator: Any, X: Any = None, y: Any = None, alpha: float = 0.1) -> Self:
        """Learn from a fitted estimator and its training rows, never from calibration rows.

        ``X`` and ``y`` are None if the estimator came already fitted. ``alpha`` is passed by
        name, and may be left out of the signature.
        """
        return self

    def predict(self, estimator: Any, X: Any) -> np.ndarray:
        """Return what `score` and `invert` receive as ``prediction``, one entry for each row.

        With several targets, the second axis is the target, and they receive one at a time.
        """
        return estimator.predict_proba(X) if self.task == MODEL_TYPE_CLF else estimator.predict(X)

    @abstractmethod
    def score(self, prediction: np.ndarray, *args: Any, **kwargs: Any) -> np.ndarray:
        """Return scores, which are higher for a worse fit.

        For regression it is ``score(prediction, y)``, the score of each ``y``. For classification
        it is ``score(prediction)``: from a (rows, classes) matrix of probabilities, the score of
        every class. A randomised score adds ``uniforms=None``, one number from 0 to 1 a row.
        """

    def invert(self, prediction: np.ndarray, threshold: Any) -> tuple[np.ndarray, np.ndarray]:
        """For regression, return the least and greatest ``y`` that score at most the threshold.

        The threshold is one number, or one for each row. For a signed score the least is -inf.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement invert.")
