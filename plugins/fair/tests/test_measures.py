import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from stumpworks_fair import balance, k_anonymity, l_diversity, max_fairness_cost, t_closeness

SEX = ["f", "f", "f", "m", "f", "m", "m", "m", "m", "m"]
PARTS = [7, 7, 7, 7, 2, 2, 2, 2, 2, 2]


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_a_worked_example(kind):
    sex, parts = kind(SEX), kind(PARTS)
    assert balance(sex, parts) == pytest.approx((1 / 4) / 0.6)
    assert max_fairness_cost(sex, parts) == pytest.approx(0.35)
    assert max_fairness_cost(sex, parts, {"f": 0.5, "m": 0.5}) == pytest.approx(1 / 3)
    assert (k_anonymity(sex, parts), l_diversity(sex, parts)) == (1, 2)
    assert t_closeness(sex, parts) == pytest.approx(0.35)


def test_an_absent_group():
    sex, parts = ["f", "f", "m", "m", "m", "m"], [0, 0, 0, 0, 1, 1]
    assert (balance(sex, parts), k_anonymity(sex, parts), l_diversity(sex, parts)) == (0, 2, 1)


def test_missing_values_and_combinations_are_groups():
    assert l_diversity(["f", None, "m"], [0, 0, 0]) == 3
    assert l_diversity(pd.DataFrame({"a": [0, 0, 1, 1], "b": list("xyxx")}), [0] * 4) == 3


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6))
def test_closeness_is_the_earth_movers_distance_between_ranks(seed):
    rng = np.random.default_rng(seed)
    rank, parts = rng.permutation(np.arange(60) % 6), rng.integers(0, 4, 60)
    worst = max(wasserstein_distance(rank[parts == p], rank) for p in set(parts)) / 5
    assert t_closeness(rank**2, parts) == pytest.approx(worst)
    assert t_closeness(rank, parts, categorical=True) == t_closeness(rank.astype(str), parts)


@pytest.mark.parametrize("measure", [balance, max_fairness_cost])
def test_weights_are_repeated_rows(measure):
    sensitive, parts, weight = [*SEX, "x"], [*PARTS, 9], [1, 2, 3, 1, 2, 0, 1, 4, 1, 1, 0]
    repeated = measure(np.repeat(sensitive, weight), np.repeat(parts, weight))
    assert measure(sensitive, parts, sample_weight=weight) == pytest.approx(repeated)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SEX, PARTS[1:]), "one label for each of the 10 rows"),
        (("sex", PARTS), "a value for each row"),
        (([], []), "a value for each row"),
        ((SEX, PARTS, {"f": 1}), "no share to the group 'm'"),
        ((SEX, PARTS, {"f": 0.5, "m": 0.6}), "sum to 1"),
        ((np.arange(2000), np.zeros(2000)), "2,000 groups"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        max_fairness_cost(*arguments)
