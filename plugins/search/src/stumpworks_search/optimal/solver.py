"""Branch and bound over the thresholds of a node's root, for several leaf budgets at once."""

import math
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import Threads
from stumpworks_search.optimal.cache import Cache
from stumpworks_search.optimal.clock import Stopped
from stumpworks_search.optimal.kernels.depth_two import BOUND, COST, CUT, LEFT_LEAVES, ORDERING
from stumpworks_search.optimal.node import Node

ByBudget = dict[int, float]
# A tree's place in the order of a search on one thread, led by its depth. The first wins a tie.
Place = tuple[int, ...]

_ONE_THREAD = Threads(1)


class Plan(NamedTuple):
    """A split that sends the first ``cut`` rows of an ordering left, and what is on each side.

    A side that is a number stands for the best tree of at most that many leaves: 1 or 2.
    """

    ordering: int
    cut: int
    left: "Plan | int"
    right: "Plan | int"


class Best(NamedTuple):
    """The best tree so far. Its plan is 0 if it came from elsewhere."""

    cost: float
    place: Place
    plan: Plan | int


class Interval(NamedTuple):
    """The thresholds between two solved ones, with lower bounds on the cost of each side."""

    rank: int  # Of the ordering, among the node's roots.
    low: int
    high: int
    left: ByBudget
    right: ByBudget


