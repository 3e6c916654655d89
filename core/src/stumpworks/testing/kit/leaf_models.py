"""Checks of a leaf model, on a small tree and the data that its offer supplies."""

import numpy as np

from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.constants import DATA_TYPE_TABULAR, MODEL_TYPE_CLF
from stumpworks.testing.cases import ReferenceCase
from stumpworks.testing.check import require
from stumpworks.testing.kit import models


def check_leaf_predictions(case: ReferenceCase) -> None:
    """Check the values' shape, also with missing inputs, and that only listed columns count."""
    model = case.fit_model()
    leaf_model, data, leaves = model.leaf_model_, model.encode(case.X), model.apply(case.X)
    values = [model.tree_.value[leaves]]
    if not leaf_model.is_constant:
        variants, used = [data], leaf_model.used_columns()
        if (table := data.get(DATA_TYPE_TABULAR)) is not None:
            is_used = np.isin(np.arange(table.shape[1]), used) | (used is None)
            variants += [
                data | {DATA_TYPE_TABULAR: np.where(m, table, np.nan)} for m in (False, is_used)
            ]
        values = [leaf_model.predict(each, model.schema_, leaves) for each in variants]
    shape = len(leaves), model.tree_.value.shape[1]
    for value in values:
        require(np.shape(value) == shape, f"predict must return the shape {shape}, rows by slots.")
        require(
            np.isfinite(value).all(), "predict must give finite values, even for missing inputs."
        )
        require(
            model.task_.name != MODEL_TYPE_CLF
            or (value.min() >= 0 and np.allclose(value.sum(axis=1), model.n_outputs_)),
            "A classifier's values must be probabilities that sum to 1.",
        )
    require(
        np.array_equal(values[0], values[-1]), "predict reads a column that used_columns omits."
    )


def check_leaf_rules(case: ReferenceCase) -> None:
    """Check that each leaf is described, and that any contributions sum to the prediction."""
    model = case.fit_model()
    require(
        model.leaf_model_.is_constant or all(rule.formula for rule in model.list_rules()),
        "describe must return the leaf's model, as text or as a Formula.",
    )
    if type(model.leaf_model_).contributions is not BaseLeafModel.contributions:
        prediction, bias, parts = model.local_interpretation(case.X)
        require(
            np.allclose(bias + parts.sum(axis=1), prediction),
            "contributions must sum to the prediction less the leaf's tree.value.",
        )


CHECKS = (check_leaf_predictions, check_leaf_rules, *models.CHECKS)
