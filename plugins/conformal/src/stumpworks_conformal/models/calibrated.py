"""What a calibrated model holds, and how it is saved."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from stumpworks import MODEL_TYPE_REG, BaseScorer
from stumpworks.toolkit import SaveableModel, check_number, model_digest
from stumpworks_conformal.calibration.checks import check_held
from stumpworks_conformal.calibration.grid import count_alike, repeat_alike
from stumpworks_conformal.calibration.ranks import read_alpha
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.strata import Strata
from stumpworks_conformal.drift.profile import Profile
from stumpworks_conformal.models.grouping import Grouping
from stumpworks_conformal.models.training import (
    Member,
    StandIn,
)
from stumpworks_conformal.scorers.learned import LeafScorer
from stumpworks_conformal.scorers.lookup import read_scorer
from stumpworks_conformal.trees.pooling import Pooling
from stumpworks_conformal.trees.structure import apply_tree, final_step, is_tree, tree_shape

SPLIT, CV_PLUS, OUT_OF_BAG, CROSS = "split", "cv+", "oob", "cross"


class Sampling(NamedTuple):
    """Whether the calibration rows were one for each entity, and came in order of time."""

    by_entity: bool = False
    by_time: bool = False


class Calibrated(SaveableModel, ABC):
    """An estimator together with its calibration scores."""

    state_version = 2
    task: ClassVar[str]
    _default_tree: ClassVar[type]
    estimator: Any
    alpha: float
    cv: Any

    estimator_: Any
    scorer_: BaseScorer
    folds_: list[Member]
    scheme_: str
    n_outputs_: int
    fingerprint_: str | None
    profile_: Profile | None = None
    classes_: np.ndarray
    _fitted_alpha: float  # The alpha that the pools were made for.
    _n_folds: int  # Of cross-conformal scores.
    _grouping: Grouping
    _sampling: Sampling
    _held: Rows
    _strata: Strata
    _calibrated_nodes: Any

    def predict(self, X: Any) -> np.ndarray:
        """Return the estimator's predictions."""
        self._check_calibrated()
        return self.estimator_.predict(X)

    @available_if(lambda self: is_tree(getattr(self, "estimator_", self._estimator)))
    def apply(self, X: Any) -> np.ndarray:
        """Return the number of each row's leaf, if the estimator is a tree."""
        self._check_calibrated()
        return apply_tree(self.estimator_, X)

    @property
    def n_calibration_(self) -> int:
        """The number of calibration scores."""
        return len(self._held)

    @property
    def n_features_in_(self) -> int:
        """The estimator's number of columns."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the estimator's columns, if it has any."""
        return self.estimator_.feature_names_in_

    def get_state(self) -> dict[str, Any]:
        """Return the fitted estimators and scorers, and the counts of the calibration scores."""
        self._check_calibrated()
        return (
            ({"n_folds": self._n_folds} if self.scheme_ == CROSS else {})
            | {
                "members": [[self.estimator_, self.scorer_], *map(list, self.folds_)],
                "digest": _digests([self._member, *self.folds_]),
                "fingerprint": self.fingerprint_,
                "sampling": self._sampling._asdict(),
                "scheme": self.scheme_,
                "alpha": self._fitted_alpha,
                "n_outputs": self.n_outputs_,
                "grouping": self._grouping._asdict(),
                "levels": self._strata.levels,
                "held": count_alike(self._held),
            }
            | ({"profile": self.profile_.get_state()} if self.profile_ else {})
        )

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        members = [Member(model, read_scorer(s, self.task)) for model, s in state["members"]]
        (self.estimator_, self.scorer_), *self.folds_ = members
        self.scheme_, self._fitted_alpha = state["scheme"], state["alpha"]
        self.n_outputs_, self._grouping = state["n_outputs"], Grouping(**state["grouping"])
        if self.scheme_ not in ([CV_PLUS] if self.folds_ else [SPLIT, OUT_OF_BAG, CROSS]):
            raise ValueError(f"its scheme {self.scheme_!r} is unknown, or does not fit its folds")
        if self.scheme_ == CROSS:
            self._n_folds = check_number("its number of folds", state["n_folds"], 2, whole=True)
        if not all(callable(getattr(member.estimator, "predict", None)) for member in members):
            raise ValueError("it holds no estimator")
        if state["digest"] != _digests(members):
            raise ValueError("its estimator was changed after calibration")
        self.fingerprint_ = None if state["fingerprint"] is None else str(state["fingerprint"])
        self._sampling = Sampling(**state["sampling"])
        self.profile_ = Profile.from_state(state["profile"]) if "profile" in state else None
        held, levels = repeat_alike(state["held"]), state["levels"]
        has_leaves = self._grouping.leaf or (self.scheme_ == SPLIT and is_tree(self.estimator_))
        n_nodes = len(tree_shape(self.estimator_).parent) if has_leaves else 0
        counts = {"group": len(levels or ()), "fold": len(self.folds_), "leaf": n_nodes}
        check_held(held, counts)
        if members[0].is_leafwise and has_leaves:  # Raises unless table and classes fit the tree.
            self._leaf_predictions(members[0], np.array([n_nodes - 1]))
        self._set_calibration(held, levels)
        return self

    def migrate_state(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Count each of the rows that version 1 held once."""
        held, members = state["held"], [Member(*member) for member in state["members"]]
        return state | {
            "digest": _digests(members),
            "fingerprint": None,
            "sampling": {},
            "held": held | {"count": np.ones(len(held["prediction"]), np.int64)},
        }

    def get_saved_params(self) -> dict[str, Any]:
        """Return the parameters, with a splitter replaced by its number of folds."""
        is_plain = self.cv is None or isinstance(self.cv, int | str)
        return super().get_saved_params() | ({} if is_plain else {"cv": len(self.folds_) or None})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_held")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self._estimator, "__sklearn_tags__"):
            inner = get_tags(self._estimator)
            tags.input_tags, tags.non_deterministic = inner.input_tags, inner.non_deterministic
            if self.task == MODEL_TYPE_REG:
                tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags

    @property
    def _estimator(self) -> Any:
        return self._default_tree() if self.estimator is None else self.estimator

    @property
    def _member(self) -> Member:
        return Member(self.estimator_, self.scorer_)

    @abstractmethod
    def _make_calibrators(self, scorers: list[BaseScorer], repeats: int) -> None:
        """Build the calibrators from ``_held`` and ``_strata``."""

    @abstractmethod
    def _predict_for(self, member: Member, X: Any) -> np.ndarray:
        """Return the checked result of the scorer's ``predict``."""

    def _ties(self, X: Any, prediction: np.ndarray) -> np.ndarray | None:
        return None

    def _class_strata(self, held: Rows) -> tuple[Any, ...]:
        """Return the labels and their pools, if thresholds are by class."""
        return ()

    def _check_calibrated(self) -> None:
        if not hasattr(self, "_held"):
            raise NotFittedError(
                f"This {type(self).__name__} is not calibrated. Call fit, or call calibrate if "
                "its estimator is already fitted."
            )
        if self._nodes() is not self._calibrated_nodes:
            raise NotFittedError("estimator_ has changed since calibration. Call calibrate again.")

    def _nodes(self) -> Any:
        """Return what refitting or updating the estimator replaces, if it is a tree or ours."""
        last = final_step(self.estimator_)
        return getattr(last, "tree_", None) or getattr(last, "schema_", None)

    def _read_alpha(self, alpha: Any = None) -> Fraction:
        """Check one alpha; by default, the model's own."""
        return read_alpha(self.alpha if alpha is None else alpha)

    def _threshold_alpha(self, alpha: Any, scorer: BaseScorer) -> Fraction:
        """Return the share of alpha that falls to one threshold."""
        return read_alpha(alpha) / (self.n_outputs_ * (2 if scorer.signed else 1))

    def _set_calibration(self, held: Rows, levels: list[Any] | None) -> None:
        level, pooling = self._threshold_alpha(self._fitted_alpha, self.scorer_), None
        if self._grouping.leaf:
            pooling = Pooling(tree_shape(self.estimator_), len(held), level)
        self._held, self._strata = held, Strata(pooling, levels, *self._class_strata(held))
        self._calibrated_nodes = self._nodes()
        repeats = 1 if held.row is None else int(np.bincount(held.row).max())
        self._make_calibrators([m.scorer for m in self.folds_] or [self.scorer_], repeats)

    def _leaf_predictions(self, member: Member, leaves: np.ndarray) -> np.ndarray:
        """Return `_predict_for` of rows in these leaves, for a member that `is_leafwise`."""
        tree, scorer = final_step(member.estimator), member.scorer
        values = tree.tree_.value.take(leaves, axis=0)
        if isinstance(scorer, LeafScorer):
            if tree.n_outputs_ != self.n_outputs_:
                raise ValueError(f"y has {self.n_outputs_} target(s); the tree {tree.n_outputs_}.")
            return scorer.from_leaves(values if self.n_outputs_ > 1 else values[:, 0], leaves)
        return self._predict_for(Member(StandIn(tree, values), scorer), None)

    def _predict_and_route(self, member: Member, X: Any, route: bool) -> tuple[np.ndarray, Any]:
        """Return `_predict_for` and, if asked, the leaves, with one pass through our trees."""
        leaves = apply_tree(member.estimator, X) if route else None
        if leaves is not None and member.is_leafwise:
            return self._leaf_predictions(member, leaves), leaves
        return self._predict_for(member, X), leaves


def _digests(members: list[Member]) -> list[str | None]:
    return [model_digest(m) if isinstance(m, SaveableModel) else None for m, _ in members]
