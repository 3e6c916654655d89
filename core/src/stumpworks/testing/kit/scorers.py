"""Checks of a conformal scorer, on the predictions of a small tree."""

import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from stumpworks.base.calling import call_with, seeded_clone
from stumpworks.base.scorer import BaseScorer
from stumpworks.constants import MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.io.writing import to_document
from stumpworks.testing.cases import tree_for
from stumpworks.testing.check import require
from stumpworks.testing.comparing import output_difference
from stumpworks.testing.samples import sample_data

_N_ROWS = 160
_TRAINING, _HELD_OUT = slice(-40), slice(-40, None)
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Scoring:
    """A scorer, with a fitted tree and rows held out from it."""

    unfitted: BaseScorer
    X: Any = None
    y: Any = None

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """All the rows. Numeric targets are positive, as relative scores need."""
        if self.X is not None:
            require(len(self.X) >= 80, "The kit holds out 40 rows for a scorer: give 80 or more.")
            y = np.asarray(self.y)
            classifies = self.unfitted.task == MODEL_TYPE_CLF
            return np.asarray(self.X), np.unique(y, return_inverse=True)[1] if classifies else y
        X, y = sample_data(self.unfitted.task, n_rows=_N_ROWS)
        return X, y if self.unfitted.task == MODEL_TYPE_CLF else y - y.min() + 1

    @cached_property
    def tree(self) -> Any:
        """The fitted tree."""
        tree = tree_for(self.unfitted.task, max_depth=3, min_samples_leaf=8)
        return tree.fit(*(a[_TRAINING] for a in self.data))

    @cached_property
    def scorer(self) -> BaseScorer:
        """The fitted scorer."""
        return self.fit()

    def fit(self) -> BaseScorer:
        """Fit a copy of the scorer."""
        training = (array[_TRAINING] for array in self.data)
        return call_with(seeded_clone(self.unfitted, 0).fit, self.tree, *training, alpha=0.1)

    def held_out(self, rows: Any = slice(None), scorer: Any = None) -> tuple[Any, np.ndarray]:
        """Return fresh arrays of the predictions and targets of some held-out rows."""
        X, y = (array[_HELD_OUT][rows].copy() for array in self.data)
        return (scorer or self.scorer).predict(self.tree, X), y

    def scores(self, rows: Any = slice(None), scorer: Any = None) -> np.ndarray:
        """Score some held-out rows: their targets, or every class."""
        arguments = self.held_out(rows, scorer)[: 1 if self.unfitted.task == MODEL_TYPE_CLF else 2]
        return np.asarray((scorer or self.scorer).score(*arguments), float)


def check_scores(scoring: Scoring) -> None:
    """Check the scores' shape, and that scoring leaves its arguments alone."""
    (prediction, y), scores = scoring.held_out(), scoring.scores()
    classifies = scoring.unfitted.task == MODEL_TYPE_CLF
    shape = (len(y), len(scoring.tree.classes_)) if classifies else y.shape
    require(scores.shape == shape, f"score must return the shape {shape}, not {scores.shape}.")
    require(not np.isnan(scores).any(), "score returns NaN. Guard divisions and logarithms.")
    scoring.scorer.score(*[prediction, y][: 1 if classifies else 2])
    require(
        all(map(np.array_equal, (prediction, y), scoring.held_out())),
        "score changed its arguments. Work on a copy.",
    )


def check_determinism(scoring: Scoring) -> None:
    """Check that two fits score alike."""
    require(
        np.array_equal(scoring.scores(), scoring.scores(scorer=scoring.fit()), equal_nan=True),
        "The same rows get other scores the second time. Take random numbers from the `uniforms` "
        "argument of score, or from a random_state parameter in fit.",
    )


def check_batching(scoring: Scoring) -> None:
    """Check that a row scores the same alone as among others."""
    whole = scoring.scores()
    alone = np.concatenate([scoring.scores([row]) for row in range(len(whole))])
    difference = output_difference({"score": whole}, {"score": alone})
    require(
        not difference,
        f"One row at a time, {difference}. That voids the guarantee: learn scales in fit.",
    )


