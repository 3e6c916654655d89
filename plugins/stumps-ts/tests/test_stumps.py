import copy
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

from stumpworks import (
    BaseGainSplitter,
    Modalities,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
    load,
)
from stumpworks_ts import (
    ExemplarTransformer,
    IntervalTransformer,
    PatchTransformer,
    ProximityTransformer,
    ShapeletSumTransformer,
    ShapeletTransformer,
    find_matches,
)

SERIES_STUMPS = ["shapelet", "shapelet-sum", "proximity", "exemplar", "interval"]
MOTIF = np.array([0, 3, 6, 3, -3, -6, -3, 0])


def planted(n_rows=60, length=48):
    """Return two channels of noise. In class 1, the second holds the motif at `starts`."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(scale=0.5, size=(n_rows, 2, length)), np.arange(n_rows) % 2
    starts = rng.integers(12, 20, n_rows)
    for row in np.flatnonzero(y):
        X[row, 1, starts[row] :][:8] += MOTIF
    return X, y, starts


def tree_of(stump, **options):
    stump = stump if isinstance(stump, str | list | Stump) else Stump(stump)
    return RuleTreeClassifier(base_stumps=stump, random_state=0, **options)


@pytest.mark.parametrize("stump", SERIES_STUMPS)
def test_each_stump_learns_both_tasks(stump):
    X, y, _ = planted()
    assert tree_of(stump).fit(X[:30], y[:30]).score(X[30:], y[30:]) >= 0.95
    tree = RuleTreeRegressor(base_stumps=stump, max_depth=1, random_state=0)
    assert tree.fit(X[:30], 1e9 + y[:30]).score(X[30:], 1e9 + y[30:]) >= 0.85


@pytest.mark.parametrize("normalise", [True, False])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_awkward_series_are_learned(metric, normalise):
    X, y, _ = planted()
    rng = np.random.default_rng(1)
    X[rng.random(X.shape) < 0.05], X[:, :, :6] = np.nan, 0.1
    series = [row[:, : rng.integers(30, 48)] + 1e9 for row in X]
    tree = tree_of(ShapeletTransformer(300, metric=metric, normalise=normalise))
    assert tree.fit(series[:40], y[:40]).score(series[40:], y[40:]) >= 0.9


@pytest.mark.parametrize("stump", SERIES_STUMPS)
def test_a_series_is_routed_alike_everywhere(stump, tmp_path):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(2, length)) for length in rng.integers(2, 40, 24)]
    series[0][:], series[1][:], series[2][0, 1:8] = np.nan, 0.1, np.nan
    tree = tree_of(stump, max_depth=3).fit(series, np.arange(24) % 3)
    leaves = tree.apply(series)
    assert_array_equal(np.bincount(leaves)[leaves], tree.tree_.n_samples[leaves])
    assert_array_equal([tree.apply(row[None])[0] for row in series], leaves)
    tree.save(tmp_path / "tree.json")
    assert_array_equal(load(tmp_path / "tree.json").apply(series), leaves)


@pytest.mark.parametrize("stump", SERIES_STUMPS)
def test_threads_do_not_change_the_tree(stump):
    X, y, _ = planted(100)
    first, second = (tree_of(stump, n_jobs=n).fit(X, y).format_rules() for n in (1, 3))
    assert first == second


def test_axis_order_and_channels():
    X, y, _ = planted(6, 28)
    tree = tree_of("shapelet").fit(X[:, 1], y)
    assert tree.format_rules() == tree_of("shapelet").fit(X[:, 1:], y).format_rules()
    with pytest.raises(ValueError, match=r"\(rows, channels, length\)"):
        tree_of("shapelet").fit(X[:, 1, :, None], y)
    for use in tree.predict, tree.root.stump.apply:
        with pytest.raises(ValueError, match="channel"):
            use(X)
    with pytest.raises(ValueError, match="too large"):
        tree.predict(X[:, 1] * 1e200)


def test_the_rule_names_the_origin_and_matches_are_located():
    X, y, starts = planted()
    transformer = ShapeletTransformer(span=8, normalise=False, polish_steps=0)
    tree = tree_of(transformer).fit(X, y)
    winner = tree.root.stump.transformer_
    ((row, start),) = winner.origins_
    name = f"shapelet(channel 1, length 8, raw, cut from row {row} at t={start}..{start + 7})"
    assert f"distance to {name} <= " in tree.format_rules()
    assert_array_equal(winner.patterns(0)[0].values, X[row, 1, start : start + 8])
    assert np.flatnonzero(tree.feature_importances_).tolist() == [48 + start + t for t in range(8)]
    matches = [match for (match,) in find_matches(tree, X)]
    assert [match.went_left for match in matches] == (y == 1).tolist()
    assert [match.offset[0] for match in matches[1::2]] == (starts + start - starts[row])[
        1::2
    ].tolist()
    assert matches[row].distance == 0


def test_a_shapelet_of_changes_is_shown_as_a_stretch_of_series():
    state = tree_of("shapelet").fit(*planted()[:2]).root.stump.transformer_.get_state()
    state["window"] |= {"shape": [2], "dilation": 2, "normalised": False, "of_changes": True}
    winner = ShapeletTransformer().set_state(state | {"patterns": np.array([[1.0, -3]])})
    (pattern,) = winner.patterns(0)
    assert pattern.values.tolist() == [0, 1, -2]
    assert "length 3, dilation 2, raw changes" in pattern.name
    assert winner.transform(np.array([[[9, 5, 0, 6, 0, 3]] * 2])) == 0


@pytest.mark.parametrize("stump", ["proximity", "exemplar"])
def test_a_pair_sends_a_series_to_the_nearer(stump):
    X, y, _ = planted()
    tree = tree_of(stump, max_depth=1).fit(X, y)
    for matches in find_matches(tree, X):
        first, second = matches[0], matches[-1]
        assert first.went_left == (first.distance <= second.distance)
    assert f"closer to {second.pattern.name} than to {first.pattern.name}" in tree.format_rules()


def test_a_series_without_values_has_no_match():
    X, y, _ = planted()
    for share in 0.3, 0.7:
        rows = np.r_[np.flatnonzero(y)[: int(30 * share)], np.flatnonzero(1 - y)[:15]]
        tree = tree_of("shapelet", max_depth=1).fit(X[rows], y[rows])
        ((match,),) = find_matches(tree, np.full((1, 2, 48), np.nan))
        assert match.offset is None
        assert match.went_left == tree.root.conditions[0].missing


def test_polishing_widens_the_margin():
    X, y, _ = planted(200)
    X += np.random.default_rng(1).normal(scale=2, size=X.shape)
    plain, polished = (
        tree_of(ShapeletTransformer(20, polish_steps=steps), max_depth=1).fit(X[:100], y[:100])
        for steps in (0, 40)
    )
    assert polished.score(X[100:], y[100:]) > plain.score(X[100:], y[100:])


def test_a_sum_pools_weak_channels_and_is_what_it_prints():
    rng, y = np.random.default_rng(0), np.arange(660) % 2
    X = rng.normal(size=(660, 3, 24)) * [[1], [10], [0.1]]
    X[y == 1, :, 8:16] += np.outer([1, 10, 0.1], MOTIF / 4)
    one, three = (
        tree_of(stump, max_depth=1).fit(X[:160], y[:160]) for stump in ("shapelet", "shapelet-sum")
    )
    assert three.score(X[160:], y[160:]) > one.score(X[160:], y[160:]) + 0.04
    rule = three.format_rules().splitlines()[0]
    weights = [1, *(float(sign + w) for sign, w in re.findall(r" ([+-]) (\S+) \* ", rule))]
    matches = find_matches(three, X)
    assert len({match.pattern.channel for match in matches[0]}) > 1
    sums = np.array([[match.distance for match in row] for row in matches]) @ weights
    assert_allclose(three.root.stump.transformer_.transform(X)[:, 0], sums, atol=1e-12)
    assert_array_equal(sums <= float(rule.split("<=")[-1]), [row[0].went_left for row in matches])


def test_a_sum_has_one_term_if_that_does_as_well():
    X, y = np.random.default_rng(0).normal(scale=0.1, size=(30, 2, 40)), np.arange(30) % 2
    X[y == 1, 1] += 10
    assert tree_of("shapelet-sum").fit(X, y).root.stump.transformer_.weights_ == [1]


def test_a_real_column_beats_patterns_in_noise_and_the_reverse():
    X, y, _ = planted(200)
    rng = np.random.default_rng(1)
    weak, noise = y[:, None] + rng.normal(size=(200, 1)), rng.normal(size=X.shape)
    tree = tree_of([*SERIES_STUMPS, "axis"], max_depth=1)
    assert tree.fit(Modalities(tabular=weak, ts=noise), y).feature_importances_[0] == 1
    assert tree.fit(Modalities(tabular=weak, ts=X), y).feature_importances_[0] == 0


def test_any_splitter():
    class Balanced(BaseGainSplitter):
        def gain(self, y, left):
            return -abs(left.mean() - 0.25)

    X, y, _ = planted()
    tree = tree_of(Stump("shapelet", Balanced()), max_depth=1).fit(X, y)
    assert tree.root.left.n_samples == 15


def test_patches_read_digits():
    images, labels = load_digits().images, load_digits().target
    tree = tree_of("patch", max_leaf_nodes=16).fit(images[:800:2], labels[:800:2])
    assert tree.score(images[1:800:2], labels[1:800:2]) > 0.85


def test_a_colour_patch_is_cut_from_its_origin():
    X = np.random.default_rng(0).normal(size=(10, 3, 6, 7))
    tree = tree_of(PatchTransformer(size=3, normalise=False, polish_steps=0), max_depth=1)
    ((row, top, left),) = tree.fit(X, np.arange(10) % 2).root.stump.transformer_.origins_
    (match,) = find_matches(tree, X)[row]
    assert match.offset == (top, left)
    assert_allclose(match.pattern.values, X[row, :, top : top + 3, left : left + 3])


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (ShapeletTransformer, "n_candidates", 0),
        (ShapeletTransformer, "span", (9, 3)),
        (ShapeletTransformer, "span", 0.5),
        (ShapeletTransformer, "metric", "cosine"),
        (ShapeletTransformer, "normalise", "yes"),
        (ShapeletSumTransformer, "max_terms", 0),
        (ShapeletSumTransformer, "metric", "cosine"),
        (ProximityTransformer, "n_candidates", 1),
        (ExemplarTransformer, "window", 10),
        (IntervalTransformer, "statistics", "mean"),
    ],
)
def test_bad_parameters_are_named(cls, name, value):
    with pytest.raises(ValueError, match=name):
        tree_of(cls(**{name: value})).fit(*planted()[:2])


def places(state):
    for key, value in state.items() if isinstance(state, dict) else enumerate(state):
        yield state, key
        if isinstance(value, dict | list):
            yield from places(value)


@pytest.mark.parametrize("stump", [*SERIES_STUMPS, "patch"])
def test_a_damaged_state_is_refused_or_harmless(stump):
    X, y, _ = planted(12)
    X = X.reshape(12, 2, 6, 8) if stump == "patch" else X
    winner = tree_of(stump).fit(X, y).root.stump.transformer_
    state, refused = copy.deepcopy(winner.get_state()), 0
    for owner, key in list(places(state)):
        sound = owner[key]
        for owner[key] in (
            -1,
            0,
            47,
            10**9,
            0.5,
            None,
            "x",
            [],
            np.ones((1, 1)),
            np.full((1, 3), np.nan),
        ):
            try:
                restored = type(winner)().set_state(state)
                features = restored.transform(X)
            except (ValueError, TypeError):
                refused += 1
            else:
                assert features.shape == (12, 1)
                assert restored.feature_id(0)
        owner[key] = sound
    assert refused > 50


def test_listing_imports_no_numerics():
    code = "import sys, stumpworks_ts.plugin; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("with_table", [False, True])
def test_axis_leaves_series_to_a_stump_that_is_made_for_them(with_table):
    X, y, _ = planted()
    X[:, 0, 0] = y / 100  # A time point that parts these rows by accident.
    inputs = Modalities(tabular=X[:, 0, 1:2], ts=X) if with_table else X
    tree = RuleTreeClassifier(base_stumps=["axis", "shapelet"], random_state=0).fit(inputs, y)
    assert list(tree.tree_.stumps) == [0]
    assert tree.get_n_leaves() == 2


def test_axis_still_tests_the_table_beside_series():
    X, y, _ = planted()
    inputs = Modalities(tabular=y[:, None], ts=X)
    tree = RuleTreeClassifier(base_stumps=["shapelet", "axis"], random_state=0).fit(inputs, y)
    assert tree.tree_.column[0] == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_noise_column_does_not_beat_a_discounted_shapelet(seed):
    rng, y = np.random.default_rng(seed), np.arange(32) % 4
    X = rng.normal(size=(32, 1, 100)) + 2 * np.sin(np.arange(100) * (y[:, None, None] + 1) / 8)
    inputs = Modalities(tabular=rng.normal(size=(32, 3)), ts=X)
    tree = RuleTreeClassifier(base_stumps=["axis", "shapelet"], random_state=0).fit(inputs, y)
    assert not (tree.tree_.column >= 0).any()
