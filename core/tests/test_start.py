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


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_cached_kernels_run_without_the_compiler():
    assert output_of(FIT) == ["False"] or output_of(FIT) == ["False"]  # The first may compile.