def check_save_and_pickle(scoring: Scoring) -> None:
    """Check that a fitted scorer survives saving and pickling."""
    to_document(scoring.scorer)  # Refuses state that is not plain data, or that would be lost.
    restored = seeded_clone(scoring.unfitted, 0).set_state(scoring.scorer.get_state())
    for copy in restored, pickle.loads(pickle.dumps(scoring.scorer)):
        require(
            np.array_equal(scoring.scores(), scoring.scores(scorer=copy), equal_nan=True),
            "A restored scorer scores differently. Return all that fit learns from get_state.",
        )


def check_inverse(scoring: Scoring) -> None:
    """Check that an interval holds exactly the values that score at most its threshold."""
    (prediction, y), scores = scoring.held_out(), scoring.scores()
    for threshold in (scores, *np.sort(scores)[[len(y) // 2, -1]]):
        lower, upper = scoring.scorer.invert(prediction, threshold)
        for value in np.linspace(y.min(), y.max(), 41):
            passes = scoring.scorer.score(prediction, np.full(len(y), value)) <= threshold
            at_an_end = np.isclose(value, lower, _ROUNDING) | np.isclose(value, upper, _ROUNDING)
            wrong = (passes != ((lower <= value) & (value <= upper))) & ~at_an_end
            require(
                not wrong.any(),
                f"score and invert disagree on whether y = {value:.4g} belongs to the interval of "
                f"row {wrong.argmax()}. invert must return the least and the greatest y whose "
                "score is at most the threshold.",
            )


def check_nesting(scoring: Scoring) -> None:
    """Check that a smaller alpha, which is a higher threshold, never narrows an interval."""
    prediction, _ = scoring.held_out()
    ends = np.array([scoring.scorer.invert(prediction, t) for t in np.sort(scoring.scores())])
    lower, upper = ends[:, 0], ends[:, 1]
    empty, nested = ~(lower <= upper), (lower[1:] <= lower[:-1]) & (upper[1:] >= upper[:-1])
    require(
        (nested | empty[:-1]).all(),
        "A higher threshold gives a narrower interval. Make scores higher for a worse fit.",
    )


def check_ranking(scoring: Scoring) -> None:
    """Check that the most probable class is, on average, not the last to enter a set."""
    shares, scores = scoring.tree.predict_proba(scoring.data[0][_HELD_OUT]), scoring.scores()
    rows = np.arange(len(scores))
    require(
        np.mean(scores[rows, shares.argmax(axis=1)] > scores[rows, shares.argmin(axis=1)]) <= 0.5,
        "The most probable class scores above the least. Make scores higher for a worse fit.",
    )


def check_coverage(scoring: Scoring) -> None:
    """Calibrate on all rows but one, in turn. A sound scorer covers 1 - alpha of them, always."""
    n_rows = len(scoring.scores())
    alphas = [Fraction(1, 10), Fraction(1, 4), Fraction(1, 2)]
    ranks = np.array([math.ceil(n_rows * (1 - alpha)) for alpha in alphas])
    covered = sum(_covers(scoring, row, n_rows, ranks) for row in range(n_rows))
    for alpha, rank, count in zip(alphas, ranks, np.asarray(covered), strict=True):
        require(
            count >= rank,
            f"At alpha = {float(alpha)}, {count} of {n_rows} rows are covered, and {rank} must be. "
            "Score each row by itself, and make invert the exact inverse of score.",
        )


def _covers(scoring: Scoring, row: int, n_rows: int, ranks: np.ndarray) -> np.ndarray:
    others, (prediction, y) = np.delete(np.arange(n_rows), row), scoring.held_out([row])
    scores = scoring.scores(others)
    if scoring.unfitted.task == MODEL_TYPE_CLF:
        own = np.sort(scores[np.arange(len(others)), scoring.held_out(others)[1]])
        return scoring.scores([row])[0, y[0]] <= own[ranks - 1] + _ROUNDING
    ends = [scoring.scorer.invert(prediction, t) for t in np.sort(scores)[ranks - 1]]
    lower, upper = np.reshape(ends, (-1, 2)).T
    return (lower - _ROUNDING <= y) & (y <= upper + _ROUNDING)


_COMMON = (check_scores, check_determinism, check_batching, check_save_and_pickle, check_coverage)
CHECKS: dict[str, tuple[Callable[[Scoring], None], ...]] = {
    MODEL_TYPE_CLF: (*_COMMON, check_ranking),
    MODEL_TYPE_REG: (*_COMMON, check_inverse, check_nesting),
}
