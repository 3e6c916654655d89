"""Reading files, and whole processes beside a script of pandas and scikit-learn."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl

from benchmarks.data import make_spreadsheet
from benchmarks.speed.measuring import OURS, Cost, Job
from stumpworks import RuleTreeRegressor
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.training import read_training_table

ROWS = 1000, 100_000, 1_000_000

# The same job, but with one interval width for all rows, no refinement and no text of the rules.
READ = """
import joblib, numpy as np, pandas as pd
X = pd.read_csv("data.csv", parse_dates=["day"], dtype={"level": "category"})
X["day"], X["level"], y = X["day"].astype("int64"), X["level"].cat.codes, X.pop("y")
"""
FIT = """
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeRegressor
X, X_test, y, y_test = train_test_split(X, y, test_size=0.2)
X, X_cal, y, y_cal = train_test_split(X, y, test_size=0.25)
cv = 5 if len(y) < 25000 else [train_test_split(np.arange(len(y)), test_size=0.2)]
grid = {"max_leaf_nodes": [4, 8, 16, 32]}
tree = GridSearchCV(DecisionTreeRegressor(), grid, cv=cv).fit(X, y).best_estimator_
print(tree.score(X_test, y_test))
joblib.dump((tree, np.quantile(abs(tree.predict(X_cal) - y_cal), 0.9)), "model.pkl")
"""
LOAD = """
tree, q = joblib.load("fitted.pkl")
p = tree.predict(X)
"""
PREDICT = """
out = pd.DataFrame({"prediction": p, "lower": p - q, "upper": p + q, "leaf": tree.apply(X)})
out.to_csv("peer.csv", index=False)
"""
EVALUATE = "print(1 - ((y - p) ** 2).mean() / y.var(), (abs(y - p) <= q).mean())"
CALIBRATE = "joblib.dump((tree, np.quantile(abs(y - p), 0.9)), 'model.pkl')"
POLICY = """
if column_0 > 1 or level in {L2, L5} then ?
if column_3 is missing then 41
else ?
"""
SESSION = """
import numpy as np
from {} import {} as Tree
X = np.random.default_rng(0).random(({}, 5))
Tree(max_depth=8).fit(X, X[:, 0] > X[:, 1]).predict(X)
"""
# A child's peak includes its parent's size, so a small process starts the one that is measured.
LAUNCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python(*arguments):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = sys.executable, "-S", "-c", LAUNCH, sys.executable, *arguments
    return Cost(0, 1024 * int(subprocess.check_output(command, env=environment)))


def command(rows, arguments, script=None):
    def calls(arguments, script):
        ours = {OURS: partial(python, "-m", "stumpworks", *arguments.split())}
        return ours | ({"script": partial(python, "-c", READ + script)} if script else {})

    if not Path("fitted.pkl").exists():
        make_spreadsheet(10_000).write_csv("data.csv")
        for call in calls("fit data.csv --target y -o fitted.json", FIT).values():
            call()
        Path("model.pkl").rename("fitted.pkl")
        Path("policy.txt").write_text(POLICY)
    make_spreadsheet(rows).write_csv("data.csv")
    return calls(arguments, script)


def on_a_model(leaves, arguments):
    table = make_spreadsheet(20_000)
    RuleTreeRegressor(max_leaf_nodes=leaves).fit(table.drop("y"), table["y"]).save("tree.json")
    return {OURS: partial(python, "-m", "stumpworks", *arguments.split())}


def session(rows):
    trees = {
        OURS: ("stumpworks", "RuleTreeClassifier"),
        "scikit-learn": ("sklearn.tree", "DecisionTreeClassifier"),
    }
    return {
        name: partial(python, "-c", SESSION.format(*tree, rows)) for name, tree in trees.items()
    }


def reading(rows, suffix, columns=10):
    table, path = make_spreadsheet(rows, columns), Path(f"table.{suffix}")
    getattr(table, f"write_{suffix.replace('xlsx', 'excel')}")(path)
    peers = {
        "csv": {
            "pandas": partial(pd.read_csv, path, parse_dates=["day"]),
            "polars": partial(pl.read_csv, path, try_parse_dates=True),
        },
        "parquet": {
            "pandas": partial(pd.read_parquet, path),
            "polars": partial(pl.read_parquet, path),
        },
        "xlsx": {"pandas": partial(pd.read_excel, path, engine="calamine")},
    }
    return {OURS: partial(read_training_table, path, "y", ReadOptions())} | peers[suffix]


def jobs():
    for name, arguments, script in (
        ("fit", "fit data.csv --target y -o model.json", FIT),
        ("fit --no-refine", "fit data.csv --target y -o model.json --no-refine", FIT),
        ("fit --rules", "fit data.csv --target y -o model.json --rules policy.txt", None),
        ("predict", "predict fitted.json data.csv -o out.csv", LOAD + PREDICT),
        ("evaluate", "evaluate fitted.json data.csv", LOAD + EVALUATE),
        ("calibrate", "calibrate fitted.json data.csv -o model.json", LOAD + CALIBRATE),
        ("monitor", "monitor fitted.json data.csv", None),
        ("report", "report fitted.json data.csv -o report.html", None),
    ):
        yield Job(f"stumpworks {name}", ROWS, partial(command, arguments=arguments, script=script))
    for name, arguments in ("show", "show tree.json"), ("export", "export tree.json -o tree.sql"):
        make = partial(on_a_model, arguments=arguments)
        yield Job(f"stumpworks {name}, by leaves", (16, 100, 1000), make)
    yield Job("a new Python: import, fit and predict", ROWS, session)
    yield Job("read CSV", ROWS, partial(reading, suffix="csv"))
    yield Job("read CSV, by columns", (20, 200, 2000), lambda n: reading(1000, "csv", n))
    yield Job("read Parquet", ROWS, partial(reading, suffix="parquet"))
    yield Job("read xlsx", (300, 3000, 30_000), partial(reading, suffix="xlsx"))
