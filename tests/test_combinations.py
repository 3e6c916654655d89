"""Every installed transformer with every installed splitter, whichever plugins they are from."""

import itertools

import numpy as np
import pytest

from stumpworks import Modalities, RuleTreeClassifier, RuleTreeRegressor, Stump, load
from stumpworks.testing import sample_data
from stumpworks.toolkit import list_registered

TREES = {"classification": RuleTreeClassifier, "regression": RuleTreeRegressor}
PAIRS = itertools.product(list_registered("transformer"), list_registered("splitter"))
COMBINATIONS = [
    pytest.param(t, s, task, data_type, id=f"{t.id}-{s.id}-{task}-{data_type}")
    for t, s in PAIRS
    for task in t.offer.tasks
    if task in s.offer.tasks
    for data_type in t.offer.data_types
]


@pytest.mark.parametrize(("transformer", "splitter", "task", "data_type"), COMBINATIONS)
def test_pair_fits_routes_and_saves(transformer, splitter, task, data_type, tmp_path):
    X, y = sample_data(task, data_type)
    parts, stumps = {data_type: X}, [Stump(transformer.make(), splitter.make())]
    if splitter.offer.example and data_type != "tabular":
        # Its arguments may name a column, so it gets a table too, with a stump that is never drawn.
        parts["tabular"] = sample_data(task)[0]
        stumps.append((1e-9, Stump(splitter=splitter.make())))
    X, options = Modalities(**parts), {"stump_selection": "random", "random_state": 0}
    tree = TREES[task](base_stumps=stumps, max_depth=2, **options).fit(X, y)

    assert tree.get_n_leaves() > 1
    assert tree.tree_.impurity[1:3] @ tree.tree_.weight[1:3] < tree.root.impurity * len(y)
    np.testing.assert_array_equal(tree.decision_path(X).toarray().sum(0), tree.tree_.n_samples)
    tree.save(tmp_path / "tree.json")
    loaded = load(tmp_path / "tree.json")
    np.testing.assert_array_equal(loaded.predict(X), tree.predict(X))
    assert loaded.format_rules() == tree.format_rules()
