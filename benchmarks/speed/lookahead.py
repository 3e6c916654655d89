"""The lookahead search."""

from functools import partial

import licketysplit
from sklearn.pipeline import make_pipeline

from benchmarks.data import make_table
from benchmarks.speed.measuring import OURS
from benchmarks.speed.racing import fit_job
from stumpworks import RuleTreeClassifier, RuleTreeRegressor


def lickety_split():
    """LicketySPLIT takes yes/no columns, so its own choice of thresholds is part of its fit."""
    thresholds = licketysplit.ThresholdGuessBinarizer(n_estimators=20, column_elimination=False)
    tree = licketysplit.LicketySPLITClassifier(lambda_leaf=1e-4, depth_budget=4)
    return make_pipeline(thresholds, tree)


def jobs():
    ours = partial(RuleTreeClassifier, max_depth=4, search="lookahead")
    makers = {OURS: ours, "LicketySPLIT": lickety_split}
    yield fit_job("lookahead, depth 4", (300, 3000, 30_000), makers, make_table)
    ours = partial(RuleTreeRegressor, max_leaf_nodes=16, search="lookahead")
    data = partial(make_table, shape="regression")
    yield fit_job("lookahead, 16 leaves", (10_000, 100_000, 1_000_000), {OURS: ours}, data)
