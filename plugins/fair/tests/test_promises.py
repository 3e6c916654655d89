"""What a finished fair tree guarantees, and what is refused."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import (
    BaseTransformer,
    MatrixTransformer,
    Modalities,
    ModelFileError,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
    load,
)
from stumpworks_fair import FairSplitter, balance, fair_stump, t_closeness


def people(seed=0, n=400):
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 3, n)
    X = pd.DataFrame(
        {
            "skill": rng.normal(size=n),
            "group": np.array(["a", "b", "c"])[group],
            "proxy": group + rng.normal(size=n),
            "job": np.array(list("vwxyz"))[group + rng.integers(0, 3, n)],
        }
    )
    X.loc[rng.random(n) < 0.1, "proxy"] = np.nan
    return X, X["skill"] + 2 * group + rng.normal(size=n)


class RowSum(BaseTransformer):
    """Reads every column, and does not say so."""

    def __init__(self, skip_missing=True):
        self.skip_missing = skip_missing

    def transform(self, X):
        return (np.nansum if self.skip_missing else np.sum)(X, axis=1)[:, None]


class Curious(BaseTransformer):
    def fit(self, X, y, context):
        assert np.isnan(X[:, 1]).all()
        assert np.isnan(context.data["tabular"][:, 1]).all()
        assert context.columns[1].levels == ()
        return self

    def transform(self, X):
        return X


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 3), st.floats(0.05, 0.5))
def test_hard_limits_hold_in_every_leaf(seed, k, diversity, t):
    X, y = people(seed, 250)
    limits = {"k_anonymity": k, "l_diversity": diversity, "t_closeness": t}
    stumps = [Stump(each, FairSplitter("group", "privacy", **limits)) for each in (None, RowSum())]
    weight = np.random.default_rng(seed).uniform(0.1, 3, len(X))
    tree = RuleTreeRegressor(base_stumps=stumps, ccp_alpha=0.005).fit(X, y, weight)
    counts = pd.crosstab(tree.apply(X), X["group"]).to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True)
    assert len(counts) > 1
    assert counts[counts > 0].min() >= k
    assert (counts > 0).sum(axis=1).min() >= diversity
    assert np.abs(shares - counts.sum(axis=0) / len(X)).sum(axis=1).max() / 2 <= t + 1e-12


def test_a_penalty_mixes_the_leaves():
    X, y = people()
    scores = []
    for penalty in 0, 3:
        tree = RuleTreeRegressor(max_leaf_nodes=4, base_stumps=fair_stump("group", penalty=penalty))
        scores.append(balance(X["group"], tree.fit(X, y).apply(X)))
        assert tree.get_n_leaves() == 4
    assert scores[0] < 0.2 < 0.5 < scores[1]


def check_blind(transformer, tmp_path):
    X, y = people()
    stump = Stump(transformer, FairSplitter("group", penalty=0.3))
    tree = RuleTreeRegressor(max_depth=3, base_stumps=stump, random_state=0).fit(X, y)
    tree.save(tmp_path / "tree.json")
    loaded = load(tmp_path / "tree.json", trusted=[RowSum, Curious])
    assert tree.get_depth() == 3
    assert "group" not in tree.format_rules()
    assert tree.feature_importances_[1] == 0
    for value in "a", "c", None:
        assert np.array_equal(loaded.predict(X.assign(group=value)), tree.predict(X))


@pytest.mark.parametrize("transformer", [None, "matrix", RowSum(), Curious()], ids=str)
def test_no_transformer_sees_the_column(transformer, tmp_path):
    check_blind(transformer, tmp_path)


def test_no_geometric_transformer_sees_the_column(tmp_path):
    plugin = pytest.importorskip("stumpworks_geometric.plugin")
    for offer in plugin.stumpworks_transformers():
        check_blind(offer.name, tmp_path)


def test_series_are_split_under_the_tables_groups():
    X, y = people()
    series = (X["skill"].to_numpy()[:, None] + np.arange(5))[:, None]
    inputs = Modalities(tabular=X[["group"]], ts=series)
    stump = Stump(MatrixTransformer(), FairSplitter("group", "privacy", t_closeness=0.08))
    tree = RuleTreeRegressor(max_depth=3, base_stumps=stump).fit(inputs, y)
    assert tree.get_n_leaves() > 2
    assert t_closeness(X["group"], tree.apply(inputs)) <= 0.08


def test_several_columns_are_hidden_and_combined():
    X, y = people(n=1000)
    X["old"] = y > y.median()
    stump = fair_stump(["group", "old"], criterion="privacy", k_anonymity=1, t_closeness=0.15)
    tree = RuleTreeRegressor(max_depth=3, base_stumps=stump).fit(X, y)
    assert tree.get_n_leaves() > 2
    assert t_closeness(X[["group", "old"]], tree.apply(X)) <= 0.15
    assert not tree.feature_importances_[[1, 4]].any()


def test_the_privacy_defaults_split_under_a_binary_attribute():
    X, y = people()
    tree = RuleTreeClassifier(base_stumps=fair_stump("group", criterion="privacy"))
    assert tree.fit(X.assign(group=X["group"] == "a"), y > 2).get_n_leaves() > 5


@pytest.mark.parametrize(
    ("stumps", "message"),
    [
        ("fair", r"fair_stump\('sex'\)"),
        (fair_stump("Group"), "Did you mean 'group'"),
        (fair_stump(4), "no sensitive column 4"),
        ([fair_stump("group"), "axis"], "same splitter"),
        ([fair_stump("group"), fair_stump("job")], "same splitter"),
        (fair_stump("group", transformer=RowSum(skip_missing=False)), "computes no feature"),
        (fair_stump("group", criterion="balanse"), "criterion must be one of"),
        (fair_stump("group", t_closeness=0.1), "only with criterion='privacy'"),
        (fair_stump("group", ideal={}), "only with criterion='max_cost'"),
        (fair_stump("group", penalty=-1), "penalty must be"),
        (fair_stump("group", criterion="privacy", k_anonymity=2.5), "k_anonymity"),
        (fair_stump("group", criterion="privacy", k_anonymity=200), "the group 'a' has only"),
        (fair_stump("group", criterion="privacy", l_diversity=4), "only 3 sensitive group"),
    ],
)
def test_refusals(stumps, message):
    with pytest.raises(ValueError, match=message):
        RuleTreeRegressor(base_stumps=stumps).fit(*people())


def test_refining_and_updating_cannot_undo_the_limits():
    X, y = people()
    stump = fair_stump("group", criterion="privacy", t_closeness=0.1)
    tree = RuleTreeRegressor(max_leaf_nodes=8, base_stumps=stump, refine=True)
    with pytest.raises(ValueError, match="refine=False"):
        tree.fit(X, y)
    tree.set_params(refine=False).fit(X, y)
    assert t_closeness(X["group"], tree.apply(X)) <= 0.1
    with pytest.raises(ValueError, match="only for the rows of one fit"):
        tree.partial_fit(X, y)


def test_absolute_error_is_refused():
    with pytest.raises(ValueError, match="absolute_error"):
        RuleTreeRegressor(criterion="absolute_error", base_stumps=fair_stump(1)).fit(*people())


def test_a_splitter_without_its_feature_mask_is_refused():
    with pytest.raises(ValueError, match="only in a Stump"):
        FairSplitter(0).fit(np.eye(4), np.arange(4), [0, 1], [])


def test_a_file_that_hides_no_such_column_is_refused():
    tree = RuleTreeRegressor(max_depth=1, base_stumps=fair_stump("group")).fit(*people())
    text = json.dumps(tree.to_dict()).replace('"hidden": [1]', '"hidden": [9]')
    with pytest.raises(ModelFileError, match="hidden column"):
        RuleTreeRegressor.from_dict(json.loads(text))


def gap(tree, X):
    return np.ptp(pd.Series(tree.predict(X)).groupby(X["group"]).mean())


@pytest.mark.parametrize("criterion", ["balance", "max_cost", "privacy"])
def test_the_defaults_bring_the_groups_predictions_together(criterion):
    (X, y), (new, _) = people(0, 3000), people(1, 3000)
    hidden, fair = (
        RuleTreeRegressor(max_leaf_nodes=12, base_stumps=stump).fit(X, y)
        for stump in (fair_stump("group", penalty=0), fair_stump("group", criterion=criterion))
    )
    assert fair.get_n_leaves() == 12
    assert gap(fair, new) < gap(hidden, new) / 2


def test_a_group_of_one_row_does_not_bar_every_split():
    X, y = people(n=2000)
    X.loc[0, "group"] = None
    tree = RuleTreeRegressor(max_leaf_nodes=6, base_stumps=fair_stump("group")).fit(X, y)
    assert tree.get_n_leaves() == 6


def test_an_identifier_is_refused_as_the_sensitive_column():
    X, y = people()
    X = X.assign(name=np.arange(len(X)).astype(str))
    with pytest.raises(ValueError, match="like an identifier"):
        RuleTreeRegressor(base_stumps=fair_stump("name")).fit(X, y)
