import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stumpworks import RuleTreeClassifier, Stump, load
from stumpworks_ts import ShapeletSumTransformer
from stumpworks_workbench import AutoTreeClassifier, AutoTreeRegressor
from stumpworks_workbench.recipe.series import Choice, SeriesRecipe, Validation


def shifted(n, n_classes=2, seed=0):
    X, y = np.random.default_rng(seed).normal(size=(n, 1, 24)), np.arange(n) % n_classes
    X[:, 0, 6:18] += 4 * y[:, None]
    return X, y


def mirrored(n, seed=0):
    """Return series of any level and trend that hold a motif, or its mirror image, somewhere."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(scale=0.2, size=(n, 1, 40)), np.arange(n) % 2
    for row, start in enumerate(rng.integers(32, size=n)):
        X[row, 0, start : start + 8] += np.array([2, 4, 2, 0, 0, -2, -4, -2])[:: 1 - 2 * y[row]]
        X[row, 0] += rng.normal(scale=3) + rng.normal(scale=0.05) * np.arange(40)
    return X, y


def test_an_interval_rule_wins_a_tie_and_every_series_trains_it(tmp_path):
    X, y = shifted(21, 3)
    recipe = AutoTreeClassifier().fit(X, y)
    tree = recipe.model_.estimator_
    assert (tree.base_stumps, tree.get_n_leaves(), tree.root.n_samples) == (["interval"], 3, 21)
    assert "cross-conformal" in recipe.guarantee()
    recipe.save(tmp_path / "model.json")
    model, (fresh, truth) = load(tmp_path / "model.json"), shifted(60, 3, seed=1)
    assert model.guarantee() == recipe.guarantee()
    by_rule = [rule.annotations["set"] for rule in model.explain(fresh)]
    assert by_rule == [tuple(np.flatnonzero(members)) for members in model.predict_set(fresh)]
    assert np.mean([found == (label,) for found, label in zip(by_rule, truth, strict=True)]) > 0.9
    with pytest.raises(ValueError, match="rows on which the model was fitted"):
        model.calibrate(X, y)
    assert "probability is at least 90%" in model.calibrate(fresh, truth).guarantee()


def test_shapelets_win_where_the_pattern_moves():
    recipe = AutoTreeClassifier().fit(*mirrored(20))
    assert recipe.model_.estimator_.base_stumps == ["shapelet-sum"]
    intervals, fresh = AutoTreeClassifier(stumps="interval").fit(*mirrored(20)), mirrored(200, 1)
    assert recipe.score(*fresh) > intervals.score(*fresh) + 0.1


def test_the_test_does_not_change_the_model_and_threads_do_not():
    X, y = shifted(30)
    first = AutoTreeClassifier(stumps="interval", n_jobs=2).fit(X[:, 0], y)
    second = AutoTreeClassifier(stumps="interval", n_jobs=1, test=False).fit(X[:, 0], y)
    assert first.format_rules() == second.format_rules()
    assert (first.model_.scheme_, second.evaluation_) == ("cross", None)


def test_noise_gets_the_mean_and_an_honest_interval():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2070, 1, 16)), rng.normal(size=2070)
    stump = Stump(ShapeletSumTransformer(100))
    recipe = AutoTreeRegressor(stumps=["interval", stump]).fit(X[:70], y[:70])
    assert recipe.predict(X[70:]) == pytest.approx(y[:70].mean())
    assert 0.8 < recipe.model_.covers(X[70:], y[70:])[0].mean() < 0.98


def test_entities_stay_together_so_their_habits_earn_nothing():
    rng, entity = np.random.default_rng(0), np.repeat(np.arange(24), 5)
    X = rng.normal(size=(24, 1, 16))[entity] + rng.normal(scale=0.01, size=(120, 1, 16))
    recipe = AutoTreeClassifier(stumps="interval").fit(X, entity % 2, cv_groups=entity)
    assert not any(set(entity[rest]) & set(entity[rows]) for rest, rows in recipe.folds_)
    assert recipe.evaluation_.scores["accuracy"] < 0.75
    assert "each of the 24 entities" in recipe.guarantee()


@pytest.mark.parametrize("options", [{}, {"cost": 3, "positive": 2}])
def test_a_class_that_a_fold_lacks_is_a_miss_there(options):
    X, y = shifted(30)
    X[0], y[0] = X[0] + 20, 2
    recipe = AutoTreeClassifier(stumps="interval", **options).fit(X, y)
    assert_array_equal(recipe.classes_, [0, 1, 2])
    answers = recipe.evaluation_.answers
    assert not answers.covered[answers.y == 2].any()


@pytest.mark.parametrize(
    ("n", "options", "by_row"),
    [(500, {}, {}), (80, {"calibrate_by": "rule"}, {}), (80, {}, {"time": np.arange(80)})],
)
def test_series_are_held_out_when_they_are_many_or_that_is_needed(n, options, by_row):
    recipe = AutoTreeClassifier(stumps="interval", **options).fit(*shifted(n), **by_row)
    assert (recipe.model_.scheme_, recipe.model_.estimator_.get_n_leaves()) == ("split", 2)


def test_a_fold_has_no_say_in_the_tree_that_answers_it():
    losses = np.zeros((2, 2, 2, 10))  # Folds, stumps, sizes, units.
    losses[:, :, 0], losses[0, 0, 1] = 0.5, 1
    validation = Validation([], [[RuleTreeClassifier()]], list(losses), resize=True)
    assert validation.choose() == validation.choose(without=1) == Choice(1, 2)
    assert validation.choose(without=0) == Choice(0, 2)


def test_the_losses_are_those_of_the_trees_cut_back(monkeypatch):
    found, validate = [], SeriesRecipe.validate
    monkeypatch.setattr(SeriesRecipe, "validate", lambda *a: found.append(validate(*a)) or found[0])
    X, y = shifted(80, 4)
    AutoTreeRegressor(stumps="interval").fit(X, y := y + X[:, 0, 0])
    (validation,) = found
    rows = validation.folds[0][1]
    for size in 1, 2, 5, 16:
        errors = validation.tree(0, Choice(0, size)).predict(X[rows]) - y[rows]
        assert validation.losses[0][0, size - 1] == pytest.approx(errors**2)
