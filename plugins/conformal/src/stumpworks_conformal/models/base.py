"""Fitting and calibration, which the regressor and the classifier share."""

import copy
from abc import abstractmethod
from dataclasses import replace
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

from stumpworks import MODEL_TYPE_REG, BaseScorer
from stumpworks.toolkit import (
    BaseRuleTree,
    SamplingUnits,
    SaveableModel,
    SchemaModel,
    call_with,
    check_number,
    count_rows,
    fingerprint_rows,
    has_fingerprint,
    read_seed,
    read_weights,
)
from stumpworks_conformal.calibration.checks import read_column
from stumpworks_conformal.calibration.ranks import rows_needed
from stumpworks_conformal.calibration.rows import Rows, join_folds
from stumpworks_conformal.drift.profile import Profile
from stumpworks_conformal.labels import read_groups
from stumpworks_conformal.models import training
from stumpworks_conformal.models.calibrated import CROSS, CV_PLUS, OUT_OF_BAG, SPLIT, Sampling
from stumpworks_conformal.models.certified import CertifiedRules
from stumpworks_conformal.models.evaluation import Evaluation
from stumpworks_conformal.models.grouping import Grouping
from stumpworks_conformal.models.training import Member, Recipe, pick_rows
from stumpworks_conformal.scorers.classification import LACScorer, TopKScorer
from stumpworks_conformal.scorers.learned import NormalisedScorer
from stumpworks_conformal.scorers.lookup import read_scorer
from stumpworks_conformal.scorers.regression import AbsoluteScorer
from stumpworks_conformal.trees.pooling import leaf_size
from stumpworks_conformal.trees.structure import final_input, final_step, is_tree


