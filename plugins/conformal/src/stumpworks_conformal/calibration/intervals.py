"""Intervals, p-values and distributions for one numeric target."""

from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks import BaseScorer
from stumpworks_conformal.calibration.calibrator import Calibrator
from stumpworks_conformal.calibration.cv_plus import cv_plus_edge
from stumpworks_conformal.calibration.edges import LOWER, UPPER, edge, edge_scores, read_band
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.strata import Strata
from stumpworks_conformal.kernels.bands import band_intervals
from stumpworks_conformal.scorers.regression import BandScorer


class Intervals:
    """A calibrator for each end of the interval.

    Parameters
    ----------
    scorers : list of BaseScorer
        The fitted scorer of each fold; without folds, a list of one.
    scores : ndarray of shape (rows, 2)
        Each calibration row's lower and upper score.
    held, strata, repeats
        As for `Calibrator`.
    """

    def __init__(
        self,
        scorers: list[BaseScorer],
        scores: np.ndarray,
        held: Rows,
        strata: Strata,
        repeats: int = 1,
    ) -> None:
        self.scorers, self.signed, self.crossed = scorers, scorers[0].signed, held.fold is not None
        upper = Calibrator(scores[:, UPPER], held, strata, repeats)
        lower = Calibrator(scores[:, LOWER], held, strata, repeats) if self.signed else upper
        self.sides = lower, upper

    def check(self, alpha: Fraction) -> None:
        """Warn of every stratum that has too few rows."""
        self.sides[UPPER].check(alpha / 2 if self.signed else alpha)

    def predict(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        """Return a (rows, 2) matrix of intervals."""
        level = alpha / 2 if self.signed else alpha
        scorer, (lower, upper) = self.scorers[0], self.sides
        intervals, may_cross = np.empty((len(rows), 2)), True
        if isinstance(scorer, BandScorer) and not self.crossed and len(rows):
            strata, up = upper.table(rows, level)
            down = lower.table(rows, level)[1] if self.signed else up
            band = read_band(scorer, rows.prediction)
            may_cross = band_intervals(*band, strata, down, up, intervals.ravel())
        else:
            for side in LOWER, UPPER:
                intervals[:, side] = self.edge(rows, level, side)
        # A negative threshold can make the ends cross. Any point is wider than no interval.
        if may_cross and (empty := intervals[:, LOWER] > intervals[:, UPPER]).any():
            intervals[empty] = intervals[empty].mean(axis=1, keepdims=True)
        return intervals

    def edge(self, rows: Rows, level: Fraction, side: int) -> np.ndarray:
        """Return one end, at the alpha of that end's own score."""
        if self.crossed:
            return cv_plus_edge(self.scorers, self.sides[side], rows, level, side)
        thresholds = self.sides[side].thresholds(rows, level)
        return edge(self.scorers[0], rows.prediction, thresholds, side)

    def p_values(self, rows: Rows, y: np.ndarray) -> np.ndarray:
        """Return the p-values of a (rows, candidates) matrix of targets."""
        upper = self.tail(rows, y, UPPER, rows.uniforms)
        if not self.signed:
            return upper
        lower = self.tail(rows, y, LOWER, None if rows.uniforms is None else 1 - rows.uniforms)
        return np.minimum(2 * np.minimum(lower, upper), 1)

    def tail(self, rows: Rows, y: np.ndarray, side: int, smoothing: Any) -> np.ndarray:
        """Return the p-values of one end's score."""
        folds = rows.prediction.swapaxes(0, 1) if self.crossed else [rows.prediction]
        scores = (
            edge_scores(scorer, fold.repeat(y.shape[1], axis=0), y.ravel())[side].reshape(y.shape)
            for scorer, fold in zip(self.scorers, folds, strict=True)
        )
        return self.sides[side].p_values(scores, rows, smoothing)
