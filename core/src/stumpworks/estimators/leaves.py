"""The ``leaf_model`` parameter, and whether a model's rules give its predictions."""

from typing import Any

from stumpworks.base.calling import seeded_clone
from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.components.constant_leaf import ConstantLeaf
from stumpworks.plugins.registry import find_registered

_PREDICTING = frozenset({"predict", "predict_proba", "decision_function"})


def read_leaf_model(given: Any, seed: int | None = None) -> BaseLeafModel:
    """Return an unfitted leaf model, from a name or an instance."""
    if isinstance(given, str):
        is_default = given == "constant"  # It does not depend on what is installed.
        given = ConstantLeaf() if is_default else find_registered("leaf_model", given).load()()
    if not isinstance(given, BaseLeafModel):
        raise TypeError(f"leaf_model takes a name or an instance of BaseLeafModel; got {given!r}.")
    return seeded_clone(given, seed)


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
    return follows_rules(model) and _leaf_model_of(model).is_constant


def check_follows_rules(model: Any) -> None:
    """Raise unless `follows_rules`."""
    if not follows_rules(model):
        raise ValueError(
            f"{type(model).__name__} makes its own predictions, so rules, pictures, SQL and the "
            "commands, which read the values in its leaves, would not describe it. If it does "
            "predict those values, set predicts_leaf_values = True on the class."
        )


def check_predicts_leaf_values(model: Any) -> None:
    """Raise unless `predicts_leaf_values`."""
    check_follows_rules(model)
    if not (leaf_model := _leaf_model_of(model)).is_constant:
        raise ValueError(f"This needs constant leaves, and the leaf model is {leaf_model!r}.")


def _leaf_model_of(model: Any) -> BaseLeafModel:
    fitted = getattr(model, "leaf_model_", None)
    return fitted or read_leaf_model(getattr(model, "leaf_model", "constant"))
