"""The trees among scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from stumpworks import Modalities, RuleTreeClassifier, RuleTreeRegressor

rng = np.random.default_rng(0)
LABELS = rng.integers(2, size=90)
SERIES = rng.normal(size=(90, 2, 12))
SERIES[:, 1, 4] += 10 * LABELS
TABLE = pd.DataFrame({"noise": rng.normal(size=90), "kind": rng.choice(["a", "b"], 90)})


@parametrize_with_checks([RuleTreeClassifier(), RuleTreeRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "X",
    [
        SERIES,
        [series[:, : 8 + i % 4] for i, series in enumerate(SERIES)],
        Modalities(tabular=TABLE.set_index(rng.permutation(90)), ts=SERIES),
    ],
    ids=["array", "unequal lengths", "modalities"],
)
def test_series_work_in_pipelines_and_searches(X):
    pipeline = make_pipeline(FunctionTransformer(), RuleTreeClassifier())
    assert cross_val_score(pipeline, X, LABELS, cv=3, error_score="raise").min() == 1
    search = GridSearchCV(RuleTreeClassifier(), {"max_leaf_nodes": [1, 2]}, cv=3).fit(X, LABELS)
    assert search.best_estimator_.get_rules()["feature_name"] == "ts[1, 4]"
