"""The search from the top down, and the dynamic programme that shares out the leaves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import Test, TreeBuilder, sides_allowed
from stumpworks_search.lookahead.candidates import try_candidates
from stumpworks_search.lookahead.columns import Columns
from stumpworks_search.lookahead.rollouts import Bounds, Rollout, Rollouts


class Plan(NamedTuple):
    """A subtree that can be pruned to any number of splits ``s``.

    It then gains ``gains[s]``, and its left child takes ``to_left[s]`` of the splits.
    """

    gains: np.ndarray = np.zeros(1)
    test: Test | None = None
    children: tuple["Plan", ...] = ()
    to_left: np.ndarray = np.zeros(1, int)

    def carry_out(self, node: TreeBuilder, n_splits: int) -> None:
        """Give a node the best pruning that has this many splits."""
        if not n_splits or self.test is None:
            node.collapse()
            return
        shares = self.to_left[n_splits], n_splits - 1 - self.to_left[n_splits]
        for plan, child, share in zip(self.children, node.split(self.test), shares, strict=True):
            plan.carry_out(child, share)


@dataclass(frozen=True)
class Planner:
    """Plans a node's subtree. The settings are those of `LookaheadSearch`."""

    columns: Columns
    caution: float
    max_rows: int
    error_weight: float

    def plan(
        self, node: TreeBuilder, bounds: Bounds, outside: np.ndarray, horizon: int, width: int
    ) -> Plan:
        """Choose a node's split by rollouts of ``horizon`` splits, and go on with its children.

        ``outside[s]`` is the most that the rest of the tree gains if the node takes ``s`` splits,
        so a leaf goes to wherever in the tree it does most good.
        """
        limits = node.training.limits
        horizon = min(horizon, len(outside) - 1, 2 ** min(limits.max_depth - node.depth, 16) - 1)
        is_pure = (node.target.y == node.target.y[0]).all()
        if not horizon or is_pure or len(node.rows) < limits.least_rows_to_split:
            return Plan()
        self.columns.ask(node)
        if not len(self.columns.trust):
            return Plan()
        settings = self.max_rows, self.error_weight
        rollouts = Rollouts(self.columns, node, bounds, outside[1 : horizon + 1], *settings)
        rollouts.make(rollouts.best_splits()[:1])
        if not rollouts.made:
            return Plan()
        (greedy,) = rollouts.made.values()
        margin = self._margin(rollouts, greedy)
        rollouts.made[greedy.split] = greedy._replace(score=greedy.score + margin)
        if horizon > 1:
            try_candidates(rollouts)
        best, most, wanted = Plan(), -np.inf, width if greedy.size > 2 else 1
        for rollout in rollouts.leaders():
            plan = self._follow(node, bounds, outside, rollouts, rollout, max(1, width - 1))
            if plan.test is None:
                continue
            score = (plan.gains + outside[: len(plan.gains)])[1:].max()
            score += margin if rollout.split == greedy.split else 0.0
            if score > most:
                best, most = plan, score
            if not (wanted := wanted - 1):
                break
        return best

    def _margin(self, rollouts: Rollouts, greedy: Rollout) -> float:
        """Return what a split must gain over the greedy one: the loss of some average rows."""
        spec = rollouts.spec
        remaining = max(spec["loss"] - greedy.steps["gain"][: greedy.size].sum(), 0.0)
        return float(self.caution * remaining * spec["unit"] / spec["weight"])

    def _follow(
        self,
        node: TreeBuilder,
        bounds: Bounds,
        outside: np.ndarray,
        rollouts: Rollouts,
        rollout: Rollout,
        width: int,
    ) -> Plan:
        """Plan the children of one split. Until a child is planned, its rollout stands for it."""
        test = rollouts.test(rollout.split)
        left = node.goes_left(test)
        if not sides_allowed(left, node.target.weight, node.training.limits):
            return Plan()  # The rollout saw a sample.
        children, plans = node.split(test, left), []
        all_bounds, below = node.child_bounds(children, bounds), rollout.steps[1:]
        steps = [below[(below["side"] == side) & (below["gain"] > -np.inf)] for side in (0, 1)]
        gains = [np.append(0.0, own["gain"].cumsum()) for own in steps]
        for side, child in enumerate(children):
            size = int(np.count_nonzero(below["side"][: rollout.size - 1] == side))
            is_last = child.depth + 1 >= node.training.limits.max_depth
            if size and not (is_last and self.columns.is_fixed):
                # It may turn out to deserve a few more leaves.
                rest, horizon = _beside(outside, gains[1 - side]), size + size // 4 + 2
                plan = self.plan(child, all_bounds[side], rest, horizon, width)
            elif len(steps[side]):  # One split, in case that the rest of the tree can spare it.
                column, bins, gain = steps[side][["column", "bins", "gain"]][0].tolist()
                plan = _join(rollouts.test((column, bins)), gain, Plan(), Plan(), 1)
            else:
                plan = Plan()
            plans.append(plan)
            gains[side] = plan.gains
        return _join(test, rollout.steps["gain"][0], plans[0], plans[1], len(outside) - 1)


def _join(test: Test, gain: float, left: Plan, right: Plan, most: int) -> Plan:
    """Put a split above two plans, and find the best way to share each number of splits."""
    n_left, n_right = len(left.gains), len(right.gains)
    table, rows = np.full((n_left, n_left + n_right), -np.inf), np.arange(n_left)[:, None]
    table[rows, rows + np.arange(1, n_right + 1)] = gain + left.gains[:, None] + right.gains
    table[0, 0] = 0.0
    table = table[:, : most + 1]
    return Plan(table.max(axis=0), test, (left, right), table.argmax(axis=0))


def _beside(outside: np.ndarray, sibling: np.ndarray) -> np.ndarray:
    """Return a child's ``outside``, given its parent's and the gains of its sibling."""
    padded = np.append(outside[1:], np.full(len(sibling), -np.inf))
    totals = np.arange(len(outside) - 1)[:, None] + np.arange(len(sibling))
    return np.max(padded[totals] + sibling, axis=1)
