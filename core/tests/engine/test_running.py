"""Compiling without a place for the cache, Ctrl-C, and threads."""

import _thread
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stumpworks import RuleTreeRegressor, Stump
from stumpworks.engine import columns

PROGRAM = """
from stumpworks.toolkit import kernel, on_compile

@kernel
def double(x):
    return 2 * x

with on_compile(lambda: print("compiling")):
    print(double(21))
"""
X = np.random.default_rng(0).normal(size=(200_000, 10))


def test_a_kernel_is_cached_if_it_can_be_and_runs_if_not(tmp_path):
    def run():
        command = [sys.executable, tmp_path / "program.py"]
        return subprocess.check_output(command, env=env, text=True).split()

    (tmp_path / "program.py").write_text(PROGRAM)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # A file in the place of each folder stops even root from writing there.
    env = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run() == ["compiling", "42"]
    blocked.unlink()
    assert [run(), run()] == [["compiling", "42"], ["42"]]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_compiled_loop_early_and_leaves_no_model(n_jobs, monkeypatch):
    def interrupting(*arguments):
        if arguments[0] != columns.GROW:
            return run_step(*arguments)
        run_step(*arguments)
        progress = arguments[6].progress[0]
        leaves.append(int(progress["leaves"]))
        if len(leaves) == 1:
            _thread.interrupt_main()

    run_step, leaves = columns.run_step, []
    monkeypatch.setattr(columns, "run_step", interrupting)
    model = RuleTreeRegressor(n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, X[:, 0] * X[:, 1])
    assert 0 < sum(leaves) < len(X)
    assert not hasattr(model, "tree_")


def test_one_model_predicts_from_several_threads():
    class Custom(Stump):
        pass

    parts = np.split(X[:40_000], 40)
    for stumps in "axis", Custom():
        model = RuleTreeRegressor(max_depth=5, base_stumps=stumps).fit(X[:2000], X[:2000, 0])
        with ThreadPoolExecutor(8) as pool:
            together = np.concatenate(list(pool.map(model.predict, parts)))
        assert np.array_equal(together, model.predict(X[:40_000]))
