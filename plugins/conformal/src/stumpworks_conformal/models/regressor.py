"""Prediction intervals and predictive distributions around any regressor."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from stumpworks import MODEL_TYPE_REG, BaseScorer, RuleTreeRegressor
from stumpworks.toolkit import count_rows, read_values
from stumpworks_conformal.calibration.checks import check_finite
from stumpworks_conformal.calibration.edges import LOWER, UPPER, edge_scores, signed_form
from stumpworks_conformal.calibration.grid import round_up
from stumpworks_conformal.calibration.intervals import Intervals
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.models.answering import join
from stumpworks_conformal.models.base import BaseConformal
from stumpworks_conformal.models.training import Member, as_indexable
from stumpworks_conformal.scorers.learned import NormalisedScorer
from stumpworks_conformal.scorers.lookup import read_scorer
from stumpworks_conformal.scorers.regression import AbsoluteScorer, SignedScorer


class ConformalRegressor(RegressorMixin, BaseConformal):
    """Prediction intervals that hold the target with a probability of at least 1 - alpha.

    With several targets, each takes an equal share of alpha, so that all are covered at once, and
    every result has an axis of targets after that of rows. The prediction methods take
    ``groups=`` and ``likelihood_ratio=`` if calibration did.

    Parameters
    ----------
    estimator : estimator, optional
        Any scikit-learn regressor or pipeline, which receives ``X`` as it is given. By default a
        `RuleTreeRegressor`. It is copied, never changed.
    alpha : float, default=0.1
        Miscoverage rate: the target coverage is 1 - alpha.
    scorer : str or BaseScorer, default="auto"
        The nonconformity score. "auto" is "absolute" or, if each leaf is calibrated, the signed
        error over the leaf's spread.
    groups : "auto", None, "leaf", str, callable or a list of these, default="auto"
        The Mondrian categories, each of which gets its own threshold. A string that is none of
        these names a column, and a callable is a function of ``X``. Without the user's groups,
        "auto" is "leaf" for a `RuleTreeRegressor` without ``cv``, and otherwise None.
    cv : None, int, splitter, "loo" or "oob", default=None
        How `fit` gets its scores: from held-out rows (split conformal); by CV+ over that many
        shuffled folds or a splitter's; by jackknife+; or from out-of-bag predictions.
    calibration_size : float or int, default=0.25
        The share, or number, of rows that `fit` holds out. A share grows, up to a half, if that
        is what a finite threshold takes.
    bounds : (float or None, float or None), optional
        The least and greatest value that a target can take. Intervals are cut to them.
    n_jobs : int, optional
        The number of folds that joblib fits at once.
    random_state : int, default=0
        The seed that draws the held-out rows or the folds.

    Attributes
    ----------
    estimator_ : estimator
        The fitted copy. With ``cv`` it is trained on all rows.
    scorer_ : BaseScorer
        The fitted scorer.
    folds_ : list of (estimator, scorer)
        Those of each fold, under CV+.
    scheme_ : {"split", "cv+", "oob", "cross"}
        Where the scores came from.
    fingerprint_ : str or None
        That of all the rows that `fit` was given, by which `calibrate` refuses them.

    References
    ----------
    Vovk, Gammerman and Shafer, "Algorithmic Learning in a Random World", 2005.
    Barber, Candès, Ramdas and Tibshirani, "Predictive inference with the jackknife+", 2021.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> X, y = make_regression(1000, 4, noise=10, random_state=0)
    >>> ConformalRegressor(alpha=0.1).fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """

    task = MODEL_TYPE_REG
    _default_tree = RuleTreeRegressor
    _out_of_bag_attribute = "oob_prediction_"
    bounds: Any
    _intervals: list[Intervals]
    _signed: list[Intervals] | None

    def __init__(
        self,
        estimator: Any = None,
        alpha: float = 0.1,
        *,
        scorer: Any = "auto",
        groups: Any = "auto",
        cv: Any = None,
        calibration_size: float | int = 0.25,
        bounds: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.keep_parameters(locals())

    def predict_interval(self, X: Any, alpha: Any = None, **per_row: Any) -> np.ndarray:
        """Return a (rows, 2) matrix of the ends of the prediction intervals.

        ``alpha`` overrides the model's own. A sequence adds a last axis, one entry for each.
        """
        return self._answers(X, alpha, per_row)

    def predict_quantiles(self, X: Any, levels: Any, **per_row: Any) -> np.ndarray:
        """Return quantiles of each row's predictive distribution: (rows,), or (rows, levels).

        They are rounded away from the median: the target falls below a low quantile, or above a
        high one, no more often than the level says.
        """

        def quantile(rows: Rows, level: Fraction) -> np.ndarray:
            tail = (level, LOWER) if 2 * level < 1 else (1 - level, UPPER)
            return self._by_target(self._distributions(), rows, lambda d, r, _: d.edge(r, *tail))

        return self._clip(
            self._at_alphas(quantile, self._read_rows(X, **per_row), levels, "A level")
        )

    def predict_cdf(self, X: Any, y: Any, **per_row: Any) -> np.ndarray:
        """Return each row's predictive distribution function at ``y``, in the shape of `predict_p`.

        Ties count half, or for the share that ``uniforms=`` gives. With uniforms, the value at
        the true target is exactly uniform under split calibration.
        """

        def cdf(distribution: Intervals, rows: Rows, values: np.ndarray) -> np.ndarray:
            above = np.full(len(rows), 0.5) if rows.uniforms is None else 1 - rows.uniforms
            return 1 - distribution.tail(rows, values, UPPER, above)

        self._check_calibrated()
        return self._at_values(self._distributions(), cdf, X, y, per_row)

    def predict_p(self, X: Any, y: Any, **per_row: Any) -> np.ndarray:
        """Return the conformal p-value of the claim that a row's target is ``y``.

        ``y`` is a number, one for each row, or a (1 or rows, values) grid, which the result
        follows. ``uniforms=``, one for each row, smooths the p-values.
        """
        self._check_calibrated()
        return self._at_values(self._intervals, Intervals.p_values, X, y, per_row)

    def marginal_offsets(self, alpha: float | None = None) -> tuple[float, float]:
        """Return (a, b) such that every interval is the prediction plus them, before ``bounds``."""
        self._check_marginal((AbsoluteScorer, SignedScorer))
        level = self._read_alpha(alpha)
        low, high = self._intervals[0].predict(Rows(np.zeros(1)), level)[0].tolist()
        return low, high

    def migrate_state(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Score the predictions and targets that version 1 held."""
        held, members = Rows(**state["held"]), state["members"]
        parts = [slice(None)] if held.fold is None else held.fold_slices()
        scores = [
            _score_targets(read_scorer(scorer, self.task), held.take(part))
            for (_, scorer), part in zip(members[1:] or members, parts, strict=True)
        ]
        held = replace(held, prediction=np.concatenate(scores), y=None)
        return super().migrate_state(state | {"held": held.arrays()}, version)

    def _distributions(self) -> list[Intervals]:
        """Return the calibrators of a signed form of the score."""
        if self._signed is None:
            raise ValueError("A predictive distribution needs a signed scorer or a BandScorer.")
        return self._signed

    def _read_training_targets(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        y = self._read_calibration_targets(y, n_rows, True, None)
        return y, y

    def _read_calibration_targets(
        self, y: Any, n_rows: int, is_fresh: bool, classes: Any
    ) -> np.ndarray:
        if classes is not None:
            raise ValueError("A regressor has no classes.")
        y = self._read_outcomes(y, n_rows)
        self.n_outputs_, (low, high) = y.size // n_rows, self._limits()
        if self.bounds is not None and (outside := y[(y < low) | (y > high)]).size:
            raise ValueError(f"y holds {outside[0]}, which is outside bounds={self.bounds}.")
        return y

    def _read_outcomes(self, y: Any, n_rows: int) -> np.ndarray:
        values = read_values(y, n_rows)
        return values[:, 0] if values.shape[1] == 1 else values

    def _predict_for(self, member: Member, X: Any) -> np.ndarray:
        prediction = np.asarray(member.scorer.predict(member.estimator, X), np.float64)
        if self.n_outputs_ == 1 and prediction.shape[1:2] == (1,):
            prediction = prediction[:, 0]
        is_plain = type(member.scorer).predict is BaseScorer.predict
        expected = () if self.n_outputs_ == 1 else (self.n_outputs_,)
        if prediction.shape[1 : None if is_plain else 1 + len(expected)] != expected:
            raise ValueError(
                f"y has {self.n_outputs_} target(s), but the predictions have the shape "
                f"{prediction.shape}."
            )
        return check_finite("The estimator's prediction", prediction)

    def _keep(self, member: Member, rows: Rows) -> Rows:
        return replace(rows, prediction=_score_targets(member.scorer, rows), y=None)

    def _round(self, held: Rows) -> np.ndarray:
        # Each leaf and group may have errors of its own size.
        strata = held.leaf if self._grouping.leaf else 0
        strata = strata if held.group is None else strata * (held.group.max() + 1) + held.group
        by_target = held.prediction.swapaxes(0, 1)
        return np.stack([round_up(scores, strata) for scores in by_target], axis=1)

    def _make_calibrators(self, scorers: list[BaseScorer], repeats: int) -> None:
        held, signed = self._held, list(filter(None, map(signed_form, scorers)))
        n_scores = 4 if signed and not scorers[0].signed else 2
        if held.prediction.shape[1:] != (self.n_outputs_, n_scores):
            raise ValueError("The calibration rows do not have their scores for each target.")

        def calibrators(scorers: list[BaseScorer], ends: slice) -> list[Intervals]:
            by_target = held.prediction[..., ends].swapaxes(0, 1)
            return [Intervals(scorers, each, held, self._strata, repeats) for each in by_target]

        self._intervals = calibrators(scorers, slice(2))
        self._signed = calibrators(signed, slice(-2, None)) if signed else None

    def _check_enough_rows(self, alpha: Fraction) -> None:
        self._intervals[0].check(alpha / self.n_outputs_)

    def _answer(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        level = alpha if self.n_outputs_ == 1 else alpha / self.n_outputs_
        return self._clip(
            self._by_target(self._intervals, rows, lambda i, r, _: i.predict(r, level))
        )

    def _offsets(self, leaves: np.ndarray, alpha: Fraction) -> list[tuple[float, float]] | None:
        """Return the interval of a prediction of zero in each leaf, if the others only shift it."""
        scorer, prediction = self.scorer_, np.zeros(len(leaves))
        if self.n_outputs_ > 1 or self._row_dependence():
            return None
        if type(scorer) is NormalisedScorer and scorer.is_leafwise:
            prediction = scorer.from_leaves(prediction, leaves)
        elif type(scorer) not in (AbsoluteScorer, SignedScorer):
            return None
        ends = self._intervals[0].predict(Rows(prediction, leaf=leaves), alpha)
        return list(map(tuple, ends.tolist()))

    def _by_target(
        self, calibrators: list[Intervals], rows: Rows, answer: Callable[..., np.ndarray]
    ) -> np.ndarray:
        if self.n_outputs_ == 1:
            return answer(calibrators[0], rows, 0)
        columns = np.moveaxis(rows.prediction, 2 if self.folds_ else 1, 0)
        answers = [
            answer(calibrator, replace(rows, prediction=column), target)
            for target, (calibrator, column) in enumerate(zip(calibrators, columns, strict=True))
        ]
        return np.stack(answers, axis=1)

    def _at_values(
        self, calibrators: list[Intervals], answer: Callable[..., Any], X: Any, y: Any, per_row: Any
    ) -> np.ndarray:
        """Answer for a value of each row and target, or for a grid of them along a last axis."""
        y, n_rows = check_finite("y", np.asarray(y, np.float64)), count_rows(as_indexable(X))
        shape = (n_rows, self.n_outputs_)[: 1 if self.n_outputs_ == 1 else 2]
        shape += y.shape[len(shape) :][:1]
        try:
            grid = np.broadcast_to(y, shape).reshape(n_rows, self.n_outputs_, -1)
        except ValueError as error:
            raise ValueError(f"y has the shape {y.shape}; it must fit {shape}.") from error

        def at_target(calibrator: Intervals, rows: Rows, target: int) -> np.ndarray:
            block = slice(None) if rows.row is None else rows.row
            return answer(calibrator, rows, grid[block, target])

        blocks = self._read_rows(X, **per_row)
        answers = [self._by_target(calibrators, rows, at_target) for rows in blocks]
        return join(answers).reshape(shape)

    def _widen(self, answers: np.ndarray, rows: np.ndarray, by_alpha: bool) -> None:
        answers[rows] = np.reshape(self._limits(), (2, 1) if by_alpha else 2)

    def _clip(self, values: np.ndarray) -> np.ndarray:
        return values if self.bounds is None else values.clip(*self._limits())

    def _limits(self) -> tuple[float, float]:
        if self.bounds is None:
            return -np.inf, np.inf
        if isinstance(self.bounds, tuple | list) and len(self.bounds) == 2:
            low = -np.inf if self.bounds[0] is None else self.bounds[0]
            high = np.inf if self.bounds[1] is None else self.bounds[1]
            if all(isinstance(end, Real) for end in (low, high)) and low < high:
                return low, high
        raise ValueError(f"bounds must be (low, high), numbers or None; got {self.bounds!r}.")


def _score_targets(scorer: BaseScorer, rows: Rows) -> np.ndarray:
    """Return (rows, targets, ends): the two ends' scores, then those of any other signed form."""
    forms = [scorer] if scorer.signed else list(filter(None, [scorer, signed_form(scorer)]))
    targets = [(rows.prediction, rows.y)]
    if rows.y.ndim > 1:
        targets = list(zip(rows.prediction.swapaxes(0, 1), rows.y.T, strict=True))
    scores = [[end for form in forms for end in edge_scores(form, *pair)] for pair in targets]
    return np.array(scores).transpose(2, 0, 1)
