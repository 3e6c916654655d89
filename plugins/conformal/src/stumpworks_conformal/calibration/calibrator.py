"""The one owner of the conformal quantile and the p-value."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from stumpworks_conformal.calibration.ranks import rows_needed, warn_too_few
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.sorted_scores import SortedScores
from stumpworks_conformal.calibration.strata import Strata


class Calibrator:
    """Holds one score for each calibration row, and compares new rows with their stratum.

    Parameters
    ----------
    scores : ndarray of shape (rows,)
        The calibration scores.
    held : Rows
        The calibration rows.
    strata : Strata
        Which rows share a threshold.
    repeats : int
        The most folds that held out any one row. A new row counts as many times.
    """

    def __init__(self, scores: np.ndarray, held: Rows, strata: Strata, repeats: int = 1) -> None:
        self.scores, self.held, self.strata, self.repeats = scores, held, strata, repeats
        self._sorted: dict[int, SortedScores] = {}
        self._folds: list[SortedScores] = []

    def sorted(self, step: int = 0) -> SortedScores:
        """Return the scores by stratum, at a step of the pooling."""
        if step not in self._sorted:
            codes, size = self.strata.codes(self.held, step), math.prod(self.strata.shape(step))
            self._sorted[step] = SortedScores(self.scores, codes, size, self.held.weight)
        return self._sorted[step]

    def folds(self) -> list[SortedScores]:
        """Return the scores of each fold; without folds, all of them as one."""
        if self.held.fold is not None and not self._folds:
            codes, size = self.strata.codes(self.held), math.prod(self.strata.shape())
            self._folds = [
                SortedScores(
                    self.scores[part], codes if isinstance(codes, int) else codes[part], size
                )
                for part in self.held.fold_slices()
            ]
        return self._folds or [self.sorted()]

    def thresholds(self, rows: Rows, alpha: Fraction, every_class: bool = False) -> Any:
        """Return thresholds that broadcast to the rows, or with ``every_class`` to their scores."""
        found = []
        for step, level in self.strata.steps(alpha):
            scores, codes = self.sorted(step), self.strata.codes(rows, step, every_class)
            self.check(level, codes, step)
            if rows.weight is None:
                found.append(scores.thresholds(level).take(codes))
            elif every_class:
                columns = np.broadcast_to(codes, (len(rows), codes.shape[1])).T
                each = [scores.weighted_thresholds(level, c, rows.weight) for c in columns]
                found.append(np.column_stack(each))
            else:
                found.append(scores.weighted_thresholds(level, codes, rows.weight))
        thresholds = reduce(np.maximum, found)
        if rows.weight is not None and (heavy := np.isinf(thresholds)).any():
            n_heavy = np.count_nonzero(heavy.reshape(len(rows), -1).any(axis=1))
            warn_too_few(f"their weight is too small beside that of {n_heavy} new row(s)", alpha)
        return thresholds

    def table(self, rows: Rows, alpha: Fraction) -> tuple[np.ndarray | None, np.ndarray]:
        """Return `thresholds` as each row's position in a table, or None if it has one entry."""
        if rows.weight is not None or len(self.strata.steps(alpha)) > 1:
            return np.arange(len(rows)), self.thresholds(rows, alpha) + np.zeros(len(rows))
        self.check(alpha, codes := self.strata.codes(rows))
        return None if isinstance(codes, int) else codes, self.sorted().thresholds(alpha)

    def p_values(self, scores: Iterable[np.ndarray], rows: Rows, smoothing: Any = None) -> Any:
        """Return the p-values of a (rows, candidates) matrix of scores, given once for each fold.

        ``smoothing`` is the share of each row's ties to count, itself included; by default all.
        """
        higher = total = 0.0
        for fold, matrix in zip(self.folds(), scores, strict=True):
            codes = self.strata.codes(rows, every_class=True)
            codes = codes.item() if codes.size == 1 else _spread(codes, matrix)
            shares = None if smoothing is None else _spread(smoothing[:, None], matrix)
            masses = fold.masses(matrix.ravel(), codes, shares)
            higher, total = higher + masses[0], total + masses[1]
        own = self.repeats if rows.weight is None else _spread(rows.weight[:, None], matrix)
        higher, total = higher + (own if shares is None else own * shares), total + own
        p_values = np.divide(higher, total, out=np.ones_like(total), where=total > 0)
        return p_values.reshape(matrix.shape)

    def check(self, alpha: Fraction, codes: Any = None, step: int = 0) -> None:
        """Warn if any of these strata, by default all, has too few rows for a finite threshold."""
        needed = self.repeats * rows_needed(alpha) if alpha else math.inf
        if min(self.sorted(step).counts) >= needed:
            return
        counts = np.array(self.sorted(step).counts)
        short, counts = counts < needed, counts // self.repeats
        codes = np.ravel(self.strata.expected() if codes is None else codes)
        if found := np.unique(codes[short[codes]]).tolist():
            names = [f"{self.strata.name(code, step)} has {counts[code]}" for code in found[:5]]
            others = [f"{len(found) - 5} more have too few"] if len(found) > 5 else []
            warn_too_few("; ".join(names + others), alpha)


def _spread(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return np.broadcast_to(values, matrix.shape).ravel()
