"""A set of rows, with the compiled searches of its first two levels."""

from typing import Self

import numpy as np

from stumpworks_search.optimal.kernels.cells import fill_cells, keep_rows
from stumpworks_search.optimal.kernels.depth_two import CUTOFF, list_cuts, solve_depth_two
from stumpworks_search.optimal.kernels.layout import LEFT, Cells, Problem, Scratch
from stumpworks_search.optimal.kernels.stumps import solve_side


class Node:
    """Some rows of a problem, sorted by each ordering.

    Attributes
    ----------
    leaf_cost, stump_cost : float
        The cost of one leaf, and the least cost of at most two.
    stump_bound : float
        The latter, without the limits on leaves.
    stump_ordering : int
        The ordering of the best stump; 0 if none is better than a leaf.
    roots : ndarray
        The orderings to split by, those with the best stumps first.
    """

    def __init__(self, problem: Problem, orders: np.ndarray) -> None:
        self.problem, self.orders = problem, orders
        count, size = len(orders), orders.size
        self.cells = Cells(
            orders=orders,
            of_row=np.empty(problem.values.shape, np.uint32),
            starts=np.empty(count + 1, np.int64),
            labels=np.empty(size, np.uint32),
            is_last=np.empty(size, np.uint8),
            sums=np.empty((len(problem.terms), size), np.int64),
        )
        fill_cells(problem, self.cells, np.empty(problem.n_classes + 1, np.int64))
        base, costs = problem.base.take(orders[0]).sum(), np.zeros(count)
        found = solve_side(problem, self.cells, self._scratch(self.cells.sums), LEFT, base, costs)
        self.stump_bound, self.stump_cost, self.stump_ordering = found
        self.leaf_cost = float(costs[0])
        gains = np.rint((costs[1:] - self.leaf_cost) / problem.tie)
        self.roots = np.argsort(gains, kind="stable") + 1

    def keep(self, rows: np.ndarray) -> Self:
        """Return the node of some of these rows."""
        is_kept = np.zeros(len(self.problem.base), np.uint8)
        is_kept[rows] = 1
        kept = np.empty(len(self.orders) * len(rows) + 1, np.uint32)
        keep_rows(self.orders, is_kept, kept)
        return type(self)(self.problem, kept[:-1].reshape(len(self.orders), -1))

    def cuts(self, ordering: int) -> tuple[np.ndarray, range]:
        """Return the number of rows left of each threshold, and the places of those allowed."""
        cuts = np.empty(self.orders.shape[1] + 1, np.int64)
        end, first, last = list_cuts(self.problem, self.orders[ordering], ordering, cuts)
        return cuts[: end + 1].copy(), range(first, last + 1)

    def solve_depth_two(
        self, roots: np.ndarray, cutoffs: list[float], stop: np.ndarray
    ) -> list[list[float]]:
        """Return the kernel's result for at most 2, 3 and 4 leaves, given a cutoff for each."""
        (count, n), result = self.orders.shape, np.full((3, 6), np.inf)
        result[:, CUTOFF] = cutoffs
        left = np.empty((len(self.problem.terms), self.cells.starts[-1]), np.int64)
        height = n.bit_length() + 2
        stack = np.empty((height, 2), np.int64), np.empty((height, 2, count))
        by_row = np.empty(n + 1, np.int64), np.empty(n + 1)
        scratch = self._scratch(left)
        solve_depth_two(self.problem, self.cells, scratch, roots, *by_row, *stack, result, stop)
        return result.tolist()

    def _scratch(self, left: np.ndarray) -> Scratch:
        (count, n), n_terms = self.orders.shape, len(left)
        return Scratch(
            left=left,
            filled=np.empty(count, np.int64),
            totals=np.empty(n_terms, np.int64),
            running=np.empty(max(n_terms, self.problem.n_classes), np.int64),
            heaviest=np.empty(n, np.int64),
            prefixes=np.empty((2, n)),
        )
