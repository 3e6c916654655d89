"""Compiled routing through weighted sums, against asking each stump."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import BaseTransformer, RuleTreeRegressor, Stump


class RandomSums(BaseTransformer):
    """Sums of one to three numbers, some with the indicator of two levels of column 3."""

    def __init__(self, level=1, random_state=None):
        self.level = level
        self.random_state = random_state

    def fit(self, X):
        rng = np.random.default_rng(self.random_state)
        self.sums_ = [
            [(int(j), round(rng.normal(), 1), ()) for j in rng.permutation(3)[:size]]
            + [(3, 0.7, (0, self.level))] * (size == 2)
            for size in (1, 2, 3)
        ]
        return self

    def transform(self, X):
        with np.errstate(invalid="ignore"):
            sums = [
                sum(c * (np.isin(X[:, j], codes) if codes else X[:, j]) for j, c, codes in terms)
                for terms in self.sums_
            ]
        return np.column_stack(sums)

    def linear_terms(self, feature):
        return self.sums_[feature]


class Squared(RandomSums):
    def transform(self, X):
        return super().transform(X) ** 2


def draw(rng, n_rows):
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(1), columns=list("abc"))
    X["d"] = rng.choice([0, 1, 2, 69, 70, 71], n_rows).astype(str)
    X.loc[:69, "d"] = np.arange(100, 170).astype(str)
    return X.mask(rng.random(X.shape) < 0.05), rng.normal(size=n_rows) + (X["d"] > "2")


def by_stumps(model, X):
    table, leaves = model.encode(X)["tabular"].astype(float), []
    for row in table[:, None]:
        node = model.root
        while not node.is_leaf:
            node = node.left if node.stump.apply(row)[0] else node.right
        leaves.append(node.index)
    return leaves


@pytest.mark.parametrize("transformer", [RandomSums(), RandomSums(level=70), Squared()], ids=repr)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**16), mixed=st.booleans())
def test_rows_reach_the_leaves_that_their_stumps_choose(transformer, seed, mixed):
    rng = np.random.default_rng(seed)
    stumps = [Stump(transformer)] + ["axis"] * mixed
    model = RuleTreeRegressor(max_depth=5, base_stumps=stumps, random_state=seed)
    model.fit(*draw(rng, 400))
    assert model.tree_.stumps
    if transformer.level == 1:  # A mask has no bit for level 70, so those sums are left out.
        assert (model.tree_._sums is None) == isinstance(transformer, Squared)
    X = draw(rng, 150)[0]
    X.iloc[::17, 0], X.iloc[::19, 1], X.iloc[::7, 3] = np.inf, -np.inf, "unseen"
    assert model.apply(X).tolist() == by_stumps(model, X)


def test_a_sum_that_reads_past_the_table_is_left_to_its_stump():
    X, y = draw(np.random.default_rng(0), 200)
    model = RuleTreeRegressor(max_depth=1, base_stumps=Stump(RandomSums())).fit(X, y)
    for terms in model.root.stump.transformer_.sums_:
        terms.append((4, 1.0, ()))
    with pytest.raises(IndexError):
        model.predict(X)
