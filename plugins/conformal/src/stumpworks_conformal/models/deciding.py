"""A classifier's calibrated probabilities, its decision, and each rule's rate."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from stumpworks import BaseScorer, Rule
from stumpworks.toolkit import SamplingUnits, SaveableModel
from stumpworks_conformal.calibration.checks import check_probabilities
from stumpworks_conformal.calibration.ranks import CalibrationWarning
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.decisions.decision import (
    COST,
    ERROR,
    KINDS,
    Decision,
    certify,
    check_level,
)
from stumpworks_conformal.decisions.leaf_probabilities import LeafProbabilities
from stumpworks_conformal.decisions.learn_then_test import Leaves
from stumpworks_conformal.decisions.policy import CALIBRATORS, Policy
from stumpworks_conformal.decisions.venn_abers import VennAbers
from stumpworks_conformal.diagnostics import Rate, binomial_lower_bound, measure_decision
from stumpworks_conformal.labels import positive_class
from stumpworks_conformal.models.base import BaseConformal
from stumpworks_conformal.models.calibrated import CROSS, SPLIT
from stumpworks_conformal.models.notes import Notes
from stumpworks_conformal.models.training import Member
from stumpworks_conformal.trees.rates import bound_rates, pool_by_risk
from stumpworks_conformal.trees.structure import apply_tree, final_step, is_constant_leaf_tree

_RATES = "rate_of", "rate", "rate_bounds", "n_rate", "rate_pooled_with"


class Deciding(BaseConformal):
    """The part of `ConformalClassifier` that is not about sets."""

    positive: Any
    probability: str | None
    confidence: float
    _policy = Policy()

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class: by the decision, else by `predict_proba`."""
        if not self._policy.changes_predictions:
            return super().predict(X)
        return self.classes_.take(self._policy.predict(*self._read_probabilities(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the (rows, classes) probabilities: the estimator's, unless ``probability`` is set.

        A class that the estimator's training rows lacked has an estimator's probability of 0.
        For a series that is too short, all classes are equally likely.
        """
        probabilities = self._policy.probabilities(*self._read_probabilities(X))
        if (rows := self._too_short(X)).size:
            probabilities[rows] = 1 / probabilities.shape[1]
        return probabilities

    def predict_proba_interval(self, X: Any) -> np.ndarray:
        """Return the (rows, classes, 2) Venn-Abers pairs, wider where calibration rows are few."""
        own, _ = self._read_probabilities(X)
        if not isinstance(self._policy.calibrator, VennAbers):
            raise ValueError("predict_proba_interval needs probability='venn-abers'.")
        return self._policy.calibrator.bounds(own)

    def probability_steps(self) -> list[tuple[int, list[float], list[float]]]:
        """Return the Venn-Abers calibration as a step function for each class, for export.

        Each is (column, edges, values). With p in that column of the estimator's probabilities, it
        gives ``values[searchsorted(edges, p)]``. Divided by their sum, these are `predict_proba`.
        """
        self._check_calibrated()
        if not isinstance(self._policy.calibrator, VennAbers):
            raise ValueError("probability_steps needs probability='venn-abers'.")
        return self._policy.calibrator.step_functions(len(self.classes_))

    def decide(self, X: Any) -> np.ndarray:
        """Return "flag" or "clear" for each row; under ``max_error``, "automatic" or "refer".

        A series that is too short is always referred.
        """
        if self.decision_ is None:
            raise ValueError(f"The model was calibrated without any of {', '.join(KINDS)}.")
        actions = self._policy.actions(*self._read_probabilities(X))
        actions[self._too_short(X)] = "refer"
        return actions

    def guarantee(self, alpha: float | None = None, *, confidence: float = 0.95) -> str:
        """Return a paragraph on the decision, what this model guarantees, and what that assumes."""
        text = super().guarantee(alpha, confidence=confidence)
        if (decision := self.decision_) is None:
            return text
        if self._policy.fixed is not None and decision.kind != ERROR:
            text = f"The decision follows the risk, even where a written class differs. {text}"
        return f"{decision.describe(self.positive_, *self._sampling)} {text}"

    def evaluate_decision(
        self, X: Any, y: Any, *, confidence: float = 0.95, cv_groups: Any = None
    ) -> dict[str, Rate]:
        """Measure the decision on rows that neither training nor calibration used.

        Parameters
        ----------
        X, y
            The rows and their classes.
        confidence : float, default=0.95
            That of each measure's bounds.
        cv_groups : array-like, optional
            Each row's entity. An entity's rows, like copies of a row, count as one row in all.

        Returns
        -------
        dict of Rate
            ``flagged``, ``recall`` and ``precision``; under ``max_error``, ``referred`` and the
            ``error`` of the other rows. A measure of no rows is left out.
        """
        actions = self.decide(X)
        codes = self._read_outcomes(y, len(actions))
        wanted: Any = self._policy.positive
        if self._policy.decision and self._policy.decision.kind == ERROR:
            wanted = self._policy.predict(*self._read_probabilities(X))
        weight = SamplingUnits.read(X, y, cv_groups).weights()
        return measure_decision(actions, codes == wanted, weight=weight, confidence=confidence)

    @property
    def positive_(self) -> Any:
        """The positive class; None if there are not two classes and ``positive`` named none."""
        self._check_calibrated()
        at = self._policy.positive
        at = self._find_positive(self._held.y) if at is None else at
        return None if at is None else self.classes_.tolist()[at]

    @property
    def decision_(self) -> Decision | None:
        """The cut-off, and what it was chosen for."""
        self._check_calibrated()
        return self._policy.decision

    @property
    def probability_method_(self) -> str | None:
        """How the probabilities were calibrated: "leaf", "venn-abers" or None."""
        self._check_calibrated()
        return None if self._policy.calibrator is None else self._policy.calibrator.method

    @abstractmethod
    def _in_class_order(self, estimator: Any, probabilities: Any) -> np.ndarray:
        """Return an estimator's probabilities with a column for each of ``classes_``."""

    def _plan(self, estimator: Any, scheme: str, groups: Any = None, ratio: Any = None) -> Any:
        if self.probability not in (None, "auto", *CALIBRATORS):
            raise ValueError(
                f"probability is None, 'auto', 'leaf' or 'venn-abers'; got {self.probability!r}."
            )
        kind, _ = self._asked_decision()
        by_folds = (
            scheme == CROSS
            and self.probability != "venn-abers"
            and is_constant_leaf_tree(estimator)
        )
        name = (
            "probability" if self.probability and not by_folds else None if kind == COST else kind
        )
        if name and (scheme != SPLIT or ratio is not None):
            raise ValueError(f"{name} needs held-out rows: cv=None, and no likelihood_ratio.")
        return super()._plan(estimator, scheme, groups, ratio)

    @property
    def _asks_for_policy(self) -> bool:
        return any(getattr(self, name) is not None for name in ("positive", "probability", *KINDS))

    def _asked_decision(self) -> tuple[str | None, float]:
        check_level("confidence", self.confidence)
        asked = [kind for kind in KINDS if getattr(self, kind) is not None]
        if len(asked) > 1:
            raise ValueError(f"{' and '.join(asked)} each set the cut-off. Give only one.")
        return (asked[0], check_level(asked[0], getattr(self, asked[0]))) if asked else (None, 0)

    def _learn_from(self, member: Member, X: Any, rows: Rows) -> None:
        # Under cv only a cost is allowed, which reads no row.
        is_own = self.scheme_ != SPLIT or type(member.scorer).predict is BaseScorer.predict
        if self._asks_for_policy and not is_own:
            rows = replace(rows, prediction=self._own_probabilities(X))
        self._policy = Policy(fixed=self._fixed_classes())
        if self._asks_for_policy:
            self._policy = self._fit_policy(rows)

    def _fixed_classes(self) -> np.ndarray | None:
        """Return the class that each node must predict whatever its probabilities say, or -1."""
        model: Any = final_step(self.estimator_) if hasattr(self, "estimator_") else None
        if (fixed := getattr(model, "fixed_classes_", None)) is None:
            return None
        return np.append(np.searchsorted(self.classes_, model.classes_), -1)[fixed]

    def _fit_policy(self, rows: Rows) -> Policy:
        """Learn what was asked for from the held-out rows' probabilities, classes and leaves."""
        kind, level = self._asked_decision()
        positive, decision = self._find_positive(rows.y, self.positive), None
        if kind not in (None, ERROR) and (positive is None or len(self.classes_) < 2):
            raise ValueError(
                f"{kind} needs a positive class and another one, and the model has "
                f"{len(self.classes_)} class(es). Of more than two, name the positive one."
            )
        if kind == COST:
            decision = Decision(COST, level, 1 / (1 + level))
        elif kind:
            decision = self._certify(kind, level, rows, positive)
        calibrator = self._fit_calibrator(rows, positive, kind)
        return replace(self._policy, positive=positive, calibrator=calibrator, decision=decision)

    def _certify(self, kind: str, level: float, rows: Rows, positive: int | None) -> Decision:
        own, leaves, policy = rows.prediction, None, replace(self._policy, positive=positive)
        if self._has_leaf_probabilities:
            tree = final_step(self.estimator_).tree_
            expected = tree.n_samples[tree.is_leaf] * len(rows) / tree.n_samples[0]
            nodes = np.flatnonzero(tree.is_leaf)
            by_leaf = policy.scores(kind, self._node_probabilities()[nodes], nodes)
            leaves = Leaves(by_leaf, expected)
        hits = rows.y == (policy.predict(own, rows.leaf) if kind == ERROR else positive)
        scores = policy.scores(kind, own, rows.leaf)
        decision = certify(kind, level, float(self.confidence), scores, hits, leaves)
        if decision.share == 1:
            warnings.warn(
                f"To certify {kind}={level:g}, every calibration row is flagged.",
                CalibrationWarning,
                stacklevel=5,
            )
        return decision

    def _fit_calibrator(
        self, rows: Rows, positive: int | None, kind: str | None
    ) -> LeafProbabilities | VennAbers | None:
        if self.probability is None:
            return None
        if self.probability == "leaf" and not self._has_leaf_probabilities:
            raise ValueError("probability='leaf' needs a RuleTreeClassifier with constant leaves.")
        if self.scheme_ == CROSS:
            return LeafProbabilities.from_folds(self._node_probabilities(), rows.prediction, rows.y)
        if (weight := rows.sample_weight) is not None:  # They sum to the effective sample size.
            weight = weight / weight.max()
            weight *= weight.sum() / (weight @ weight)
        if self.probability == "venn-abers" or not self._has_leaf_probabilities:
            rounded = isinstance(self.estimator_, SaveableModel)
            return VennAbers.fit(rows.prediction, rows.y, rounded, weight)
        model = final_step(self.estimator_)
        # A constraint and a certified cut-off both rest on the tree's own order of its leaves.
        keeps_order = kind not in (None, COST) or getattr(model, "monotonic_cst", None) is not None
        ordered = positive if keeps_order and len(self.classes_) > 1 else None
        counts = self._node_counts(rows, weight)[:, :-1]
        return LeafProbabilities.fit(model.tree_, self._node_probabilities(), counts, ordered)

    def _find_positive(self, y: np.ndarray, named: Any = None) -> int | None:
        """Go by a tree's training rows; other estimators keep none, so by the calibration rows."""
        if self._has_leaf_probabilities:
            counts = self._training_shares()
        else:
            counts = np.bincount(y, minlength=len(self.classes_))[: len(self.classes_)]
        label = positive_class(self.classes_, counts, named)
        return None if label is None else self.classes_.tolist().index(label)

    @property
    def _has_leaf_probabilities(self) -> bool:
        return is_constant_leaf_tree(self.estimator_)

    def _training_shares(self) -> np.ndarray:
        tree = final_step(self.estimator_)
        return self._in_class_order(tree, [tree.root.observed or tree.root.value])[0]

    def _node_probabilities(self) -> np.ndarray:
        model = final_step(self.estimator_)
        return self._in_class_order(model, model.tree_.value)

    def _node_counts(self, rows: Rows, weight: Any = None) -> np.ndarray:
        """Count each leaf's rows by class. A last column is for classes that training lacked."""
        shape = len(final_step(self.estimator_).tree_), len(self.classes_) + 1
        cells = rows.leaf.astype(np.intp) * shape[1] + rows.y
        return np.bincount(cells, weight, minlength=shape[0] * shape[1]).reshape(shape)

    def _own_probabilities(self, X: Any) -> np.ndarray:
        return self._in_class_order(self.estimator_, self.estimator_.predict_proba(X))

    def _read_probabilities(self, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the arguments of the policy's methods."""
        self._check_calibrated()
        if isinstance(self._policy.calibrator, LeafProbabilities) or self._policy.fixed is not None:
            leaves = apply_tree(self.estimator_, X)
            return self._node_probabilities().take(leaves, axis=0), leaves
        own = self._own_probabilities(X)
        return check_probabilities(own) if self._policy.changes_predictions else own, None

    @property
    def _changes_predictions(self) -> bool:
        return self._policy.changes_predictions or self._policy.fixed is not None

    def _describe_rule(self, rule: Rule, found: dict[str, Any], notes: Notes) -> str:
        shown = None
        if self._policy.changes_predictions and found["probability"]:
            at = self._policy.positive
            at = self.classes_.tolist().index(rule.prediction) if at is None else at
            shown = self.classes_.tolist()[at], found["probability"][at]
        return notes.classes(found, shown)

    def _class_columns(self, rules: list[Rule], risk: float) -> dict[str, Any]:
        """Return each rule's class and its annotations, by name."""
        names = "prediction", "probability", "decision", "n_correct", "precision_bound", *_RATES
        columns: dict[str, Any] = dict.fromkeys(names)
        leaves, policy = np.array([rule.leaf for rule in rules]), self._policy
        own = self._node_probabilities()[leaves]
        predicted = policy.predict(own, leaves)
        if self._has_leaf_probabilities:
            columns["prediction"] = self.classes_[predicted].tolist()
            columns["probability"] = list(map(tuple, policy.probabilities(own, leaves).tolist()))
            if policy.decision:
                columns["decision"] = policy.actions(own, leaves).tolist()
        if not self._bounds_rates:
            return columns
        counts, each = self._node_counts(self._held)[leaves], np.arange(len(leaves))
        trials = counts.sum(axis=1)
        if self._has_leaf_probabilities:
            # If held-out rows helped to choose a rule's class, every class needs a valid bound.
            n_bounds = len(rules) * (len(self.classes_) if policy.changes_predictions else 1)
            correct = counts[each, predicted]
            bounds = binomial_lower_bound(correct, trials, risk / n_bounds)
            columns |= {"n_correct": correct.tolist(), "precision_bound": bounds.tolist()}
        rate_of = policy.keep_fixed(own.argmax(axis=1), leaves)
        if (positive := self.positive_) is not None:
            rate_of[:] = self.classes_.tolist().index(positive)
        sizes = np.array([rule.n_samples for rule in rules]).clip(min=1)
        pools = each  # Rules that someone wrote each keep their own rate.
        if policy.fixed is None:
            expected = sizes * trials.sum() / sizes.sum()
            pools = pool_by_risk(own[each, rate_of], expected, own.argmax(axis=1))
        columns["rate_of"] = self.classes_[rate_of].tolist()
        return columns | bound_rates(leaves, pools, counts[each, rate_of], trials, risk)