class BaseConformal(CertifiedRules, Evaluation):
    """The base class of `ConformalRegressor` and `ConformalClassifier`."""

    _out_of_bag_attribute: ClassVar[str]
    scorer: Any
    groups: Any
    calibration_size: Any
    n_jobs: int | None
    random_state: Any

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        likelihood_ratio: Any = None,
        uniforms: Any = None,
        cv_groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Train a clone of the estimator, and calibrate it on rows that it did not see.

        Parameters
        ----------
        X, y
            As the estimator takes them. Rows are picked by position.
        sample_weight : array-like, optional
            Passed to the estimator, or to a pipeline's last step. Calibration leaves out the rows
            of weight zero, and otherwise uses it as `calibrate` does.
        groups, likelihood_ratio, uniforms : array-like, optional
            As in `calibrate`, for all rows.
        cv_groups : array-like, optional
            Each row's entity, such as a customer. Whole entities are held out, one random row of
            each is scored, and the guarantee is for a random row of a new entity.
        time : array-like, optional
            Each row's date or number in time. The latest rows are held out. It needs ``cv=None``.
        """
        with self.atomic_update() as model:
            X = training.as_indexable(X)
            n_rows = count_rows(X)
            targets, y = model._read_training_targets(y, n_rows)
            scheme = SPLIT if self.cv is None else OUT_OF_BAG if _is_oob(self.cv) else CV_PLUS
            scorer = model._plan(self._estimator, scheme, groups, likelihood_ratio)
            known, levels = model._read_known(X, y, groups, likelihood_ratio, uniforms)
            known.sample_weight = weight = _read_weights(sample_weight, n_rows)
            alpha = model._alpha_per_target
            units = model._read_units(X, y, cv_groups, time)
            estimator = model._prepare(units, scorer)
            held = model._train(Recipe(estimator, scorer, alpha, X, targets, weight, units), known)
            model.fingerprint_ = fingerprint_rows(X, targets, model._column_names, sketch=True)
            model._calibrate_on(held, levels)
        return self

    def calibrate(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        likelihood_ratio: Any = None,
        uniforms: Any = None,
        cv_groups: Any = None,
        time: Any = None,
        classes: Any = None,
    ) -> Self:
        """Calibrate a copy of an estimator that is already fitted, replacing any calibration.

        If ``estimator`` is not fitted, as after `fit` or loading, it calibrates ``estimator_``.

        Parameters
        ----------
        X, y
            Rows that played no part in training or choosing the estimator. Copies count once.
        sample_weight : array-like, optional
            Each row's weight in a classifier's calibrated probabilities. Every guarantee counts
            each row once, but leaves out those of weight zero.
        groups : array-like, optional
            Each row's group, which gets its own threshold. New rows then need theirs.
        likelihood_ratio : array-like, optional
            For covariate shift: each row's density among new rows over that among these. New
            rows then need theirs.
        uniforms : array-like, optional
            For classes: an independent uniform number for each row, which randomises the score
            and breaks ties. New rows then need theirs.
        cv_groups : array-like, optional
            Each row's entity. One random row of each is scored.
        time : array-like, optional
            Each row's time. The guarantee then says that it rests on there being no drift.
        classes : array-like, optional
            Real labels that training may have lacked. Their rows count as misses, as do those of
            any rare unknown label. A common one that is not listed is taken for a mistake.
        """
        if self.cv is not None:
            raise ValueError(f"cv={self.cv!r} trains its own models: call fit, or set cv=None.")
        with self.atomic_update() as model:
            is_fresh = training.is_fitted(self._estimator)
            if is_fresh:  # A copy, so that no later change to it can leave the calibration stale.
                model.estimator_, model.fingerprint_ = copy.deepcopy(self.estimator), None
            elif not hasattr(self, "estimator_"):
                raise NotFittedError(
                    f"calibrate needs a fitted estimator, and {self._estimator!r} is not. Fit it "
                    "first, or call fit to train and calibrate at once."
                )
            X = training.as_indexable(X)
            scorer = model._plan(model.estimator_, SPLIT, groups, likelihood_ratio)
            given, y = y, model._read_calibration_targets(y, count_rows(X), is_fresh, classes)
            if model.was_fitted_on(X, given):
                raise ValueError(
                    "Some or all of these are the rows on which the model was fitted, so no "
                    "guarantee would hold. Calibrate on new rows alone, or let fit hold some out."
                )
            is_same = not is_fresh and self._nodes() is self._calibrated_nodes
            if not is_same or repr(scorer) != repr(self.scorer_):
                call_with(scorer.fit, model.estimator_, None, None, alpha=model._alpha_per_target)
                model.scorer_ = scorer
            known, levels = model._read_known(X, y, groups, likelihood_ratio, uniforms)
            known.sample_weight = weight = _read_weights(sample_weight, len(y))
            units = model._read_units(X, given, cv_groups, time)
            if not units.are_rows or (weight is not None and not weight.all()):
                rows = np.arange(len(y)) if weight is None else np.flatnonzero(weight)
                rows = units.one_row_each(rows, read_seed(self.random_state))
                X, known = pick_rows(X, rows), known.take(rows)
            model.profile_ = Profile.learn(model.estimator_, X)
            model._calibrate_on(model._score(model._member, X, known), levels)
        return self

    def cross_calibrate(
        self, X: Any, y: Any, predictions: Any, n_folds: int, *, cv_groups: Any = None
    ) -> Self:
        """Calibrate a copy of a fitted estimator on out-of-fold predictions of its own rows.

        This is cross-conformal prediction in which one model answers, so a tree's rules keep
        their sets or intervals. Unlike CV+, it assumes that this model errs no more than those of
        the folds. For classes, "auto" means the score "top-k" and no groups.

        Parameters
        ----------
        X, y
            The rows on which the estimator was fitted.
        predictions : array-like
            Those of ``cross_val_predict``; for classes, with ``method="predict_proba"``.
        n_folds : int
            The number of folds, which divided the rows equally and at random.
        cv_groups : array-like, optional
            Each row's entity, which the folds kept together. One random row of each is scored.

        References
        ----------
        Vovk, "Cross-conformal predictors", 2015.
        """
        if self.cv is not None or not training.is_fitted(self._estimator):
            raise ValueError("cross_calibrate needs a fitted estimator, and cv=None.")
        X, predictions = training.as_indexable(X), np.asarray(predictions, np.float64)
        if predictions.shape[:1] != (n_rows := count_rows(X),):
            raise ValueError(f"Each of {n_rows} rows needs a prediction; got {predictions.shape}.")
        with self.atomic_update() as model:
            model.estimator_ = copy.deepcopy(self.estimator)
            model._n_folds = int(check_number("n_folds", n_folds, 2, whole=True))
            model.scorer_ = scorer = model._plan(model.estimator_, CROSS)
            if type(scorer).predict is not BaseScorer.predict:
                raise ValueError(f"{type(scorer).__name__} needs more than the predictions.")
            targets = model._read_calibration_targets(
                y, n_rows, True, None if self.task == MODEL_TYPE_REG else y
            )
            call_with(scorer.fit, model.estimator_, None, None, alpha=model._alpha_per_target)
            known, levels = model._read_known(X, targets, None, None, None)
            units = model._read_units(X, y, cv_groups, None)
            rows = units.one_row_each(np.arange(n_rows), read_seed(self.random_state))
            member = Member(training.StandIn(model.estimator_, predictions[rows]), scorer)
            model.fingerprint_ = fingerprint_rows(X, y, model._column_names, sketch=True)
            model.profile_ = Profile.learn(model.estimator_, X, rows, held_out=False)
            model._calibrate_on(model._score(member, pick_rows(X, rows), known.take(rows)), levels)
        return self

    def was_fitted_on(self, X: Any, y: Any) -> bool:
        """Tell whether these hold many of the rows of `fit`, or are a stumpworks estimator's."""
        last = final_step(self.estimator_)
        return has_fingerprint(self.fingerprint_, X, y, self._column_names) or (
            isinstance(last, SchemaModel) and last.was_fitted_on(final_input(self.estimator_, X), y)
        )

    def min_calibration_rows(self) -> int:
        """Return the fewest calibration rows that give one target a finite threshold."""
        model, scorer = self._planned()
        return rows_needed(model._threshold_alpha(self.alpha, scorer))

    def min_leaf_rows(self, n_rows: int) -> int:
        """Return the ``min_samples_leaf`` that `fit` gives a tree on this many rows of one target.

        It is what a leaf needs to expect enough calibration rows, but at most 1/32 of the
        training rows. `fit` sets it on a stumpworks tree whose own is 1, unless ``groups`` leaves
        the leaves out.
        """
        model, scorer = self._planned()
        return model._min_leaf_rows(n_rows, scorer)

    def _planned(self) -> tuple[Self, BaseScorer]:
        """Return a copy that is set up to hold out rows of one target, and its scorer."""
        model = copy.copy(self)
        model.n_outputs_ = 1
        return model, model._plan(self._estimator, SPLIT)

    @property
    def _alpha_per_target(self) -> float:
        return float(self._read_alpha()) / self.n_outputs_

    @property
    def _column_names(self) -> Any:
        return getattr(self.estimator_, "feature_names_in_", None)

    @abstractmethod
    def _read_training_targets(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets for the estimator, and the same as numbers for calibration."""

    @abstractmethod
    def _read_calibration_targets(
        self, y: Any, n_rows: int, is_fresh: bool, classes: Any
    ) -> np.ndarray:
        """Return the targets as numbers, for an ``estimator_`` that may be new."""

    @abstractmethod
    def _check_enough_rows(self, alpha: Fraction) -> None:
        """Warn of strata that are too small."""

    @abstractmethod
    def _keep(self, member: Member, rows: Rows) -> Rows:
        """Reduce calibration rows to their scores."""

    @abstractmethod
    def _round(self, held: Rows) -> np.ndarray:
        """Return the scores, rounded up so that a model file reveals no row."""

    def _plan(self, estimator: Any, scheme: str, groups: Any = None, ratio: Any = None) -> Any:
        """Settle the scheme and the strata, and return an unfitted scorer."""
        is_regressor = self.task == MODEL_TYPE_REG
        wrong = "classifier" if is_regressor else "regressor"
        if hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).estimator_type == wrong:
            raise ValueError(
                f"{type(estimator).__name__} is a {wrong}: use Conformal{wrong.title()}."
            )
        last = final_step(estimator)
        if isinstance(last, BaseRuleTree) and get_tags(last).estimator_type is None:
            raise ValueError(
                f"A tree for the task {last.task!r} cannot be calibrated. Use RuleTreeClassifier "
                "or RuleTreeRegressor."
            )
        if _is_auto(self.groups):
            by_class = not is_regressor and isinstance(last, BaseRuleTree) and scheme != CROSS
            by_leaf = is_regressor and isinstance(estimator, BaseRuleTree) and scheme == SPLIT
            grouping = Grouping(by_leaf, by_class, None, by_class) if groups is None else Grouping()
        else:
            grouping = Grouping.read(self.groups)
        grouping.check(estimator, is_regressor, is_split=scheme == SPLIT)
        if ratio is not None and scheme != SPLIT:
            raise ValueError("likelihood_ratio needs cv=None.")
        self.scheme_, self._grouping, self.folds_ = scheme, grouping, []
        if not _is_auto(self.scorer):
            return read_scorer(self.scorer, self.task)
        if is_regressor:
            return NormalisedScorer(signed=True) if grouping.leaf else AbsoluteScorer()
        # A rank means the same in each fold's model and in the final one; a probability may not.
        return TopKScorer() if scheme == CROSS else LACScorer()

    def _read_known(
        self, X: Any, y: np.ndarray, groups: Any, ratio: Any, uniforms: Any
    ) -> tuple[Rows, list[Any] | None]:
        """Return all that is known of the rows before any prediction, and the list of groups."""
        if uniforms is not None and self.task == MODEL_TYPE_REG:
            raise ValueError("A regressor takes uniforms only in predict_p and predict_cdf.")
        values = self._grouping.values(X, groups)
        levels, group = (None, None) if values is None else read_groups(values, len(y))
        weight = read_column("likelihood_ratio", ratio, len(y))
        uniforms = read_column("uniforms", uniforms, len(y), high=1)
        return Rows(y, y, group=group, weight=weight, uniforms=uniforms), levels

    def _read_units(self, X: Any, y: Any, entities: Any, time: Any) -> SamplingUnits:
        units = SamplingUnits.read(X, y, entities, time)
        if time is not None and self.scheme_ != SPLIT:
            raise ValueError("time needs cv=None: a fold would train on later rows.")
        if self.scheme_ == OUT_OF_BAG and not units.are_rows:
            cause = "cv_groups" if units.has_entities else "copied rows"
            raise ValueError(f"cv='oob' cannot keep {cause} together. Use cv=10, or cv=None.")
        self._sampling = Sampling(units.has_entities, time is not None)
        return units

    def _prepare(self, units: SamplingUnits, scorer: BaseScorer) -> Any:
        """Return a clone of the estimator, set up for the scheme."""
        # A frozen estimator is its own clone: the copy keeps later changes to it out.
        estimator = copy.deepcopy(clone(self._estimator))
        last = final_step(estimator, thaw=False)
        if self.scheme_ == OUT_OF_BAG and getattr(last, "oob_score", None) is False:
            last.set_params(oob_score=True)
        has_rules = self._grouping.leaf or (_is_auto(self.groups) and last is estimator)
        is_unsized = (
            isinstance(last, BaseRuleTree) and last.get_params().get("min_samples_leaf") == 1
        )
        if self.scheme_ == SPLIT and has_rules and is_unsized:
            least = self._min_leaf_rows(len(units), scorer)
            last.set_params(min_samples_leaf=least * len(units.unit) // len(units))
        return estimator

    def _count_held_out(self, n_rows: int, scorer: BaseScorer) -> int:
        needed = rows_needed(self._threshold_alpha(self.alpha, scorer))
        return training.count_held_out(self.calibration_size, n_rows, needed)

    def _min_leaf_rows(self, n_rows: int, scorer: BaseScorer) -> int:
        n_held = self._count_held_out(n_rows, scorer)
        level = self._threshold_alpha(self.alpha, scorer)
        return leaf_size(n_rows - n_held, n_held, level, self._grouping.leaf)

    def _train(self, recipe: Recipe, known: Rows) -> Rows:
        """Fit the members that the scheme calls for, and return their scored held-out rows."""
        n_rows, seed = len(known), read_seed(self.random_state)
        counted = np.ones(n_rows, bool) if recipe.weight is None else recipe.weight > 0
        rows = np.flatnonzero(counted)
        if self.scheme_ == CV_PLUS:
            scored = np.bincount(recipe.units.one_row_each(rows, seed), minlength=n_rows) > 0
            folds = training.make_folds(self.cv, recipe.y, recipe.units, scored, seed)
            whole, self.folds_, held_out = training.train_folds(recipe, folds, scored, self.n_jobs)
            self.estimator_, self.scorer_ = whole
            self.profile_ = Profile.learn(self.estimator_, recipe.X, np.flatnonzero(scored), False)
            parts = [
                self._score(member, pick_rows(recipe.X, held), known.take(held))
                for member, held in zip(self.folds_, held_out, strict=True)
            ]
            return join_folds(parts, held_out)
        if self.scheme_ == SPLIT:
            units = recipe.units.take(rows)
            train, held = units.hold_out([self._count_held_out(len(units), recipe.scorer)], seed)
            held = rows[units.one_row_each(held, seed)]
            self.estimator_, self.scorer_ = member = recipe.train(rows[train])
        else:
            self.estimator_, self.scorer_ = recipe.train()
            held, stand_in = training.out_of_bag(
                self.estimator_, self._out_of_bag_attribute, counted
            )
            member = Member(stand_in, self.scorer_)
        self.profile_ = Profile.learn(self.estimator_, recipe.X, held, self.scheme_ == SPLIT)
        return self._score(member, pick_rows(recipe.X, held), known.take(held))

    def _score(self, member: Member, X: Any, known: Rows) -> Rows:
        has_leaves = self.scheme_ == SPLIT and is_tree(member.estimator)
        prediction, leaf = self._predict_and_route(member, X, has_leaves)
        rows = replace(known, prediction=prediction, leaf=leaf, ties=self._ties(X, prediction))
        self._learn_from(member, X, rows)
        return self._keep(member, replace(rows, sample_weight=None))

    def _learn_from(self, member: Member, X: Any, rows: Rows) -> None:
        """Learn anything but thresholds from the calibration rows, before they become scores."""

    def _calibrate_on(self, held: Rows, levels: list[Any] | None) -> None:
        self._fitted_alpha = self.alpha
        if isinstance(self.estimator_, SaveableModel):
            held = replace(held, prediction=self._round(held))
        self._set_calibration(held, levels)
        self._check_enough_rows(self._read_alpha())


def _read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if (weight := read_weights(sample_weight, n_rows)) is not None and not weight.any():
        raise ValueError("Every row has a weight of zero.")
    return weight


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _is_oob(cv: Any) -> bool:
    return isinstance(cv, str) and cv == OUT_OF_BAG
