"""The rounds that boosting and additive models share: one Newton tree for each score."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stumpworks.toolkit import Data, SamplingUnits, Target, Threads, Training, Tree, TreeFactory
from stumpworks_ensembles.base import take_data
from stumpworks_ensembles.kernels.cells import add_values
from stumpworks_ensembles.losses import Loss, QuantileLoss
from stumpworks_ensembles.newton import newton_leaves, prune_by_gain
from stumpworks_ensembles.quantised import CellFactory, QuantisedFactory, can_quantise

Factory = TreeFactory | QuantisedFactory

_ONE_THREAD = Threads(1)
_SCORES_PER_BATCH = 2**15  # So that NumPy's temporary arrays stay in the cache.
_SCORES_WORTH_THREADS = 2**18  # With fewer, threads mostly wait for the GIL.


@dataclass(frozen=True)
class StepSettings:
    """What turns a grown tree into a step: the estimators' parameters of the same names."""

    learning_rate: float
    reg_lambda: float = 0.0
    gamma: float = 0.0


class Scored:
    """Some rows' targets, and their scores so far."""

    def __init__(self, target: Target, base: np.ndarray) -> None:
        self.target, self.y = target, np.ascontiguousarray(target.labels)
        self.scores = np.repeat(base[:, None], len(self.y), axis=1)


class Booster:
    """Adds trees to the scores of the training rows, and of any held-out rows."""

    def __init__(
        self,
        loss: Loss,
        settings: StepSettings,
        base: np.ndarray,
        seen: Target,
        held: Target | None,
    ) -> None:
        self.loss, self.settings = loss, settings
        self.seen, self.held = Scored(seen, base), Scored(held, base) if held else None
        self._newton = np.empty((2, *self.seen.scores.shape))
        self._steps, self._covers = self._newton
        self._leaves = np.empty(self.seen.scores.shape, np.intp)

    def held_loss(self) -> float:
        """Return the mean loss of the held-out rows."""
        assert self.held
        losses = self.loss.by_row(self.held.y, self.held.scores)
        return float(np.average(losses, weights=self.held.target.weight))

    def negative_gradients(self) -> np.ndarray:
        """Return the weighted negative gradients of the training rows."""
        covers = self._differentiate(self.seen.target.weight, _ONE_THREAD)
        return self._steps * (1 if covers[0] is None else covers)

    def snapshot(self) -> list[np.ndarray]:
        """Return a copy of the scores, for `restore`."""
        return [rows.scores.copy() for rows in (self.seen, self.held) if rows]

    def restore(self, snapshot: list[np.ndarray]) -> None:
        """Go back to earlier scores."""
        for rows, scores in zip(filter(None, (self.seen, self.held)), snapshot, strict=True):
            rows.scores = scores

    def step(
        self,
        factory: Factory,
        held_data: Data,
        weight: np.ndarray | None,
        seed: int,
        threads: Threads = _ONE_THREAD,
        held_cells: np.ndarray | None = None,
    ) -> list[Tree]:
        """Grow one tree for each score, on rows with these weights, and add it.

        With ``held_cells``, the held-out rows go where the factory's cells do, and are not routed.
        """
        seen, training = self.seen, factory.training
        steps, covers = self._steps, self._differentiate(weight, threads)
        cells, all_leaves = None, self._leaves
        if isinstance(factory, CellFactory):
            cells, all_leaves = factory.cells, all_leaves[:, : factory.n_cells]

        def add_tree(slot: int, own_threads: Threads = _ONE_THREAD) -> Tree:
            problem = covers[slot], seen.target.repeats, self.settings.reg_lambda
            target = Target(steps[slot, :, None], "squared_error", (), *problem)
            leaves = all_leaves[slot]
            tree = factory.grow(target, (seed + slot) % 2**32, own_threads, leaves)
            tree = self._finish(tree, training, leaves, cells, weight)
            _add_leaves(tree, leaves, cells, seen.scores[slot])
            if self.held:
                reached = tree.apply(held_data, training.schema) if held_cells is None else leaves
                _add_leaves(tree, reached, held_cells, self.held.scores[slot])
            return tree

        # Trees grow side by side, but one that is left over has all the threads.
        count = len(steps) - (len(steps) % threads.count == 1)
        trees = threads.map(add_tree, range(count))
        return trees + [add_tree(slot, threads) for slot in range(count, len(steps))]

    def _differentiate(self, weight: np.ndarray | None, threads: Threads) -> Any:
        """Renew the Newton steps, and return each score's weighted hessians (None for all 1)."""
        y, scores = self.seen.y, self.seen.scores
        size = _SCORES_PER_BATCH // len(scores) + 1
        # Threads take whole batches, since NumPy's order of summation depends on their shape.
        batches = [slice(first, first + size) for first in range(0, len(y), size)]

        def renew(share: slice) -> None:
            for rows in batches[share]:
                self.loss.newton(y, scores, rows, self._newton)
                if self.loss.has_hessians and weight is not None:
                    self._covers[:, rows] *= weight[rows]

        threads = threads if scores.size > _SCORES_WORTH_THREADS else _ONE_THREAD
        threads.map(renew, threads.shares(len(batches)))
        return self._covers if self.loss.has_hessians else [weight]

    def _finish(
        self, tree: Tree, training: Training, leaves: np.ndarray, cells: Any, weight: Any
    ) -> Tree:
        """Prune a tree, and make its values the steps to add."""
        loss, settings, size = self.loss, self.settings, len(tree)
        if (
            settings.gamma
            and len(tree := prune_by_gain(tree, settings.reg_lambda, settings.gamma)) < size
        ):
            leaves[:] = tree.apply(training.data, training.schema)
        if isinstance(loss, QuantileLoss):
            groups = leaves if cells is None else leaves[cells]
            residuals = self.seen.y - self.seen.scores[0]
            values = loss.best_by_group(residuals, weight, groups, len(tree))
        else:
            values = newton_leaves(tree, settings.reg_lambda)
            values = np.maximum(np.minimum(values, loss.longest_step), -loss.longest_step)
        return replace(tree, value=settings.learning_rate * values[:, None])


