"""Adaptive conformal inference: the level follows the misses of a stream."""

import copy
import warnings
from fractions import Fraction
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from stumpworks import MODEL_TYPE_REG
from stumpworks.toolkit import SaveableModel, check_number, count_rows
from stumpworks_conformal.calibration.checks import check_finite
from stumpworks_conformal.calibration.ranks import (
    CalibrationWarning,
    is_sequence,
    read_alpha,
    read_alphas,
)
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.models.answering import join
from stumpworks_conformal.models.base import BaseConformal
from stumpworks_conformal.models.training import as_indexable


class AdaptiveConformal(SaveableModel):
    """Keeps a stream's long-run coverage at 1 - alpha, however the stream drifts.

    After each outcome the working level moves by ``gamma * (alpha - miss)``. Over any T outcomes
    the share of misses is then within (max(alpha, 1 - alpha) + gamma) / (gamma T) of alpha,
    with no assumption on the data (Gibbs and Candès, 2021). A working level of 0 or less gives an
    infinite interval or a full set; one of 1 or more, an interval of NaN or an empty set.

    Parameters
    ----------
    model : ConformalRegressor or ConformalClassifier
        The model, whose calibration stays as it is. It is copied, never changed.
    alpha : float or sequence of float, optional
        The level to keep; by default the model's. Several are followed apart, along a last axis.
    gamma : float
        The size of a step.
    alarm_interval : float
        The least mean number of outcomes between false drift alarms.

    Attributes
    ----------
    model_ : ConformalRegressor or ConformalClassifier
        The calibrated copy.
    n_seen_ : int
        The number of outcomes so far.
    """

    model: Any
    alpha: Any
    gamma: float
    alarm_interval: float
    model_: BaseConformal
    n_seen_: int
    # For each level: its aim, its working level, its number of hits and its evidence of drift.
    _aims: np.ndarray
    _working: np.ndarray
    _hits: np.ndarray
    _evidence: np.ndarray

    def __init__(
        self, model: Any, alpha: Any = None, *, gamma: float = 0.005, alarm_interval: float = 10_000
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any = None, y: Any = None, **others: Any) -> Self:
        """Start the stream: from a clone fitted on these rows or, given none, from the model."""
        if X is None:
            return self._start(copy.deepcopy(self._model))
        return self._start(clone(self._model).fit(X, y, **others))

    def calibrate(self, X: Any, y: Any, **per_row: Any) -> Self:
        """Start the stream from a copy of the model, whose estimator is fitted, on these rows."""
        return self._start(copy.copy(self._model).calibrate(X, y, **per_row))

    def predict(self, X: Any) -> np.ndarray:
        """Return the estimator's predictions."""
        return self._started.predict(X)

    def predict_interval(self, X: Any, **per_row: Any) -> np.ndarray:
        """Return a regressor's intervals at the working level."""
        return self._predict("predict_interval", X, per_row)

    def predict_set(self, X: Any, **per_row: Any) -> np.ndarray:
        """Return a classifier's sets at the working level."""
        return self._predict("predict_set", X, per_row)

    def update(self, X: Any, y: Any, **per_row: Any) -> Self:
        """Learn from outcomes, in order, each as if it was predicted after those before it."""
        model = self._started
        y = model._read_outcomes(y, count_rows(as_indexable(X)))
        state = np.array([self._aims, self._working, self._hits, self._evidence])
        with _endless_by_design():
            for rows in model._read_rows(X, **per_row):
                covered = _Coverage(model, rows, y if rows.row is None else y[rows.row])
                state = np.array([self._follow(covered, *level) for level in state.T.tolist()]).T
        _, self._working, self._hits, self._evidence = state
        self.n_seen_ += len(y)
        return self

    @property
    def alpha_(self) -> Any:
        """The working level; an array for several."""
        return self._shaped(self._working)

    @property
    def coverage_(self) -> Any:
        """The share of outcomes covered so far, NaN before the first; an array for several."""
        return self._shaped(self._hits / (self.n_seen_ or np.nan))

    @property
    def drift_alarm_(self) -> Any:
        """Whether the unadapted model has lately missed far more often than alpha allows.

        It is a CUSUM test of a miss rate of alpha against three times that (at most halfway to 1).
        """
        return self._shaped(self._evidence >= np.log(self.alarm_interval))

    def get_state(self) -> dict[str, Any]:
        """Return the model, and the state of each level."""
        levels = np.array([self._aims, self._working, self._hits, self._evidence])
        return {"model": self.model_, "levels": levels, "n_seen": self.n_seen_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self._start(state["model"])
        levels = check_finite("The state of a level", np.array(state["levels"], np.float64))
        self._aims, self._working, self._hits, self._evidence = levels.reshape(4, len(self._aims))
        self.n_seen_ = check_number("n_seen", state["n_seen"], 0, whole=True)
        return self

    @property
    def _model(self) -> BaseConformal:
        if not isinstance(self.model, BaseConformal):
            raise TypeError("model must be a ConformalRegressor or a ConformalClassifier.")
        return self.model

    @property
    def _started(self) -> BaseConformal:
        if not hasattr(self, "model_"):
            raise NotFittedError("The stream has not started. Call fit or calibrate.")
        return self.model_

    def _start(self, model: BaseConformal) -> Self:
        model._check_calibrated()
        check_number("gamma", self.gamma, 0, 1)
        check_number("alarm_interval", self.alarm_interval, 2)
        self._aims = np.array(read_alphas(model.alpha if self.alpha is None else self.alpha), float)
        self.model_, self._working, self.n_seen_ = model, self._aims.copy(), 0
        self._hits, self._evidence = np.zeros((2, len(self._aims)))
        return self

    def _follow(
        self, covered: "_Coverage", alpha: float, working: float, hits: float, evidence: float
    ) -> tuple[float, ...]:
        """Return one level's state after some rows."""
        for row in range(len(covered.y)):
            hit = covered.at(row, working)
            working, hits = working + self.gamma * (alpha - (not hit)), hits + hit
        return alpha, working, hits, _cusum(evidence, covered.all_at(alpha), alpha)

    def _predict(self, method: str, X: Any, per_row: dict[str, Any]) -> np.ndarray:
        model = self._started
        if not hasattr(model, method):
            raise ValueError(f"A {type(model).__name__} has no {method}.")
        levels = self._working.tolist()
        with _endless_by_design():
            blocks = model._read_rows(X, **per_row)
            answers = join([np.stack([_answer(model, b, a) for a in levels], -1) for b in blocks])
        return answers if is_sequence(self.alpha) else answers[..., 0]

    def _shaped(self, by_level: np.ndarray) -> Any:
        return by_level.copy() if is_sequence(self.alpha) else by_level.item()


class _Coverage:
    """Whether each row is covered at a level, from the same answers that predictions give.

    Answers are nested, so a row that is covered at one level is covered at all below it. Whole
    batches at round levels settle nearly every row; only the rest are answered one by one.
    """

    _GRID = 32

    def __init__(self, model: BaseConformal, rows: Rows, y: np.ndarray) -> None:
        self.model, self.rows, self.y = model, rows, y
        self.known: dict[int, list[bool]] = {}

    def all_at(self, level: float, part: slice = slice(None)) -> list[bool]:
        answers = _answer(self.model, self.rows.take(part), level)
        return self.model._covered(answers, self.y[part]).tolist()

    def at(self, row: int, level: float) -> bool:
        if len(self.y) > self._GRID and 0 < level < 1 - 1 / self._GRID:
            below = int(level * self._GRID)
            for step in {below, below + 1} - self.known.keys():
                self.known[step] = self.all_at(step / self._GRID)
            if self.known[below][row] == self.known[below + 1][row]:
                return self.known[below][row]
        return self.all_at(level, slice(row, row + 1))[0]


def _answer(model: BaseConformal, rows: Rows, level: float) -> np.ndarray:
    """Answer at a working level, which may lie outside 0 to 1."""
    answers = model._answer(rows, read_alpha(level) if 0 < level < 1 else Fraction(0))
    if level >= 1:
        answers[:] = np.nan if model.task == MODEL_TYPE_REG else False
    return answers


def _endless_by_design() -> Any:
    """Silence the warning about infinite intervals: they are how a stream makes up for misses."""
    return warnings.catch_warnings(action="ignore", category=CalibrationWarning)


def _cusum(evidence: float, hits: list[bool], alpha: float) -> float:
    """Add each outcome's log-likelihood ratio of drift, never falling below zero."""
    drifted = min(3 * alpha, (1 + alpha) / 2)
    on_hit, on_miss = np.log([(1 - drifted) / (1 - alpha), drifted / alpha]).tolist()
    for hit in hits:
        evidence = max(0.0, evidence + (on_hit if hit else on_miss))
    return evidence
