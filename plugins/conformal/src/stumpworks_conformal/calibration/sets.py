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

    def check(self, alpha: Fraction) -> None:
        """Warn of every stratum that has too few rows."""
        self.calibrator.check(alpha)

    def predict(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        """Return a (rows, classes) mask."""
        if self.crossed or self._smoothing(rows) is not None:
            self.calibrator.check(alpha, self.calibrator.strata.codes(rows, every_class=True))
            return self.p_values(rows) > float(alpha)
        sets = np.empty(rows.prediction.shape, bool)
        thresholds = self.calibrator.thresholds(rows, alpha, every_class=True)
        for block in row_blocks(*rows.prediction.shape):
            part = rows.take(block)
            limit = thresholds if len(thresholds) == 1 else thresholds[block]
            np.less_equal(self._scores(self.scorers[0], part), limit, out=sets[block])
        return sets

    def p_values(self, rows: Rows) -> np.ndarray:
        """Return a (rows, classes) matrix of p-values."""
        folds = rows.prediction.swapaxes(0, 1) if self.crossed else [rows.prediction]
        scores = (
            self._scores(scorer, replace(rows, prediction=fold))
            for scorer, fold in zip(self.scorers, folds, strict=True)
        )
        return self.calibrator.p_values(scores, rows, self._smoothing(rows))

    def _smoothing(self, rows: Rows) -> Any:
        return None if self.randomised else rows.uniforms

    def _scores(self, scorer: BaseScorer, rows: Rows) -> np.ndarray:
        rows = rows if self.randomised or rows.uniforms is None else replace(rows, uniforms=None)
        return _with_ties(_class_scores(scorer, rows), rows)


def keep_true_class(scorer: BaseScorer, rows: Rows) -> Rows:
    """Reduce calibration rows to the score and the tie-break of their true class."""
    scores = np.empty(len(rows))
    for block in row_blocks(*rows.prediction.shape):
        part = rows.take(block)
        scores[block] = _class_scores(scorer, part)[np.arange(len(part)), part.y]
    ties = None if rows.ties is None else rows.ties[np.arange(len(rows)), rows.y]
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
