import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from stumpworks import BaseTransformer, RegressionSplitter, Stump, load
from stumpworks_cluster import RuleTreeCluster, RuleTreeClusterClassifier, RuleTreeClusterRegressor


def blobs(n=300, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n)
    X = pd.DataFrame(np.array([[0, 0], [12, 0], [12, 12]])[y] + rng.normal(size=(n, 2)))
    return X.add_prefix("x"), y


class Rotation(BaseTransformer):
    def transform(self, X):
        return X @ [[10, 1], [-1, 10]]


@parametrize_with_checks(
    [RuleTreeCluster(), RuleTreeClusterClassifier(), RuleTreeClusterRegressor()]
)
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("impurity", ["r2", "bic"])
@pytest.mark.parametrize("mode", ["best", "joint"])
@pytest.mark.parametrize("stumps", [None, Stump(Rotation()), ["axis", Stump(Rotation())]])
def test_blobs_are_found_and_counted(impurity, mode, stumps, tmp_path):
    X, y = blobs()
    model = RuleTreeCluster(clus_impurity=impurity, component_split=mode, base_stumps=stumps)
    assert adjusted_rand_score(y, model.fit_predict(X)) == 1
    rules = model.list_rules()
    assert [rule.prediction for rule in rules] == [0, 1, 2]
    assert [rule.n_samples for rule in rules] == np.bincount(model.labels_).tolist()
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json", trusted=[Rotation])
    assert np.array_equal(loaded.predict(X), model.labels_)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_categories_alone_and_beside_numbers(kind):
    X, y = blobs()
    rng = np.random.default_rng(1)
    names = np.array(["a", "b", None])
    levels = pd.DataFrame({"p": names[y], "q": names[(y + 1) % 3], "noise": rng.choice(names, 300)})
    for table in levels, X.join(levels), X.join(levels["noise"]).assign(x2=X.sum(axis=1) + y):
        assert adjusted_rand_score(y, RuleTreeCluster().fit_predict(kind(table))) == 1


@pytest.mark.parametrize("extra", ["nothing", "flag", "rating", "category", "id", "gaps", "empty"])
def test_one_blob_is_one_cluster(extra):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 2))).add_prefix("x")
    X["extra"] = {
        "nothing": 7,
        "flag": rng.integers(0, 2, 1000),
        "rating": rng.binomial(4, 0.5, 1000),
        "category": rng.choice(list("abc"), 1000),
        "id": np.arange(1000).astype(str),
        "gaps": np.where(rng.random(1000) < 0.5, np.nan, rng.normal(size=1000)),
        "empty": np.nan,
    }[extra]
    assert RuleTreeCluster().fit(X).get_n_leaves() == 1
    assert RuleTreeCluster(max_leaf_nodes=5, bic_eps=None).fit(X).get_n_leaves() == 5


def test_the_wider_cluster_keeps_its_edge():
    y = np.repeat([0, 1], [200, 100])
    noise = np.random.default_rng(0).normal(size=300)
    X = np.where(y, 4 + noise / 20, 1.3 * noise)[:, None]
    assert X[y == 0].max() > 2.1  # Beyond the least-squares cut, half way between the means.
    assert np.array_equal(RuleTreeCluster(max_depth=1).fit_predict(X), y)


def test_units_and_row_order_do_not_matter():
    X, _ = blobs()
    model = RuleTreeCluster(max_leaf_nodes=8, bic_eps=None)
    labels = model.fit_predict(X)
    assert np.array_equal(model.fit_predict(X * [1e-200, 1e200] + [0, 1e203]), labels)
    assert np.array_equal(model.fit_predict(X[::-1]), labels[::-1])


def test_weights_are_repeated_rows():
    X, _ = blobs()
    weight = np.random.default_rng(0).integers(0, 4, 300)
    model = RuleTreeCluster(max_leaf_nodes=6, bic_eps=1.0)
    labels = model.fit_predict(X, sample_weight=weight)
    assert labels.max() > 2
    assert np.array_equal(model.fit(X.loc[X.index.repeat(weight)]).predict(X), labels)
    assert RuleTreeCluster().fit(X, sample_weight=1e-6).get_n_leaves() == 3


