"""How a calibrated model reads new rows, and gives their intervals or sets."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks.toolkit import SchemaModel, count_rows
from stumpworks_conformal.calibration.checks import read_column
from stumpworks_conformal.calibration.ranks import is_sequence, read_alphas
from stumpworks_conformal.calibration.rows import Rows, row_blocks
from stumpworks_conformal.models.calibrated import Calibrated
from stumpworks_conformal.models.grouping import group_positions
from stumpworks_conformal.models.training import (
    as_indexable,
    pick_rows,
)
from stumpworks_conformal.trees.structure import apply_tree

_CELLS_AT_ONCE = 2**22
_CAUSES = {
    "fold": "CV+",
    "group": "the user's groups",
    "weight": "likelihood ratios",
    "uniforms": "uniforms",
    "ties": "a tie-break",
}


class Answering(Calibrated):
    """What predictions, rules and diagnostics share, so that they give the same answers."""

    @abstractmethod
    def _answer(self, rows: Rows, alpha: Fraction) -> np.ndarray:
        """Return the intervals or the sets at one alpha."""

    def _row_dependence(self) -> str | None:
        """Name what, besides the leaf and the prediction, a row's answer depends on."""
        return next((_CAUSES[name] for name in self._held.arrays() if name in _CAUSES), None)

    @property
    def _is_by_rule(self) -> bool:
        """Whether all rows of a leaf get the same answer."""
        return self._member.is_leafwise and not self._row_dependence()

    def _answers_by_leaf(self, leaves: np.ndarray, alpha: Any) -> np.ndarray:
        prediction = self._leaf_predictions(self._member, leaves)
        return self._at_alphas(self._answer, [Rows(prediction, leaf=leaves)], alpha)

    def _answers(self, X: Any, alpha: Any, per_row: dict[str, Any]) -> np.ndarray:
        """Return the intervals or sets of new rows. A series too short gets every outcome."""
        self._check_calibrated()
        answers = self._usual_answers(X, alpha, per_row)
        if (rows := self._too_short(X)).size:
            self._widen(answers, rows, is_sequence(alpha))
        return answers

    def _too_short(self, X: Any) -> np.ndarray:
        model = self.estimator_
        is_checked = isinstance(model, SchemaModel) and model.schema_.series.least_values
        return np.flatnonzero(model.is_too_short(X) if is_checked else [])

    def _widen(self, answers: np.ndarray, rows: np.ndarray, by_alpha: bool) -> None:
        """Let some rows' answers hold every outcome."""
        answers[rows] = True

    def _usual_answers(self, X: Any, alpha: Any, per_row: dict[str, Any]) -> np.ndarray:
        """Return the intervals or sets of new rows: where possible, those of their rules."""
        if not self._is_by_rule or any(given is not None for given in per_row.values()):
            return self._at_alphas(self._answer, self._read_rows(X, **per_row), alpha)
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

    def _at_alphas(
        self,
        answer: Callable[[Rows, Fraction], np.ndarray],
        blocks: Iterable[Rows],
        alpha: Any,
        name: str = "alpha",
    ) -> np.ndarray:
        """Answer at one alpha; or at each of several, along a last axis."""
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
