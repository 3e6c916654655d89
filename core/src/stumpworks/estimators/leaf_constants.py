"""Whether a model predicts what its leaves hold, on which rules, pictures and exports rest."""

from typing import Any

_PREDICTING = frozenset({"predict", "predict_proba", "decision_function"})


def predicts_leaf_values(model: Any) -> bool:
    """Tell whether the predictions of a tree or an ensemble are given by its leaves' constants.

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


def check_predicts_leaf_values(model: Any) -> None:
    """Raise unless `predicts_leaf_values`."""
    if not predicts_leaf_values(model):
        raise ValueError(
            f"{type(model).__name__} makes its own predictions, so rules, pictures, SQL and the "
            "commands, which read the values in its leaves, would not describe it. If it does "
            "predict those values, set predicts_leaf_values = True on the class."
        )
