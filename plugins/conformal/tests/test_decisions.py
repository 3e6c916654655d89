import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from scipy.special import expit
from scipy.stats import binom, binomtest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

from stumpworks import RuleTreeClassifier
from stumpworks_conformal import CalibrationWarning, ConformalClassifier, positive_class
from stumpworks_conformal.decisions.learn_then_test import recall_cutoff
from stumpworks_conformal.decisions.venn_abers import VennAbers
from stumpworks_conformal.trees.rates import pool_by_risk

LEVELS = {"min_recall": 0.8, "min_precision": 0.7, "max_error": 0.15}


class Given(ClassifierMixin, BaseEstimator):
    """Its first column is the probability of class 1."""

    def fit(self, X=None, y=None):
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X):
        return np.c_[1 - X[:, 0], X[:, 0]]

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


def draw(rng, n):
    """Return rows, classes and the true probabilities."""
    X = rng.uniform(size=(n, 2))
    chance = expit(7 * (X[:, 0] - 0.65) + 2 * (X[:, 1] - 0.5))
    return X, (rng.random(n) < chance).astype(int), chance


def draw_entities(rng, n):
    """The rows of an entity share their class, and the large entities are the easy ones."""
    X, y, _ = draw(rng, n)
    entity = np.repeat(np.arange(n), np.where((X[:, 0] > 0.65) == y, 6, 1))
    return X[entity] * rng.uniform(0.9999, 1, (len(entity), 2)), y[entity], entity


@pytest.fixture(scope="module")
def tree():
    X, y, _ = draw(np.random.default_rng(0), 1500)
    return RuleTreeClassifier(max_leaf_nodes=14, min_samples_leaf=15).fit(X, y)


def true_level(kind, model, X, chance):
    predicted = model.predict(X) == 1
    if kind == "max_error":
        return np.where(predicted, 1 - chance, chance)[model.decide(X) == "automatic"].mean()
    return chance[predicted].sum() / (chance.sum() if kind == "min_recall" else predicted.sum())


@pytest.mark.parametrize("by_entity", [False, True])
@pytest.mark.parametrize("is_tree", [False, True])
@pytest.mark.parametrize("kind", LEVELS)
def test_a_certified_level_fails_no_more_often_than_stated(kind, is_tree, by_entity, tree):
    rng, level, n_runs, found = np.random.default_rng(1), LEVELS[kind], 100, []
    fresh, _, chance = draw(rng, 20_000)
    estimator = tree if is_tree else Given().fit()
    model = ConformalClassifier(estimator, probability="auto", confidence=0.8, **{kind: level})
    for _ in range(n_runs):
        X, y, entity = draw_entities(rng, 1000) if by_entity else (*draw(rng, 1000)[:2], None)
        try:
            model.calibrate(X, y, cv_groups=entity)
        except ValueError:
            continue
        found.append(true_level(kind, model, fresh, chance))
    slack = level - np.array(found) if kind == "max_error" else np.array(found) - level
    assert np.count_nonzero(slack < 0) <= binom.ppf(0.99, n_runs, 0.2)
    assert len(found) > 0.9 * n_runs
    assert slack.mean() < 0.1


