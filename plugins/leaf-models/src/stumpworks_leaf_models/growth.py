"""Best-first growth, in which splits are judged by the linear models that they allow."""

from collections.abc import Iterator
from itertools import takewhile

from stumpworks.toolkit import Candidate, TreeBuilder, grow_best_first
from stumpworks_leaf_models.problem import Problem
from stumpworks_leaf_models.regression import Model, Regression, fit_node
from stumpworks_leaf_models.splitting import best_splits


class Growth:
    """The models of a tree's nodes and the gains of their splits, by path, as the tree grows."""

    def __init__(self, problem: Problem, models: dict[str, Model] | None = None) -> None:
        self.problem, self.models, self.gains = problem, models or {}, dict[str, float]()

    def grow(self, top: TreeBuilder, max_leaves: int | None = None) -> list[TreeBuilder]:
        """Split the leaves below a node, and return those that it ends with."""
        return grow_best_first(top, max_leaves, self._select)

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

    def _select(self, node: TreeBuilder) -> Candidate | None:
        if (best := next(self.splits(node, self.fit(node)), None)) is None:
            return None
        self.gains[node.path] = best.gain
        return best._replace(gain=best.gain / node.target.total_weight)
