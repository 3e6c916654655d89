"""Terms that one row decides are dropped, by the leave-one-out error."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeRegressor
from stumpworks_leaf_models.kernels.selection import FIRST_TERM
from stumpworks_leaf_models.least_squares import Basis


def left_out_error(values, y):
    design = np.c_[np.ones(len(y)), values.T]
    fits = (np.linalg.lstsq(np.delete(design, i, 0), np.delete(y, i))[0] for i in range(len(y)))
    return sum((y[i] - design[i] @ fit) ** 2 for i, fit in enumerate(fits))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6))
def test_pruning_agrees_with_refitting_on_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    values, counts = rng.standard_t(2, (4, 12)), rng.integers(1, 3, 12)
    y = values[0] + 0.3 * values[1] + rng.normal(size=12)
    kept, repeated = [0, 1, 2, 3], values.repeat(counts, axis=1)
    while True:
        options = [kept] + [[j for j in kept if j != dropped] for dropped in kept]
        best = min(options, key=lambda terms: left_out_error(repeated[terms], y.repeat(counts)))
        if best == kept:
            break
        kept = best
    pruned = Basis(values, y, 1.0 * counts).prune(np.arange(4) + FIRST_TERM, counts)
    assert (pruned - FIRST_TERM).tolist() == kept


def test_levels_with_one_row_in_a_leaf_get_no_term():
    rng = np.random.default_rng(0)
    x, side = rng.random(400), np.arange(400) >= 200
    town = np.where(side, rng.choice(["a", "b", "c"], 400), "c")
    y = np.where(side, 300 - 40 * x, 40 * x) + rng.normal(size=400)
    town[:2], y[:2] = ["a", "b"], y[:2] + np.array([30, -30])
    X = pl.DataFrame({"x": x, "side": side, "town": town})
    model = RuleTreeRegressor(max_leaf_nodes=2, leaf_model="linear").fit(X, y)
    fresh = pl.DataFrame({"x": 0.5, "side": False, "town": ["a", "b", "c"]})
    assert np.abs(model.predict(fresh) - 20).max() < 1


def test_a_far_row_on_the_line_keeps_its_term():
    X = np.append(np.arange(30.0), 1e4)[:, None]
    model = RuleTreeRegressor(max_leaf_nodes=1, leaf_model="linear").fit(X, 2 * X[:, 0])
    assert model.score(X, 2 * X[:, 0]) > 0.9999
