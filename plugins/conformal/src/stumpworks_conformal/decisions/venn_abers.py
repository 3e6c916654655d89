"""Inductive Venn-Abers predictors (Vovk, Petej and Fedorova, 2015), one class against the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from stumpworks_conformal.kernels.isotonic import fit_with_a_hit

_STEPS_TO_A_LOGIT = 32


@dataclass(frozen=True)
class VennAbers:
    """The held-out rows and hits at each distinct score of each class; of two, the second only.

    With ``rounded``, all scores are put on a grid first, so that a file reveals no row.
    """

    method: ClassVar[str] = "venn-abers"
    scores: list[np.ndarray]
    rows: list[np.ndarray]
    hits: list[np.ndarray]
    rounded: bool

    @classmethod
    def fit(cls, own: np.ndarray, y: np.ndarray, rounded: bool, weight: Any = None) -> Self:
        """Count held-out rows, given the estimator's probabilities and the classes' positions."""
        scores, rows, hits = [], [], []
        for k in _columns(own.shape[1]):
            distinct, rank = np.unique(_keys(own[:, k], rounded), return_inverse=True)
            scores.append(expit(distinct / _STEPS_TO_A_LOGIT) if rounded else distinct)
            rows.append(np.bincount(rank, weight).astype(float))
            hits.append(np.bincount(rank, (y == k) * (1 if weight is None else weight)))
        return cls(scores, rows, hits, rounded)

    def bounds(self, own: np.ndarray) -> np.ndarray:
        """Return the (rows, classes, 2) isotonic fits if a row is not of the class, and if so."""
        bounds = np.empty((*own.shape, 2))
        for k, (keys, low, high) in zip(_columns(own.shape[1]), self._steps, strict=True):
            new = _keys(own[:, k], self.rounded)
            bounds[:, k, 0] = low[np.searchsorted(keys, new, side="right")]
            bounds[:, k, 1] = high[np.searchsorted(keys, new)]
        if own.shape[1] == 2:
            bounds[:, 0] = 1 - bounds[:, 1, ::-1]
        return bounds

    def predict(self, own: np.ndarray, leaves: None = None) -> np.ndarray:
        """Merge each pair into the probability of least regret under the log loss."""
        low, high = np.moveaxis(self.bounds(own), -1, 0)
        merged = high / (1 - low + high)
        return merged / merged.sum(axis=1, keepdims=True)

    def step_functions(self, n_classes: int) -> list[tuple[int, list[float], list[float]]]:
        """Give each class's merged fit as a column of ``own``, upper edges in it, and values."""
        functions = []
        for k in range(n_classes):
            column = 1 if n_classes == 2 else k
            keys = self._steps[column - (n_classes == 2)][0]
            if self.rounded:
                edges = expit(np.union1d(keys - 0.5, keys + 0.5) / _STEPS_TO_A_LOGIT)
                inside = (np.append(0, edges) + np.append(edges, 1)) / 2
            else:
                edges = np.union1d(np.nextafter(keys, -1), keys)
                inside = np.append(edges, 1)
            low, high = self.bounds(np.repeat(inside[:, None], n_classes, axis=1))[:, k].T
            functions.append((column, edges.tolist(), (high / (1 - low + high)).tolist()))
        return functions

    def check(self, n_nodes: int, n_classes: int) -> None:
        """Raise unless counts from a file are those of ordered scores."""
        if len(self.scores) != len(_columns(n_classes)):
            raise ValueError("its Venn-Abers counts do not fit its classes")
        for scores, rows, hits in zip(self.scores, self.rows, self.hits, strict=True):
            if not (
                scores.shape == rows.shape == hits.shape == (len(scores),)
                and rows.dtype.kind == hits.dtype.kind == "f"
                and ((hits >= 0) & (hits <= rows) & (rows > 0) & (scores >= 0)).all()
                and (np.diff(scores, append=1) >= 0).all()
                and 0 < rows.sum() < 2**31
            ):
                raise ValueError("its Venn-Abers counts are not those of ordered scores")

    @cached_property
    def _steps(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Return the scores at which a fit changes, and the fits between them."""
        steps = []
        for scores, rows, hits in zip(self.scores, self.rows, self.hits, strict=True):
            low = np.append(0, 1 - _fit_with_a_hit(rows[::-1], (rows - hits)[::-1])[::-1])
            high = np.append(_fit_with_a_hit(rows, hits), 1)
            kept = np.flatnonzero((np.diff(low) != 0) | (np.diff(high) != 0))
            between = np.append(0, kept + 1)
            steps.append((_keys(scores[kept], self.rounded), low[between], high[between]))
        return steps


def _columns(n_classes: int) -> range:
    return range(int(n_classes == 2), n_classes)


def _keys(scores: np.ndarray, rounded: bool) -> np.ndarray:
    return np.rint(logit(scores).clip(-25, 25) * _STEPS_TO_A_LOGIT) if rounded else scores


def _fit_with_a_hit(rows: np.ndarray, hits: np.ndarray) -> np.ndarray:
    x, y = (np.r_[-1.0, 0, np.cumsum(each)] for each in (rows, hits))
    fits = np.empty(len(rows))
    fit_with_a_hit(x, y, np.empty(len(x), np.int64), fits)
    return fits