def _add_leaves(tree: Tree, leaves: np.ndarray, cells: Any, scores: np.ndarray) -> None:
    """Add a tree to rows' scores, given their leaves or, with ``cells``, those of their cells."""
    if cells is None:
        add_values(tree.value.ravel(), leaves, scores)
    else:
        add_values(tree.value.take(leaves), cells, scores)


class EarlyStopping:
    """Follows a held-out loss, round by round, and remembers the best round."""

    def __init__(self, first_loss: float, rounds: int, tol: float) -> None:
        self.losses, self.best_round = [first_loss], 0
        self._rounds, self._tol = rounds, tol

    def should_stop(self, loss: float) -> bool:
        """Record a round, and tell whether too many have passed since the best."""
        if loss < self.losses[self.best_round] * (1 - self._tol):
            self.best_round = len(self.losses)
        self.losses.append(loss)
        return len(self.losses) - 1 - self.best_round >= self._rounds


def hold_out(
    training: Training, units: SamplingUnits, share: float
) -> tuple[Training, Data, Target]:
    """Set aside a share of the units."""
    if len(units) < 2:
        raise ValueError("Early stopping needs more than one sample.")
    count = min(math.ceil(share * len(units)), len(units) - 1)
    kept, held = units.hold_out([count], training.seed)
    data, target = training.data, training.target
    seen = replace(training, data=take_data(data, kept), target=target.take(kept))
    return seen, take_data(data, held), target.take(held)


def make_factory(training: Training, kind: type[QuantisedFactory] = QuantisedFactory) -> Factory:
    """Prepare the training columns for trees on Newton steps, whatever the model's own task."""
    steps = Target(np.zeros(training.target.y.shape), "squared_error", (), training.target.weight)
    training = replace(training, target=steps)
    # Cells would lose the squares by which a category's gain is discounted.
    is_served = can_quantise(training) and not (kind is CellFactory and training.categorical)
    return kind(training) if is_served else TreeFactory(training)
