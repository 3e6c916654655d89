"""A tree's probabilities, updated by the held-out rows of each leaf."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import gammaln

# What a training row may be worth beside a held-out one. It chose the splits, so never more.
_WORTH = 2.0 ** -np.arange(0, 12, 0.5)
# If the held-out rows are nearly pure, the worth falls to nothing, and one row would make a leaf
# certain. So a leaf's prior counts as at least this many rows, if it has them.
_LEAST_PRIOR_ROWS = 10
# A shrunk or distilled leaf also rests on rows outside it, which count as this many.
_BORROWED_ROWS = 150
# The share of the tree's own probability that keeps apart the leaves that pooling made equal.
_OWN_SHARE = 0.01
_DOUBTS = np.arange(200) / 200


@dataclass(frozen=True)
class LeafProbabilities:
    """The posterior mean of each leaf's class shares, under a Dirichlet prior from training."""

    method: ClassVar[str] = "leaf"
    table: np.ndarray

    @classmethod
    def fit(cls, tree: Any, own: np.ndarray, counts: np.ndarray, ordered: int | None) -> Self:
        """Shrink held-out counts towards the tree's probabilities.

        The worth of a training row maximises the marginal likelihood of the counts (empirical
        Bayes), so it is low if the tree overfits, was weighted, or meets other rows now.

        Parameters
        ----------
        tree : Tree
            The fitted tree.
        own, counts : ndarray of shape (nodes, classes)
            The tree's probabilities, and the held-out rows.
        ordered : int or None
            The class whose probability must rank the leaves as the tree's own does.
        """
        leaves = np.flatnonzero(tree.is_leaf)
        n_training = tree.n_samples[leaves, None] + _BORROWED_ROWS * tree.is_adjusted
        held = counts[leaves]
        # One row's worth of the root's shares, so that no leaf rules a class out.
        root = (own[0] * tree.n_samples[0] + 1) / (tree.n_samples[0] + own.shape[1])
        prior = own[leaves] * n_training + root
        worth = max(_WORTH, key=lambda each: _log_evidence(each * prior, held))
        least = np.minimum(1, _LEAST_PRIOR_ROWS / prior.sum(axis=1, keepdims=True))
        posterior = np.maximum(worth, least) * prior + held
        weight = posterior.sum(axis=1)
        table = own.copy()
        table[leaves] = posterior / weight[:, None]
        if ordered is not None:
            table[leaves] = _in_order(table[leaves], weight, own[leaves, ordered], ordered)
        return cls(table)

    @classmethod
    def from_folds(cls, own: np.ndarray, predictions: np.ndarray, y: np.ndarray) -> Self:
        """Mix the tree's probabilities with the root's, as much as suits out-of-fold predictions.

        The folds' trees have other leaves, so all that they tell is how often a leaf misleads.
        """
        rows = np.flatnonzero(y < own.shape[1])
        sure, blind = predictions[rows, y[rows]], own[0, y[rows]]
        mixed = np.outer(1 - _DOUBTS, sure) + np.outer(_DOUBTS, blind)
        likelihood = np.log(mixed + 1e-12).sum(axis=1)
        # The least within a standard error of the best, since the folds' trees err a little more.
        doubt = _DOUBTS[np.argmax(likelihood >= likelihood.max() - 0.5)]
        return cls((1 - doubt) * own + doubt * own[0])

    def predict(self, own: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        """Return the probabilities of rows in these leaves."""
        return self.table.take(leaves, axis=0)

    def check(self, n_nodes: int, n_classes: int) -> None:
        """Raise unless a table from a file fits the tree."""
        table = self.table
        if table.shape != (n_nodes, n_classes) or table.min() < 0:
            raise ValueError("its calibrated probabilities do not fit its tree")
        if not np.allclose(table.sum(axis=1), 1):
            raise ValueError("its calibrated probabilities do not sum to 1")


def _log_evidence(prior: np.ndarray, counts: np.ndarray) -> float:
    """Return the Dirichlet-multinomial log likelihood, up to a constant."""
    totals = prior.sum(axis=1)
    by_class = gammaln(prior + counts) - gammaln(prior)
    return float(by_class.sum() - (gammaln(totals + counts.sum(axis=1)) - gammaln(totals)).sum())


def _in_order(shares: np.ndarray, weight: np.ndarray, own: np.ndarray, column: int) -> np.ndarray:
    """Make one class's share a strictly increasing function of ``own``, by isotonic regression."""
    from scipy.optimize import isotonic_regression  # Slow to import, and seldom needed.

    rank = np.unique(own, return_inverse=True)[1]
    totals = np.bincount(rank, weight)
    means = np.bincount(rank, weight * shares[:, column]) / totals
    chosen = (1 - _OWN_SHARE) * isotonic_regression(means, weights=totals).x[rank]
    chosen += _OWN_SHARE * own
    others = np.delete(shares, column, axis=1)
    others = others / others.sum(axis=1, keepdims=True) * (1 - chosen)[:, None]
    return np.insert(others, column, chosen, axis=1)