@pytest.mark.parametrize("by_entity", [False, True])
def test_the_bounds_of_all_rates_hold_at_once(by_entity, tree):
    rng, n_false = np.random.default_rng(2), 0
    fresh, _, chance = draw(rng, 200_000)
    mass, size = np.bincount(tree.apply(fresh), chance), np.bincount(tree.apply(fresh))
    for _ in range(100):
        X, y, entity = draw_entities(rng, 400) if by_entity else (*draw(rng, 400)[:2], None)
        model = ConformalClassifier(tree).calibrate(X, y, cv_groups=entity)
        holds = []
        for rule in model.list_rules(confidence=0.8):
            pool = list(rule.annotations["rate_pooled_with"] or [rule.leaf])
            low, high = rule.annotations["rate_bounds"]
            holds.append(low <= mass[pool].sum() / size[pool].sum() <= high)
        n_false += not all(holds)
    assert 0 < n_false <= 20


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_rate_is_that_of_the_pool_with_exact_bounds(n_classes):
    X, y, _ = draw(np.random.default_rng(3), 1500)
    y = y + (n_classes == 3) * y * (X[:, 1] > 0.5)
    tree = RuleTreeClassifier(max_leaf_nodes=20).fit(X[:1200], y[:1200])
    X, y = X[1200:], y[1200:]
    rules = ConformalClassifier(tree).calibrate(X, y).list_rules()
    pools = [rule.annotations["rate_pooled_with"] or (rule.leaf,) for rule in rules]
    assert 1 < len(set(pools)) < len(rules)
    for rule, pool in zip(rules, pools, strict=True):
        found, inside = rule.annotations, np.isin(tree.apply(X), pool)
        assert found["rate_of"] == (1 if n_classes == 2 else rule.prediction)
        test = binomtest(int(sum(y[inside] == found["rate_of"])), inside.sum())
        assert (found["rate"], found["n_rate"]) == (test.statistic, inside.sum())
        assert found["rate_bounds"] == pytest.approx(test.proportion_ci(1 - 0.05 / len(set(pools))))
    shuffled = ConformalClassifier(tree).calibrate(X[::-1] ** 2, y).list_rules()
    assert [rule.annotations["rate_pooled_with"] or (rule.leaf,) for rule in shuffled] == pools


def test_small_rules_join_their_like_and_large_or_unlike_ones_stay_alone():
    risk = np.array([0.95, 0.02, 0.03, 0.05, 0.06, 0.2, 0.22])
    pools = pool_by_risk(risk, np.array([12.0, 900, 800, 5, 400, 16, 16]), np.zeros(7, int))
    assert pools.tolist() == [4, 0, 1, 2, 2, 3, 3]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(1, 12), st.booleans(), st.integers(1, 9)), min_size=1, max_size=40
    )
)
def test_venn_abers_is_isotonic_regression_with_the_new_row_added(rows):
    scores, y, weight = np.array(rows).T
    weight = weight / 3
    scores, new = scores / 13, np.arange(27) / 26
    bounds = VennAbers.fit(np.c_[1 - scores, scores], y, False, weight).bounds(np.c_[1 - new, new])
    for score, pair in zip(new, bounds[:, 1], strict=True):
        rank = np.unique(np.append(scores, score), return_inverse=True)[1]
        size = np.bincount(rank, np.append(weight, 1))
        for label in 0, 1:
            means = np.bincount(rank, np.append(y * weight, label)) / size
            assert pair[label] == pytest.approx(
                isotonic_regression(means, weights=size).x[rank[-1]]
            )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_venn_abers_repairs_a_weighted_model(n_classes):
    X, y, _ = draw(np.random.default_rng(4), 6000)
    y = y + (n_classes == 3) * y * (X[:, 1] > 0.5)
    model = ConformalClassifier(LogisticRegression(class_weight={0: 0.1}), probability="auto")
    found, pairs = model.fit(X, y).predict_proba(X), model.predict_proba_interval(X)
    assert found.sum(axis=1) == pytest.approx(1)
    assert found[:, 0].mean() == pytest.approx(np.mean(y == 0), abs=0.03)
    assert model.estimator_.predict_proba(X)[:, 0].mean() < np.mean(y == 0) - 0.2
    assert (pairs[..., 0] < pairs[..., 1]).all()
    assert (pickle.loads(pickle.dumps(model)).predict(X) == found.argmax(axis=1)).all()


@pytest.mark.parametrize("options", [{}, {"class_weight": {0: 1, 1: 8}}])
def test_leaf_probabilities_are_nearer_the_truth_and_keep_the_leaves_apart(options):
    rng = np.random.default_rng(5)
    tree = RuleTreeClassifier(max_leaf_nodes=24, min_samples_leaf=5, **options)
    tree.fit(*draw(rng, 600)[:2])
    held, (X, _, chance) = draw(rng, 600)[:2], draw(rng, 20_000)
    own = ConformalClassifier(tree).calibrate(*held).predict_proba(X)
    found = ConformalClassifier(tree, probability="auto").calibrate(*held).predict_proba(X)
    assert (own == tree.predict_proba(X)).all()
    assert np.mean((found[:, 1] - chance) ** 2) < 0.8 * np.mean((own[:, 1] - chance) ** 2)
    assert len(np.unique(found[:, 1])) >= len(np.unique(own[:, 1]))


