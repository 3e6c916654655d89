"""The commands, the reader, pictures and SQL, beside pandas and scikit-learn.

python benchmarks/workbench.py speed [--rows N] [--only commands reading outputs]
python benchmarks/workbench.py accuracy FOLDER   (with index.json: name, path, target, task)
"""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from click.testing import CliRunner
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn import tree as sklearn_tree
from timing import duration, fastest, print_header, print_row

from stumpworks import RuleTreeRegressor
from stumpworks.commands.main import main
from stumpworks_conformal import ConformalRegressor
from stumpworks_workbench import export_graphviz, html_report, to_sql, tree_svg
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.training import read_training_table

COMMAND = str(Path(sys.executable).with_name("stumpworks"))

# What a user of pandas and scikit-learn writes for the same job, with one interval for all rows.
PEER_START = """
import sys, joblib, numpy as np, pandas as pd
X = pd.read_csv(sys.argv[1], parse_dates=["day"], dtype={"level": "category"})
X["day"], X["level"], y = X["day"].astype("int64"), X["level"].cat.codes, X.pop("y")
"""
PEER_FIT = """
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeRegressor
X, X_test, y, y_test = train_test_split(X, y, test_size=0.2)
X, X_cal, y, y_cal = train_test_split(X, y, test_size=0.25)
cv = 5 if len(y) < 25000 else [train_test_split(np.arange(len(y)), test_size=0.2)]
grid = {"max_leaf_nodes": [4, 8, 16, 32]}
tree = GridSearchCV(DecisionTreeRegressor(), grid, cv=cv).fit(X, y).best_estimator_
print(tree.score(X_test, y_test))
joblib.dump((tree, np.quantile(abs(tree.predict(X_cal) - y_cal), 0.9)), "peer.pkl")
"""
PEER_PREDICT = """
tree, q = joblib.load("peer.pkl")
p = tree.predict(X)
out = pd.DataFrame({"prediction": p, "lower": p - q, "upper": p + q, "leaf": tree.apply(X)})
out.to_csv("peer.csv", index=False)
"""


def make_table(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10)).round(4)
    level, day = rng.integers(0, 12, n_rows), rng.integers(19000, 20000, n_rows)
    y = np.sin(X[:, 0]) + X[:, 1] * (X[:, 2] > 0) + level % 3 + day / 500 + rng.normal(size=n_rows)
    X[rng.random(n_rows) < 0.05, 3] = np.nan
    others = {"level": "L" + pl.Series(level).cast(pl.String), "day": pl.Series(day).cast(pl.Date)}
    return pl.DataFrame(X).fill_nan(None).with_columns(**others, y=y.round(3))


def run(*command):
    """Return a process's elapsed seconds, its seconds of CPU, and its peak memory in MB."""
    # Started from a small process, because a child's peak includes its parent's size.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
        "capture_output=True); print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
    )
    start = time.perf_counter()
    usage = subprocess.check_output([sys.executable, "-S", "-c", launcher, *command])
    user, system, peak = map(float, usage.split())
    return time.perf_counter() - start, user + system, peak / 1024


def print_commands(size, script, arguments_by_name):
    make_table(size).write_csv("data.csv")
    peer = run(sys.executable, "-c", PEER_START + script, "data.csv")
    for name, arguments in arguments_by_name.items():
        *times, peaks = zip(run(COMMAND, *arguments.split()), peer, strict=True)
        cells = [f"{duration(a)} / {duration(b)} ({b / a:.1f}x)" for a, b in times]
        print_row([f"`{name}`, {size:,} rows", *cells, "{:,.0f} / {:,.0f} MB".format(*peaks)])


