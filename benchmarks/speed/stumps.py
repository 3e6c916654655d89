"""Geometric and fair stumps, refinement and clustering."""

from functools import partial

import RuleTree
from RuleTree.stumps.regression import FairTreeStumpRegressor

from benchmarks import peers
from benchmarks.data import make_clusters, make_spreadsheet, make_table
from benchmarks.speed.measuring import OURS, Job
from benchmarks.speed.racing import fit_job, method_job
from stumpworks import BaseTransformer, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_cluster import RuleTreeCluster
from stumpworks_fair import fair_stump

ROWS = 300, 3000, 30_000


class TwoColumns(BaseTransformer):
    def transform(self, X):
        return X[:, :2]


def with_groups(rows):
    X, y = make_table(rows, "regression")
    X[:, 0] = X[:, 0] > 0.25
    return X, y


def with_dates(rows):
    table = make_spreadsheet(rows)
    return table.drop("y"), table["y"] + table["day"].dt.weekday()


def fair_peer():
    stump = FairTreeStumpRegressor("balance", sensible_attribute=0)
    return RuleTree.RuleTreeRegressor(max_depth=4, base_stumps=stump, random_state=0)


def clustering(rows, numbers, categories):
    table = make_clusters(rows, numbers, categories, clusters=6)[0]
    return {
        OURS: lambda: RuleTreeCluster(max_leaf_nodes=6, random_state=0).fit_predict(table),
        "RuleTree": partial(peers.ruletree_clusters, peers.ruletree_input(table), 6),
    }


def jobs():
    for stump in peers.STUMPS:
        makers = peers.geometric_trees(stump)
        # RuleTree compares all pairs of rows for a pivot, which outgrows the memory.
        sizes = (100, 300, 3000) if "pivot" in stump else ROWS
        yield fit_job(f"{stump}, fit", sizes, makers, make_table)
        yield method_job(f"{stump}, predict", (1, 3000, 30_000), makers, make_table, 500)
    for stump in peers.REGRESSION_STUMPS:
        makers, data = peers.geometric_trees(stump, False), partial(make_table, shape="regression")
        yield fit_job(f"{stump}, regression, fit", ROWS, makers, data)
    # A full tree on n rows has n - 1 splits, so the time over the size is the cost of a node.
    trivial = {OURS: partial(RuleTreeRegressor, base_stumps=Stump(TwoColumns()))}
    yield fit_job(
        "a trivial stump, fit", (100, 300, 3000), trivial, partial(make_table, shape="regression")
    )
    fair = partial(RuleTreeRegressor, max_depth=4, base_stumps=fair_stump(0))
    yield fit_job("fair, fit", ROWS, {OURS: fair, "RuleTree": fair_peer}, with_groups)
    calendar = partial(RuleTreeRegressor, max_depth=4, base_stumps=["axis", "calendar"])
    yield fit_job("axis and calendar, fit", ROWS, {OURS: calendar}, with_dates)
    yield method_job("axis and calendar, predict", ROWS, {OURS: calendar}, with_dates, 3000)
    for stumps in ["axis"], ["axis", "oblique"]:
        refined = partial(RuleTreeClassifier, max_leaf_nodes=16, base_stumps=stumps, refine=True)
        name = f"refine, 16 leaves, {' and '.join(stumps)}"
        yield fit_job(name, (1000, 10_000, 100_000), {OURS: refined}, make_table)
    yield Job("clustering, numbers", ROWS, partial(clustering, numbers=20, categories=0))
    yield Job("clustering, mixed", ROWS, partial(clustering, numbers=5, categories=5))
