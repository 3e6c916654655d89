"""The schedule of refinement."""

from dataclasses import replace

import numpy as np

from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.engine.grower import Training, grow_tree
from stumpworks.engine.tree import Tree
from stumpworks.refinement.alternating import P, refit_splits
from stumpworks.refinement.draft import Draft
from stumpworks.refinement.inventing import with_invented_rows
from stumpworks.refinement.proposing import Proposer
from stumpworks.refinement.reshaping import cut_back, regrow, remove_dead, subtree_loss


def grow_refined_tree(training: Training) -> Tree:
    """Grow a tree greedily, and improve it as a whole."""
    stumps = [entrant.stump for entrant in training.entrants if entrant.stump is not None]
    if not all(stump.refinable for stump in stumps):
        return grow_tree(training)
    n_rows, studied = len(training.target.y), training
    if (
        n_rows < P["small"]
        and training.schema.bare_type == DATA_TYPE_TABULAR
        and all(stump.learns_from_invented_rows for stump in stumps)
    ):
        studied = with_invented_rows(training, P["N"])
    root = _improve(studied)
    remove_dead(root, training)
    return root.to_tree(training)


def _improve(training: Training) -> Draft:
    proposer, rows = Proposer(training), np.arange(len(training.target.y))
    start = training
    if P["ent"] and training.target.n_classes:
        start = replace(training, target=replace(training.target, criterion="entropy"))
    best = Draft.of(grow_tree(start))
    _settle(best, proposer)
    size = min(training.limits.max_leaf_nodes, len(rows))
    price = P["pen"] * subtree_loss(best, training, rows) / len(rows)
    cut_back(best, training, size, price)

    def cost(root: Draft) -> float:
        return subtree_loss(root, training, rows) + price * (len(root.nodes()) // 2)

    trial = best
    for _ in range(P["rounds"]):
        trial = trial.copy()
        regrow(trial, proposer, int(size * (1 + P["extra"])))
        _settle(trial, proposer)
        cut_back(trial, training, size, price)
        _settle(trial, proposer)
        best = min(best, trial, key=cost)
    return best


def _settle(root: Draft, proposer: Proposer) -> None:
    training = proposer.training
    loss = subtree_loss(root, training, np.arange(len(training.target.y)))
    for _ in range(P["passes"]):
        fall = refit_splits(root, proposer)
        remove_dead(root, training)
        if fall <= P["tol"] * loss:
            return
