"""Split conformal prediction on plain arrays, from a model of any library."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from stumpworks import MODEL_TYPE_CLF, MODEL_TYPE_REG, BaseScorer
from stumpworks.toolkit import SaveableModel, check_number
from stumpworks_conformal.calibration.checks import check_finite, check_held, check_probabilities
from stumpworks_conformal.calibration.edges import edge_scores
from stumpworks_conformal.calibration.intervals import Intervals
from stumpworks_conformal.calibration.ranks import at_levels, conformal_quantile, read_alpha
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.sets import Sets, keep_true_class
from stumpworks_conformal.calibration.strata import Strata
from stumpworks_conformal.diagnostics import (
    empirical_coverage_classification,
    empirical_coverage_regression,
)
from stumpworks_conformal.labels import class_positions
from stumpworks_conformal.scorers.lookup import read_scorer


class _OnArrays(SaveableModel):
    task: ClassVar[str]
    scorer_: BaseScorer

    def fit(self, predictions: Any, outcomes: Any) -> Self:
        """Calibrate, under scikit-learn's name for it."""
        return self.calibrate(predictions, outcomes)

    def calibrate(self, predictions: Any, outcomes: Any, /) -> Self:
        raise NotImplementedError

    @property
    def calibration_scores(self) -> np.ndarray:
        """The score of each calibration row."""
        raise NotImplementedError

    def quantile(self, alpha: float = 0.1) -> float:
        """Return the threshold on the scores: their `conformal_quantile`."""
        return conformal_quantile(self.calibration_scores, alpha)

    def _check_calibrated(self) -> None:
        if not hasattr(self, "scorer_"):
            raise NotFittedError(f"This {type(self).__name__} is not calibrated. Call calibrate.")


