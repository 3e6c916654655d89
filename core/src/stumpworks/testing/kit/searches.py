"""Checks of a search: its trees keep the limits, and describe the rows that reach them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stumpworks.base.search import BaseSearch
from stumpworks.data.modalities import Modalities
from stumpworks.testing.cases import ReferenceCase, tree_for
from stumpworks.testing.check import require


@dataclass(frozen=True, eq=False)
class SearchTrial:
    """A search, with data for one of its tasks and data types."""

    search: BaseSearch
    task: str
    data_type: str
    X: Any
    y: np.ndarray

    def case(self, **params: Any) -> ReferenceCase:
        """Return a small tree of the search, with the data."""
        model = tree_for(self.task, search=self.search, max_depth=2).set_params(**params)
        return ReferenceCase(model, Modalities(**{self.data_type: self.X}), self.y)

    def fit(self, name: str, value: Any) -> Any:
        """Fit a tree with a parameter, or return None if the search refuses that by its name."""
        try:
            return self.case(**{name: value}).fit_model()
        except ValueError as error:
            if name not in str(error):
                raise
        return None


def check_limits(trial: SearchTrial) -> None:
    """Check that each limit on the tree's size is kept, or else refused by name."""
    n_rows = len(trial.y)
    holds: list[tuple[str, Any, Any]] = [
        ("max_depth", 1, lambda tree: len(tree.layers) <= 2),
        ("max_leaf_nodes", 1, lambda tree: len(tree) == 1),
        ("max_leaf_nodes", 3, lambda tree: tree.is_leaf.sum() <= 3),
        ("min_samples_leaf", n_rows // 3, lambda tree: tree.n_samples.min() >= n_rows // 3),
        ("min_samples_split", n_rows, lambda tree: len(tree) <= 3),
        ("min_weight_fraction_leaf", 0.4, lambda tree: tree.weight.min() >= 0.399 * n_rows),
    ]
    for name, value, is_kept in holds:
        model = trial.fit(name, value)
        require(
            model is None or is_kept(model.tree_),
            f"The tree breaks {name}={value}. Keep training.limits, or raise a ValueError that "
            "names the parameter.",
        )


def check_statistics(trial: SearchTrial) -> None:
    """Check that every leaf has rows, and that its size and weight are theirs."""
    case, weight = trial.case(), 1.0 + np.arange(len(trial.y)) % 3
    model = case.model.fit(case.X, case.y, weight)
    tree, leaves = model.tree_, model.apply(case.X)
    sizes, weights = (np.bincount(leaves, each, len(tree)) for each in (None, weight))
    require(sizes[tree.is_leaf].all(), "No training row reaches a leaf. Collapse its parent.")
    require(
        np.array_equal(sizes, tree.n_samples * tree.is_leaf)
        and np.allclose(weights, tree.weight * tree.is_leaf),
        "The leaves' statistics are not those of the training rows. Put the splits in "
        "TreeBuilder(training, tree), and return its build().",
    )


def check_constant_target(trial: SearchTrial) -> None:
    """Check that targets that are all alike give one leaf."""
    case = trial.case()
    model = case.model.fit(case.X, trial.y[np.zeros(len(trial.y), int)])
    require(len(model.tree_) == 1, "It splits rows whose targets are all alike. Return one leaf.")


CHECKS = (check_limits, check_statistics, check_constant_target)
