import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit

from stumpworks import RuleTreeClassifier
from stumpworks_ts.kernels.gains import CUTS, SOFTNESS
from stumpworks_ts.search import progress
from stumpworks_ts.search.sample import Sample
from stumpworks_ts.search.soft_gain import SoftGain


def soft_gain(values, outputs, weight, at_zero):
    def loss(weight):
        return weight @ ((outputs - np.average(outputs, 0, weight)) ** 2).sum(axis=1)

    mean = np.average(values, weights=weight)
    spread = np.average((values - mean) ** 2, weights=weight) ** 0.5
    cuts = [0] if at_zero else mean + spread * CUTS
    lefts = (expit((cut - values) / (SOFTNESS * spread)) for cut in cuts)
    return max(1 - (loss(weight * p) + loss(weight * (1 - p))) / loss(weight) for p in lefts)


@pytest.mark.parametrize("at_zero", [False, True])
@pytest.mark.parametrize("are_classes", [False, True])
def test_gain_and_slopes_follow_the_definition(are_classes, at_zero):
    rng = np.random.default_rng(0)
    y, weight = rng.integers(3, size=(30, 2)), rng.uniform(0.5, 2, 30)
    values = y[:, 0] - 0.7 + rng.normal(scale=0.4, size=30)
    problem = np.eye(3)[y].reshape(30, -1) if are_classes else y, weight, at_zero
    criterion = SoftGain.of(y, weight, are_classes, 1e-12)
    assert_allclose(criterion.gains(values[None], at_zero), soft_gain(values, *problem), rtol=0.02)
    slopes, expected = (
        criterion.slopes(values, at_zero),
        approx_fprime(values, soft_gain, 1e-7, *problem),
    )
    assert_allclose(slopes / np.linalg.norm(slopes), expected / np.linalg.norm(expected), atol=1e-4)


def test_the_wider_margin_wins_and_a_constant_gains_nothing():
    criterion = SoftGain.of(np.array([[0], [0], [1], [1]]), np.ones(4), True, 1e-12)
    narrow, wide, constant = criterion.gains(np.array([[0, 4, 5, 9], [0, 1, 8, 9], [0.1] * 4]))
    assert wide > narrow > constant == 0


def test_a_sample_keeps_a_rare_class_at_its_true_weight():
    y, rng = np.arange(5000) < 5, np.random.default_rng(0)
    sample = Sample.draw(np.zeros((5000, 1, 2)), y, None, None, None, 200, rng)
    assert len(sample.rows) == 200
    assert sample.rows[:5].tolist() == [0, 1, 2, 3, 4]
    assert_allclose(sample.soft_gain.amounts[:5, 0].sum(), 0.001, rtol=0.25)


@pytest.mark.parametrize(("terminal", "patience"), [(True, 0), (False, 0), (True, 1e9)])
def test_only_long_fits_on_a_terminal_show_progress(monkeypatch, terminal, patience):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    RuleTreeClassifier(base_stumps="interval").fit(np.eye(4), [0, 0, 1, 1])
    if terminal and not patience:
        assert stream.getvalue().startswith("\rSearching node 1 (4 rows)")
        assert stream.getvalue().endswith(" \r")
    else:
        assert not stream.getvalue()
