"""Which steps of refinement a training run gets."""

from collections.abc import Callable

import numpy as np

from stumpworks.refinement.alternating_optimisation import alternate
from stumpworks.refinement.distillation import can_invent_rows, with_invented_rows
from stumpworks.refinement.losses import clip_outliers, fitted_losses
from stumpworks.refinement.proposing import Proposer
from stumpworks.refinement.rebuilding import keep_better, rebuild
from stumpworks.refinement.reshaping import cut_back, remove_dead
from stumpworks.tree.builder import TreeBuilder
from stumpworks.tree.growth import grow_best_first
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

# On fewer rows, a thorough search fits noise unless it is guarded.
_FEW_ROWS = 5000
# A leaf must save the loss of this many average rows.
_LEAF_PRICE = 10
# The search for a shape is for trees that can be read, and needs no more rows than this.
_MAX_LEAVES_REBUILT = 64
_MAX_ROWS_REBUILT = 20_000


def refined_tree(training: Training, search: Callable[[Training], Tree]) -> Tree:
    """Find a tree with a search, and improve it as a whole."""
    few_rows = len(training.target.y) < _FEW_ROWS
    # A forest would spread an outlier over its neighbours, and its loss would set a leaf's price.
    clipped = clip_outliers(training.target)
    invents = few_rows and clipped is training.target and can_invent_rows(training)
    studied = with_invented_rows(training) if invents else training
    top, proposer = TreeBuilder(studied, search(studied)), Proposer(studied)
    losses = fitted_losses(studied.target if invents else clipped, *top.leaves())
    size, price = top.branch.count_leaves(), _LEAF_PRICE * float(losses.sum()) / len(losses)
    caution = 1.0 if few_rows and not invents else 0.0
    alternate(top, proposer, caution)
    grow_best_first(top, size)
    cut_back(top, size, price)
    if not few_rows and size <= _MAX_LEAVES_REBUILT:
        rows = np.sort(proposer.rng.permutation(top.rows)[:_MAX_ROWS_REBUILT])
        rival = TreeBuilder(studied, top.branch.copy(), rows)
        rebuild(rival, proposer, size, price)
        alternate(top.holding(rival.branch), proposer)
        keep_better(top, rival.branch, price)
    remove_dead(top := TreeBuilder(training, top.branch))
    return top.build()
