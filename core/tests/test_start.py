"""A process skips the start-up work that it does not need, and loses nothing by that."""

import subprocess
import sys

FIT = """
import sys, numpy as np
from stumpworks import RuleTreeClassifier
X = np.arange(20.0).reshape(10, 2)
assert RuleTreeClassifier().fit(X, X[:, 0] > 9).predict(X).sum() == 5
print("numba.np.linalg" in sys.modules)
"""
DEFERRED = """
import sys
from stumpworks.commands.process import DeferredModule
sys.modules["scipy.stats"] = DeferredModule("scipy.stats")
import scipy.stats
print("scipy.stats.distributions" in sys.modules)
{}
print(*rankdata([5, 3]))
"""


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_cached_kernels_run_without_the_compiler():
    assert output_of(FIT) == ["False"] or output_of(FIT) == ["False"]  # The first may compile.


def test_a_deferred_module_is_imported_on_its_first_use():
    for use in "rankdata = scipy.stats.rankdata", "from scipy.stats.mstats import rankdata":
        assert output_of(DEFERRED.format(use)) == ["False", "2.0", "1.0"]
