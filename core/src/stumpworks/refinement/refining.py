"""Which steps of refinement a training run gets."""

import math
from collections.abc import Callable
from operator import itemgetter

import numpy as np

from stumpworks.refinement.alternating_optimisation import AlternatingOptimiser
from stumpworks.refinement.distillation import can_distil, with_synthetic_rows
from stumpworks.refinement.losses import clip_outliers, fitted_losses, row_losses, subtree_loss
from stumpworks.refinement.pruning import prune_leaves, remove_dead_branches
from stumpworks.refinement.rotation import rotate
from stumpworks.refinement.routing import CachedRouting
from stumpworks.tree.builder import Branch, TreeBuilder
from stumpworks.tree.growth import grow_best_first
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

# On fewer rows, a thorough search fits noise unless it is guarded.
_FEW_ROWS = 5000
# A leaf must save the loss of this many average rows.
_LEAF_PRICE = 10
# The search for a shape is for trees that can be read, and needs no more rows than this.
_MAX_LEAVES_RESHAPED = 64
_MAX_ROWS_RESHAPED, _MAX_ROWS_ASKED = 20_000, 2000
_OVERGROWTH = 1.5
_MAX_PASSES = 5
_ROUNDS = 3  # Of regrowth, for the stumps that rotation does not serve.


def refined_tree(training: Training, search: Callable[[Training], Tree]) -> Tree:
    """Find a tree with a search, and improve it as a whole."""
    few_rows = len(training.target.y) < _FEW_ROWS
    # A forest would spread an outlier over its neighbours, and its loss would set a leaf's price.
    clipped = clip_outliers(training.target)
    distils = few_rows and clipped is training.target and can_distil(training)
    studied = with_synthetic_rows(training) if distils else training
    top = TreeBuilder(studied, start := search(studied))
    losses = fitted_losses(studied.target if distils else clipped, *top.leaves())
    size, price = top.branch.count_leaves(), _LEAF_PRICE * float(losses.sum()) / len(losses)
    rng = np.random.default_rng(0)  # Fixed, so that refinement needs no seed to repeat.
    optimiser = AlternatingOptimiser(studied, rng, caution=1.0 if few_rows and not distils else 0.0)
    if few_rows or size > _MAX_LEAVES_RESHAPED:
        optimiser.run(top, _MAX_PASSES)
    else:
        _keep_better(top, _reshaped(top, rng, price), price)
        optimiser.run(top, 1)
    grow_best_first(top, size)
    prune_leaves(top, size, price)
    if training.limits.monotonic_cst is None:
        return _finished(training, top.branch)[1]
    # The steps above ignore the constraints, and bounding the leaves may undo what they gained.
    return min((_finished(training, each) for each in (start, top.branch)), key=itemgetter(0))[1]


def _finished(training: Training, splits: Tree | Branch) -> tuple[float, Tree]:
    """Return the loss and the tree that some splits make of the real rows, within all limits."""
    remove_dead_branches(top := TreeBuilder(training, splits))
    if training.limits.monotonic_cst is not None:
        top.bound_leaves()
    tree = top.build()
    leaves = tree.apply(training.data, training.schema)
    return float(row_losses(training.target, tree.value, leaves).sum()), tree


def _reshaped(top: TreeBuilder, rng: np.random.Generator, price: float) -> TreeBuilder:
    """Return a copy of a tree, with a shape that serves a sample of its rows better."""
    sample = top.training.take(np.sort(rng.permutation(top.rows)[:_MAX_ROWS_RESHAPED]))
    rival = TreeBuilder(CachedRouting.of(sample), top.branch.copy())
    optimiser, size = AlternatingOptimiser(sample, rng, caution=0.0), top.branch.count_leaves()
    if sample.axis_only:
        rotate(rival, rng)
    optimiser.run(rival, 1, _MAX_ROWS_ASKED)
    for _ in range(1 if sample.axis_only else _ROUNDS):
        _keep_better(rival, _regrown(rival, optimiser, size, price), price)
    return rival


def _regrown(
    top: TreeBuilder, optimiser: AlternatingOptimiser, size: int, price: float
) -> TreeBuilder:
    """Grow too many leaves on a copy, let the splits adapt to them, and keep the most useful."""
    trial = top.holding(top.branch.copy())
    grow_best_first(trial, math.ceil(size * _OVERGROWTH))
    optimiser.run(trial, 1, _MAX_ROWS_ASKED)
    prune_leaves(trial, size, price)
    optimiser.run(trial, 1, _MAX_ROWS_ASKED)
    return trial


def _keep_better(node: TreeBuilder, rival: TreeBuilder, price: float) -> None:
    """Give a node its rival's splits if they lose less, at a price for each leaf."""
    old, new = (
        subtree_loss(node.holding(each.branch)) + price * each.branch.count_leaves()
        for each in (node, rival)
    )
    if new < old * (1 - 1e-9):
        node.branch.become(rival.branch)
