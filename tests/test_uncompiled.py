"""With NUMBA_DISABLE_JIT=1, the kernels of core and of every plugin give the same models."""

import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks.engine import binning
from stumpworks.testing import ReferenceCase, list_checks, sample_data
from stumpworks.testing.comparing import model_difference, output_difference
from stumpworks_ensembles import BoostingRegressor, ForestRegressor
from stumpworks_fair import fair_stump
from stumpworks_ts import ShapeletTransformer
from tests.markdown import ROOT
from tests.reference import plugins_with_cases


def further_cases():
    """Yield cases for the kernels that no reference reaches."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(300, 2)).round(3)
    levels = rng.integers(0, [3, 70], (300, 2))
    y = numbers[:, 0] + np.sin(levels).sum(axis=1)
    numbers[::9, 1] = np.nan
    X = np.column_stack([levels, numbers, np.eye(3)[levels[:, 0]]])
    options = {"categorical_features": [0, 1], "max_depth": 3, "random_state": 0}
    yield ReferenceCase(RuleTreeRegressor(**options), X.astype(np.float32), y)
    yield ReferenceCase(RuleTreeClassifier(**options), X, np.digitize(y, [-1, 1]))
    yield ReferenceCase(BoostingRegressor(n_estimators=2, **options), X, y)
    yield ReferenceCase(BoostingRegressor(n_estimators=2, max_bins=255, n_jobs=2, **options), X, y)
    yield ReferenceCase(RuleTreeRegressor(criterion="absolute_error", **options), X, y)
    yield ReferenceCase(RuleTreeClassifier(criterion="entropy", **options), X, y > 0)
    yield ReferenceCase(RuleTreeRegressor(base_stumps=fair_stump(4), **options), X[:80], y[:80])
    forest = ForestRegressor(n_estimators=2, max_features=2, max_depth=4, random_state=0)
    yield ReferenceCase(forest, rng.normal(size=(300, 100)).clip(0), y)
    series, labels = sample_data(data_type="ts", n_rows=18)
    series[::3, :, 5] = np.nan
    stump = Stump(ShapeletTransformer(10, metric="manhattan"))
    yield ReferenceCase(RuleTreeClassifier(base_stumps=stump, random_state=0), series, labels)


def results():
    with patch.object(binning, "_VALUES_PER_THREAD", 1):  # So that threads share tiny data.
        fitted = [(case, case.fit_model()) for case in further_cases()]
    return [(model, case.outputs(model)) for case, model in fitted]


def run_uncompiled(*arguments):
    command = [sys.executable, "-m", "tests.test_uncompiled", *arguments]
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_every_reference_case_refits_uncompiled():
    assert set(run_uncompiled().split()) == {plugin.name for plugin in plugins_with_cases()}


def test_bins_ranks_and_threads_give_the_same_models_uncompiled(tmp_path):
    run_uncompiled(path := tmp_path / "results.pickle")
    for compiled, uncompiled in zip(results(), pickle.loads(path.read_bytes()), strict=True):
        assert model_difference(compiled[0], uncompiled[0]) is None
        assert output_difference(compiled[1], uncompiled[1]) is None


if __name__ == "__main__":
    assert numba.config.DISABLE_JIT
    warnings.simplefilter("error", RuntimeWarning)
    if sys.argv[1:]:
        Path(sys.argv[1]).write_bytes(pickle.dumps(results()))
    else:
        for plugin in plugins_with_cases():
            for check in list_checks(plugin):
                if check.name == "refit":
                    check()
                    print(plugin.name)
