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
def test_a_batch_is_the_same_as_predicting_and_updating_row_by_row(numbers, tmp_path):
    model, (X, y) = ConformalRegressor().fit(*numbers(1500)), numbers(150)
    batch, single = (AdaptiveConformal(model, gamma=0.03).fit() for _ in range(2))
    hits = []
    for row, value in zip(X[:, None], y + 0.5, strict=True):
        ((low, high),) = single.predict_interval(row)
        hits.append(low <= value <= high)
        single.update(row, [value])
    batch.update(X[:70], y[:70] + 0.5).save(tmp_path / "stream.json")
    batch = load(tmp_path / "stream.json").update(X[70:], y[70:] + 0.5)
    assert (batch.alpha_, batch.coverage_) == (single.alpha_, np.mean(hits))


def test_drift_raises_the_alarm_and_coverage_holds(animals, rng):
    model = AdaptiveConformal(ConformalClassifier(), gamma=0.05).fit(*animals(2000))
    assert not any(model.update(*animals(50)).drift_alarm_ for _ in range(10))
    X, y = animals(1500)
    assert model.update(X, rng.permutation(y)).drift_alarm_
    assert abs(model.coverage_ - 0.9) <= 0.95 / (0.05 * 2000)
    assert model.predict_set(X).shape == (1500, 3)