def test_limits_and_the_largest_node_first():
    X, _ = blobs()
    assert RuleTreeCluster(max_depth=3, bic_eps=None).fit(X).get_depth() == 3
    labels = RuleTreeCluster(min_samples_leaf=20, bic_eps=None).fit_predict(X)
    assert 20 <= np.bincount(labels).min() <= np.bincount(labels).max() < 40
    before, after = (RuleTreeCluster(max_leaf_nodes=k, bic_eps=None).fit_predict(X) for k in (5, 6))
    assert len(set(after[before == np.bincount(before).argmax()])) == 2


def test_impurity_is_the_spread_of_standardised_rows():
    X, _ = blobs()
    model = RuleTreeCluster().fit(X)
    spreads = (X / X.std(ddof=0)).groupby(model.labels_).var(ddof=0).sum(axis=1)
    np.testing.assert_allclose([rule.impurity for rule in model.list_rules()], spreads)


def test_a_date_is_cut_at_a_day():
    days = pd.to_timedelta([*range(10), *range(100, 110)], "D")
    model = RuleTreeCluster(max_depth=1).fit(pd.DataFrame({"day": pd.Timestamp(2020, 1, 1) + days}))
    assert "day <= 2020-02-24\n" in model.format_rules()


def test_long_series():
    y = np.arange(40) % 2
    series = np.random.default_rng(0).normal(size=(40, 1, 400)) + 9 * y[:, None, None]
    assert adjusted_rand_score(y, RuleTreeCluster().fit_predict(X_ts=series)) == 1
    assert RuleTreeCluster().fit(np.ones((5, 1, 400))).get_n_leaves() == 1


def test_the_predicting_forms_summarise_the_same_clusters():
    X, _ = blobs()
    y, weight = np.random.default_rng(0).integers(0, 2, 300), np.arange(300) % 3 + 1
    labels = RuleTreeCluster().fit_predict(X, sample_weight=weight)
    means = (np.bincount(labels, y * weight) / np.bincount(labels, weight))[labels]
    np.testing.assert_allclose(RuleTreeClusterRegressor().fit(X, y, weight).predict(X), means)
    classifier = RuleTreeClusterClassifier(base_stumps=Stump(None, RegressionSplitter()))
    classifier.fit(X, y, weight)
    np.testing.assert_allclose(classifier.predict_proba(X)[:, 1], means)


def test_every_registered_tabular_stump_of_the_geometric_plugin():
    plugin = pytest.importorskip("stumpworks_geometric.plugin")
    X, y = blobs(120)
    for offer in plugin.stumpworks_stumps():
        model = RuleTreeCluster(max_leaf_nodes=3, base_stumps=offer.name, random_state=0)
        assert model.fit(X).tree_.stumps, offer.name
        model.set_params(component_split="joint")
        assert adjusted_rand_score(y, model.fit_predict(X)) > 0.9, offer.name


def test_fair_clusters_keep_their_limit():
    fair = pytest.importorskip("stumpworks_fair")
    X, y = blobs()
    X["group"] = np.random.default_rng(0).random(300) < 0.3 + 0.2 * y
    stump = fair.fair_stump("group", criterion="privacy", t_closeness=0.1)
    labels = RuleTreeCluster(max_leaf_nodes=8, bic_eps=None, base_stumps=stump).fit_predict(X)
    assert labels.max() == 7
    assert fair.t_closeness(X["group"], labels) <= 0.1


@pytest.mark.parametrize(
    "bad",
    [{"n_components": 0}, {"clus_impurity": "gini"}, {"component_split": 1}, {"bic_eps": np.nan}],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        RuleTreeCluster(**bad).fit(blobs()[0])


@pytest.mark.parametrize("weight", [None, 2])
def test_an_identifier_changes_no_cluster(weight):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)) + 8 * rng.integers(2, size=(200, 1)))
    named = X.assign(ref=np.arange(200).astype(str))
    plain, other = (RuleTreeCluster().fit(each, sample_weight=weight) for each in (X, named))
    assert np.array_equal(plain.labels_, other.labels_)
    assert plain.get_n_leaves() == 2
