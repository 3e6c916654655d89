"""What a fitted model is turned into: files, pictures, a report and SQL."""

import io
import pickle
from functools import partial
from pathlib import Path

import duckdb
import skops.io
import xgboost
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn import tree as sklearn_tree
from sklearn.ensemble import RandomForestRegressor

from benchmarks.data import as_form, make_table
from benchmarks.speed.measuring import OURS, Job
from stumpworks import RuleTreeRegressor, load
from stumpworks_conformal import ConformalRegressor
from stumpworks_ensembles import BoostingRegressor, ForestRegressor
from stumpworks_workbench import export_graphviz, html_report, to_sql, tree_svg

LEAVES, FEW_LEAVES, TREES = (16, 100, 1000), (4, 12, 120), (3, 10, 100)


def frame(rows=10_000):
    X, y = make_table(rows, "regression")
    return as_form(X, "pandas"), y


def trees(leaves):
    kinds = RuleTreeRegressor, sklearn_tree.DecisionTreeRegressor
    return [kind(max_leaf_nodes=leaves).fit(*frame()) for kind in kinds]


def forests(count):
    return [
        kind(count, n_jobs=2).fit(*frame(2000)) for kind in (ForestRegressor, RandomForestRegressor)
    ]


def saved_and_loaded(model):
    model.save("model.json")
    return load("model.json")


def beside_skops(size, models):
    """Race the file format of scikit-learn's models that, like ours, runs no code."""
    ours, theirs = models(size)

    def by_skops():
        skops.io.dump(theirs, "model.skops")
        return skops.io.load("model.skops", trusted=["sklearn.tree._tree.Tree"])

    return {OURS: partial(saved_and_loaded, ours), "skops": by_skops}


def beside_pickle(leaves):
    ours, theirs = trees(leaves)

    def by_pickle():
        Path("model.pickle").write_bytes(pickle.dumps(theirs))
        return pickle.loads(Path("model.pickle").read_bytes())

    return {OURS: partial(saved_and_loaded, ours), "pickle": by_pickle}


def beside_xgboost(rounds):
    ours = BoostingRegressor(rounds).fit(*frame())
    theirs = xgboost.XGBRegressor(n_estimators=rounds, max_leaves=31).fit(*frame())

    def by_xgboost():
        theirs.save_model("xgboost.json")
        return xgboost.XGBRegressor().load_model("xgboost.json")

    return {OURS: partial(saved_and_loaded, ours), "XGBoost": by_xgboost}


def pickled(leaves):
    copies = (lambda model=model: pickle.loads(pickle.dumps(model)) for model in trees(leaves))
    return dict(zip((OURS, "scikit-learn"), copies, strict=True))


def pictures(leaves):
    ours, theirs = trees(leaves)

    def by_sklearn():
        figure = Figure((16, 12))
        FigureCanvasAgg(figure)
        sklearn_tree.plot_tree(theirs, filled=True, ax=figure.add_subplot())
        figure.savefig(io.StringIO(), format="svg")

    return {OURS: partial(tree_svg, ours), "scikit-learn": by_sklearn}


def graphviz(leaves):
    ours, theirs = trees(leaves)
    by_sklearn = partial(sklearn_tree.export_graphviz, theirs)
    return {OURS: partial(export_graphviz, ours), "scikit-learn": by_sklearn}


def calibrated(leaves):
    return ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=leaves)).fit(*frame(100_000))


def query(rows):
    connection = duckdb.connect(config={"threads": 1})
    connection.from_df(frame(rows)[0]).create("t")
    sql = f"CREATE OR REPLACE TABLE answers AS {to_sql(calibrated(32), keep=[])}"
    return {OURS: partial(connection.execute, sql)}


def jobs():
    def alone(function, make_arguments):
        return lambda size: {OURS: partial(function, *make_arguments(size))}

    yield Job("save and load a tree, by leaves", LEAVES, partial(beside_skops, models=trees))
    yield Job("the same, beside a pickle file", LEAVES, beside_pickle)
    yield Job("save and load a forest, by trees", TREES, partial(beside_skops, models=forests))
    yield Job("save and load boosting, by trees", (10, 100, 1000), beside_xgboost)
    yield Job("pickle a tree, by leaves", LEAVES, pickled)
    yield Job("tree_svg, by leaves", FEW_LEAVES, pictures)
    yield Job("export_graphviz, by leaves", LEAVES, graphviz)
    report = alone(html_report, lambda rows: (calibrated(32), *frame(rows)))
    yield Job("html_report of 32 leaves", (500, 10_000, 100_000), report)
    yield Job("to_sql, by leaves", LEAVES, alone(to_sql, lambda leaves: trees(leaves)[:1]))
    boosted = alone(to_sql, lambda rounds: [BoostingRegressor(rounds).fit(*frame())])
    yield Job("to_sql of boosting, by trees", TREES, boosted)
    yield Job("the SQL of 32 leaves, in DuckDB", (1000, 100_000, 1_000_000), query)
