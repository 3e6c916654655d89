"""What only the training rows can show, and so only the report of a fit."""

from typing import Any, NamedTuple

import numpy as np

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS
from stumpworks.toolkit import SamplingUnits, read_weights
from stumpworks_workbench.modelling.dataset import Dataset
from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.recipe.sample import Sample
from stumpworks_workbench.report.comparison import Comparison, Fold, compare
from stumpworks_workbench.report.stability import Stability, measure_stability


class Study(NamedTuple):
    """The recipe's options, the comparison with other models, and the stability of the splits."""

    options: dict[str, Any]
    comparison: Comparison | None
    stability: Stability | None


def study_fit(
    recipe: Any, dataset: Dataset, y: np.ndarray, test: Evaluation, test_inputs: Any
) -> Study:
    """Study a fitted recipe, given its rows, and the test's inputs if it did not test itself."""
    tree, seed = recipe.model_.estimator_, recipe.model_.random_state
    schema, comparison = tree.schema_, None
    units = SamplingUnits.read(dataset.X, y, dataset.entity)
    sample = Sample(dataset.X, y, read_weights(dataset.weight, len(y)), units)
    used = sample if sample.weight is None else sample.take(np.flatnonzero(sample.weight))
    if schema.shapes.keys() <= {DATA_TYPE_TABULAR, DATA_TYPE_TS}:
        folds = [Fold(sample.take(rest), sample.take(rows).X) for rest, rows in recipe.folds_]
        unread = [*recipe.sensitive, *recipe.fixed_times_]
        comparison = compare(folds or [Fold(used, test_inputs)], test, schema, unread, seed)
    options = recipe.get_params() | {"rules": recipe.rules and recipe.rules.name}
    return Study(options, comparison, None if recipe.rules else measure_stability(tree, used, seed))