class Solver:
    """Finds a node's best tree for each leaf budget, unless that costs its cutoff or more.

    Depths are searched in turn. Lower bounds ignore the limits on leaves, so that they hold for
    any superset of the rows: that is what lets a solved threshold rule out its neighbours.

    Attributes
    ----------
    best, bounds : dict
        By budget, the best tree and a lower bound on the cost.
    """

    def __init__(
        self,
        node: Node,
        max_depth: int,
        cutoffs: ByBudget,
        stop: np.ndarray,
        cache: Cache,
        threads: Threads = _ONE_THREAD,
    ) -> None:
        self.node, self.cutoffs, self.stop, self.threads = node, cutoffs, stop, threads
        self.cache = cache
        self.max_depth = min(max_depth, max(cutoffs) - 1, node.orders.shape[1] - 1)
        self.price, self.tie = node.problem.price, node.problem.tie
        self.best = dict.fromkeys(cutoffs, Best(node.leaf_cost, (0,), 1))
        self.bounds = {k: node.stump_bound if k > 1 else node.leaf_cost for k in cutoffs}
        self.depth, self._open, self._lock = 1, list[Interval](), threading.Lock()
        for budget in cutoffs.keys() - {1}:
            self.offer(budget, Best(node.stump_cost, (1,), 2))

    def solve(self) -> "Solver":
        """Run to the end, or raise `Stopped`."""
        budgets = list(self.cutoffs)
        for depth in range(2, self.max_depth + 1):
            budgets = [k for k in budgets if k > depth]
            for k in [k for k in budgets if depth * self.price >= self._cutoff(k, (depth,))]:
                self.bounds[k] = min(self.bounds[k], depth * self.price)
                budgets.remove(k)
            if not budgets:
                break
            self._search_two_levels(budgets) if depth == 2 else self._search(depth, budgets)
        return self

    def offer(self, budget: int, tree: Best) -> None:
        """Keep a tree if it is the best so far."""
        with self._lock:
            if tree.cost < self._cutoff(budget, tree.place):
                self.best[budget] = tree

    def lower_bound(self, budget: int) -> float:
        """Return what is known of the least cost, while the search runs or after it stopped."""
        depth, intervals = self.depth, self._open
        if depth < self.max_depth or not intervals:
            return min(self.best[budget].cost, self.price)
        pairs = _pairs(budget, depth)
        return min(self.best[budget].cost, *(self._bound(each, pairs) for each in intervals))

    def _cutoff(self, budget: int, place: Place) -> float:
        best = self.best[budget]
        return min(self.cutoffs[budget], best.cost + self.tie * (1 if place < best.place else -1))

    def _lower(self, budget: int, bound: float) -> None:
        with self._lock:
            self.bounds[budget] = min(self.bounds[budget], bound)

    def _map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        results = self.threads.map(function, items)
        if self.stop[0]:
            raise Stopped
        return results

    def _search_two_levels(self, budgets: list[int]) -> None:
        def search(share: slice) -> None:
            place, cutoffs = (2, share.start), [-math.inf] * 3
            for k in budgets:
                cutoffs[min(k, 4) - 2] = max(cutoffs[min(k, 4) - 2], self._cutoff(k, place))
            result = self.node.solve_depth_two(self.node.roots[share], cutoffs, self.stop)
            for k in budgets:
                found = result[min(k, 4) - 2]
                self._lower(k, found[BOUND])
                if found[COST] < math.inf:
                    ordering, cut, left = (int(found[i]) for i in (ORDERING, CUT, LEFT_LEAVES))
                    plan = Plan(ordering, cut, left, min(k, 4) - left)
                    self.offer(k, Best(found[COST], place, plan))

        count = len(self.node.roots)
        step = max(1, count // (4 * self.threads.count - 3))
        self._map(search, [slice(i, i + step) for i in range(0, count, step)])

    def _search(self, depth: int, budgets: list[int]) -> None:
        """Bisect every open interval in rounds, so that all orderings are seen early."""
        pairs = {k: _pairs(k, depth) for k in budgets}
        cuts = [self.node.cuts(ordering) for ordering in self.node.roots]
        nothing = {leaves: 0.0 for each in pairs.values() for pair in each for leaves in pair}
        ends = [len(each) - 1 for each, _ in cuts]
        intervals = [Interval(i, 0, end, nothing, nothing) for i, end in enumerate(ends) if end > 1]
        self._open, self.depth, step = intervals, depth, 0
        while self._open:
            halves = self._map(partial(self._bisect, pairs, cuts, (depth, step)), self._open)
            self._open, step = [each for both in halves for each in both], step + 1

    def _bisect(
        self,
        pairs: dict[int, list[tuple[int, int]]],
        all_cuts: list[tuple[np.ndarray, range]],
        stage: Place,
        interval: Interval,
    ) -> list[Interval]:
        """Solve an interval's middle threshold unless it is ruled out, and return its halves."""
        rank, low, high, left_bounds, right_bounds = interval
        place, slack = (*stage, rank, low), {}
        for k, shares in pairs.items():
            cutoff = self._cutoff(k, place) - self.price
            for a, b in shares:
                if left_bounds[a] + right_bounds[b] < cutoff:
                    slack[a, b] = cutoff
                else:
                    self._lower(k, self.price + left_bounds[a] + right_bounds[b])
        if not slack or self.stop[0]:
            return []
        (cuts, allowed), middle = all_cuts[rank], (low + high) // 2
        ordering, cut = int(self.node.roots[rank]), int(cuts[middle])
        # The smaller side goes first. If it is dear enough, the larger may not be needed.
        rows, bounds = np.split(self.node.orders[ordering], [cut]), [left_bounds, right_bounds]
        found, renewed = [dict[int, Best](), dict[int, Best]()], list(bounds)
        first = int(len(rows[1]) < len(rows[0]))
        for side in first, 1 - first:
            # A side's bound also serves the half that lies beyond the middle, if there is one.
            has_half = (high - middle, middle - low)[side] > 1
            other, cutoffs = (bounds if has_half else renewed)[1 - side], dict[int, float]()
            for pair, cutoff in slack.items():
                own, spare = pair[side], cutoff - other[pair[1 - side]]
                if bounds[side][own] < spare:
                    cutoffs[own] = max(cutoffs.get(own, spare), spare)
            if cutoffs:
                solve = partial(self._solve_child, rows[side], stage[0] - 1)
                solved = self.cache.solve(rows[side], stage[0] - 1, cutoffs, solve)
                found[side] = {k: each.best for k, each in solved.items()}
                better = {k: max(each.bound, bounds[side][k]) for k, each in solved.items()}
                renewed[side] = bounds[side] | better
        for k, shares in pairs.items():
            for a, b in shares:
                self._lower(k, self.price + renewed[0][a] + renewed[1][b])
                if middle in allowed and a in found[0] and b in found[1]:
                    left, right = found[0][a], found[1][b]
                    plan = Plan(ordering, cut, left.plan, right.plan)
                    self.offer(k, Best(self.price + left.cost + right.cost, place, plan))
        lower = Interval(rank, low, middle, left_bounds, renewed[1])
        upper = Interval(rank, middle, high, renewed[0], right_bounds)
        return [each for each in (lower, upper) if each.high - each.low > 1]

    def _solve_child(self, rows: np.ndarray, depth: int, cutoffs: ByBudget) -> "Solver":
        return Solver(self.node.keep(rows), depth, cutoffs, self.stop, self.cache).solve()

    def _bound(self, interval: Interval, pairs: list[tuple[int, int]]) -> float:
        return self.price + min(interval.left[a] + interval.right[b] for a, b in pairs)


def _pairs(budget: int, depth: int) -> list[tuple[int, int]]:
    """List the ways to share a leaf budget between the sides of a root."""
    most = 2 ** (depth - 1)
    budget = min(budget, 2 * most)
    return [(a, budget - a) for a in range(max(1, budget - most), min(most, budget - 1) + 1)]
