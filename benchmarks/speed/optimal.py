"""Optimal trees. STreeD tries only ten thresholds of each column."""

from functools import partial

from pycontree import ConTree
from pystreed import STreeDRegressor

from benchmarks.data import make_table
from benchmarks.speed.measuring import OURS
from benchmarks.speed.racing import fit_job
from stumpworks import RuleTreeClassifier, RuleTreeRegressor


def jobs():
    for depth, sizes in (2, (400, 3000, 30_000)), (3, (100, 300, 3000)):
        for shape in "2 classes", "10 classes", "regression":
            if shape == "regression":
                grid = partial(STreeDRegressor, cost_complexity=0.0, n_thresholds=10)
                ours, peers = RuleTreeRegressor, {"STreeD": grid}
            else:
                ours, peers = RuleTreeClassifier, {"ConTree": ConTree}
            makers = {OURS: partial(ours, search="optimal"), **peers}
            makers = {name: partial(maker, max_depth=depth) for name, maker in makers.items()}
            table = partial(make_table, shape=shape, columns=8)
            yield fit_job(f"depth {depth}, {shape}", sizes, makers, table)
