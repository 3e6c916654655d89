import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from stumpworks_ts.distances import screening
from stumpworks_ts.distances.exact import best_matches
from stumpworks_ts.distances.series import fill_and_extend
from stumpworks_ts.distances.warping import dtw_distances
from stumpworks_ts.distances.window import METRICS, Window, z_normalise

NAN = np.nan
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def standardised(values):
    values = values - values[0]
    return (values - values.mean()) / values.std() if np.ptp(values) else values


def brute_force(window, pattern, row):
    """Return the distance at every offset, with NaN for a window with a gap."""
    if window.is_patch:
        views = np.lib.stride_tricks.sliding_window_view(row, window.shape)[0]
        views = views.reshape(*views.shape[:2], -1)
    else:
        views = np.lib.stride_tricks.sliding_window_view(row[window.channel], window.span)
        views = views[:, :: window.dilation]
        views = np.diff(views) if window.of_changes else views
    views = np.apply_along_axis(standardised, -1, views) if window.normalised else views
    return np.linalg.norm(views - pattern, 1 if window.metric == "manhattan" else 2, axis=-1)


def check(window, X, patterns):
    patterns = z_normalise(patterns) if window.normalised else patterns
    costs = [[brute_force(window, pattern, row) for pattern in patterns] for row in X]
    expected = np.array([[np.fmin.reduce(cost, axis=None) for cost in row] for row in costs])
    distances, offsets = best_matches(window, patterns, X)
    assert_allclose(distances, expected, rtol=1e-9, atol=1e-7)
    for i, p in np.argwhere(~np.isnan(expected)):
        assert_allclose(costs[i][p][tuple(offsets[i, p])], expected[i, p], rtol=1e-9, atol=1e-7)
    assert (offsets[np.isnan(expected)] == -1).all()
    screened = screening.screen(window, *window.lay_out(X), patterns).T
    assert_allclose(screened**2, expected**2, rtol=1e-5, atol=1e-5 * patterns.shape[1])
    assert_array_equal(best_matches(window, patterns, X[-1:])[0], distances[-1:])
    many = np.arange(21) % len(X)  # So many rows are interleaved.
    for found, alone in zip(
        best_matches(window, patterns, X[many]), (distances, offsets), strict=True
    ):
        assert_array_equal(found, alone[many])


def awkward_series(rng, length, offset):
    X = rng.normal(size=(6, 2, length)).cumsum(axis=2)
    X[1, :, length // 3 :] = 0.1
    X[2, :, 10:18] = NAN
    X[3, :, length - 7 :] = NAN
    X[4] = NAN
    return X + offset


@seeded
@given(
    st.builds(
        Window,
        st.tuples(st.integers(1, 9)),
        st.booleans(),
        st.sampled_from(METRICS),
        st.integers(0, 1),
        st.integers(1, 3),
        st.booleans(),
    ),
    st.sampled_from([0, 1e9]),
    st.integers(0, 99),
)
def test_series_agree_with_brute_force(window, offset, seed):
    rng = np.random.default_rng(seed)
    patterns = rng.normal(size=(3, *window.shape)) + offset * (not window.of_changes)
    check(window, awkward_series(rng, 40, offset), patterns)


@pytest.mark.parametrize("normalised", [True, False])
@pytest.mark.parametrize("fft_cost", [0, np.inf], ids=["fft", "products"])
def test_long_patterns_agree_with_brute_force(monkeypatch, normalised, fft_cost):
    monkeypatch.setattr(screening, "_FFT_COST", fft_cost)
    monkeypatch.setattr(screening, "_BLOCK_VALUES", 1)
    rng = np.random.default_rng(0)
    X = awkward_series(rng, 420, 1e6)
    X[5, :, :150] += 1e7 * normalised  # A step that would drown the rest in an FFT.
    check(Window((60,), normalised, dilation=2), X, X[0, 0, :120].reshape(2, 60))


@seeded
@given(st.integers(1, 5), st.integers(1, 6), st.booleans(), st.sampled_from(METRICS))
def test_patches_agree_with_brute_force(height, width, normalised, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4, 2, 5, 6))
    X[1, 1, 2, 2] = NAN
    patterns = rng.normal(size=(2, 2 * height * width))
    check(Window((2, height, width), normalised, metric), X, patterns)


def test_a_constant_window_becomes_zeros():
    assert z_normalise(np.full(3, 0.1)).tolist() == [0, 0, 0]
    assert z_normalise(np.array([0.3, 0.1 + 0.2, 0.3])).tolist() == [0, 0, 0]
    patterns = z_normalise(np.array([[0.0, 1, 2], [7, 7, 7]]))
    assert_allclose(best_matches(Window((3,)), patterns, np.full((1, 1, 3), 0.1))[0], [[3**0.5, 0]])


def test_a_scaled_pattern_matches_anywhere():
    pattern = z_normalise(np.array([[0.0, 1, 2]]))
    assert_allclose(pattern, [[-1.2247, 0, 1.2247]], atol=1e-4)
    X = np.array([[[0, 10, 20, 3, 3]], [[3, 0, 10, 20, 3]], [[3, 3, 0, 10, 20]]], float)
    distances, offsets = best_matches(Window((3,)), pattern, X)
    assert_allclose(distances, 0, atol=1e-12)
    assert offsets.ravel().tolist() == [0, 1, 2]


def test_short_gaps_are_bridged_and_short_series_held():
    rows = np.array([[0, *[NAN] * 4, 5, NAN], [0, *[NAN] * 5, 6], [NAN, 1, 2, *[NAN] * 4]])
    assert_array_equal(
        fill_and_extend(rows, 4), [[0, 1, 2, 3, 4, 5, NAN], rows[1], [NAN, 1, 2, 2, 2, NAN, NAN]]
    )
    assert_array_equal(fill_and_extend(np.array([[1.0, 2]]), 4), [[1, 2, 2, 2]])


def test_screening_restores_the_threads_of_blas():
    before = threadpool_info()
    screening.screen(Window((2,)), np.eye(3), np.arange(2), np.array([[-1.0, 1]]))
    assert threadpool_info() == before


@seeded
@given(st.integers(1, 12), st.integers(1, 12), st.sampled_from([0, 0.2, 1]), st.integers(1, 2))
def test_warping_agrees_with_the_recurrence(n, m, window, channels):
    rng = np.random.default_rng(0)
    exemplar, X = rng.normal(size=(channels, n)), rng.normal(size=(3, channels, 12))
    X[1, :, m:] = X[2] = NAN
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0], reach = 0, round(window * n)
    for i, j in np.ndindex(n, m):
        if min(0, m - n) - reach <= j - i <= max(0, m - n) + reach:
            cost = ((exemplar[:, i] - X[1, :, j]) ** 2).sum()
            table[i + 1, j + 1] = cost + min(table[i, j], table[i, j + 1], table[i + 1, j])
    assert_allclose(dtw_distances(X, [exemplar], window)[0, 1:], [table[n, m] ** 0.5, NAN])