@pytest.mark.parametrize("is_monotone", [False, True])
def test_a_constraint_or_a_certified_cutoff_keeps_the_order_of_the_leaves(is_monotone):
    X, y, _ = draw(np.random.default_rng(6), 1200)
    tree = RuleTreeClassifier(max_leaf_nodes=40, monotonic_cst=[1, 1] if is_monotone else None)
    model = ConformalClassifier(tree, probability="leaf", min_recall=None if is_monotone else 0.5)
    found, own = model.fit(X, y).predict_proba(X)[:, 1], model.estimator_.predict_proba(X)[:, 1]
    assert (
        np.unique(found, return_inverse=True)[1] == np.unique(own, return_inverse=True)[1]
    ).all()


@pytest.mark.parametrize("n", [1, 13, 14, 50, 400])
def test_the_recall_cutoff_is_the_highest_that_passes_its_test(n):
    scores = np.random.default_rng(n).integers(30, size=n) / 30
    passing = [t for t in scores if binom.cdf(np.sum(scores < t), n, 0.2) <= 0.05]
    assert recall_cutoff(scores, 0.8, 0.05) == (pytest.approx(max(passing)) if passing else None)


@pytest.mark.filterwarnings("ignore:No predict parameters")
@pytest.mark.parametrize("risk", ["recall", "precision"])
def test_it_is_at_least_as_powerful_as_mapie(risk):
    controller = pytest.importorskip("mapie.risk_control").BinaryClassificationController
    rng, estimator, gains = np.random.default_rng(7), Given().fit(), []
    for _ in range(20):
        X, y, _ = draw(rng, 1000)
        theirs = controller(estimator.predict_proba, risk, 0.7, 0.95).calibrate(X, y)
        ours = ConformalClassifier(estimator, **{f"min_{risk}": 0.7}).calibrate(X, y)
        if theirs.best_predict_param is not None:
            gains.append(ours.decision_.cutoff - theirs.best_predict_param)
    assert np.mean(gains) * (1 if risk == "recall" else -1) > 0.01


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("cv", [None, 3])
def test_a_cost_flags_where_that_is_cheaper(positive, cv):
    X, y, _ = draw(np.random.default_rng(8), 500)
    model = ConformalClassifier(LogisticRegression(), cv=cv, cost=4, positive=positive).fit(X, y)
    chance = model.predict_proba(X)[:, positive]
    assert ((model.predict(X) == positive) == (4 * chance > 1 - chance)).all()
    assert ((model.decide(X) == "flag") == (model.predict(X) == positive)).all()


def test_of_many_classes_an_unflagged_row_gets_the_likeliest_other():
    X, y, _ = draw(np.random.default_rng(9), 900)
    y = y + y * (X[:, 1] > 0.5)
    model = ConformalClassifier(LogisticRegression(), cost=0.1, positive=0).fit(X, y)
    chances = model.predict_proba(X)
    expected = np.where(chances[:, 0] > 1 / 1.1, 0, 1 + chances[:, 1:].argmax(axis=1))
    assert (model.predict(X) == expected).all()
    with pytest.raises(ValueError, match="name the positive"):
        model.set_params(positive=None).fit(X, y)


@pytest.mark.parametrize("kind", LEVELS)
def test_a_refusal_gives_the_best_level_and_leaves_the_model_as_it_was(kind, tree):
    X, y, _ = draw(np.random.default_rng(10), 300)
    model, step = ConformalClassifier(tree, cost=2).calibrate(X, y), 1 - 2 * (kind == "max_error")
    with pytest.raises(ValueError, match="cannot be certified") as refusal:
        model.set_params(cost=None, **{kind: 0.5 + 0.499 * step}).calibrate(X, y)
    assert model.decision_.kind == "cost"
    best = float(str(refusal.value).split("level is ")[1].split(";")[0])
    with pytest.raises(ValueError, match="cannot be certified"):
        model.set_params(**{kind: best + 0.001 * step}).calibrate(X, y)
    model = ConformalClassifier(tree, **{kind: best})
    with warnings.catch_warnings(action="ignore", category=CalibrationWarning):
        assert model.calibrate(X, y).decision_.level == best


def test_flagging_every_row_is_warned_of():
    X, y, _ = draw(np.random.default_rng(11), 600)
    with pytest.warns(CalibrationWarning, match="every calibration row is flagged"):
        ConformalClassifier(RuleTreeClassifier(max_depth=1), min_recall=0.9).fit(X[:, 1:], y)


