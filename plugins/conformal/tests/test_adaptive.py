import numpy as np
import pytest

from stumpworks import load
from stumpworks_conformal import AdaptiveConformal, ConformalClassifier, ConformalRegressor


@pytest.fixture
def stream(echo):
    def start(alpha, gamma=0.05):
        model = AdaptiveConformal(ConformalRegressor(echo), alpha, gamma=gamma)
        return model.calibrate(np.zeros((99, 1)), np.arange(1, 100))

    return start


def test_one_step_after_a_miss_and_after_a_hit(stream):
    model = stream(0.1)
    params = model.get_params()
    assert model.update([[0]], [91]).alpha_ == pytest.approx(0.055)
    assert model.predict_interval([[0]]).tolist() == [[-95, 95]]
    assert model.get_params() == params
    assert stream(0.1).update([[0]], [90]).alpha_ == pytest.approx(0.105)


def test_each_level_has_its_own_state(stream):
    model = stream([0.1, 0.2]).update([[0]], [85])
    np.testing.assert_allclose(model.alpha_, [0.105, 0.16])
    assert model.coverage_.tolist() == [1, 0]
    assert model.predict_interval([[0]])[0, 1].tolist() == [90, 84]


def test_levels_beyond_zero_and_one(stream):
    model = stream(0.1, gamma=0.5).update([[0]], [500])
    assert model.predict_interval([[0]]).tolist() == [[-np.inf, np.inf]]
    model = stream(0.9, gamma=0.5).update([[0]], [0])
    assert np.isnan(model.predict_interval([[0]])).all()
    assert model.update([[0]], [0]).coverage_ == 0.5


@pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")
@pytest.mark.parametrize(
    ("size", "part", "lag"), [(1, 1, 0), (500, 500, 0), (50, 1, 0), (40, 40, 3)]
)
def test_coverage_is_that_of_the_issued_intervals(numbers, size, part, lag):
    stream = AdaptiveConformal(ConformalRegressor().fit(*numbers(1500))).fit()
    waiting, hits = [], []
    for step in range(300 if size == 1 else 40):
        X, y = numbers(size)
        y = y + 0.05 * step
        low, high = stream.predict_interval(X).T
        waiting.append((X, y, (low <= y) & (y <= high)))
        if len(waiting) > lag:
            X, y, hit = waiting.pop(0)
            hits += hit.tolist()
            for start in range(0, size, part):
                stream.update(X[start : start + part], y[start : start + part])
            assert stream.coverage_ == pytest.approx(np.mean(hits))
            assert abs(stream.coverage_ - 0.9) <= stream.coverage_margin_
    assert stream.delay_ == size * (lag + 1)
    assert size == 1 or np.mean(hits) > 0.82


def test_a_stream_goes_on_after_loading(numbers, tmp_path):
    stream = AdaptiveConformal(ConformalRegressor(), gamma=0.03).fit(*numbers(1500))
    X, y = numbers(150)
    stream.update(X[:70], y[:70] + 0.5).save(tmp_path / "stream.json")
    loaded = load(tmp_path / "stream.json").update(X[70:], y[70:] + 0.5)
    stream.update(X[70:], y[70:] + 0.5)
    assert (loaded.alpha_, loaded.coverage_) == (stream.alpha_, stream.coverage_)


def test_drift_raises_the_alarm_and_coverage_holds(animals, rng):
    model = AdaptiveConformal(ConformalClassifier(), gamma=0.05).fit(*animals(2000))
    assert not any(model.update(*animals(10)).drift_alarm_ for _ in range(50))
    for X, y in (animals(10) for _ in range(150)):
        model.update(X, rng.permutation(y))
    assert model.drift_alarm_
    assert model.coverage_margin_ == pytest.approx((0.9 / 0.05 + 10) / 2000)
    assert abs(model.coverage_ - 0.9) <= model.coverage_margin_
    assert model.predict_set(X).shape == (10, 3)
