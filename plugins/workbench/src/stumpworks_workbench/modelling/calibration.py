"""Calibration as the commands and the recipe ask for it."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench.modelling.parts import is_calibrated

_GROUPS = {"rule": "leaf", "class": "class", "all": None}


def calibrate_rows(
    model: Any, X: Any, y: np.ndarray, entities: Any, is_ordered: bool, weight: Any = None
) -> None:
    """Calibrate on rows whose labels are all real, whether or not training had them."""
    model.calibrate(
        X,
        y,
        sample_weight=weight if is_classifier(model) else None,
        cv_groups=entities,
        time=np.arange(len(y)) if is_ordered else None,
        classes=y if is_classifier(model) else None,
    )


def calibrator_for(model: Any, alpha: float | None, calibrate_by: str | None) -> Any:
    """Wrap an estimator, or reuse a calibrated model, with any settings that the user gave."""
    if not is_classifier(model) and not is_regressor(model):
        raise ValueError(f"A {type(model).__name__} has no target, so it cannot be calibrated.")
    if calibrate_by == "class" and is_regressor(model):
        raise ValueError("A numeric target has no classes. Pass --calibrate-by rule or all.")
    if is_classifier(model) and not is_calibrated(model):
        model = ConformalClassifier(model, never_empty=True)
    elif not is_calibrated(model):
        model = ConformalRegressor(model)
    if calibrate_by not in (None, *_GROUPS):
        raise ValueError(f"calibrate_by is 'rule', 'class' or 'all'; got {calibrate_by!r}.")
    if calibrate_by:
        model.set_params(groups=_GROUPS[calibrate_by])
    return model.set_params(alpha=alpha or model.alpha)
