"""Prediction sets around any classifier that gives probabilities."""

import math
import warnings
from dataclasses import replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import column_or_1d

from stumpworks import MODEL_TYPE_CLF, BaseScorer, RuleTreeClassifier
from stumpworks.toolkit import BaseRuleTree
from stumpworks_conformal.calibration.checks import check_finite, check_held, check_probabilities
from stumpworks_conformal.calibration.grid import repeat_alike, round_up
from stumpworks_conformal.calibration.ranks import CalibrationWarning
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.sets import Sets, keep_true_class
from stumpworks_conformal.decisions.leaf_probabilities import LeafProbabilities
from stumpworks_conformal.decisions.policy import Policy
from stumpworks_conformal.diagnostics import binomial_lower_bound
from stumpworks_conformal.labels import class_positions, find_classes, read_one_target, refuse_label
from stumpworks_conformal.models.answering import join
from stumpworks_conformal.models.calibrated import SPLIT
from stumpworks_conformal.models.deciding import Deciding
from stumpworks_conformal.models.training import Member
from stumpworks_conformal.scorers.classification import LACScorer
from stumpworks_conformal.trees.pooling import pool_classes
from stumpworks_conformal.trees.structure import final_step, is_tree
from stumpworks_conformal.trees.ties import class_ties, path_distance

# Training would hardly have missed a class that has this share of the calibration rows.
_COMMON = 0.05


