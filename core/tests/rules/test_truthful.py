"""What a rule says of its rows is so."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import BaseTransformer, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks.rules.origins import with_origins
from stumpworks.toolkit import Column, format_premise

ADJUSTED = [{"class_weight": {1: 10, 0: 1}}, {"shrinkage": 50}, {"monotonic_cst": [1, -1]}]


class Difference(BaseTransformer):
    def transform(self, X):
        return X[:, 1:2] - X[:, :1]

    def feature_id(self, feature):
        return "end - start"


def rows(seed=0, n=200):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, (X[:, 0] + rng.normal(size=n) > 1).astype(int), rng


def assert_observed(tree, X, y):
    leaves = tree.apply(X)
    for style in "list", "tree":
        printed = re.findall(r"([\d.]+%) of (\d+) row", tree.format_rules(style=style))
        hits = [y[leaves == rule.leaf] == rule.prediction for rule in tree.list_rules()]
        assert printed == [(f"{each.mean():.1%}", str(len(each))) for each in hits]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([{}, *ADJUSTED]), st.booleans(), st.booleans())
def test_a_share_of_rows_is_the_observed_one(seed, params, weighted, pruned):
    X, y, rng = rows(seed)
    tree = RuleTreeClassifier(max_leaf_nodes=6, prune_useless_leaves=pruned, **params)
    tree.fit(X, y, rng.uniform(0.1, 3, len(y)) if weighted else None)
    assert_observed(tree, X, y)
    assert RuleTreeClassifier.from_dict(tree.to_dict()).format_rules() == tree.format_rules()


def test_the_weighted_share_is_labelled():
    tree = RuleTreeClassifier(class_weight={"bad": 9}).fit([[0]] * 4, ["bad", *["good"] * 3])
    assert tree.format_rules() == "output: bad  (25.0% of 4 rows; weighted share 75.0%)"


def test_weights_that_add_up_to_the_rows_are_still_weights():
    tree = RuleTreeClassifier().fit([[0]] * 2, ["a", "b"], [1.5, 0.5])
    assert tree.format_rules() == "output: a  (50.0% of 2 rows; weighted share 75.0%)"


@pytest.mark.parametrize("params", ADJUSTED[:2])
def test_new_statistics_bring_new_counts(params):
    tree = RuleTreeClassifier(max_leaf_nodes=3, **params).fit(*rows()[:2])
    X, y, _ = rows(1)
    assert_observed(tree.update_statistics(X, y), X, y)


@pytest.mark.parametrize("params", ADJUSTED)
def test_a_file_without_counts_claims_no_share(params):
    document = RuleTreeClassifier(max_leaf_nodes=3, **params).fit(*rows()[:2]).to_dict()
    for added in "counts", "is_adjusted":
        document["model"]["state"]["tree"].pop(added, None)
    text = RuleTreeClassifier.from_dict(document).format_rules(style="list")
    X, y, _ = rows()
    leaves = RuleTreeClassifier.from_dict(document).apply(X)
    for line, rule in zip(
        text.splitlines(), RuleTreeClassifier.from_dict(document).list_rules(), strict=True
    ):
        hits = y[leaves == rule.leaf] == rule.prediction
        assert f"({len(hits)} rows; adjusted share" in line or (hits.all() and "100.0% of" in line)


@pytest.mark.parametrize("params", ADJUSTED[1:])
def test_an_adjusted_number_is_labelled(params):
    tree = RuleTreeRegressor(max_leaf_nodes=2, **params).fit(*rows()[:2])
    assert tree.format_rules().count("rows; adjusted)") == 2


def test_a_reason_names_a_value_that_training_always_had():
    X = pd.DataFrame({"rate": [1.0, 2, 3, 4, 9], "job": list("ababa")})
    tree = RuleTreeClassifier().fit(X, [0, 0, 0, 0, 1])
    reasons = tree.explain(X.assign(rate=[np.nan, 2, np.nan, 4, 9], job=None))
    expected = ["rate is missing", "rate <= 6"] * 2 + ["rate > 6"]
    assert list(map(format_premise, reasons)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_reason_is_true_of_a_row_with_missing_values(seed):
    X, y, rng = rows(seed)
    X = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": rng.choice(list("pqr"), len(y))})
    tree = RuleTreeClassifier(max_depth=6).fit(X, y)
    later = X.mask(rng.random(X.shape) < 0.3)
    reasons = tree.explain(later)
    assert [rule.leaf for rule in reasons] == tree.apply(later).tolist()
    for rule, (_, row) in zip(reasons, later.iterrows(), strict=True):
        assert all((c.one_of == ()) == pd.isna(row[c.feature]) for c in rule.conditions)


def test_a_reason_names_a_computed_feature_that_is_missing():
    X, _, _ = rows()
    tree = RuleTreeClassifier(base_stumps=Stump(Difference())).fit(X, X[:, 1] > X[:, 0])
    lacking, whole = map(format_premise, tree.explain([[np.nan, 1], [0, 1]]))
    assert lacking == "end - start is missing"
    assert whole.startswith("end - start > ")


def test_a_rule_on_large_integers_is_the_model():
    rng = np.random.default_rng(0)
    start = 1_700_000_000_000_000_000 + rng.integers(0, 10**6, 100)
    X = pd.DataFrame({"start": start, "end": start + rng.integers(1000, 9000, 100)})
    tree = RuleTreeClassifier(base_stumps=Stump(Difference())).fit(X, X.end - X.start > 5000)
    text = format_premise(tree.list_rules()[0])
    met = [eval(text, {name: Decimal(int(row[name])) for name in X}) for _, row in X.iterrows()]
    assert met == (~tree.predict(X)).tolist()
    assert tree.root.stump.get_rule()["textual_rule"] == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t / t max", "(t - 9) / t max"),
        ("t>=u", "(t - 9)>=(u + 7)"),
        ("distance(t=12±3, u is missing)", "distance(t=12±3, u is missing)"),
        ("span", "span [from (t - 9), (u + 7)]"),
    ],
)
def test_origins_are_written_once(text, expected):
    columns = Column("t", origin=9), Column("t max"), Column("u", origin=-7)
    assert with_origins(text, columns, None) == with_origins(expected, columns, None) == expected


@pytest.mark.parametrize("params", [{}, ADJUSTED[0]])
def test_batches_pool_their_counts(params):
    X, y, _ = rows()
    tree = RuleTreeClassifier(max_leaf_nodes=4, **params).fit(X[:150], y[:150])
    assert_observed(tree.partial_fit(X[150:152], y[150:152]).partial_fit(X[152:], y[152:]), X, y)
