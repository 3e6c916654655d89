"""The compiled search against brute force written from the definitions."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_fair import fair_stump

SETTINGS = [
    {"penalty": 0.3},
    {"penalty": 1.5},
    {"criterion": "max_cost", "penalty": 4},
    {"criterion": "max_cost", "penalty": 2, "ideal": {0: 0.5, 1: 0.3, 2: 0.2}},
    {"criterion": "privacy", "k_anonymity": 2, "l_diversity": 3, "t_closeness": 0.153},
    {"criterion": "privacy", "k_anonymity": 0.21, "l_diversity": 2, "t_closeness": 0.31},
    {"criterion": "privacy", "k_anonymity": 4, "l_diversity": 3, "t_closeness": 0.103}
    | {"strict": False, "penalty": 0.9},
]


def loss(y, weight, criterion):
    if criterion in ("gini", "entropy"):
        p = np.bincount(y, weight) / weight.sum()
        p = p[p > 0]
        return weight.sum() * (1 - p @ p if criterion == "gini" else -p @ np.log2(p))
    mean = np.average(y, weights=weight)
    return weight @ ((y - mean) ** 2 if criterion == "squared_error" else y * np.log(y / mean))


def kept_share(left, group, weight, options):
    criterion, worst = options.get("criterion", "balance"), 0
    weight = np.ones(len(group)) if criterion == "privacy" else weight
    overall = np.bincount(group, weight) / weight.sum()
    for side in left, ~left:
        amounts = np.bincount(group[side], weight[side], 3)
        q = amounts / amounts.sum()
        if criterion == "balance":
            unfair = 1 - min((q / overall).min(), (overall / q).min()) if q.all() else 1
        elif criterion == "max_cost":
            ideal = list(options["ideal"].values()) if "ideal" in options else overall
            unfair = np.abs(q - ideal).mean()
        else:
            k = (q if options["k_anonymity"] < 1 else amounts)[q > 0].min()
            t = np.abs(np.cumsum(q - overall)).sum() / 2
            shortfalls = 1 - k / options["k_anonymity"], 1 - sum(q > 0) / options["l_diversity"]
            unfair = max(*shortfalls, t if t > options["t_closeness"] else 0)
        worst = max(worst, unfair)
    if criterion == "privacy" and options.get("strict", True):
        return float(worst <= 0)
    return 1 - options["penalty"] * worst


def threshold_masks(values):
    for low in np.unique(values[~np.isnan(values)]):
        yield values <= low
        yield (values <= low) | np.isnan(values)


def subset_masks(values):
    values = np.nan_to_num(values, nan=-1)
    for size in 1, 2:
        for levels in combinations(np.unique(values), size):
            yield np.isin(values, levels)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from(SETTINGS), st.booleans(), st.integers(1, 8))
def test_the_root_split_is_the_best_of_all(criterion, seed, options, categorical, least):
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.arange(45) % 3)
    width, top = (1, 4) if categorical else (3, 12)
    features = (rng.integers(0, top, (45, width)) + group[:, None] // 2).clip(max=top - 1) * 1.0
    features[rng.random(45) < 0.15, 0] = np.nan
    y = rng.integers(0, 2, 45) + (features[:, -1] > top / 2)
    is_class = criterion in ("gini", "entropy")
    y, weight = y if is_class else y + rng.random(45), rng.uniform(0.5, 2, 45)

    def score(left):
        if min(left.sum(), (~left).sum()) < least:
            return -np.inf
        sides = sum(loss(y[side], weight[side], criterion) for side in (left, ~left))
        share = kept_share(left, group, weight, options)
        return (loss(y, weight, criterion) - sides) * share if share > 1e-9 else -np.inf

    masks = subset_masks if categorical else threshold_masks
    best = max(score(left) for values in features.T for left in masks(values))
    X = np.column_stack([group, features])
    tree = (RuleTreeClassifier if is_class else RuleTreeRegressor)(
        criterion=criterion,
        max_depth=1,
        min_samples_leaf=least,
        categorical_features=[1] if categorical else None,
        base_stumps=fair_stump(0, **options),
    ).fit(X, y, weight)
    assert score(tree.apply(X) == 1) == pytest.approx(best)


@pytest.mark.parametrize("model", [RuleTreeClassifier, RuleTreeRegressor])
@pytest.mark.parametrize("n_targets", [1, 2])
def test_no_penalty_gives_the_ordinary_tree_without_the_column(model, n_targets):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.normal(size=(900, 3)), rng.integers(0, 25, 900), rng.random(900) < 0.4]
    )
    X[rng.random(900) < 0.1, 1] = np.nan
    y = X[:, 0] + np.nan_to_num(X[:, 1]) + 2 * np.sin(X[:, 3]) + 3 * X[:, 4]
    y = np.column_stack([y, y + X[:, 2]])[:, :n_targets]
    y = y > 1 if model is RuleTreeClassifier else y
    shared = {"max_leaf_nodes": 8, "categorical_features": [3]}
    fair = model(base_stumps=fair_stump(4, penalty=0), **shared).fit(X, y)
    assert fair.format_rules() == model(**shared).fit(X[:, :4], y).format_rules()
    assert "X_3 in" in fair.format_rules()


@pytest.mark.parametrize("criterion", ["balance", "max_cost", "privacy"])
def test_the_targets_units_do_not_matter(criterion):
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.random(400) < 0.5, rng.normal(size=(400, 3))])
    X[:, 1] += X[:, 0]
    y = X[:, 1] + X[:, 2] + rng.normal(size=400)
    tree = RuleTreeRegressor(max_leaf_nodes=10, base_stumps=fair_stump(0, criterion=criterion))
    leaves = [tree.fit(X, target).apply(X) for target in (y, y * 1e-12, y * 1e9 + 1e12)]
    assert len(set(leaves[0])) == 10
    assert np.array_equal(leaves[0], leaves[1])
    assert np.array_equal(leaves[0], leaves[2])


def test_a_threshold_between_equal_targets_can_win():
    X = np.column_stack([[0, 1, 0, 1, 0, 1, 0, 1], np.arange(8)])
    stump = fair_stump(0, criterion="privacy", k_anonymity=1, t_closeness=0)
    tree = RuleTreeRegressor(max_depth=1, base_stumps=stump).fit(X, [0, 0, 0, 1, 1, 1, 1, 1])
    assert tree.root.conditions[0].at_most == 3.5
