"""The first compilation, shared between two processes."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import subprocess, sys
import numpy as np
from stumpworks import compiling_engine
from stumpworks.commands import compiling
from stumpworks.engine.kernels.loop import run_step

class Watched(subprocess.Popen):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        started.append(self)

def fit():
    from stumpworks import RuleTreeClassifier
    X = np.arange(20.0).reshape(10, 2)
    return RuleTreeClassifier().fit(X, X[:, 0] > 9).predict(X).sum()

def enter():
    return compiling_engine(lambda: print("compiling"))

started, subprocess.Popen = [], Watched
compiling.count_processors = lambda: 2
"""
SHARING = """
with enter():
    pass
print(fit(), len(run_step.stats.cache_misses), [each.returncode for each in started])
"""
# These need a cold cache, but none of the slow kernels.
QUICK = """
compiling._small_jobs = list
compiling.precompiling.compile_callees = lambda: None
compiling._SECOND_PROCESS = [sys.executable, "-c", {second!r}]
{setting}
try:
    with enter():
        {block}
except ZeroDivisionError:
    print("raised")
print([each.returncode not in (None, 0) for each in started])
"""


@pytest.fixture
def run(tmp_path):
    def run(program):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
        command = [sys.executable, "-P", "-c", PROGRAM + program]
        ran = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        return ran.stdout + ran.stderr

    return run


def test_a_fit_uses_what_the_second_process_compiled_and_later_runs_start_none(run, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('A file of the user was imported.')")
    assert run(SHARING) == "compiling\n5 0 [0]\n"
    assert run(SHARING) == "5 0 []\n"


@pytest.mark.parametrize(
    ("second", "setting", "block", "expected"),
    [
        ("import time; time.sleep(100)", "", "1 / 0", "raised\n[True]"),
        ("raise MemoryError", "", "pass", "[True]"),
        ("", "compiling.count_processors = lambda: 1", "pass", "[]"),
        ("", "import numba; run_step._cache = numba.core.caching.NullCache()", "pass", "[]"),
    ],
    ids=["an error ends it", "it fails quietly", "one processor", "no cache"],
)
def test_the_second_process_is_never_in_the_way(run, second, setting, block, expected):
    program = QUICK.format(second=second, setting=setting, block=block)
    assert run(program) == f"compiling\n{expected}\n"
