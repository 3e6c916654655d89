"""The quick form of the simulation in docs/benchmarks/guarantees.md."""

import numpy as np
import pytest

from benchmarks.accuracy.guarantees import simulate, worst_stratum
from benchmarks.accuracy.worlds import DECISIONS, WORLDS

N_SEEDS = 16


@pytest.mark.parametrize("world", [name for name in WORLDS if name not in ("drifting", *DECISIONS)])
def test_what_fit_promises_holds_on_fresh_rows(world):
    found = simulate(world, range(N_SEEDS), n_fresh=3000)
    excess = found["coverage"] - found["stated"]
    assert excess.mean() > -2.5 * excess.std() / np.sqrt(N_SEEDS)
    assert found["stated"].min() >= (0.7 if "tail" in world else 0.9)
    assert worst_stratum(found) > found["stated"].mean() - 0.03
    # Each is allowed in one fit of twenty, so four of sixteen have a chance under 1%.
    for promise in "false bound", "false rate":
        assert np.count_nonzero(found.get(promise, [])) < 4
    assert np.count_nonzero(found["test holds"] == 0) < 4


@pytest.mark.parametrize("world", DECISIONS)
def test_a_certified_decision_holds_on_fresh_rows(world):
    found = simulate(world, range(N_SEEDS), n_fresh=3000)
    assert found["refused"].mean() < 0.25
    for promise in "false decision", "false rate", "false bound":
        assert np.count_nonzero(found[promise]) < 4


def test_fit_promises_nothing_under_drift_and_says_when_its_aim_is_missed():
    found = simulate("drifting", range(6), n_fresh=1000)
    assert np.isnan(found["stated"]).all()
    assert found["broken"].all()
