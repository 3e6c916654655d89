"""The steps of fitting that a tree hands to its search and to its leaf model."""

from dataclasses import replace
from typing import Any

import numpy as np

from stumpworks.base.calling import seeded_clone
from stumpworks.base.leaf_model import BaseLeafModel, ConstantLeaf
from stumpworks.base.search import BaseSearch
from stumpworks.estimators.parameters import check_number
from stumpworks.plugins.registry import resolve
from stumpworks.refinement.refining import refined_tree
from stumpworks.tree.growth import GreedySearch
from stumpworks.tree.leaf_values import count_classes, with_quantiles, with_shrinkage
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree


def read_search(search: Any) -> BaseSearch:
    """Resolve a name or an instance. The default needs no scan of the installed plugins."""
    return resolve("search", search, BaseSearch, {"greedy": GreedySearch})


def search_tree(
    given: Any, training: Training, refine: bool, leaf_model: BaseLeafModel
) -> tuple[Tree, dict[str, Any]]:
    """Return the tree that a search finds, refined if asked, and the search's report."""
    search = seeded_clone(read_search(given), training.seed)
    stumps = (each.stump for each in training.stumps)
    constrained = next((s for s in stumps if s is not None and not s.refinable), None)
    if constrained is not None and refine:
        raise ValueError(
            f"refine=True could break the constraints of {constrained!r}. Pass refine=False."
        )
    if (task := training.target.custom_task) and not search.serves_any_task:
        raise ValueError(f"search={given!r} does not serve the task {task!r}.")
    if not search.keeps_constraints:
        if training.limits.monotonic_cst is not None:
            raise ValueError(f"search={given!r} cannot be combined with monotonic_cst.")
        if constrained is not None:
            raise ValueError(f"search={given!r} could break the constraints of {constrained!r}.")

    def find(rows: Training) -> Tree:
        if not isinstance(tree := search.search(rows), Tree):
            raise TypeError(
                f"{type(search).__name__}.search must return a Tree, as TreeBuilder.build does; "
                f"it returned {type(tree).__name__}."
            )
        return tree

    if not refine and type(search) is GreedySearch and (grown := leaf_model.grow(training)):
        return grown, {}
    if (refine or search.defers_to_leaves) and (refined := leaf_model.refine(training, find)):
        return refined, {}
    if refine:  # The search's report would be of other rows, and of another tree.
        return refined_tree(training, find), {}
    return find(training), dict(getattr(search, "report_", {}))


def read_leaf_model(given: Any, seed: int | None = None) -> BaseLeafModel:
    """Return an unfitted leaf model, from a name or an instance."""
    return seeded_clone(
        resolve("leaf_model", given, BaseLeafModel, {"constant": ConstantLeaf}), seed
    )


def choose_leaf_model(params: Any, seed: int) -> BaseLeafModel:
    """Return an estimator's unfitted leaf model, if its task and other parameters allow it."""
    leaf_model = read_leaf_model(params.leaf_model, seed)
    if type(leaf_model) is ConstantLeaf:
        return leaf_model
    if (task := params.task_.name) not in leaf_model.tasks:
        raise ValueError(f"The leaf model {leaf_model!r} does not serve {task}.")
    conflicts = {
        "monotonic_cst": params.monotonic_cst is not None,
        "leaf_quantile": params.leaf_quantile is not None,
        "ccp_alpha": params.ccp_alpha and not leaf_model.is_constant,
        "shrinkage": params.shrinkage and not leaf_model.is_constant,
        "prune_useless_leaves": params.prune_useless_leaves and not leaf_model.is_constant,
    }
    for name, applies in conflicts.items():
        if applies:
            raise ValueError(f"{name} cannot be combined with the leaf model {leaf_model!r}.")
    return leaf_model


def with_leaf_values(params: Any, tree: Tree, training: Training) -> Tree:
    """Give the nodes the values that an estimator's parameters and leaf model ask for."""
    target, is_monotonic = training.target, training.limits.monotonic_cst is not None
    if is_monotonic:
        _check_monotonic(params)
    if params.leaf_quantile is not None:
        quantile = check_number("leaf_quantile", params.leaf_quantile, 0, 1)
        tree = with_quantiles(tree, tree.apply(training.data, training.schema), target, quantile)
    if (value := params.leaf_model_.node_values(tree, training)) is not tree.value:
        if np.shape(value) != tree.value.shape or not np.isfinite(value).all():
            raise ValueError(
                f"{type(params.leaf_model_).__name__}.node_values must return finite numbers, in "
                f"the shape {tree.value.shape}; it returned the shape {np.shape(value)}."
            )
        tree = replace(tree, value=np.array(value, np.float64), is_adjusted=True)
    if params.shrinkage:
        tree = with_shrinkage(tree, params.shrinkage)
    if is_monotonic:
        tree = replace(tree, is_adjusted=True)
    if target.n_classes and (tree.is_adjusted or target.weight is not None):
        leaves = tree.apply(training.data, training.schema, training.n_threads)
        tree = replace(tree, counts=count_classes(tree, leaves, target))
    return tree


def _check_monotonic(params: Any) -> None:
    if params.leaf_quantile is not None:
        raise ValueError("monotonic_cst cannot be guaranteed with leaf_quantile.")
    # These read the values of inner nodes, which only greedy growth keeps within bounds.
    if params.refine or type(read_search(params.search)) is not GreedySearch:
        for name in "ccp_alpha", "shrinkage", "prune_useless_leaves":
            if getattr(params, name):
                raise ValueError(f"monotonic_cst with {name} needs the greedy search, unrefined.")
