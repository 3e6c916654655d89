"""Best-first growth, in which splits are judged by the linear models that they allow."""

import math
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import Candidate, TreeBuilder, grow_best_first
from stumpworks_leaf_models.problem import Problem
from stumpworks_leaf_models.regression import TERM_PRICE, Model, Regression, fit_node
from stumpworks_leaf_models.splitting import best_splits

# A split is a finalist if its estimated gain is at least this share of the best one's.
_CLOSE = 0.5


class _Finalists(NamedTuple):
    """A leaf's best splits, with the rows on which they are compared and the noise of those."""

    splits: list[Candidate]
    rows: np.ndarray
    dispersion: float
    tie: float


class Growth:
    """The models of a tree's nodes and the gains of their splits, by path, as the tree grows."""

    def __init__(self, problem: Problem, models: dict[str, Model] | None = None) -> None:
        self.problem, self.models, self.gains = problem, models or {}, dict[str, float]()
        self._finalists, self._fits = dict[str, _Finalists](), dict[str, Regression]()

    def grow(self, top: TreeBuilder, max_leaves: int | None = None) -> list[TreeBuilder]:
        """Split the leaves below a node, and return those that it ends with."""
        leaves = grow_best_first(top, max_leaves, self._select, self._estimate_gain)
        self._finalists, self._fits = {}, {}
        return leaves

    def model(self, node: TreeBuilder) -> Model:
        """Return the model of a node whose parent has one. Without rows, it is the parent's."""
        if node.path not in self.models and len(node.rows):
            self.fit(node)
        return self.models.setdefault(node.path, self.models.get(node.path[:-1]))  # type: ignore[arg-type]

    def fit(self, node: TreeBuilder) -> Regression:
        """Fit a node's model, and keep it."""
        fit = fit_node(self.problem, node.rows, self.models.get(node.path[:-1]))
        self.models[node.path] = fit.model
        return fit

    def splits(self, node: TreeBuilder, fit: Regression) -> Iterator[Candidate]:
        """Yield `best_splits` while they meet ``min_impurity_decrease``."""
        problem = self.problem
        least = problem.training.limits.min_impurity_decrease * problem.training.target.total_weight
        least *= problem.weight_unit * (1 if problem.family.link == "identity" else 2)
        return takewhile(lambda split: split.gain >= least, best_splits(problem, node, fit))

    def _estimate_gain(self, node: TreeBuilder) -> float:
        """Find a leaf's finalists, and return the best one's gain; 0 if it has none."""
        fit = self._fits.pop(node.path, None) or self.fit(node)
        if not (splits := list(islice(self.splits(node, fit), self.problem.n_candidates))):
            return 0.0
        splits = [each for each in splits if each.gain >= _CLOSE * splits[0].gain]
        self._finalists[node.path] = _Finalists(
            splits, fit.rows, fit.dispersion, fit.basis.least_gain
        )
        mantissa, exponent = math.frexp(splits[0].gain)
        # In single precision, so that rounding noise breaks no tie.
        self.gains[node.path] = math.ldexp(np.float32(mantissa), exponent)
        return self.gains[node.path]

    def _select(self, node: TreeBuilder) -> Candidate | None:
        """Return the finalist whose sides' models cost least.

        The estimates saw only the node's own terms, but a side may clip its terms anew.
        """
        if (finalists := self._finalists.pop(node.path, None)) is None:
            return None
        (splits, rows, dispersion, tie), least = finalists, np.inf
        best, places, self._fits = splits[0], node.rows.searchsorted(rows), {}
        for split in splits if len(splits) > 1 else ():
            left, parent = split.left[places], self.models[node.path]
            fits = [fit_node(self.problem, rows[side], parent) for side in (left, ~left)]
            prices = sum(TERM_PRICE * dispersion * len(fit.model.terms) for fit in fits)
            if (cost := sum(fit.model.deviance for fit in fits) + prices) < least - tie:
                least, best = cost, split
                if len(rows) == len(node.rows):
                    self._fits = {node.path + "l": fits[0], node.path + "r": fits[1]}
        self.models |= {path: fit.model for path, fit in self._fits.items()}
        return best
