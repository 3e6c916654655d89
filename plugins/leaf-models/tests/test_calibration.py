import numpy as np
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor

conformal = pytest.importorskip("stumpworks_conformal")


def draw(rng, n_rows):
    """Two regimes, whose noise differs tenfold and is skewed."""
    X = rng.uniform(-1, 1, (n_rows, 3))
    noise = np.where(X[:, 0] > 0, 1.0, 0.1) * rng.exponential(size=n_rows)
    return X, np.where(X[:, 0] > 0, 30 + 9 * X[:, 1], 10 - 7 * X[:, 2]) + noise


def calibrated(rng, **options):
    tree = RuleTreeRegressor(max_leaf_nodes=2, leaf_model="linear")
    return conformal.ConformalRegressor(tree, **options).fit(*draw(rng, 800))


@pytest.mark.parametrize("scorer", ["auto", "absolute", "signed", "normalised"])
@pytest.mark.parametrize("groups", ["leaf", None])
def test_the_offsets_of_a_rule_give_the_intervals_of_its_rows(scorer, groups):
    rng = np.random.default_rng(0)
    model, X = calibrated(rng, scorer=scorer, groups=groups, bounds=(3, None)), draw(rng, 300)[0]
    offsets = np.array([rule.annotations["offsets"] for rule in model.explain(X)])
    expected = np.maximum(model.predict(X)[:, None] + offsets, 3)
    np.testing.assert_allclose(model.predict_interval(X), expected, rtol=1e-12)
    low, high = model.list_rules()[0].annotations["offsets"]
    assert f"prediction - {-low:.6g} to + {high:.6g}" in model.format_rules()
    assert "No interval reaches below 3." in model.format_rules()


@pytest.mark.parametrize("options", [{"scorer": "relative"}, {"cv": 3}])
def test_a_rule_has_no_offsets_if_its_intervals_differ_in_width(options):
    rule = calibrated(np.random.default_rng(0), **options).list_rules()[0]
    assert rule.annotations["offsets"] is None
    assert rule.note.startswith("interval varies by row")


def test_coverage_holds_within_each_rule():
    rng = np.random.default_rng(1)
    X, y = draw(rng, 4000)
    covered = []
    for _ in range(60):
        model = calibrated(rng)
        error, leaves = y - model.predict(X), model.estimator_.apply(X)
        ends = [(leaves == rule.leaf, *rule.annotations["offsets"]) for rule in model.list_rules()]
        covered.append([np.mean((a <= error[at]) & (error[at] <= b)) for at, a, b in ends])
    slack = 3 * np.std(covered, axis=0) / np.sqrt(len(covered))
    assert (np.mean(covered, axis=0) > 0.9 - slack).all()
    assert (np.mean(covered, axis=0) < 0.92 + slack).all()


def test_the_sets_of_logistic_leaves_follow_each_row():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(6000, 2))
    y = rng.logistic(size=6000) < 3 * X[:, 0]
    tree = RuleTreeClassifier(max_leaf_nodes=1, leaf_model="linear")
    model = conformal.ConformalClassifier(tree).fit(X[:3000], y[:3000])
    sets = model.predict_set(X[3000:])
    assert sets[np.arange(3000), y[3000:] * 1].mean() > 0.87
    assert sets.sum(axis=1).mean() < 1.3
    assert model.list_rules()[0].annotations["set"] is None