def commands(n_rows):
    fit = "fit data.csv --target y -o model.json"
    make_table(1000).write_csv("data.csv")
    run(COMMAND, *fit.split())  # These two compile.
    run(COMMAND, "predict", "model.json", "data.csv")
    print_header("Whole process: ours / the script's", "Elapsed", "CPU", "Peak memory")
    print_commands(1000, PEER_FIT, {"fit": fit})
    print_commands(n_rows // 5, PEER_FIT, {"fit --no-refine": f"{fit} --no-refine", "fit": fit})
    for size in 1000, n_rows, 3 * n_rows:
        print_commands(size, PEER_PREDICT, {"predict": "predict model.json data.csv -o out.csv"})
    *times, peak = run(COMMAND, "fit", "--help")
    print_row(["`fit --help`", *map(duration, times), f"{peak:.0f} MB"])


def reading(n_rows):
    print_header("Reading and typing a CSV file", "stumpworks", "pandas", "polars")
    for size in 1000, n_rows:
        make_table(size).write_csv("data.csv")
        calls = {
            "ours": lambda: read_training_table(Path("data.csv"), "y", ReadOptions()),
            "pandas": lambda: pd.read_csv("data.csv", parse_dates=["day"]),
            "polars": lambda: pl.read_csv("data.csv", try_parse_dates=True),
        }
        print_row([f"{size:,} rows", *map(duration, fastest(calls, 1).values())])


def outputs(n_rows):
    table = make_table(n_rows)
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=32))
    model.fit(table[:50_000].drop("y"), table["y"][:50_000])
    X, y = table[:5000].drop("level", "day", "y"), table["y"][:5000]
    ours = RuleTreeRegressor(max_leaf_nodes=32).fit(X, y)
    peer = sklearn_tree.DecisionTreeRegressor(max_leaf_nodes=32).fit(X, y)

    def peer_svg():
        figure = Figure((16, 12))
        FigureCanvasAgg(figure)
        sklearn_tree.plot_tree(peer, filled=True, ax=figure.add_subplot())
        figure.savefig(io.StringIO(), format="svg")

    print_header("32 leaves", "stumpworks", "scikit-learn", "Ratio")
    for name, first, second in [
        ("Picture as SVG", lambda: tree_svg(ours), peer_svg),
        ("Graphviz", lambda: export_graphviz(ours), lambda: sklearn_tree.export_graphviz(peer)),
    ]:
        times = fastest({"ours": first, "peer": second}, 1)
        print_row([name, *map(duration, times.values()), f"{times['peer'] / times['ours']:.1f}x"])

    connection = duckdb.connect()
    connection.register("source", table.to_arrow())
    connection.execute("CREATE TABLE t AS FROM source")
    query = f"CREATE OR REPLACE TABLE answers AS {to_sql(model, keep=[])}"
    calls = {
        "`to_sql`": lambda: to_sql(model),
        f"Its query in DuckDB, {n_rows:,} rows": lambda: connection.execute(query),
        "`html_report`, 5,000 test rows": lambda: html_report(model, table[:5000], y),
    }
    print_header(f"Calibrated, {model.estimator_.get_n_leaves()} leaves", "Time")
    for name, seconds in fastest(calls, 1).items():
        print_row([name, duration(seconds)])


def accuracy(folder):
    print_header("Table", "Task inferred", "Rules", "Accuracy or R²", "Coverage", "Test rows")
    for entry in json.loads((folder / "index.json").read_text()):
        if "target" in entry:
            arguments = ["fit", str(folder / entry["path"]), "--target", entry["target"], "--json"]
            result = json.loads(CliRunner().invoke(main, arguments).stdout)
            scores, n_rows = result["test"]["scores"], result["test"]["n_rows"]
            task = result["task"] + ("" if result["task"] == entry["task"] else " (wrong)")
            score = scores.get("accuracy", scores.get("r2"))
            figures = f"{score:.3f}", f"{scores['coverage']:.3f}", f"{n_rows:,}"
            print_row([entry["name"], task, len(result["rules"]), *figures])


SPEED = {"commands": commands, "reading": reading, "outputs": outputs}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    speed = parts.add_parser("speed")
    speed.add_argument("--rows", type=int, default=1_000_000)
    speed.add_argument("--only", nargs="+", choices=SPEED, default=SPEED)
    parts.add_parser("accuracy").add_argument("folder", type=Path)
    given = parser.parse_args()
    if given.part == "accuracy":
        accuracy(given.folder)
    else:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            for name in given.only:
                SPEED[name](given.rows)
