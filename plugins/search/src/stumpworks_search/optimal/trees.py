"""Between the solver's plans and the trees of the builder."""

import math
from typing import Any

import numpy as np

from stumpworks.toolkit import (
    TIE,
    ColumnTest,
    Limits,
    Target,
    TreeBuilder,
    ask_stumps,
    round_threshold,
)
from stumpworks_search.optimal.kernels.depth_two import CUT, ORDERING
from stumpworks_search.optimal.kernels.layout import Problem
from stumpworks_search.optimal.node import Node
from stumpworks_search.optimal.problem import leaf_cost
from stumpworks_search.optimal.solver import Plan

# Lighter rows could be left on the wrong side of a threshold as a tie.
_LEAST_SHARE = 1e-9


def follow_plan(tree: TreeBuilder, node: Node, plan: Plan | int, columns: list[int]) -> None:
    """Replace a subtree by a plan for the same rows. ``columns`` are those of the orderings."""
    if plan == 2 and node.stump_ordering:
        cutoffs = [math.inf, -math.inf, -math.inf]
        found = node.solve_depth_two(np.array([node.stump_ordering]), cutoffs, np.zeros(1, bool))[0]
        plan = Plan(int(found[ORDERING]), int(found[CUT]), 1, 1)
    if not isinstance(plan, Plan):
        return tree.collapse()
    column, order = columns[plan.ordering], node.orders[plan.ordering]
    values = node.problem.values[plan.ordering]
    is_plain = tree.training.schema.flat_column(column).kind == "number"
    if is_plain and np.isfinite(values[order[[0, -1]]]).all():
        threshold = round_threshold(*values[order[plan.cut - 1 : plan.cut + 1]])
        weight = abs(node.problem.terms[0])
        is_heavier = weight[order[: plan.cut]].sum() > (0.5 + TIE) * weight[order].sum()
        children = tree.split(ColumnTest(column, threshold, missing_left=is_heavier))
    else:
        children = _learn_split(tree, column, order[: plan.cut])
    for child, side in zip(children, (plan.left, plan.right), strict=True):
        if side != 1:
            follow_plan(child, node.keep(child.rows), side, columns)


def _learn_split(tree: TreeBuilder, column: int, rows: np.ndarray) -> list[TreeBuilder]:
    """Part some rows from the others, and return the child that holds them first.

    The ``axis`` stump learns the partition, so that dates, missing values and unseen levels
    follow the rules of any other tree. A plain threshold is made directly, to save its time.
    """
    training, target = tree.training, tree.training.target
    is_chosen = np.zeros((len(target.y), 1))
    is_chosen[rows] = 1
    weight = target.weight
    if weight is not None:
        weight = np.maximum(weight, _LEAST_SHARE * weight[tree.rows].sum())
    limits = Limits(excluded_columns=training.limits.excluded_columns)
    lesson = training.derive(target=Target(is_chosen, "gini", (2,), weight), limits=limits)
    split = next(ask_stumps(lesson, tree.rows, columns=[column]))
    children = tree.split(split.test, split.left)
    return children if is_chosen[children[0].rows[0], 0] else children[::-1]


def prune(tree: TreeBuilder, problem: Problem) -> float:
    """Collapse each subtree that costs no less than a leaf, and return the tree's cost."""
    costs: dict[Any, float] = {}
    for node in reversed(list(tree.walk())):
        cost = leaf_cost(problem, node.rows)
        if node.test is not None:
            as_split = problem.price + sum(costs[child] for child in node.branch.children)
            if as_split < cost - problem.tie:
                cost = as_split
            else:
                node.collapse()
        costs[node.branch] = cost
    return costs[tree.branch]
