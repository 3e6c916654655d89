"""What the leaves hold, and whether a model's rules give its predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from stumpworks.base.calling import seeded_clone
from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.components.constant_leaf import ConstantLeaf
from stumpworks.estimators.parameters import check_number
from stumpworks.plugins.registry import resolve
from stumpworks.tree.leaf_values import count_classes, with_quantiles, with_shrinkage
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

_PREDICTING = frozenset({"predict", "predict_proba", "decision_function"})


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
    if params.leaf_quantile is not None:
        level = check_number("leaf_quantile", params.leaf_quantile, 0, 1)
        if is_monotonic:
            raise ValueError("monotonic_cst cannot be guaranteed with leaf_quantile.")
        tree = with_quantiles(tree, tree.apply(training.data, training.schema), target, level)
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


def follows_rules(model: Any) -> bool:
    """Tell whether the rules of a tree or an ensemble give its predictions.

    It is false for a subclass that overrides ``predict``, ``predict_proba`` or
    ``decision_function``, unless that class sets ``predicts_leaf_values = True``, and for any
    other kind of model. The model need not be fitted.
    """
    for cls in type(model).__mro__:
        if "predicts_leaf_values" in vars(cls):
            return bool(model.predicts_leaf_values)
        if _PREDICTING & vars(cls).keys():
            break
    return False


def predicts_leaf_values(model: Any) -> bool:
    """Tell whether a model `follows_rules` and each of its leaves predicts a constant."""
    if not follows_rules(model):
        return False
    given = getattr(model, "leaf_model_", None) or getattr(model, "leaf_model", "constant")
    return read_leaf_model(given).is_constant


def check_follows_rules(model: Any) -> None:
    """Raise unless `follows_rules`."""
    if not follows_rules(model):
        raise ValueError(
            f"{type(model).__name__} makes its own predictions, so rules, pictures, SQL and the "
            "commands, which read the values in its leaves, would not describe it. If it does "
            "predict those values, set predicts_leaf_values = True on the class."
        )