class ConformalClassifier(ClassifierMixin, Deciding):
    """Prediction sets that hold the true class with a probability of at least 1 - alpha.

    The same calibration rows can also calibrate the probabilities and certify a decision. The
    methods for sets take ``groups=``, ``likelihood_ratio=`` and ``uniforms=`` if calibration did.
    Given to them alone, ``uniforms=`` smooths the p-values, and the sets with them.

    Parameters
    ----------
    estimator : estimator, optional
        Any scikit-learn classifier or pipeline, which receives ``X`` as it is given. By default a
        `RuleTreeClassifier`. It is copied, never changed.
    alpha : float, default=0.1
        Miscoverage rate: the target coverage is 1 - alpha.
    scorer : str or BaseScorer, default="auto"
        The nonconformity score. "auto" is "lac".
    groups : "auto", None, "leaf", "class", str, callable or a list of these, default="auto"
        The Mondrian categories, each of which gets its own threshold. A string that is none of
        these names a column, and a callable is a function of ``X``. Without the user's groups,
        "auto" is "class", with the rare ones pooled, for a `RuleTreeClassifier`, else None.
    cv : None, int, splitter, "loo" or "oob", default=None
        How `fit` gets its scores: from held-out rows (split conformal); by CV+ over that many
        shuffled folds or a splitter's; by jackknife+; or from out-of-bag predictions.
    calibration_size : float or int, default=0.25
        The share, or number, of rows that `fit` holds out. A share grows, up to a half, if that
        is what a finite threshold takes.
    never_empty : bool, optional
        Whether a set that would be empty gets the likeliest class. By default it does for a
        `RuleTreeClassifier`.
    tie_break : "distance" or callable, optional
        Orders rows of equal score, as all in one leaf are, to make sets smaller. "distance" is
        that from the thresholds on the row's path. A function of X returns a confidence for each
        row. A rule then no longer has one set.
    positive : label, optional
        The class that rates and decisions are about. By default that of `positive_class`.
    probability : None, "auto", "leaf" or "venn-abers", default=None
        How `predict_proba` is calibrated; `predict` follows it. None keeps the estimator's.
        "leaf" shrinks each leaf's held-out counts towards the tree's own probabilities. "auto" is
        "leaf" for a `RuleTreeClassifier` with constant leaves, and otherwise "venn-abers".
    cost : float, optional
        How many false alarms a missed positive is worth. Rows are flagged from a probability of
        1 / (1 + cost). At most one of this and the next three may be given.
    min_recall : float, optional
        Flag as few rows as certify this recall.
    min_precision : float, optional
        Flag as many rows as can be certified to have this precision.
    max_error : float, optional
        Refer the least certain rows to a person, and certify this error rate for the rest.
    confidence : float, default=0.95
        The probability, over calibration sets, that a certified decision keeps its level.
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
    classes_ : ndarray
        The labels, in the order of the columns of sets, p-values and probabilities.

    References
    ----------
    Sadinle, Lei and Wasserman, "Least ambiguous set-valued classifiers with bounded error
    levels", 2019.
    Vovk, Petej and Fedorova, "Large-scale probabilistic predictors with and without guarantees
    of validity", 2015.
    Angelopoulos, Bates, Candès, Jordan and Lei, "Learn then Test: calibrating predictive
    algorithms to achieve risk control", 2021.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(2000, random_state=0)
    >>> model = ConformalClassifier(probability="auto", min_recall=0.8).fit(X, y)
    >>> model.predict_set(X[:5]).shape, model.decision_.kind
    ((5, 2), 'min_recall')
    """

    task = MODEL_TYPE_CLF
    _default_tree = RuleTreeClassifier
    _out_of_bag_attribute = "oob_decision_function_"
    never_empty: bool | None
    tie_break: Any

    def __init__(
        self,
        estimator: Any = None,
        alpha: float = 0.1,
        *,
        scorer: Any = "auto",
        groups: Any = "auto",
        cv: Any = None,
        calibration_size: float | int = 0.25,
        never_empty: bool | None = None,
        tie_break: Any = None,
        positive: Any = None,
        probability: str | None = None,
        cost: float | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        max_error: float | None = None,
        confidence: float = 0.95,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.keep_parameters(locals())

    def predict_set(self, X: Any, alpha: Any = None, **per_row: Any) -> np.ndarray:
        """Return a (rows, classes) mask of the classes in each row's set.

        ``alpha`` overrides the model's own. A sequence adds a last axis, one entry for each.
        """
        return self._answers(X, alpha, per_row)

    def predict_p(self, X: Any, **per_row: Any) -> np.ndarray:
        """Return the (rows, classes) p-values. A set holds the classes whose p exceeds alpha."""
        return join([self._sets.p_values(rows) for rows in self._read_rows(X, **per_row)])

    def marginal_thresholds(self, alpha: float | None = None) -> np.ndarray:
        """Return a q for each class, such that it is in the set if ``1 - p <= q``."""
        self._check_marginal((LACScorer,))
        thresholds = self._sets.thresholds(Rows(np.zeros(1)), self._read_alpha(alpha))
        return thresholds[0] + np.zeros(len(self.classes_))

    def target_coverage(self, alpha: float | None = None) -> float:
        """Return 1 - alpha, or less if too many rows may be of classes that training lacked.

        It is then a bound with 95% confidence, rounded down to a whole percent.
        """
        promised, n_rows = super().target_coverage(alpha), len(self._held)
        known = float(binomial_lower_bound(n_rows - self._n_unknown, n_rows, 0.05))
        if not self._n_unknown or known >= promised:
            return promised
        among_known = min(1.0, promised / (1 - self._n_unknown / (n_rows + 1)))
        return math.floor(100 * known * among_known) / 100

    def get_state(self) -> dict[str, Any]:
        """Return the classes, tie-break and decision, beside what every calibrated model saves."""
        state = super().get_state() | {"classes": self.classes_, "tie_break": self._tie_break}
        return state | self._policy.get_state()

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.classes_, self._tie_break = state["classes"], state["tie_break"]
        held = repeat_alike(state["held"])
        check_held(held, {"y": len(self.classes_) + 1})
        if self.classes_.ndim != 1 or held.prediction.ndim != 1 or state["n_outputs"] != 1:
            raise ValueError("its classes or its scores are not a list")
        if self._tie_break != (None if held.ties is None else "distance"):
            raise ValueError("its tie-break does not fit its calibration rows")
        super().set_state(state)
        n_nodes = len(self._node_probabilities()) if self._has_leaf_probabilities else 0
        self._policy = Policy.from_state(state, n_nodes, len(self.classes_))
        self._policy = replace(self._policy, fixed=self._fixed_classes())
        return self

    def _plan(self, estimator: Any, scheme: str, groups: Any = None, ratio: Any = None) -> Any:
        if not (self.tie_break in (None, "distance") or callable(self.tie_break)):
            raise ValueError(f"tie_break is None, 'distance' or a function: {self.tie_break!r}.")
        if self.tie_break is not None and scheme != SPLIT:
            raise ValueError("tie_break needs cv=None.")
        self._tie_break = self.tie_break
        return super()._plan(estimator, scheme, groups, ratio)

    def _read_training_targets(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        if getattr(y, "shape", ())[1:] == (1,):
            y = column_or_1d(y, warn=True)
        self.n_outputs_, (self.classes_, codes) = 1, read_one_target(y, n_rows)
        return self.classes_[codes], codes

    def _read_calibration_targets(
        self, y: Any, n_rows: int, is_fresh: bool, classes: Any
    ) -> np.ndarray:
        if is_fresh:
            if not hasattr(self.estimator_, "classes_"):
                raise ValueError(f"{type(self.estimator_).__name__} is no classifier: no classes_.")
            if np.ndim(self.estimator_.classes_[0]):
                raise ValueError("Prediction sets need a classifier of one column of labels.")
            self.n_outputs_, self.classes_ = 1, np.asarray(self.estimator_.classes_)
        positions, unknown = find_classes(y, self.classes_, n_rows)
        listed = set(() if classes is None else np.asarray(classes, object).tolist())
        for label, count in unknown.items():
            if count > _COMMON * n_rows and label not in listed:
                refuse_label(label, self.classes_, " If training lacked it, list it in classes=.")
        return positions

    def _read_outcomes(self, y: Any, n_rows: int) -> np.ndarray:
        positions, unknown = find_classes(y, self.classes_, n_rows)
        if (
            unknown
            and isinstance(label := next(iter(unknown)), str) != isinstance(self.classes_[0], str)
            and sum(unknown.values()) == n_rows
        ):
            refuse_label(label, self.classes_)
        return positions

    @property
    def _n_unknown(self) -> int:
        return int(np.count_nonzero(self._held.y == len(self.classes_)))

    def _predict_for(self, member: Member, X: Any) -> np.ndarray:
        estimator, scorer = member
        if type(scorer).predict is not BaseScorer.predict:
            return self._in_class_order(estimator, scorer.predict(estimator, X))
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(
                f"Sets need probabilities, and {type(estimator).__name__} has no predict_proba. "
                "Wrap it in CalibratedClassifierCV."
            )
        return check_probabilities(self._in_class_order(estimator, estimator.predict_proba(X)))

    def _in_class_order(self, estimator: Any, probabilities: Any) -> np.ndarray:
        own, given = np.asarray(estimator.classes_), np.asarray(probabilities, np.float64)
        if given.shape[1:] != own.shape:
            raise ValueError(f"Expected a probability for {len(own)} classes; got {given.shape}.")
        if np.array_equal(own, self.classes_):
            return given
        matrix = np.zeros((len(given), len(self.classes_)))
        matrix[:, class_positions(own, self.classes_, len(own))] = given
        return matrix

    def _ties(self, X: Any, prediction: np.ndarray) -> np.ndarray | None:
        if self._tie_break is None:
            return None
        if not callable(self._tie_break):
            return class_ties(path_distance(self.estimator_, X), prediction)
        confidence = np.asarray(self._tie_break(X), np.float64)
        if confidence.shape != (len(prediction),):
            raise ValueError(f"tie_break must return one number a row; got {confidence.shape}.")
        return class_ties(check_finite("The tie-break", confidence), prediction)

    def _keep(self, member: Member, rows: Rows) -> Rows:
        trained, n_classes = np.asarray(member.estimator.classes_), len(self.classes_)
        if len(trained) < n_classes:
            is_known = np.isin(rows.y, class_positions(trained, self.classes_, len(trained)))
            rows = replace(rows, y=np.where(is_known, rows.y, n_classes))
        return keep_true_class(member.scorer, rows)

    def _round(self, held: Rows) -> np.ndarray:
        # A tree's scores are those of its leaves, and a tie-break needs them exact.
        is_exact = is_tree(self.estimator_) or held.ties is not None or held.uniforms is not None
        return held.prediction if is_exact else round_up(held.prediction)

    def _class_strata(self, held: Rows) -> tuple[Any, ...]:
        if not self._grouping.label:
            return ()
        pools = np.arange(len(self.classes_))
        if self._grouping.pools_classes:
            pools = pool_classes(
                self._training_shares(), len(held), self._read_alpha(self._fitted_alpha)
            )
        return self.classes_.tolist(), np.append(pools, pools.max() + 1)

    def _make_calibrators(self, scorers: list[BaseScorer], repeats: int) -> None:
        self._sets = Sets(scorers, self._held, self._strata, repeats)

    def _check_enough_rows(self, alpha: Fraction) -> None:
        self._sets.check(alpha)
        if (promised := self.target_coverage()) < float(1 - alpha):
            warnings.warn(
                f"Training lacked the classes of {self._n_unknown:,} of the {len(self._held):,} "
                f"calibration rows, so the sets can promise only {promised:.0%} coverage. Merge "
                "the rare classes, or add rows.",
                CalibrationWarning,
                stacklevel=4,
            )

    def _answer(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        sets = self._sets.predict(rows, alpha)
        is_ours = isinstance(final_step(self.estimator_), BaseRuleTree)
        if is_ours if self.never_empty is None else self.never_empty:
            empty = np.flatnonzero(~sets.any(axis=1))
            chances = rows.prediction[empty].mean(axis=1) if self.folds_ else rows.prediction[empty]
            sets[empty, chances.argmax(axis=1)] = True
            if (
                isinstance(by_leaf := self._policy.calibrator, LeafProbabilities)
                and rows.leaf is not None
            ):
                # A rule's set would otherwise at times leave out its likeliest class.
                sets[np.arange(len(sets)), by_leaf.table[rows.leaf].argmax(axis=1)] = True
        return sets
