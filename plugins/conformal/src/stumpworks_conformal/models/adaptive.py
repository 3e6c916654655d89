"""Adaptive conformal inference: alpha follows the misses of a stream."""

import copy
import warnings
from fractions import Fraction
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from stumpworks import MODEL_TYPE_REG
from stumpworks.toolkit import SaveableModel, check_number, count_rows, row_keys
from stumpworks_conformal.calibration.checks import check_finite
from stumpworks_conformal.calibration.ranks import (
    CalibrationWarning,
    is_sequence,
    read_alpha,
    read_alphas,
)
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.strata import by_code
from stumpworks_conformal.drift.evidence import cusum
from stumpworks_conformal.models.answering import join
from stumpworks_conformal.models.base import BaseConformal
from stumpworks_conformal.models.training import as_indexable

_MOST_AWAITED = 2**20


class AdaptiveConformal(SaveableModel):
    """Keeps a stream's long-run coverage at 1 - alpha, however the stream drifts.

    After each outcome the working alpha moves by ``step * (alpha - miss)``, where the miss is that
    of the interval or set that was issued (Gibbs and Candès, 2021). If up to B outcomes arrive
    from a row's prediction to the end of its update, as in batches of B, the step is ``gamma`` but
    at most 1 / (2 B). Over T outcomes the share of misses is then within
    (max(alpha, 1 - alpha) / step + B) / T of alpha, with no assumption on the data. A working alpha
    of 0 or less gives an infinite interval or a full set; one of 1 or more, NaN or an empty set.

    Parameters
    ----------
    model : ConformalRegressor or ConformalClassifier
        The model, whose calibration stays as it is. It is copied, never changed.
    alpha : float or sequence of float, optional
        Miscoverage rate; by default the model's. Several are followed apart, along a last axis.
    gamma : float
        The largest step.
    alarm_interval : float
        The least mean number of outcomes between false drift alarms.

    Attributes
    ----------
    model_ : ConformalRegressor or ConformalClassifier
        The calibrated copy.
    n_seen_ : int
        The number of outcomes so far.
    delay_ : int
        The largest B so far.
    """

    state_version = 2
    model: Any
    alpha: Any
    gamma: float
    alarm_interval: float
    model_: BaseConformal
    n_seen_: int
    delay_: int
    # For each row that awaits its outcome, the working alphas and `n_seen_` of its predictions.
    _issued: dict[int, list[tuple[tuple[float, ...], int]]]
    # For each alpha: its aim, its working alpha, its number of hits and its evidence of drift.
    _aims: np.ndarray
    _working: np.ndarray
    _hits: np.ndarray
    _evidence: np.ndarray

    def __init__(
        self, model: Any, alpha: Any = None, *, gamma: float = 0.005, alarm_interval: float = 10_000
    ) -> None:
        self.keep_parameters(locals())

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
        """Return a regressor's intervals at the working alpha."""
        return self._predict("predict_interval", X, per_row)

    def predict_set(self, X: Any, **per_row: Any) -> np.ndarray:
        """Return a classifier's sets at the working alpha."""
        return self._predict("predict_set", X, per_row)

    def update(self, X: Any, y: Any, **per_row: Any) -> Self:
        """Learn from outcomes, by the intervals or sets that were issued for their rows.

        A row that was not predicted, or not since loading, is taken at the present working alpha.
        """
        model, X = self._started, as_indexable(X)
        y = model._read_outcomes(y, count_rows(X))
        blocks, keys = list(model._read_rows(X, **per_row)), row_keys(X)
        issues: dict[tuple[tuple[float, ...], int], int] = {}
        issue = np.array([issues.setdefault(self._recall(key), len(issues)) for key in keys])
        hits = np.zeros((2, len(self._aims), len(y)), bool)  # As issued, and without adapting.
        with _endless_by_design():
            for rows in blocks:
                at = np.arange(len(y)) if rows.row is None else rows.row
                for code, where in by_code(issue[at]):
                    levels = np.array([list(issues)[code][0], self._aims])
                    for k, level in np.ndenumerate(levels):
                        answers = _answer(model, rows.take(where), float(level))
                        hits[k][at[where]] = model._covered(answers, y[at[where]])
        self.n_seen_ += len(y)
        self._adapt(hits[0], hits[1], self.n_seen_ - min(seen for _, seen in issues))
        return self

    @property
    def alpha_(self) -> Any:
        """The working alpha; an array for several."""
        return self._shaped(self._working)

    @property
    def coverage_(self) -> Any:
        """The share of outcomes covered so far, NaN before the first; an array for several."""
        return self._shaped(self._hits / (self.n_seen_ or np.nan))

    @property
    def coverage_margin_(self) -> Any:
        """How far `coverage_` can lie from 1 - alpha by now; an array for several."""
        with np.errstate(divide="ignore"):
            reach = np.maximum(self._aims, 1 - self._aims) / self._step + self.delay_
            return self._shaped(np.minimum(reach / self.n_seen_, 1))

    @property
    def drift_alarm_(self) -> Any:
        """Whether the unadapted model has lately missed far more often than alpha allows.

        It is a CUSUM test of a miss rate of alpha against three times that (at most halfway to 1).
        """
        return self._shaped(self._evidence >= np.log(self.alarm_interval))

    def get_state(self) -> dict[str, Any]:
        """Return the model, and the state of each alpha."""
        levels = np.array([self._aims, self._working, self._hits, self._evidence])
        return {
            "model": self.model_,
            "levels": levels,
            "n_seen": self.n_seen_,
            "delay": self.delay_,
        }

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self._start(state["model"])
        levels = check_finite("The state of an alpha", np.array(state["levels"], np.float64))
        self._aims, self._working, self._hits, self._evidence = levels.reshape(4, len(self._aims))
        self.n_seen_ = check_number("n_seen", state["n_seen"], 0, whole=True)
        self.delay_ = check_number("delay", state["delay"], 1, whole=True)
        return self

    def migrate_state(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Add the delay: version 1 took outcomes one at a time."""
        return state | {"delay": 1}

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
        self.delay_, self._issued = 1, {}
        return self

    @property
    def _step(self) -> float:
        """``gamma``, lessened so that a batch's steps together do not overshoot."""
        return self.gamma if self.delay_ == 1 else min(self.gamma, 0.5 / self.delay_)

    def _adapt(self, hits: np.ndarray, unadapted: np.ndarray, delay: int) -> None:
        step, self.delay_ = self._step, max(self.delay_, delay)
        if self._step < step:  # The level stays the step times the sum of all (alpha - miss).
            self._working = self._aims + (self._working - self._aims) * self._step / step
        self._working = self._working + self._step * (self._aims[:, None] - ~hits).sum(axis=1)
        self._hits = self._hits + hits.sum(axis=1)
        self._evidence = np.array(list(map(cusum, self._evidence, ~unadapted, self._aims)))

    def _remember(self, keys: list[int]) -> None:
        """Note the alphas at which rows were answered. A later answer replaces an earlier one."""
        issue = tuple(self._working.tolist()), self.n_seen_
        fresh: dict[int, list[Any]] = {}
        for key in keys:
            fresh.setdefault(key, []).append(issue)
        self._issued |= fresh
        for key in list(islice(self._issued, max(0, len(self._issued) - _MOST_AWAITED))):
            del self._issued[key]

    def _recall(self, key: int) -> tuple[tuple[float, ...], int]:
        if key not in self._issued:
            return tuple(self._working.tolist()), self.n_seen_
        return self._issued[key].pop() if len(self._issued[key]) > 1 else self._issued.pop(key)[0]

    def _predict(self, method: str, X: Any, per_row: dict[str, Any]) -> np.ndarray:
        model = self._started
        if not hasattr(model, method):
            raise ValueError(f"A {type(model).__name__} has no {method}.")
        levels = self._working.tolist()
        with _endless_by_design():
            blocks = model._read_rows(X, **per_row)
            answers = join([np.stack([_answer(model, b, a) for a in levels], -1) for b in blocks])
        self._remember(row_keys(as_indexable(X)))
        return answers if is_sequence(self.alpha) else answers[..., 0]

    def _shaped(self, by_level: np.ndarray) -> Any:
        return by_level.copy() if is_sequence(self.alpha) else by_level.item()


def _answer(model: BaseConformal, rows: Rows, level: float) -> np.ndarray:
    """Answer at a working alpha, which may lie outside 0 to 1."""
    answers = model._answer(rows, read_alpha(level) if 0 < level < 1 else Fraction(0))
    if level >= 1:
        answers[:] = np.nan if model.task == MODEL_TYPE_REG else False
    return answers


def _endless_by_design() -> Any:
    """Silence the warning about infinite intervals: they are how a stream makes up for misses."""
    return warnings.catch_warnings(action="ignore", category=CalibrationWarning)
