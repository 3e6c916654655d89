"""Tree alternating optimisation: each split is refitted, given the subtrees below it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.refinement.losses import (
    clear_fall,
    fitted_losses,
    leaf_values,
    row_losses,
    subtree_loss,
)
from stumpworks.refinement.pruning import remove_dead_branches
from stumpworks.tree.builder import TreeBuilder
from stumpworks.tree.split_selection import Candidate, ask_stumps
from stumpworks.tree.training import Training

_MAX_ROWS_ASKED = 40_000
_WORTHWHILE = 5e-4
_NEGLIGIBLE = 1e-9


class AlternatingOptimiser:
    """Refits the splits of trees on one training run.

    A new test must lower the loss by more than ``caution`` standard errors.

    References
    ----------
    Carreira-Perpiñán and Tavallali (2018). Alternating optimization of decision trees, with
    application to learning sparse oblique trees.
    """

    def __init__(self, training: Training, rng: np.random.Generator, caution: float) -> None:
        # What a stump has cached about the true target must not meet a made-up one.
        limits = Limits(excluded_columns=training.limits.excluded_columns)
        self._training = training.derive(stumps=training.fresh_stumps(), limits=limits)
        self._rng, self._caution, self._is_first = rng, caution, True

    def run(self, top: TreeBuilder, n_passes: int, max_rows: int = _MAX_ROWS_ASKED) -> None:
        """Refit every split, from the top down; stop if two passes in a row gain next to nothing.

        The stumps are asked about ``max_rows`` of a node's rows at most.
        """
        least, was_idle = _WORTHWHILE * subtree_loss(top), False
        for _ in range(n_passes):
            splits = (node for node in top.walk() if node.test and len(node.rows))
            is_idle = sum(self._refit(node, max_rows) for node in splits) <= least
            remove_dead_branches(top)
            self._is_first = False
            if is_idle and was_idle:
                return
            was_idle = is_idle

    def _refit(self, node: TreeBuilder, max_rows: int) -> float:
        """Seek a test that sends more rows to the side that serves them better; return the fall."""
        target, left = node.target, node.goes_left()
        sides = (node.holding(child).leaves() for child in node.branch.children)
        (on_left, n_left), (on_right, n_right) = sides
        on_right, count = on_right + n_left, n_left + n_right
        values = leaf_values(target, _choose(left, on_left, on_right), count)
        if_left, if_right = (row_losses(target, values, at) for at in (on_left, on_right))
        losses, regrets = np.where(left, if_left, if_right), if_left - if_right
        sizes = np.abs(regrets)
        matters = sizes > _NEGLIGIBLE * sizes.max()
        if not (matters & (left == (regrets > 0))).any():
            return 0.0
        if np.count_nonzero(matters) > max_rows:  # Drawn by regret. The answer is judged on all.
            least = sizes.sum() / max_rows
            matters &= self._rng.random(len(sizes)) * least < sizes
            sizes = sizes.clip(min=least)
        elif not self._is_first:  # Asked the same question again, a stump gives the same answer.
            sizes[matters] *= self._rng.gamma(2.0, size=np.count_nonzero(matters))
        best, fall = _NEGLIGIBLE * losses.sum(), 0.0
        asked = (each.compress(matters) for each in (node.rows, regrets > 0, sizes))
        for test, *_ in self._ask(node.path, *asked):
            leaves = _choose(node.goes_left(test), on_left, on_right)
            changes = losses - fitted_losses(target, leaves, count)
            merit = clear_fall(changes, self._caution)
            if merit > best * (1 + _NEGLIGIBLE):
                best, fall, node.branch.test = merit, float(changes.sum()), test
        return fall

    def _ask(
        self, path: str, rows: np.ndarray, prefers_right: np.ndarray, regrets: np.ndarray
    ) -> Iterator[Candidate]:
        """Yield splits that part the rows that lose by going left from those that gain by it."""
        training, whole = self._training, self._training.target
        sides, weight = np.zeros((len(whole.y), 1), np.intp), np.ones(len(whole.y))
        sides[rows, 0], weight[rows] = prefers_right, regrets / regrets.mean()
        target = Target(sides, "gini", (2,), weight, whole.repeats)
        if any(each.stump and each.stump.task == MODEL_TYPE_REG for each in training.stumps):
            target = replace(target, y=sides * 1.0, criterion="squared_error", n_classes=())
        return ask_stumps(training.derive(target=target), rows, path)


def _choose(left: np.ndarray, on_left: np.ndarray, on_right: np.ndarray) -> np.ndarray:
    """Pick each row's leaf by arithmetic: `np.where` is slow on a mask without a pattern."""
    return on_right + left * (on_left - on_right)
