"""Prediction sets and p-values for classes."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks import BaseScorer
from stumpworks.toolkit import call_with
from stumpworks_conformal.calibration.calibrator import Calibrator
from stumpworks_conformal.calibration.rows import Rows, row_blocks
from stumpworks_conformal.calibration.strata import Strata

# Thresholds lie this far above a score, so that no set hangs on the last bit of a probability.
_GAP = 2.0**-36


class Sets:
    """A calibrator of class scores. The parameters are those of `Intervals`.

    ``held`` is the result of `keep_true_class`.
    """

    def __init__(
        self, scorers: list[BaseScorer], held: Rows, strata: Strata, repeats: int = 1
    ) -> None:
        self.scorers, self.crossed = scorers, held.fold is not None
        self.randomised = held.uniforms is not None
        self.calibrator = Calibrator(_with_ties(held.prediction, held), held, strata, repeats)
        # Rows of a class that training lacked are misses. By class, no threshold counts them.
        unknown = np.count_nonzero(held.y == len(strata.classes)) if strata.classes else 0
        self._spent = Fraction(int(unknown), len(held) + repeats)

    def check(self, alpha: Fraction) -> None:
        """Warn of every stratum that has too few rows."""
        if alpha > self._spent:
            self.calibrator.check(self._left(alpha))

    def thresholds(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        """Return thresholds that broadcast to the scores of the rows' classes."""
        if self._spent >= alpha > 0:
            return np.full((1, 1), np.inf)
        found = self.calibrator.thresholds(rows, self._left(alpha), every_class=True)
        return found if np.iscomplexobj(found) else found + _GAP

    def predict(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        """Return a (rows, classes) mask."""
        if self.crossed or self._smoothing(rows) is not None:
            if alpha > self._spent:
                codes = self.calibrator.strata.codes(rows, every_class=True)
                self.calibrator.check(self._left(alpha), codes)
            return self.p_values(rows) > float(alpha)
        sets = np.empty(rows.prediction.shape, bool)
        thresholds = self.thresholds(rows, alpha)
        for block in row_blocks(*rows.prediction.shape):
            part = rows.take(block)
            limit = thresholds if len(thresholds) == 1 else thresholds[block]
            np.less_equal(self._scores(self.scorers[0], part), limit, out=sets[block])
        return sets

    def p_values(self, rows: Rows) -> np.ndarray:
        """Return a (rows, classes) matrix of p-values."""
        folds = rows.prediction.swapaxes(0, 1) if self.crossed else [rows.prediction]
        smoothing, spent = self._smoothing(rows), float(self._spent)
        # Smoothing and tie-breaks need equal scores to stay equal.
        gap = _GAP if rows.uniforms is None and rows.ties is None else 0.0
        scores = (
            self._scores(scorer, replace(rows, prediction=fold)) - gap
            for scorer, fold in zip(self.scorers, folds, strict=True)
        )
        return spent + (1 - spent) * self.calibrator.p_values(scores, rows, smoothing)

    def _left(self, alpha: Fraction) -> Fraction:
        """Return the alpha for the classes that training had."""
        return (alpha - self._spent) / (1 - self._spent) if self._spent else alpha

    def _smoothing(self, rows: Rows) -> Any:
        return None if self.randomised else rows.uniforms

    def _scores(self, scorer: BaseScorer, rows: Rows) -> np.ndarray:
        rows = rows if self.randomised or rows.uniforms is None else replace(rows, uniforms=None)
        return _with_ties(_class_scores(scorer, rows), rows)


def keep_true_class(scorer: BaseScorer, rows: Rows) -> Rows:
    """Reduce calibration rows to the score and the tie-break of their true class.

    A class past the last column is one that training lacked, and its score is infinite.
    """
    scores, n_classes = np.empty(len(rows)), rows.prediction.shape[1]
    known = np.minimum(rows.y, n_classes - 1)
    for block in row_blocks(*rows.prediction.shape):
        part = rows.take(block)
        scores[block] = _class_scores(scorer, part)[np.arange(len(part)), known[block]]
    scores[rows.y == n_classes] = np.inf
    ties = None if rows.ties is None else rows.ties[np.arange(len(rows)), known]
    return replace(rows, prediction=scores, ties=ties)


def _class_scores(scorer: BaseScorer, rows: Rows) -> np.ndarray:
    scores = np.asarray(call_with(scorer.score, rows.prediction, uniforms=rows.uniforms), float)
    if scores.shape != rows.prediction.shape or np.isnan(scores.min(initial=0)):
        raise ValueError(
            f"{type(scorer).__name__}.score must return a number, not NaN, for each row and "
            f"class; it returned the shape {scores.shape} for {rows.prediction.shape}."
        )
    return scores


def _with_ties(scores: np.ndarray, rows: Rows) -> np.ndarray:
    """Attach the tie-break, or else the uniforms, as the imaginary part."""
    if rows.ties is None and rows.uniforms is None:
        return scores
    ordered = scores.astype(complex)
    ordered.T.imag = (rows.uniforms if rows.ties is None else rows.ties).T
    return ordered
