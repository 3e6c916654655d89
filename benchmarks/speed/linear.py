"""Linear leaves: eight of them, beside eight of Cubist's rules."""

from functools import partial

from cubist import Cubist

from benchmarks.data import make_table
from benchmarks.speed.measuring import OURS
from benchmarks.speed.racing import fit_job, method_job
from stumpworks import RuleTreeClassifier, RuleTreeRegressor

ROWS = 1000, 30_000, 1_000_000


def jobs():
    options = {"max_leaf_nodes": 8, "leaf_model": "linear"}
    makers = {OURS: partial(RuleTreeRegressor, **options), "Cubist": partial(Cubist, n_rules=8)}
    table = partial(make_table, shape="regression")
    yield fit_job("least squares, fit", ROWS, makers, table)
    yield method_job("least squares, predict", (1, 3000, 100_000), makers, table, 3000)
    yield fit_job("logistic, fit", ROWS, {OURS: partial(RuleTreeClassifier, **options)}, make_table)
