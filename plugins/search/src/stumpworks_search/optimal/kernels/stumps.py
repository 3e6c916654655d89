"""The best stump of one ordering, on one side of a threshold.

Each scan returns the best score without the limits on leaves, and the best score within them.
Neither is less than the score of a leaf.
"""

import numpy as np

from stumpworks.toolkit import inlined, kernel
from stumpworks_search.optimal.kernels.layout import (
    CLASSES,
    LEFT,
    SIGNED,
    Array,
    Cells,
    Problem,
    Scratch,
)

Scores = tuple[float, float]


@kernel
def solve_side(
    problem: Problem, cells: Cells, scratch: Scratch, side: int, base: float, bounds: Array
) -> tuple[float, float, int]:
    """Replace each finite bound by the cost of that ordering's best stump, without the limits.

    Return the least of those, the least cost within the limits, and the ordering of the latter.
    """
    for term in range(len(scratch.totals)):
        scratch.totals[term] = 0
        for cell in range(cells.starts[1]):
            scratch.totals[term] += _share(scratch.left[term], cells.sums[term], cell, side)
    bound, cost, chosen = np.inf, np.inf, 0
    for ordering in range(len(bounds)):
        if bounds[ordering] < np.inf:
            relaxed, allowed = _scan(problem, cells, scratch, ordering, side)
            fixed = base + (problem.price if ordering else 0.0)
            bounds[ordering] = fixed - relaxed
            if fixed - allowed < cost - problem.tie:
                chosen = ordering
            bound, cost = min(bound, fixed - relaxed), min(cost, fixed - allowed)
    return bound, cost, chosen


@inlined
def _scan(problem: Problem, cells: Cells, scratch: Scratch, ordering: int, side: int) -> Scores:
    start, stop = cells.starts[ordering], cells.starts[ordering + 1]
    left, whole = scratch.left[0][start:stop], cells.sums[0][start:stop]
    last = len(scratch.totals) - 1
    left_last, whole_last = scratch.left[last][start:stop], cells.sums[last][start:stop]
    if problem.kind == SIGNED:
        return _scan_signed(left, whole, side, scratch.totals[0])
    if problem.kind == CLASSES:
        labels, is_last = cells.labels[start:stop], cells.is_last[start:stop]
        weights, counts = (left, whole), (left_last, whole_last)
        return _scan_classes(problem, scratch, labels, is_last, weights, counts, side)
    if last == 1:
        return _scan_mean(left, whole, left_last, whole_last, side, scratch)
    return _scan_means(problem, cells, scratch, start, stop, side)


@inlined
def _share(left: Array, whole: Array, cell: int, side: int) -> int:
    return left[cell] if side == LEFT else whole[cell] - left[cell]


@inlined
def _is_allowed(problem: Problem, totals: Array, weight: int, count: int) -> bool:
    return (
        min(count, totals[-1] - count) >= problem.min_rows_leaf
        and min(weight, totals[0] - weight) >= problem.min_weight_leaf
        and totals[-1] >= problem.min_rows_split
    )


@inlined
def _scan_signed(left: Array, whole: Array, side: int, total: int) -> Scores:
    """For two classes, the best threshold is where the running sum is highest or lowest."""
    running = highest = lowest = 0
    for cell in range(len(left)):
        running += _share(left, whole, cell, side)
        highest, lowest = max(highest, running), min(lowest, running)
    score = float(max(2 * highest - total, total - 2 * lowest))
    return score, score


@inlined
def _scan_classes(
    problem: Problem,
    scratch: Scratch,
    labels: Array,
    is_last: Array,
    weights: tuple[Array, Array],
    counts: tuple[Array, Array],
    side: int,
) -> Scores:
    """Track the heaviest class, which only gains as cells are added, from each end in turn."""
    running, prefix, heaviest = scratch.running, scratch.heaviest, 0
    running[:] = 0
    for cell in range(len(labels)):
        running[labels[cell]] += _share(weights[0], weights[1], cell, side)
        heaviest = max(heaviest, running[labels[cell]])
        prefix[cell] = heaviest * is_last[cell]
    running[:] = 0
    relaxed = allowed = heaviest
    heaviest = weight = count = 0
    for step in range(len(labels)):
        cell = max(len(labels) - 1 - step, 0)  # Spares the test for a negative index.
        score, share = prefix[cell] + heaviest, _share(weights[0], weights[1], cell, side)
        relaxed = max(relaxed, score)
        if problem.limited:
            if score > allowed and _is_allowed(problem, scratch.totals, weight, count):
                allowed = score
            weight, count = weight + share, count + _share(counts[0], counts[1], cell, side)
        running[labels[cell]] += share
        heaviest = max(heaviest, running[labels[cell]])
    return float(relaxed), float(allowed if problem.limited else relaxed)


@inlined
def _scan_mean(
    left: Array, whole: Array, left_sums: Array, whole_sums: Array, side: int, scratch: Scratch
) -> Scores:
    """For one target and no limits, take the running sums first, and the gains as vectors."""
    weights, sums, total = scratch.prefixes[0], scratch.prefixes[1], scratch.totals[0]
    mean, weight, running = scratch.totals[1] / total, 0, 0
    for cell in range(len(left)):
        weight += _share(left, whole, cell, side)
        running += _share(left_sums, whole_sums, cell, side)
        weights[cell], sums[cell] = weight, running
    best = 0
    for cell in range(len(left)):
        deviation = sums[cell] - weights[cell] * mean
        product = weights[cell] * (total - weights[cell])
        gain = deviation * deviation / (product if product > 0 else np.inf)
        # Positive floats are in the order of their bits, and only integers' maxima are vectorised.
        best = max(best, np.float64(gain).view(np.int64))  # type: ignore[assignment]
    score = (mean * mean + np.int64(best).view(np.float64)) * total
    return score, score


@inlined
def _scan_means(
    problem: Problem, cells: Cells, scratch: Scratch, start: int, stop: int, side: int
) -> Scores:
    running, totals = scratch.running, scratch.totals
    n_terms, total = len(totals), totals[0]
    targets = range(1, n_terms - problem.limited)
    running[:] = 0
    leaf = relaxed = allowed = 0.0
    for term in targets:
        leaf += float(totals[term]) * totals[term] / total
    for cell in range(start, stop):
        for term in range(n_terms):
            running[term] += _share(scratch.left[term], cells.sums[term], cell, side)
        weight, squares = running[0], 0.0
        for term in targets:
            deviation = running[term] - weight * (totals[term] / total)
            squares += deviation * deviation
        product = float(weight) * float(total - weight)
        if squares > allowed * product and product > 0:
            relaxed = max(relaxed, squares / product)
            if not problem.limited or _is_allowed(problem, totals, weight, running[n_terms - 1]):
                allowed = squares / product
    return leaf + relaxed * total, leaf + allowed * total
