"""The ends of CV+ and jackknife+ intervals, without a matrix of all pairs of rows."""

from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks_conformal.calibration.calibrator import Calibrator
from stumpworks_conformal.calibration.edges import UPPER, edge
from stumpworks_conformal.calibration.ranks import rank
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.strata import by_code
from stumpworks_conformal.kernels.selection import select_from_runs
from stumpworks_conformal.scorers.regression import BandScorer

_BLOCK_CELLS = 2**18


def cv_plus_edge(
    scorers: list[Any], calibrator: Calibrator, rows: Rows, alpha: Fraction, side: int
) -> np.ndarray:
    """Return the k-th most outward of the ends that each calibration row's score would give.

    Each score is applied to the prediction of the fold that held its row out.
    """
    codes, repeats = calibrator.strata.codes(rows), calibrator.repeats
    calibrator.check(alpha, codes)
    outward, ends = 1 if side == UPPER else -1, np.full(len(rows), np.inf)
    for code, where in by_code(codes):
        runs = [fold.of(code) for fold in calibrator.folds()]
        n_scores = sum(map(len, runs))
        k = rank(n_scores + repeats - 1, alpha)
        if k <= n_scores:
            select = _select_in_bands if isinstance(scorers[0], BandScorer) else _select_in_blocks
            ends[where] = select(scorers, runs, rows.prediction[where], k, side, outward)
    return outward * ends


def _select_in_bands(
    scorers: list[Any], runs: list[Any], prediction: np.ndarray, k: int, side: int, outward: int
) -> np.ndarray:
    """Select among sorted runs, each of which a row only shifts and stretches."""
    shifts, scales = np.empty((2, *prediction.shape[:2]))
    for fold, scorer in enumerate(scorers):
        *band, scales[:, fold] = scorer.band(prediction[:, fold])
        shifts[:, fold] = outward * band[side]
    ends = np.empty(len(prediction))
    stops = np.cumsum([len(run) for run in runs])
    select_from_runs(np.concatenate(runs), stops, shifts, scales, k, ends)
    return ends


def _select_in_blocks(
    scorers: list[Any], runs: list[Any], prediction: np.ndarray, k: int, side: int, outward: int
) -> np.ndarray:
    """Invert every score, for a few rows at a time."""
    size, ends = max(1, _BLOCK_CELLS // sum(map(len, runs))), []
    for start in range(0, len(prediction), size):
        block = prediction[start : start + size]
        parts = [
            edge(scorer, block[:, fold].repeat(len(run), axis=0), np.tile(run, len(block)), side)
            for fold, (scorer, run) in enumerate(zip(scorers, runs, strict=True))
        ]
        matrix = outward * np.hstack([part.reshape(len(block), -1) for part in parts])
        ends.append(np.partition(matrix, k - 1)[:, k - 1].copy())
    return np.concatenate(ends)
