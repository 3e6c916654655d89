"""Every installed stump inside what core and the other plugins build from stumps."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stumpworks import Modalities, RuleTreeClassifier, RuleTreeRegressor, load
from stumpworks.testing import sample_data
from stumpworks.toolkit import list_registered

TREES = {"classification": RuleTreeClassifier, "regression": RuleTreeRegressor}
USES = [
    (each, task, data_type)
    for each in list_registered("stump")
    for task in each.offer.tasks
    for data_type in each.offer.data_types
]


class Use:
    def __init__(self, registration, task, data_type):
        self.task, self.data_type = task, data_type
        self.suffix = TREES[task].__name__.removeprefix("RuleTree")
        self.options = {"base_stumps": registration.make(task=task), "random_state": 0}
        X, self.y = sample_data(task, data_type, n_rows=120)
        self.X = Modalities(**{data_type: X})

    def tree(self, **options):
        return TREES[self.task](max_leaf_nodes=4, **self.options, **options)


def for_each(uses):
    cases = [pytest.param(use, id=f"{use[0].id}-{use[1]}-{use[2]}") for use in uses]
    return pytest.mark.parametrize("use", cases, indirect=True)


@pytest.fixture
def use(request):
    return Use(*request.param)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return load(folder / "model.json")


def messy_table(X, y):
    """Keep the sample's columns in place, and add what real tables have."""
    table = pd.DataFrame(X, columns=["a-b", "a b", 'R&D <"x">', "big", "group"])
    table["big"] = table["big"] * 1e6 + 1.7e9
    table.loc[::7, "a-b"] = table.loc[3::11, "a b"] = np.nan
    table["colour"] = np.array(["red", "it's blue", None, "green"])[np.argsort(np.argsort(y)) // 35]
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(y)) % 30, "D")
    return table.assign(constant=1.0, empty=np.nan)


@for_each(use for use in USES if use[2] == "tabular")
def test_a_messy_table(use, tmp_path):
    table = messy_table(use.X.parts["tabular"], use.y)
    tree = use.tree().fit(table, use.y)
    assert tree.get_n_leaves() > 1
    np.testing.assert_array_equal(tree.decision_path(table).toarray().sum(0), tree.tree_.n_samples)
    unseen = table.assign(colour="mauve", big=np.nan)
    loaded = reloaded(tree, tmp_path)
    np.testing.assert_array_equal(loaded.apply(unseen[table.columns[::-1]]), tree.apply(unseen))
    assert loaded.format_rules(style="list") == tree.format_rules(style="list")


@for_each(USES)
def test_refinement_and_threads(use, tmp_path):
    refine = use.options["base_stumps"].refinable
    one, two = (use.tree(refine=refine, n_jobs=n).fit(use.X, use.y) for n in (1, 2))
    assert 1 < one.get_n_leaves() <= 4
    assert one.format_rules() == two.format_rules()
    np.testing.assert_array_equal(reloaded(one, tmp_path).predict(use.X), one.predict(use.X))


@for_each(USES)
@pytest.mark.parametrize("family", ["Forest", "Boosting"])
def test_ensembles(use, family, tmp_path):
    cls = getattr(pytest.importorskip("stumpworks_ensembles"), family + use.suffix)
    model = cls(n_estimators=3, max_depth=2, **use.options).fit(use.X, use.y)
    assert any(len(tree) > 1 for tree in model.trees_)
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict(use.X), model.predict(use.X))


@for_each(USES)
def test_calibration(use, tmp_path):
    cls = getattr(pytest.importorskip("stumpworks_conformal"), "Conformal" + use.suffix)
    tree = use.tree().fit(use.X[:60], use.y[:60])
    model, X, y = cls(tree, alpha=0.2), use.X[60:], use.y[60:]
    loaded = reloaded(model.calibrate(X, y), tmp_path)
    # On the calibration rows themselves, the bound holds exactly.
    assert loaded.evaluate(X, y)["coverage"] >= 0.8
    assert loaded.format_rules() == model.format_rules()


@for_each(use for use in USES if use[2] == "tabular")
def test_sql_agrees_with_predict_or_is_refused(use, database):
    to_sql = pytest.importorskip("stumpworks_workbench").to_sql
    table = messy_table(use.X.parts["tabular"], use.y)
    tree = use.tree().fit(table[:80], use.y[:80])
    splits = [node.stump for node in tree.get_predicates().values()]
    if any(s.transformer_.sql_expression(s.splitter_.feature_, str) is None for s in splits):
        with pytest.raises(ValueError, match="SQL"):
            to_sql(tree)
        return
    found = database.run(to_sql(tree, dialect=database.dialect, keep=[]), pl.from_pandas(table))
    np.testing.assert_array_equal(found["leaf"], tree.apply(table))
