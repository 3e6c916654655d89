import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import periodogram

from stumpworks import RuleTreeClassifier, Stump
from stumpworks_ts import IntervalTransformer


def slope(values):
    present = ~np.isnan(values)
    return np.polyfit(np.flatnonzero(present), values[present] - np.nanmin(values), 1)[0]


def power(values):
    present = ~np.isnan(values)
    centred = np.nan_to_num(values - np.nanmean(values))
    return periodogram(centred, scaling="spectrum")[1][3:6].sum() / present.mean() ** 2


def fixed(statistic, of_changes=False):
    interval = {"statistic": statistic, "channel": 1, "start": 4, "stop": 14, "low": 3, "high": 5}
    state = {"shape": [2, 20], "interval": interval | {"of_changes": of_changes}}
    return IntervalTransformer().set_state(state)


@pytest.mark.parametrize("of_changes", [False, True])
@pytest.mark.parametrize(
    ("statistic", "peer"),
    [
        ("mean", np.nanmean),
        ("spread", np.nanstd),
        ("slope", slope),
        ("minimum", np.nanmin),
        ("maximum", np.nanmax),
        ("power", power),
    ],
)
def test_statistics_agree_with_numpy_and_scipy(statistic, peer, of_changes):
    X = np.random.default_rng(0).normal(size=(5, 2, 20))
    X[1, 1, [4, 9]] = X[2, 1, 11:] = X[4, 1, 3:] = np.nan
    X[3] += 1e8
    stretches = (np.diff(X) if of_changes else X)[:4, 1, 4:14]
    transformer = fixed(statistic, of_changes)
    features = transformer.transform(X)[:, 0]
    assert_allclose(features, [*map(peer, stretches), np.nan], rtol=1e-6)
    assert transformer.transform(X[2:3, :, :11]) == features[2]


def test_names():
    assert fixed("slope").feature_id(0) == "slope of channel 1 over t=4..13"
    name = "power at 3..5 cycles of the changes in channel 1 over t=4..14"
    assert fixed("power", True).feature_id(0) == name


def test_band_power_tells_tones_apart():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = np.sin(np.outer(0.8 + 0.3 * y, np.arange(64)) + rng.uniform(0, 7, (80, 1)))
    X += rng.normal(scale=0.5, size=X.shape)
    stump = Stump(IntervalTransformer(statistics=["power"]))
    tree = RuleTreeClassifier(base_stumps=stump, random_state=0).fit(X[:40], y[:40])
    assert tree.score(X[40:], y[40:]) == 1


def test_whole_series_get_the_best_split_of_any_listed_statistic():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    phases = rng.uniform(0, 7, (60, 1, 1))
    cycles = np.where(y, 21, 5)[:, None, None]
    X = np.sin(2 * np.pi * cycles * np.arange(64) / 64 + phases) * rng.lognormal(size=(60, 1, 1))
    found = IntervalTransformer(whole=True, random_state=0).fit(X, y)
    assert found.interval_[:4] == ("power", 0, 0, 64)
    feature = found.transform(X)[:, 0]
    assert feature[y == 0].min() > feature[y == 1].max()
