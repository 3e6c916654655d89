"""What a classifier's test shows at each cut-off, at each probability and for each class."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from stumpworks_workbench.modelling.evaluation import Answers

_MOST_POINTS, _BINS, _Z = 500, 10, 1.96


class Cutoffs(NamedTuple):
    """What comes of flagging the rows whose probability is at least each ``cutoff``, falling."""

    cutoff: np.ndarray
    flagged: np.ndarray
    recall: np.ndarray
    precision: np.ndarray
    false_positive_rate: np.ndarray

    def take(self, positions: np.ndarray) -> "Cutoffs":
        """Return some of the cut-offs, each once."""
        return Cutoffs(*(each[np.unique(positions)] for each in self))

    def reaching(self, recalls: Any) -> "Cutoffs":
        """Return the highest cut-offs that reach these recalls."""
        return self.take(np.searchsorted(self.recall, np.asarray(recalls) - 1e-12))

    def thinned(self) -> "Cutoffs":
        """Return as many as a picture can show, evenly along the ROC curve."""
        length = self.recall + self.false_positive_rate
        return self.take(np.searchsorted(length, np.linspace(0, length[-1], _MOST_POINTS)))


class Bins(NamedTuple):
    """The mean stated probability of groups of rows, and their observed rate with 95% bounds."""

    stated: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray


def list_cutoffs(answers: Answers, positive: Any) -> Cutoffs:
    """Return the result of every cut-off. The rows must hold positives and negatives."""
    values, rank = np.unique(-answers.probability, return_inverse=True)
    is_positive = answers.y == positive
    hits, alarms = (
        np.bincount(rank, answers.weight * mask).cumsum() for mask in (is_positive, ~is_positive)
    )
    rows = hits + alarms
    return Cutoffs(-values, rows / rows[-1], hits / hits[-1], hits / rows, alarms / alarms[-1])


def bin_probabilities(answers: Answers, positive: Any) -> Bins:
    """Group the rows by tenths of probability. Wilson's bounds count each unit once."""
    hits = answers.y == (answers.predicted if positive is None else positive)
    tenth, found = np.minimum((answers.probability * _BINS).astype(int), _BINS - 1), []
    for rows in (tenth == k for k in np.unique(tenth)):
        share = answers.weight[rows] / answers.weight[rows].sum()
        effective = 1 / (np.bincount(answers.unit[rows], share) ** 2).sum()
        found.append((share @ answers.probability[rows], min(share @ hits[rows], 1), effective))
    stated, observed, n = np.array(found).T
    middle = (n * observed + _Z**2 / 2) / (n + _Z**2)
    margin = _Z * np.sqrt(n * observed * (1 - observed) + _Z**2 / 4) / (n + _Z**2)
    return Bins(stated, observed, middle - margin, middle + margin)


def count_confusion(answers: Answers, limit: int) -> tuple[list[Any], np.ndarray]:
    """Return the commonest classes, and the rows of each actual (down) and predicted (across)."""
    actual, predicted = answers.y.tolist(), answers.predicted.tolist()
    labels = [label for label, _ in Counter(actual + predicted).most_common(limit)]
    labels.sort(key=lambda label: (isinstance(label, str), label))
    pairs = Counter(zip(actual, predicted, strict=True))
    return labels, np.array([[pairs[a, p] for p in labels] for a in labels])
