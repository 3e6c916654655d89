import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_leaf_models import LinearLeaf, problem, staged_predict

PLAIN = LinearLeaf(blending=0, fit_bounds=False)


def regressor(leaf_model="linear", **options):
    return RuleTreeRegressor(leaf_model=leaf_model, **options)


def crossing(n_rows=600, n_columns=4, noise=0.1, seed=0):
    """Slopes of opposite signs, which no split of constant leaves and no single line can see."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, n_columns))
    return X, np.where(X[:, 0] > 0.3, 4, -2) * X[:, -1] + noise * rng.normal(size=n_rows)


def slopes(model):
    return [[term.coefficient for term in rule.formula.terms] for rule in model.list_rules()]


def terms(model):
    return [term for rule in model.list_rules() for term in rule.formula.terms]


def test_one_leaf_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(5000, 3)) * [1, 100, 0.01], rng.uniform(0.5, 2, 5000)
    score, units = X @ [0.5, -0.004, 30], X.std(axis=0)
    pairs = [
        (regressor(), LinearRegression(), score + rng.normal(size=5000)),
        (regressor(criterion="poisson"), PoissonRegressor(alpha=0), rng.poisson(np.exp(score))),
        (RuleTreeClassifier(), LogisticRegression(), rng.logistic(size=5000) < score),
    ]
    for tree, peer, y in pairs:
        tree.set_params(leaf_model=PLAIN, max_leaf_nodes=1).fit(X, y, weight)
        expected = peer.fit(X / units, y, weight).coef_.ravel() / units
        np.testing.assert_allclose(slopes(tree)[0], expected, rtol=3e-3)


@pytest.mark.parametrize("n_columns", [4, 40, 150])
def test_splits_are_chosen_for_the_models(n_columns):
    X, y = crossing(2000, n_columns, noise=0)
    model = regressor(max_leaf_nodes=8).fit(X, y)
    assert slopes(model) == [[-2], [4]]
    np.testing.assert_array_equal(model.apply(X) == 2, X[:, 0] > 0.3)


@pytest.mark.parametrize("kind", ["levels", "missing", "dates"])
def test_any_kind_of_column_can_part_two_slopes(kind):
    X, y = crossing(noise=0)
    side, rng = X[:, 0] > 0.3, np.random.default_rng(1)
    column = {
        "levels": np.where(side, rng.choice(list("ace"), 600), rng.choice(list("bdf"), 600)),
        "missing": np.where(side, np.nan, X[:, 1]),
        "dates": np.datetime64("2020-06-01") + np.floor(100 * (X[:, 0] - 0.3)).astype(int),
    }[kind]
    model = regressor().fit(pd.DataFrame({"column": column, "x": X[:, -1]}), y)
    assert sorted(slopes(model)) == [[-2], [4]]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), least=st.integers(15, 60))
def test_the_split_is_the_best_of_all_on_columns_of_few_values(seed, least):
    rng = np.random.default_rng(seed)
    X, weight = rng.integers(7, size=(200, 3)) * 1.0, rng.uniform(0.5, 2, 200)
    X[:, 2] = rng.normal(size=200)
    y = X[:, 2] * (20 + rng.normal(size=(7, 7))[tuple(X[:, :2].T.astype(int))] + X[:, seed % 2])

    def error(rows):
        line = LinearRegression().fit(X[rows, 2:], y[rows], weight[rows])
        return weight[rows] @ (line.predict(X[rows, 2:]) - y[rows]) ** 2

    masks = [X[:, j] <= value for j in (0, 1) for value in range(6)]
    allowed = [left for left in masks if least <= left.sum() <= 200 - least]
    best = min(allowed, key=lambda left: error(left) + error(~left))
    leaves = LinearLeaf(1, features=[2], blending=0, fit_bounds=False)
    model = regressor(leaves, max_depth=1, min_samples_leaf=least, axis_features=[0, 1])
    np.testing.assert_array_equal(model.fit(X, y, weight).apply(X) == 1, best)


def test_a_term_is_clipped_where_the_target_levels_off():
    X = np.random.default_rng(0).integers(20, size=(800, 1)) * 1.0
    y = 3 * X[:, 0].clip(4, 11)
    (term,) = terms(regressor().fit(X, y))
    assert (term.coefficient, term.low, term.high) == (3, 4, 11)
    assert {(t.low, t.high) for t in terms(regressor(PLAIN, max_leaf_nodes=1).fit(X, y))} == {
        (0, 19)
    }


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_predictions_stay_within_the_training_range(criterion):
    X, y = make_friedman1(500, random_state=0)
    far = np.random.default_rng(0).normal(size=(2000, 10)) * 1e6
    predictions = regressor(criterion=criterion).fit(X, y).predict(far)
    assert y.min() <= predictions.min() < predictions.max() <= y.max()


@pytest.mark.parametrize("most_rows", [problem.MAX_ROWS, 1000])
def test_candidates_are_compared_with_the_bounds_of_their_own_sides(most_rows, monkeypatch):
    monkeypatch.setattr(problem, "MAX_ROWS", most_rows)
    gains = []
    for rng in map(np.random.default_rng, range(12)):
        X = rng.uniform(-1, 1, (1500, 3))
        y = np.tanh(3 * X @ rng.normal(size=(3, 4))).sum(axis=1)  # It levels off at many places.
        trees = (regressor(LinearLeaf(n_candidates=k), max_leaf_nodes=2) for k in (1, 3))
        gains.append(np.diff([tree.fit(X, y).score(X, y) for tree in trees]))
    assert np.min(gains) > -0.001
    assert np.max(gains) > 0.002


def test_blending_pulls_leaves_towards_their_ancestors():
    X, y = make_friedman1(600, noise=2, random_state=0)
    root = regressor(max_leaf_nodes=1).fit(X, y).predict(X)
    models = [regressor(LinearLeaf(blending=b), max_leaf_nodes=2) for b in (0, 2, 10)]
    distances = [np.std(model.fit(X, y).predict(X) - root) for model in models]
    assert distances[0] > distances[1] > distances[2] > 0


@pytest.mark.parametrize("tree", [RuleTreeRegressor, RuleTreeClassifier])
def test_whole_weights_are_repeated_rows(tree):
    X, y = make_friedman1(300, 5, noise=1, random_state=0)
    y, weight = y > 14 if tree is RuleTreeClassifier else y, np.arange(300) % 4
    weighted = tree(max_leaf_nodes=4, leaf_model="linear").fit(X, y, weight)
    repeated = tree(max_leaf_nodes=4, leaf_model="linear").fit(
        X.repeat(weight, 0), y.repeat(weight)
    )
    assert weighted.get_n_leaves() > 1
    assert [r.formula for r in weighted.list_rules()] == [r.formula for r in repeated.list_rules()]


@pytest.mark.parametrize(("unit", "origin"), [(1e-50, 0), (1e50, 0), (1, 1e9)])
def test_units_do_not_matter(unit, origin):
    X, y = crossing()
    expected = regressor(max_leaf_nodes=2).fit(X, y).predict(X)
    model = regressor(max_leaf_nodes=2).fit(X / unit + origin, y * unit + origin)
    np.testing.assert_allclose(
        (model.predict(X / unit + origin) - origin) / unit, expected, atol=0.01
    )


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("n_rows", [1, 2, 5, 80])
@pytest.mark.parametrize("value", [0.0, 0.1, 7e12])
def test_a_constant_target_is_predicted(criterion, n_rows, value):
    X = crossing(n_rows)[0]
    model = regressor(criterion=criterion).fit(X, np.full(n_rows, value))
    assert not terms(model)
    np.testing.assert_allclose(model.predict(X), value, rtol=1e-9, atol=1e-200)


def test_separable_classes_get_finite_coefficients():
    X = crossing()[0]
    model = RuleTreeClassifier(leaf_model="linear").fit(X, y := X[:, 0] + X[:, 1] > 0)
    assert model.score(X, y) > 0.97
    assert 0 < model.predict_proba(X).min() < 0.01


def test_splits_and_terms_have_their_own_columns():
    X, y = make_friedman1(1000, 5, random_state=0)
    leaves = LinearLeaf(2, features=["c", "d", "e"])
    model = regressor(leaves, axis_features=["a", "b"]).fit(
        pd.DataFrame(X, columns=list("abcde")), y
    )
    assert model.tree_.used_columns == [0, 1]
    assert {"d"} <= {term.feature for term in terms(model)} <= {"c", "d", "e"}
    assert max(map(len, slopes(model))) == 2


@pytest.mark.parametrize("max_rows", [300, 20_000])
def test_limits_hold_whether_or_not_nodes_are_sampled(max_rows, monkeypatch):
    monkeypatch.setattr(problem, "MAX_ROWS", max_rows)
    X, y = make_friedman1(3000, 5, random_state=0)
    weight = np.random.default_rng(0).exponential(size=3000)
    tree = regressor(min_samples_leaf=400, max_depth=2).fit(X, y).tree_
    assert tree.n_samples.min() >= 400
    assert 3 < len(tree) <= 7
    tree = regressor(min_weight_fraction_leaf=0.2).fit(X, y, weight).tree_
    assert tree.weight.min() >= 0.2 * weight.sum()
    assert len(tree) > 3
    sizes = [regressor(min_impurity_decrease=d).fit(X, y).get_n_leaves() for d in (0.1, 100)]
    assert sizes[0] > sizes[1] == 1


def test_staged_predictions_are_those_of_smaller_budgets():
    X, y = make_friedman1(800, 6, noise=0.5, random_state=0)
    stages = list(staged_predict(regressor(max_leaf_nodes=7).fit(X, y), X))
    refitted = [regressor(max_leaf_nodes=k).fit(X, y).predict(X) for k in range(1, 8)]
    np.testing.assert_array_equal(stages, refitted)
    with pytest.raises(ValueError, match="refine=False"):
        next(staged_predict(regressor(max_leaf_nodes=3, refine=True).fit(X, y), X))


@pytest.mark.parametrize("option", [{"refine": True}, {"search": "lookahead"}])
def test_refinement_and_lookahead_improve_the_fit(option):
    pytest.importorskip("stumpworks_search")
    gains = []
    for seed in range(3):
        X, y = make_friedman1(1000, 6, noise=0.5, random_state=seed)
        greedy, refined = (regressor(max_leaf_nodes=6, **o).fit(X, y) for o in ({}, option))
        assert refined.get_n_leaves() <= 6
        gains.append(refined.score(X, y) - greedy.score(X, y))
    assert min(gains) >= 0 < max(gains)


@pytest.mark.parametrize(
    ("package", "options"),
    [
        ("stumpworks_search", {"search": "lookahead"}),
        ("stumpworks_search", {"search": "optimal"}),
        ("stumpworks_search", {"search": "lookahead", "refine": True}),
        ("stumpworks_geometric", {"base_stumps": ["axis", "oblique"]}),
        ("stumpworks", {"max_features": 3, "random_state": 0}),
    ],
)
def test_other_searches_and_stumps_gain_from_linear_leaves(package, options):
    pytest.importorskip(package)
    X, y = make_friedman1(800, 5, noise=0.5, random_state=0)
    models = [regressor(leaves, max_depth=2, **options) for leaves in ("constant", "linear")]
    constant, linear = (model.fit(X[:500], y[:500]).score(X[500:], y[500:]) for model in models)
    assert linear > max(constant + 0.1, 0.75)


def test_update_statistics_fits_the_leaves_again():
    X, y = crossing(noise=0)
    model, left = regressor().fit(X, y), X[:, 0] < 0
    assert slopes(model.update_statistics(X[left], 10 * y[left]))[0] == [-20]
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotonic_cst": [1, 0, 0, 0]}, "monotonic_cst"),
        ({"ccp_alpha": 0.1}, "ccp_alpha"),
        ({"criterion": "absolute_error"}, "absolute_error"),
        ({"leaf_model": LinearLeaf(0)}, "max_terms"),
        ({"leaf_model": LinearLeaf(n_candidates=0)}, "n_candidates"),
        ({"leaf_model": LinearLeaf(blending=-1)}, "blending"),
        ({"leaf_model": LinearLeaf(fit_bounds="no")}, "fit_bounds"),
        ({"leaf_model": LinearLeaf(features=["age"])}, "features names no such column"),
    ],
)
def test_settings_that_cannot_be_kept_are_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        regressor(**options).fit(*crossing())


def test_targets_and_columns_that_have_no_formula_are_refused():
    X, y = crossing()
    with pytest.raises(ValueError, match="one target"):
        regressor().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="3 class"):
        RuleTreeClassifier(leaf_model="linear").fit(X, np.arange(600) % 3)
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=600)})
    with pytest.raises(ValueError, match="holds a date"):
        regressor(LinearLeaf(features=["day"])).fit(days, y)


def test_a_fair_tree_must_name_the_columns_of_its_terms():
    X, y = crossing()
    X[:, 1] = X[:, 1] > 0
    stump = pytest.importorskip("stumpworks_fair").fair_stump(1)
    with pytest.raises(ValueError, match="features="):
        regressor(base_stumps=stump).fit(X, y)
    model = regressor(LinearLeaf(features=[0, 2, 3]), base_stumps=stump).fit(X, y + 9 * X[:, 1])
    assert not model.feature_importances_[1]


def test_a_table_of_one_column_needs_few_rows_to_split():
    x = np.arange(30.0)
    model = regressor(PLAIN).fit(x[:, None], np.where(x < 14, 2 * x, 90 - x))
    assert slopes(model) == [[2], [-1]]
