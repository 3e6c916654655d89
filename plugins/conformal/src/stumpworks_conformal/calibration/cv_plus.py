"""The ends of CV+ and jackknife+ intervals, without a matrix of all pairs of rows."""

from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks_conformal.calibration.calibrator import Calibrator
from stumpworks_conformal.calibration.edges import UPPER, edge, read_band
from stumpworks_conformal.calibration.ranks import rank
from stumpworks_conformal.calibration.rows import Rows, row_blocks
from stumpworks_conformal.calibration.strata import by_code
from stumpworks_conformal.kernels.selection import select_from_runs
from stumpworks_conformal.scorers.regression import BandScorer

# Below this many scores a fold, as in the jackknife, it is quicker to try them all.
_SHORTEST_RUN = 16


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
        runs = [fold.runs[code] for fold in calibrator.folds()]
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
    shifts, scales = np.empty((2, *prediction.shape[1::-1]))
    for at, scorer in enumerate(scorers):
        *band, scale = read_band(scorer, prediction[:, at])
        shifts[at], scales[at] = band[side], 1.0 if scale is None else scale
    shifts, scales, scores = outward * shifts.T, scales.T, np.concatenate(runs)
    sizes, ends = [len(run) for run in runs], np.empty(len(prediction))
    if len(scores) > _SHORTEST_RUN * len(runs):
        select_from_runs(scores, np.cumsum(sizes), shifts.copy(), scales.copy(), k, ends)
        return ends
    fold = np.repeat(np.arange(len(runs)), sizes)
    for block in row_blocks(len(ends), len(scores)):
        matrix = shifts[block].take(fold, axis=1) + scores * scales[block].take(fold, axis=1)
        ends[block] = np.partition(matrix, k - 1)[:, k - 1]
    return ends


def _select_in_blocks(
    scorers: list[Any], runs: list[Any], prediction: np.ndarray, k: int, side: int, outward: int
) -> np.ndarray:
    """Invert every score, for a few rows at a time."""
    ends = []
    for rows in row_blocks(len(prediction), sum(map(len, runs))):
        block = prediction[rows]
        parts = [
            edge(scorer, block[:, fold].repeat(len(run), axis=0), np.tile(run, len(block)), side)
            for fold, (scorer, run) in enumerate(zip(scorers, runs, strict=True))
        ]
        matrix = outward * np.hstack([part.reshape(len(block), -1) for part in parts])
        ends.append(np.partition(matrix, k - 1)[:, k - 1].copy())
    return np.concatenate(ends)