class SplitConformal(_OnArrays):
    """Intervals around predictions, from held-out predictions and their actual values.

    Parameters
    ----------
    scorer : str or BaseScorer
        How errors are measured. "normalised" and "quantile" take predictions of two columns.

    References
    ----------
    Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018). Distribution-free predictive inference
    for regression.

    Examples
    --------
    >>> errors = np.arange(1.0, 20.0)
    >>> SplitConformal().calibrate(np.zeros(19), errors).predict_interval([100.0]).round().tolist()
    [[82.0, 118.0]]
    """

    task = MODEL_TYPE_REG
    state_version = 2

    def __init__(self, scorer: Any = "absolute") -> None:
        self.scorer = scorer

    def calibrate(self, predictions: Any, actuals: Any) -> Self:
        """Score rows that the model was not trained on. This replaces any earlier calibration."""
        return self.set_state(_scored(read_scorer(self.scorer, self.task), predictions, actuals))

    @property
    def calibration_scores(self) -> np.ndarray:
        """The score of each calibration row."""
        self._check_calibrated()
        return self._scores[:, -1].copy()

    def predict_interval(self, y_hat: Any, alpha: Any = 0.1) -> np.ndarray:
        """Return (lower, upper) for one prediction, or a (rows, 2) matrix for a batch.

        A sequence of alphas adds a last axis, one entry for each.
        """
        self._check_calibrated()
        y_hat, row = _without_column_axis(y_hat), self._row
        if y_hat.shape != row and y_hat.shape[1:] != row:
            raise ValueError(f"Each prediction needs the shape {row}; got {y_hat.shape} in all.")
        rows = Rows(check_finite("The prediction", y_hat.reshape(-1, *row)))
        intervals = at_levels(partial(self._intervals.predict, rows), alpha)
        return intervals[0] if y_hat.shape == row else intervals

    def predict_and_evaluate(
        self, y_hat: Any, actuals: Any, alpha: float = 0.1
    ) -> tuple[np.ndarray, float]:
        """Return the intervals, and the share of them that hold the actual value."""
        read_alpha(alpha, allow_zero=True)  # One alpha, not several.
        intervals = self.predict_interval(y_hat, alpha)
        return intervals, empirical_coverage_regression(intervals, actuals)

    def get_state(self) -> dict[str, Any]:
        """Return the scorer, the scores, and the shape of one prediction."""
        return {"scorer": self.scorer_, "scores": self._scores, "row": self._row}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        scorer, scores = state["scorer"], state["scores"]
        if not isinstance(scorer, BaseScorer) or scorer.task != self.task:
            raise ValueError("its scorer is not one of numbers")
        if scores.shape[1:] != (3,) or not len(scores) or np.isnan(scores.min()):
            raise ValueError("its scores are not three numbers a row")
        self._intervals = Intervals([scorer], scores, Rows(scores), Strata())
        self.scorer_, self._scores, self._row = scorer, scores, tuple(state["row"])
        return self

    def migrate_state(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Score the calibration rows that version 1 held."""
        return _scored(read_scorer(state["scorer"], self.task), state["predictions"], state["y"])


class SplitConformalClassifier(_OnArrays):
    """Sets of classes, from held-out probabilities and their true classes.

    Parameters
    ----------
    num_classes : int, optional
        The number of columns that the probabilities must have. By default, as in calibration.
    scorer : str or BaseScorer
        How a class is scored.

    References
    ----------
    Sadinle, Lei and Wasserman (2019). Least ambiguous set-valued classifiers with bounded error
    levels.

    Examples
    --------
    >>> model = SplitConformalClassifier().calibrate([[0.7, 0.3]] * 19, [0] * 19)
    >>> model.predict_set([[0.8, 0.2]]).tolist()
    [[True, False]]
    """

    task = MODEL_TYPE_CLF

    def __init__(self, num_classes: int | None = None, scorer: Any = "lac") -> None:
        self.num_classes = num_classes
        self.scorer = scorer

    def calibrate(self, probabilities: Any, labels: Any) -> Self:
        """Score held-out rows. Each label is the position of the true class's column."""
        scorer = read_scorer(self.scorer, self.task)
        matrix = _read_probabilities(probabilities, self.num_classes)
        if not len(matrix):
            raise ValueError("Calibration needs at least one row.")
        y = class_positions(labels, np.arange(matrix.shape[1]), len(matrix))
        return self._set(scorer, keep_true_class(scorer, Rows(matrix, y)), matrix.shape[1])

    @property
    def calibration_scores(self) -> np.ndarray:
        """The score of each calibration row's true class."""
        self._check_calibrated()
        return self._sets.calibrator.scores.copy()

    def predict_set(self, probabilities: Any, alpha: Any = 0.1) -> np.ndarray:
        """Return a mask of the classes that score at most the threshold, for a row or a batch.

        A sequence of alphas adds a last axis, one entry for each.
        """
        self._check_calibrated()
        given = _as_floats(probabilities)
        given = given.reshape(0, self.n_classes_) if given.shape == (0,) else given
        matrix = _read_probabilities(np.atleast_2d(given), self.n_classes_)
        sets = at_levels(partial(self._sets.predict, Rows(matrix)), alpha)
        return sets[0] if given.ndim == 1 else sets

    def predict_and_evaluate(
        self, probabilities: Any, labels: Any, alpha: float = 0.1
    ) -> tuple[np.ndarray, float]:
        """Return the sets, and the share of them that hold the true class."""
        read_alpha(alpha, allow_zero=True)  # One alpha, not several.
        sets = self.predict_set(probabilities, alpha)
        return sets, empirical_coverage_classification(np.atleast_2d(sets), np.atleast_1d(labels))

    def get_state(self) -> dict[str, Any]:
        """Return the scorer, the scores and the number of classes."""
        scores = self.calibration_scores
        return {"scorer": self.scorer_, "scores": scores, "n_classes": self.n_classes_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        held = Rows(np.array(state["scores"], np.float64).ravel())
        check_held(held, {})
        n_classes = check_number("n_classes", state["n_classes"], 1, whole=True)
        return self._set(read_scorer(state["scorer"], self.task), held, n_classes)

    def _set(self, scorer: BaseScorer, held: Rows, n_classes: int) -> Self:
        self._sets = Sets([scorer], held, Strata())
        self.scorer_, self.n_classes_ = scorer, n_classes
        return self


def _scored(scorer: BaseScorer, predictions: Any, actuals: Any) -> dict[str, Any]:
    """Return the state of a `SplitConformal`, whose scores are the two ends' and the scorer's."""
    predictions, y = _without_column_axis(predictions), _without_column_axis(actuals)
    if y.ndim != 1 or predictions.shape[:1] != y.shape or not y.size:
        raise ValueError(
            "predictions and actuals need the same length, of at least one row; got the "
            f"shapes {predictions.shape} and {y.shape}."
        )
    check_finite("The prediction", predictions)
    ends = edge_scores(scorer, predictions, check_finite("The actual value", y))
    scores = np.array([*ends, scorer.score(predictions, y)]).T
    return {"scorer": scorer, "scores": scores, "row": predictions.shape[1:]}


def _as_floats(values: Any) -> np.ndarray:
    """Convert to float64, with NaN for what a masked array hides."""
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return np.asarray(values, np.float64)


def _without_column_axis(values: Any) -> np.ndarray:
    array = _as_floats(values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _read_probabilities(probabilities: Any, n_classes: int | None) -> np.ndarray:
    matrix = _as_floats(probabilities)
    if matrix.ndim != 2 or not matrix.shape[1] or n_classes not in (None, matrix.shape[1]):
        raise ValueError(
            f"The probabilities need the shape (rows, {n_classes or 'classes'}); got "
            f"{matrix.shape}."
        )
    return check_probabilities(matrix)
