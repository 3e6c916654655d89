"""A model file holds no level that no rule reads, and answers as the model did."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks.commands.main import main
from stumpworks.toolkit import Column, model_digest
from stumpworks_cluster import RuleTreeCluster
from stumpworks_conformal import ConformalRegressor
from stumpworks_ensembles import AdditiveRegressor, BoostingRegressor, ForestRegressor
from stumpworks_workbench import to_sql

JOBS = ["baker", "clerk", "cook", "NA", "nurse"]
MODELS = {
    "tree": lambda: RuleTreeRegressor(max_depth=2),
    "stump": lambda: RuleTreeRegressor(max_depth=2, base_stumps=Stump()),
    "oblique": lambda: RuleTreeRegressor(max_depth=2, base_stumps="oblique"),
    "pivot": lambda: RuleTreeRegressor(max_depth=2, base_stumps="pivot", random_state=0),
    "cluster": lambda: RuleTreeCluster(max_leaf_nodes=2, bic_eps=None),
    "forest": lambda: ForestRegressor(3, max_depth=2, bootstrap=False, random_state=0),
    "boosting": lambda: BoostingRegressor(3, max_depth=2, random_state=0),
    "additive": lambda: AdditiveRegressor(5, random_state=0),
    "calibrated": lambda: ConformalRegressor(RuleTreeRegressor(max_depth=2), random_state=0),
}


def table(seed=0, n=400):
    rng = np.random.default_rng(seed)
    mail = [f"p{seed}x{i}@example.org" for i in range(n)]
    X = pd.DataFrame({"mail": mail, "job": rng.choice(JOBS, n), "age": rng.normal(size=n)})
    return X, 5.0 * (X.job == "cook") + 2 * (X.age > 0) + rng.normal(0, 0.1, n)


def reloaded(model):
    return type(model).from_dict(json.loads(json.dumps(model.to_dict())))


@pytest.mark.parametrize("name", MODELS)
def test_a_file_holds_no_address_and_answers_alike(name):
    X, y = table()
    model = MODELS[name]().fit(X, y)
    loaded, later = reloaded(model), pd.concat([X, table(1)[0].replace({"nurse": "vet"})])
    assert "@example" not in json.dumps(model.to_dict())
    assert np.array_equal(loaded.predict(later), model.predict(later))
    assert loaded.to_dict() == model.to_dict()
    assert model_digest(loaded) == model_digest(model)
    if hasattr(model, "format_rules"):
        assert loaded.format_rules() == model.format_rules()


def test_a_tested_column_keeps_only_the_named_levels_and_markers():
    model = MODELS["tree"]().fit(*table())
    job = reloaded(model).schema_.columns[1]
    assert job.levels == ("NA", "cook")
    assert [job.is_unseen(level) for level in [*JOBS, "vet"]] == [False] * 5 + [True]
    assert model.to_dict()["format_version"] == 3
    assert to_sql(reloaded(model)) == to_sql(model)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 9999), st.sampled_from([str, int, float]), st.integers(1, 5))
def test_any_tree_answers_alike(seed, kind, depth):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 14, (120, 3))).map(kind).astype(object)
    X = X.mask(rng.random(X.shape) < 0.2)
    model = RuleTreeClassifier(max_depth=depth, categorical_features=[0, 1, 2])
    loaded = reloaded(model.fit(X[:30], rng.integers(0, 3, 30)))
    assert np.array_equal(loaded.apply(X), model.apply(X))
    assert loaded.format_rules() == model.format_rules()


def test_a_column_that_is_only_tested_for_missing_values():
    X = pd.DataFrame({"mail": ["a@b", "c@d", "e@f", None]})
    model = RuleTreeClassifier().fit(X, [0, 0, 0, 1])
    assert "@" not in json.dumps(model.to_dict())
    assert reloaded(model).predict(X).tolist() == [0, 0, 0, 1]
    assert to_sql(reloaded(model)) == to_sql(model)


def test_codes_of_which_only_0_and_1_are_named_are_no_booleans():
    X = pd.DataFrame({"code": [0, 1, 2, 3, 4]})
    model = RuleTreeClassifier(categorical_features=["code"]).fit(X, X.code < 2)
    assert to_sql(reloaded(model)) == to_sql(model)


def test_a_level_like_a_named_one_is_kept():
    column = Column("code", "category", ("007", "7", "7.0", "8", "Cook ", "cook", "vet"))
    assert column.keeping([1, 5]).levels == ("007", "7", "7.0", "Cook ", "cook")


def test_a_loaded_model_learns_an_omitted_level_again():
    X, y = table()
    loaded = reloaded(RuleTreeRegressor(max_depth=1).fit(X, y)).set_params(max_depth=2)
    loaded.partial_fit(X, y + 20 * (X.job == "clerk"))
    assert "job in {clerk}" in loaded.format_rules()
    assert np.array_equal(reloaded(loaded).predict(X), loaded.predict(X))


def test_a_loaded_model_still_refuses_levels_of_another_type():
    X, y = table()
    with pytest.raises(ValueError, match="another type"):
        reloaded(MODELS["tree"]().fit(X, y)).predict(X.assign(job=1))


def test_the_command_notes_only_levels_that_training_lacked(tmp_path):
    X, y = table()
    MODELS["tree"]().fit(X, y).save(tmp_path / "m.json")
    X.assign(job=["vet", *X.job[1:]]).to_csv(tmp_path / "x.csv", index=False)
    result = CliRunner().invoke(main, ["predict", f"{tmp_path}/m.json", f"{tmp_path}/x.csv"])
    assert result.stderr.count("did not see") == 1
    assert "in 1 row(s), such as 'vet'" in result.stderr