@pytest.mark.parametrize(
    ("classes", "counts", "expected"),
    [
        ([0, 1], [1, 9], 1),
        ([-1.0, 1.0], [1, 9], 1.0),
        ([False, True], [1, 9], True),
        (["No", "Yes"], [1, 9], "Yes"),
        ([1, 2], [9, 1], 2),
        (["bad", "good"], [3, 7], "bad"),
        (["a", "b"], [5, 5], "b"),
        (["a", "b", "c"], [1, 2, 3], None),
    ],
)
def test_the_default_positive_class(classes, counts, expected):
    assert positive_class(classes, counts) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": 0}, "above 0"),
        ({"cost": np.nan}, "cost must be"),
        ({"min_recall": 1}, "strictly between"),
        ({"min_precision": 90}, "min_precision must be"),
        ({"max_error": 0.1, "confidence": 1}, "confidence must be"),
        ({"cost": 2, "min_recall": 0.5}, "only one"),
        ({"probability": True}, "probability is None"),
        ({"probability": "leaf"}, "needs a RuleTreeClassifier"),
        ({"probability": "auto", "cv": 3}, "cv=None"),
        ({"min_recall": 0.5, "cv": 3}, "cv=None"),
        ({"positive": "yes"}, "not one of the classes"),
    ],
)
def test_bad_parameters_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ConformalClassifier(LogisticRegression(), **options).fit(
            *draw(np.random.default_rng(0), 200)[:2]
        )


@pytest.mark.parametrize("probability", ["leaf", "venn-abers"])
@pytest.mark.parametrize("options", [{"cost": 5}, *({k: v} for k, v in LEVELS.items())])
def test_rules_and_a_loaded_model_give_the_same_answers(probability, options, tree):
    X, y, _ = draw(np.random.default_rng(12), 1500)
    model = ConformalClassifier(tree, probability=probability, **options).calibrate(X, y)
    loaded, rules = ConformalClassifier.from_dict(model.to_dict()), model.explain(X)
    assert loaded.format_rules() == model.format_rules()
    assert [rule.prediction for rule in rules] == loaded.predict(X).tolist()
    assert [rule.annotations["decision"] for rule in rules] == loaded.decide(X).tolist()
    assert ([rule.annotations["probability"] for rule in rules] == loaded.predict_proba(X)).all()
    assert loaded.format_rules().count("output: 1") == sum(r.prediction for r in model.list_rules())


@pytest.mark.parametrize(
    "damage",
    [
        {"positive": 2},
        {"decision": {"kind": "cost", "level": 2, "cutoff": 0.5, "confidence": 0.9}},
        {"decision": {"kind": "luck", "level": 0.5, "cutoff": 0.5}},
        {"decision": {"kind": "min_recall", "level": 0.5, "cutoff": 0.5}},
        {"probabilities": {"method": "leaf", "state": {"table": np.full((2, 2), 0.5)}}},
    ],
)
def test_a_damaged_state_is_refused(damage, tree):
    model = ConformalClassifier(tree, cost=2).calibrate(*draw(np.random.default_rng(13), 300)[:2])
    with pytest.raises(ValueError, match=r"its |must be|no kind"):
        ConformalClassifier().set_state(model.get_state() | damage)


@pytest.mark.parametrize("probability", ["leaf", "venn-abers"])
def test_sample_weights_count_in_the_probabilities_and_not_in_the_rates(probability):
    rng = np.random.default_rng(14)
    model = ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=8), probability=probability)
    for fit in model.fit, model.calibrate:
        X, y, _ = draw(rng, 8000)
        weight = np.where(y == 0, 1e6, 1e5) * (X[:, 1] < 0.95)
        found = fit(X, y, sample_weight=weight).predict_proba(X)[:, 1]
        assert weight @ found == pytest.approx(weight @ y, rel=0.15)
    loaded, kept = ConformalClassifier.from_dict(model.to_dict()), weight > 0
    assert (loaded.predict_proba(X)[:, 1] == found).all()
    rates = [rule.annotations["rate"] for rule in loaded.list_rules()]
    assert rates == [r.annotations["rate"] for r in model.calibrate(X[kept], y[kept]).list_rules()]
