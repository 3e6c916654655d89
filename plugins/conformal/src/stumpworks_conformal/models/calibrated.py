"""What a calibrated model holds, how it reads new rows, and how it is saved."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from stumpworks import MODEL_TYPE_REG, BaseScorer
from stumpworks.toolkit import SaveableModel, count_rows
from stumpworks_conformal.calibration.checks import check_held, read_column
from stumpworks_conformal.calibration.ranks import is_sequence, read_alpha, read_alphas
from stumpworks_conformal.calibration.rows import Rows, row_blocks
from stumpworks_conformal.calibration.strata import Strata
from stumpworks_conformal.models.grouping import Grouping, group_positions
from stumpworks_conformal.models.training import (
    Member,
    StandIn,
    as_indexable,
    pick_rows,
)
from stumpworks_conformal.scorers.learned import LeafScorer
from stumpworks_conformal.scorers.lookup import read_scorer
from stumpworks_conformal.trees.pooling import Pooling
from stumpworks_conformal.trees.structure import apply_tree, final_step, is_tree, tree_shape

SPLIT, CV_PLUS, OUT_OF_BAG = "split", "cv+", "oob"
_CELLS_AT_ONCE = 2**22
_CAUSES = {
    "fold": "CV+",
    "group": "the user's groups",
    "weight": "likelihood ratios",
    "uniforms": "uniforms",
    "ties": "a tie-break",
}


class Calibrated(SaveableModel, ABC):
    """An estimator together with its scored calibration rows."""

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
    classes_: np.ndarray
    _fitted_alpha: float  # The level that the pools were made for.
    _grouping: Grouping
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
        """Return the fitted estimators and scorers, and the calibration rows."""
        return {
            "members": [[self.estimator_, self.scorer_], *map(list, self.folds_)],
            "scheme": self.scheme_,
            "alpha": self._fitted_alpha,
            "n_outputs": self.n_outputs_,
            "grouping": self._grouping._asdict(),
            "levels": self._strata.levels,
            "held": self._held.arrays(),
        }

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        members = [Member(model, read_scorer(s, self.task)) for model, s in state["members"]]
        (self.estimator_, self.scorer_), *self.folds_ = members
        self.scheme_, self._fitted_alpha = state["scheme"], state["alpha"]
        self.n_outputs_, self._grouping = state["n_outputs"], Grouping(**state["grouping"])
        if self.scheme_ not in ([CV_PLUS] if self.folds_ else [SPLIT, OUT_OF_BAG]):
            raise ValueError(f"its scheme {self.scheme_!r} is unknown, or does not fit its folds")
        if not all(callable(getattr(member.estimator, "predict", None)) for member in members):
            raise ValueError("it holds no estimator")
        held, levels = Rows(**state["held"]), state["levels"]
        has_leaves = self._grouping.leaf or (self.scheme_ == SPLIT and is_tree(self.estimator_))
        n_nodes = len(tree_shape(self.estimator_).parent) if has_leaves else 0
        counts = {"group": len(levels or ()), "fold": len(self.folds_), "leaf": n_nodes}
        check_held(held, counts)
        if members[0].is_leafwise and has_leaves:  # Raises unless table and classes fit the tree.
            self._leaf_predictions(members[0], np.array([n_nodes - 1]))
        self._set_calibration(held, levels)
        return self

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

    @abstractmethod
    def _answer(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        """Return the intervals or the sets at one level."""

    def _ties(self, X: Any, prediction: np.ndarray) -> np.ndarray | None:
        return None

    def _check_calibrated(self) -> None:
        if not hasattr(self, "_held"):
            raise NotFittedError(
                f"This {type(self).__name__} is not calibrated. Call fit, or call calibrate if "
                "its estimator is already fitted."
            )
        if self._nodes() is not self._calibrated_nodes:
            raise NotFittedError("estimator_ has changed since calibration. Call calibrate again.")

    def _nodes(self) -> Any:
        """Return a tree's ``tree_``, which refitting or updating it replaces."""
        return getattr(final_step(self.estimator_), "tree_", None)

    def _level(self, alpha: Any = None) -> Fraction:
        """Check one level; by default, the model's own."""
        return read_alpha(self.alpha if alpha is None else alpha)

    def _threshold_level(self, alpha: Any, scorer: BaseScorer) -> Fraction:
        """Return the share of alpha that falls to one threshold."""
        return read_alpha(alpha) / (self.n_outputs_ * (2 if scorer.signed else 1))

    def _set_calibration(self, held: Rows, levels: list[Any] | None) -> None:
        level, pooling = self._threshold_level(self._fitted_alpha, self.scorer_), None
        if self._grouping.leaf:
            pooling = Pooling(tree_shape(self.estimator_), len(held), level)
        classes = self.classes_.tolist() if self._grouping.label else None
        self._held, self._strata = held, Strata(pooling, levels, classes)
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

    def _row_dependence(self) -> str | None:
        """Name what, besides the leaf and the prediction, a row's answer depends on."""
        return next((_CAUSES[name] for name in self._held.arrays() if name in _CAUSES), None)

    @property
    def _is_by_rule(self) -> bool:
        """Whether all rows of a leaf get the same answer."""
        return self._member.is_leafwise and not self._row_dependence()

    def _answers_by_leaf(self, leaves: np.ndarray, alpha: Any) -> np.ndarray:
        prediction = self._leaf_predictions(self._member, leaves)
        return self._at_levels(self._answer, [Rows(prediction, leaf=leaves)], alpha)

    def _answers(self, X: Any, alpha: Any, per_row: dict[str, Any]) -> np.ndarray:
        """Return the intervals or sets of new rows: where possible, those of their rules."""
        self._check_calibrated()
        if not self._is_by_rule or any(given is not None for given in per_row.values()):
            return self._at_levels(self._answer, self._read_rows(X, **per_row), alpha)
        leaves = apply_tree(self.estimator_, X)
        reached = np.bincount(leaves) > 0
        answers = self._answers_by_leaf(np.flatnonzero(reached), alpha)
        return answers.take((np.cumsum(reached) - 1).take(leaves), axis=0)

    def _read_rows(
        self, X: Any, groups: Any = None, likelihood_ratio: Any = None, uniforms: Any = None
    ) -> Iterator[Rows]:
        """Describe new rows in the same terms as the calibration rows.

        Under CV+ each row has a prediction from every fold, so they come a block at a time.
        """
        self._check_calibrated()
        groups, levels = self._grouping.values(X, groups), self._strata.levels
        _check_both("groups", groups, self._held.group)
        _check_both("likelihood_ratio", likelihood_ratio, self._held.weight)
        if self._held.uniforms is not None:
            _check_both("uniforms", uniforms, self._held.uniforms)
        X = as_indexable(X)
        n_rows = count_rows(X)
        rows = Rows(
            None,
            row=np.arange(n_rows) if self.folds_ else None,
            group=group_positions(groups, levels, n_rows) if levels else None,
            weight=read_column("likelihood_ratio", likelihood_ratio, n_rows),
            uniforms=read_column("uniforms", uniforms, n_rows, high=1),
        )
        if not self.folds_:
            by_leaf = self._grouping.leaf
            rows.prediction, rows.leaf = self._predict_and_route(self._member, X, by_leaf)
            rows.ties = self._ties(X, rows.prediction)
            yield rows
            return
        width = len(self.folds_) * len(getattr(self, "classes_", range(self.n_outputs_)))
        blocks = row_blocks(max(n_rows, 1), width, _CELLS_AT_ONCE)
        for block in map(rows.take, blocks):
            part = X if len(blocks) == 1 else pick_rows(X, block.row)
            by_fold = np.array([self._predict_for(member, part) for member in self.folds_])
            block.prediction = by_fold.swapaxes(0, 1)
            yield block

    def _at_levels(
        self,
        answer: Callable[[Rows, Fraction], np.ndarray],
        blocks: Iterable[Rows],
        alpha: Any,
        name: str = "alpha",
    ) -> np.ndarray:
        """Answer at one level; or at each of several, along a last axis."""
        levels = read_alphas(self.alpha if alpha is None else alpha, name)
        if not is_sequence(alpha):
            return join([answer(rows, levels[0]) for rows in blocks])
        return join([np.stack([answer(rows, a) for a in levels], axis=-1) for rows in blocks])


def join(blocks: list[np.ndarray]) -> np.ndarray:
    """Put the answers for blocks of rows together."""
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _check_both(name: str, new: Any, calibrated: Any) -> None:
    if new is None and calibrated is not None:
        raise ValueError(f"The model was calibrated with {name}=, so new rows need it too.")
    if new is not None and calibrated is None:
        raise ValueError(f"The model was calibrated without {name}=. Pass it to calibration too.")
