"""Nonconformity scores for classification."""

from typing import Any

import numpy as np

from stumpworks import MODEL_TYPE_CLF, BaseScorer
from stumpworks.toolkit import check_number
from stumpworks_conformal.kernels.ranking import pack_keys, score_by_rank


class LACScorer(BaseScorer):
    """One minus the class's probability. It gives the smallest sets on average.

    References
    ----------
    Sadinle, Lei and Wasserman (2019). Least ambiguous set-valued classifiers with bounded error
    levels.
    """

    task = MODEL_TYPE_CLF

    def score(self, prediction: np.ndarray) -> np.ndarray:
        """Return the score of every class."""
        return 1 - prediction


class MarginScorer(BaseScorer):
    """The highest probability of any other class, minus the class's own."""

    task = MODEL_TYPE_CLF

    def score(self, prediction: np.ndarray) -> np.ndarray:
        """Return the score of every class."""
        top = np.arange(len(prediction)), prediction.argmax(axis=1)
        scores = prediction[top][:, None] - prediction
        scores[top] = prediction[top]  # The lead over no other class at all.
        scores[top] = -scores.min(axis=1)
        return scores


class APSScorer(BaseScorer):
    """The total probability of all likelier classes (adaptive prediction sets).

    The class's own probability is left out, so the likeliest class scores 0 and a confident row
    keeps a set of one. With ``uniforms``, that share of it is added: the randomised score.

    References
    ----------
    Romano, Sesia and Candès (2020). Classification with valid and adaptive coverage.
    """

    task = MODEL_TYPE_CLF

    def score(self, prediction: np.ndarray, uniforms: Any = None) -> np.ndarray:
        """Return the score of every class."""
        scores = _by_rank(prediction, self._penalty(prediction.shape[1]))
        return scores if uniforms is None else scores + uniforms[:, None] * prediction

    def _penalty(self, n_classes: int) -> np.ndarray:
        return np.zeros(n_classes)


class RAPSScorer(APSScorer):
    """`APSScorer` with a penalty that keeps a long tail of unlikely classes out of the set.

    Parameters
    ----------
    penalty : float
        What each rank after the free ones adds to the score.
    free_ranks : int
        How many of the likeliest classes have no penalty.

    References
    ----------
    Angelopoulos, Bates, Malik and Jordan (2021). Uncertainty sets for image classifiers using
    conformal prediction.
    """

    def __init__(self, penalty: float = 0.01, free_ranks: int = 1) -> None:
        self.penalty = penalty
        self.free_ranks = free_ranks

    def _penalty(self, n_classes: int) -> np.ndarray:
        free = check_number("free_ranks", self.free_ranks, 0, whole=True)
        ranks = np.arange(1.0, n_classes + 1)
        return check_number("penalty", self.penalty, 0) * np.maximum(ranks - free, 0)


class TopKScorer(BaseScorer):
    """The class's rank, so that every set holds the same number of classes, ties apart."""

    task = MODEL_TYPE_CLF

    def score(self, prediction: np.ndarray) -> np.ndarray:
        """Return one more than the number of likelier classes."""
        ranks = np.arange(1.0, prediction.shape[1] + 1)
        return _by_rank(prediction, ranks, np.zeros(prediction.shape))


def _by_rank(prediction: np.ndarray, penalty: np.ndarray, mass: Any = None) -> np.ndarray:
    prediction = np.require(prediction, np.float64, ["C", "W"])
    mask = 2 ** (prediction.shape[1] - 1).bit_length() - 1
    keys, scores = np.empty(prediction.shape, np.int64), np.empty(prediction.shape)
    pack_keys(prediction.view(np.int64), mask, keys)
    keys.sort(axis=1)
    score_by_rank(keys, mask, prediction if mass is None else mass, penalty, scores)
    return scores
