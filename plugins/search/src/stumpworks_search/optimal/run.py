"""One run of the optimal search: a good tree first, then the proof."""

import math
from typing import Any

import numpy as np

from stumpworks.toolkit import Threads, Training, TreeBuilder
from stumpworks_search.optimal.cache import Cache
from stumpworks_search.optimal.clock import Stopped
from stumpworks_search.optimal.node import Node
from stumpworks_search.optimal.orderings import list_orderings
from stumpworks_search.optimal.problem import make_problem
from stumpworks_search.optimal.solver import Best, Solver
from stumpworks_search.optimal.trees import follow_plan, prune

# Rows times pairs of orderings: below these, depth 2 takes a fraction of a second, or less time
# than threads would save.
_QUICK, _TINY = 2e8, 1e6
# Subtrees up to this depth are optimised one at a time before the whole tree is.
_LOCAL_DEPTH = 3


class Run:
    """The state of a search, which holds a valid tree whenever it is stopped."""

    def __init__(self, training: Training, max_levels: int, stop: np.ndarray) -> None:
        self.stop, limits = stop, training.limits
        values, self.columns, self.restricted = list_orderings(training, max_levels)
        self.problem, self.unit = make_problem(training, values)
        self.max_depth = min(limits.max_depth, limits.max_leaf_nodes - 1)
        self.budget = limits.max_leaf_nodes
        work = values.size * len(values) if self.max_depth <= 2 else math.inf
        self.is_quick, self.n_threads = work < _QUICK, 1 if work < _TINY else training.n_threads
        self.tree, self.cost = TreeBuilder(training), math.inf
        self.cache = Cache(values.shape[1])
        self.solver: Solver | None = None

    def consider(self, tree: TreeBuilder) -> None:
        """Keep a tree from elsewhere if it is the best so far."""
        if (cost := prune(tree, self.problem)) < self.cost - self.problem.tie:
            self.tree, self.cost = tree, cost

    def compile(self) -> None:
        """Call each kernel on a single row."""
        node = Node(self.problem, np.zeros((len(self.problem.values), 1), np.uint32))
        node.keep(node.orders[0]).cuts(0)
        node.solve_depth_two(node.roots[:0], [0.0] * 3, self.stop)

    def solve(self) -> None:
        """Search to the end, or raise `Stopped`."""
        orders = np.empty(self.problem.values.shape, np.uint32)
        for order, values in zip(orders, self.problem.values, strict=True):
            if self.stop[0]:
                raise Stopped
            order[:] = np.argsort(values)
        root = Node(self.problem, orders)
        with Threads(self.n_threads) as threads:
            for depth in range(2, min(_LOCAL_DEPTH + 1, self.max_depth)):
                self._optimise_subtrees(root, depth, threads)
            solver = Solver(
                root, self.max_depth, {self.budget: math.inf}, self.stop, self.cache, threads
            )
            solver.offer(self.budget, Best(self.cost, (3,), 0))
            self.solver = solver
            solver.solve()

    def adopt_solution(self) -> None:
        """Take the solver's tree, if it found a better one."""
        if self.solver and (best := self.solver.best[self.budget]).plan:
            follow_plan(self.tree, self.solver.node, best.plan, self.columns)
            self.cost = best.cost

    def status(self, finished: bool = False) -> dict[str, Any]:
        """Return the best objective so far, a lower bound, and the gap as a share of the first."""
        solver, tie = self.solver, self.problem.tie
        cost = min(self.cost, solver.best[self.budget].cost) if solver else self.cost
        bound = 0.0
        if solver and not self.restricted:
            bound = cost if finished else solver.lower_bound(self.budget)
        proved = bool(bound >= cost - tie)
        objective = float(cost * self.unit) if cost > tie else 0.0
        return {
            "proved": proved,
            "objective": objective,
            "lower_bound": objective if proved else float(max(bound, 0) * self.unit),
            "gap": 0.0 if proved else float(1 - max(bound, 0) / cost),
        }

    def _optimise_subtrees(self, root: Node, depth: int, threads: Threads) -> None:
        """Replace each largest subtree of at most this depth by the best that fits its place."""
        pending = [self.tree]
        while pending and self.cost > self.problem.tie:
            tree = pending.pop()
            if max(node.depth for node in tree.walk()) - tree.depth > depth:
                pending += tree.children()
                continue
            if self.stop[0]:
                raise Stopped
            room = self.budget - self.tree.branch.count_leaves() + tree.branch.count_leaves()
            node, cost = root.keep(tree.rows), prune(tree, self.problem)
            levels, cutoffs = (
                min(depth, self.max_depth - tree.depth),
                {room: cost + self.problem.tie},
            )
            solver = Solver(node, levels, cutoffs, self.stop, self.cache, threads)
            try:
                solver.solve()
            finally:
                if (best := solver.best[room]).plan and best.cost < cutoffs[room]:
                    follow_plan(tree, node, best.plan, self.columns)
                    self.cost += best.cost - cost
