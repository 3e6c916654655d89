"""The components and the BIC, against dense computations from their definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA

from stumpworks_cluster import RuleTreeCluster, principal_components, split_selection
from stumpworks_cluster.bic import MixtureBIC
from stumpworks_cluster.principal_components import PrincipalComponents
from stumpworks_cluster.space import Space

WIDTHS = st.sampled_from([(4, 0), (0, 3), (4, 3)])


def table(seed, n_numbers, n_categories, n=300):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n, 2)) @ rng.normal(size=(2, 7)) + rng.normal(size=(n, 7))
    X = pd.DataFrame(hidden[:, :n_numbers] * 10.0 ** np.arange(n_numbers)).add_prefix("x")
    for j in range(n_categories):
        X[f"c{j}"] = np.array(list("abc"))[np.digitize(hidden[:, 4 + j], [-0.5, 0.7])]
    return X


def components_of(X, rows, weight=None):
    return PrincipalComponents(Space.learn(RuleTreeCluster().read_training(X, None, weight)), rows)


def coordinates(X):
    numbers = X.select_dtypes("number")
    dummies = pd.get_dummies(X).drop(columns=numbers.columns)
    dummies = dummies.loc[:, dummies.mean() > 0.01]
    return np.hstack([numbers / numbers.std(ddof=0), dummies / np.sqrt(dummies.mean())])


@pytest.mark.parametrize("max_dense", [300, 3])
@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 10**6), WIDTHS)
def test_components_are_those_of_the_scaled_table(max_dense, seed, widths):
    X, weight = table(seed, *widths), np.random.default_rng(seed).integers(1, 4, 300)
    if widths[1]:
        X.loc[0, "c0"] = "rare"
    origin = np.repeat(np.arange(300), weight)
    points = coordinates(X.iloc[origin[origin < 200]])
    expected = PCA(2, svd_solver="full").fit_transform(points)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(principal_components, "MAX_DENSE", max_dense)
        node = components_of(X, np.arange(200), weight)
        variances, scores = node.components(2)
    np.testing.assert_allclose(variances, expected.var(axis=0))
    np.testing.assert_allclose(abs(scores.T[origin[origin < 200]]), abs(expected), atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 10**6), WIDTHS)
def test_the_bic_is_that_of_the_mixture(seed, widths):
    X, (p, c) = table(seed, *widths), widths
    numbers, levels = coordinates(X)[:, :p], X.iloc[:, p:]

    def density(side, borrowed):
        size, result = side.sum(), np.full(300, side.mean())
        if p:
            covariance = size * np.cov(numbers[side].T, bias=True)
            covariance += borrowed * np.cov(numbers.T, bias=True)
            normal = multivariate_normal(numbers[side].mean(axis=0), covariance / (size + borrowed))
            result *= normal.pdf(numbers)
        for _, column in levels.items():
            prior = borrowed * column.value_counts(normalize=True)
            counts = column[side].value_counts().add(prior, fill_value=0)
            result *= column.map(counts).to_numpy() / (size + borrowed)
        return result

    left, free = (
        (X.iloc[:, 0] <= X.iloc[:, 0].sort_values().iloc[30]).to_numpy(),
        p * (p + 3) / 2 + 2 * c,
    )
    one = -2 * np.log(density(np.ones(300, bool), 0)).sum() + free * np.log(300)
    two = -2 * np.log(density(left, 1) + density(~left, 1)).sum() + (2 * free + 1) * np.log(300)
    mixture = MixtureBIC(components_of(X, np.arange(300)), 4)
    assert (mixture.whole, mixture.of_split(left)[0]) == pytest.approx((one, two), rel=1e-6)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["best", "joint"]))
def test_the_first_cut_explains_most_and_the_second_is_no_worse(seed, mode):
    X = table(seed, 4, 0, n=60)
    scores = PCA(2).fit_transform(coordinates(X))

    def explained(left):
        each = (scores[left].mean(axis=0) - scores[~left].mean(axis=0)) ** 2 * left.var()
        return each.max() if mode == "best" else each.sum()

    best = max(explained(x <= low) for x in X.to_numpy().T for low in np.sort(x)[:-1])
    model = RuleTreeCluster(max_depth=1, bic_eps=None, component_split=mode)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(split_selection, "_refit", lambda first, *_: (first, 0.0))
        left = model.fit_predict(X) == 0
    assert explained(left) == pytest.approx(best)
    mixture = MixtureBIC(components_of(X, np.arange(60)), 3)
    assert mixture.of_split(model.fit_predict(X) == 0)[0] <= mixture.of_split(left)[0]
