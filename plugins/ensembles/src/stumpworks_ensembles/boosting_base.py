"""What boosting and additive models share as estimators: losses, limits and links."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from stumpworks import MODEL_TYPE_REG, Modalities
from stumpworks.toolkit import (
    Data,
    SamplingUnits,
    Training,
    check_number,
)
from stumpworks_ensembles.base import TreeEnsemble
from stumpworks_ensembles.booster import Booster, EarlyStopping, StepSettings, hold_out
from stumpworks_ensembles.losses import (
    LogisticLoss,
    Loss,
    QuantileLoss,
    SoftmaxLoss,
    SquaredLoss,
    logistic,
)
from stumpworks_ensembles.tasks import EnsembleClassifier, EnsembleRegressor

_LEAST_COVER = 1e-3


class BoostedModel(TreeEnsemble):
    """A sum of trees, each fitted to the gradients that the earlier ones leave."""

    n_estimators: int
    learning_rate: float
    reg_lambda: float
    gamma: float = 0.0
    min_cover: float | None = None
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    tol: float

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        cv_groups: Any = None,
        time: Any = None,
        **others: Any,
    ) -> Self:
        """Grow the trees. The other arguments are those of a single tree's ``fit``.

        Parameters
        ----------
        cv_groups, time : array-like, optional
            Each row's entity, and its time. Early stopping then holds out whole entities, and the
            latest rows.
        """
        if not self.early_stopping and (cv_groups is not None or time is not None):
            raise ValueError("cv_groups and time choose the held-out rows of early_stopping=True.")
        return self._fit_inputs(X, y, sample_weight, others, entities=cv_groups, time=time)

    @abstractmethod
    def _read_loss(self) -> Loss:
        """Check the parameters of the loss, and return it."""

    @property
    @abstractmethod
    def _n_scores(self) -> int:
        """The number of scores."""

    @abstractmethod
    def _decide(self, scores: np.ndarray) -> np.ndarray:
        """Turn (rows, scores) into predictions."""

    def stump_objective(self) -> tuple[str, str]:
        """Return least-squares regression, since the trees are fitted to gradients."""
        return MODEL_TYPE_REG, "squared_error"

    def _start(
        self, training: Training, **by_row: Any
    ) -> tuple[Booster, np.ndarray, Training, Data]:
        """Return the booster, its first scores, what it trains on, and the held-out inputs."""
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        settings = StepSettings(
            check_number("learning_rate", self.learning_rate, 1e-12, 2),
            check_number("reg_lambda", self.reg_lambda, 0),
            check_number("gamma", self.gamma, 0),
        )
        loss = self._read_loss()
        is_refitted = settings.reg_lambda or isinstance(loss, QuantileLoss)
        if training.limits.monotonic_cst is not None and is_refitted:
            raise ValueError("monotonic_cst needs reg_lambda=0, and the squared or the log loss.")
        target, cover = training.target, self.min_cover
        if cover is None:
            cover = _LEAST_COVER * target.total_weight / len(target.y)
        limits = replace(training.limits, min_weight_leaf=check_number("min_cover", cover, 0))
        training = replace(training, limits=limits)
        base = loss.best_constant(target.labels, target.weight)
        held_data: Data = {}
        held = None
        if self.early_stopping not in (True, False):
            raise ValueError(f"early_stopping must be True or False; got {self.early_stopping!r}.")
        if self.early_stopping:
            share = check_number("validation_fraction", self.validation_fraction, 1e-9, 0.9)
            units = SamplingUnits.read(Modalities(**training.data), target.y, **by_row)
            training, held_data, held = hold_out(training, units, share)
        return Booster(loss, settings, base, training.target, held), base, training, held_data

    def _stopping(self, booster: Booster) -> EarlyStopping | None:
        if not booster.held:
            return None
        rounds = check_number("n_iter_no_change", self.n_iter_no_change, 1, whole=True)
        return EarlyStopping(booster.held_loss(), rounds, check_number("tol", self.tol, 0, 1))

    def _check_base(self, base: np.ndarray) -> np.ndarray:
        if base.shape != (self._n_scores,) or base.dtype != float or not np.isfinite(base).all():
            raise ValueError("its base score does not match its targets")
        return base


class BoostedClassifier(BoostedModel, EnsembleClassifier):
    """Log loss: one score for two classes, and otherwise one for each class."""

    predicts_leaf_values = True

    @property
    def link_(self) -> str:
        """How scores become probabilities."""
        return "logistic" if len(self.classes_) == 2 else "softmax"

    def decision_function(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the log odds of the second of two classes, or else a score for each class."""
        scores = self._scores(X, others)
        return scores[:, 0] if self.link_ == "logistic" else scores

    def predict_proba(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the probability of each class."""
        scores = self._scores(X, others)
        if self.link_ == "logistic":
            return np.hstack([logistic(-scores), logistic(scores)])
        return softmax(scores, axis=1)

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return each row's most probable class; the first of any that tie."""
        return self._decide(self._scores(X, others))

    @property
    def _n_scores(self) -> int:
        return 1 if self.link_ == "logistic" else len(self.classes_)

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        best = scores[:, 0] > 0 if self.link_ == "logistic" else scores.argmax(axis=1)
        return self.classes_.take(best)

    def _read_loss(self) -> Loss:
        return LogisticLoss() if self.link_ == "logistic" else SoftmaxLoss(len(self.classes_))


class BoostedRegressor(BoostedModel, EnsembleRegressor):
    """Squared, absolute or quantile loss, of one target."""

    predicts_leaf_values = True
    link_ = "identity"
    _n_scores = 1
    loss: str
    quantile: float | None

    def predict(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return each row's mean, median or quantile, as the loss has it."""
        return self._decide(self._scores(X, others))

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]

    def _read_loss(self) -> Loss:
        if self.loss not in ("squared_error", "absolute_error", "quantile"):
            raise ValueError(
                f"loss must be squared_error, absolute_error or quantile; got {self.loss!r}."
            )
        if self.loss == "quantile":
            return QuantileLoss(check_number("quantile", self.quantile, 1e-6, 1 - 1e-6))
        if self.quantile is not None:
            raise ValueError(f"quantile needs loss='quantile', not {self.loss!r}.")
        return SquaredLoss() if self.loss == "squared_error" else QuantileLoss(0.5)
