"""A logger's long table, beside a script of pandas and scikit-learn."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed.commands import python
from benchmarks.speed.measuring import OURS, Job

ROWS = 50_000, 500_000, 5_000_000
FIT = (
    "fit log.csv --target state --series machine --time seconds --window 200 --stump interval "
    "--leaves 4 -o {}"
)

# The same windows, but with no look at the stamps, no validation and no guarantee.
WINDOWS = """
import joblib, numpy as np, pandas as pd
table = pd.read_csv("log.csv").sort_values(["machine", "seconds"])
parts = [part[: len(part) // 200 * 200] for _, part in table.groupby("machine")]
X = np.concatenate([part[["x", "y", "z"]].to_numpy().reshape(-1, 200, 3) for part in parts])
X = np.hstack([X.mean(1), X.std(1), np.ptp(X, axis=1), np.abs(np.diff(X, axis=1)).mean(1)])
index = pd.concat([part[::200] for part in parts])
"""
TRAIN = """
from sklearn.tree import DecisionTreeClassifier
joblib.dump(DecisionTreeClassifier(max_leaf_nodes=4).fit(X, index["state"]), "{}")
"""
PREDICT = """
index[["machine", "seconds"]].assign(p=joblib.load("log.pkl").predict(X)).to_csv("peer.csv")
"""


def make_log(rows, machines=25):
    """Draw three channels at 50 Hz, one of which shakes for 20 seconds in every 40."""
    rng, step = np.random.default_rng(0), np.arange(rows) % (rows // machines)
    is_loose = step // 1000 % 2 == 1
    x, y, z = rng.normal(size=(3, rows))
    return pl.DataFrame(
        {
            "machine": "M" + pl.Series(np.arange(rows) * machines // rows).cast(pl.String),
            "seconds": step / 50,
            "x": x.round(3),
            "y": (y * (1 + is_loose)).round(3),
            "z": z.round(3),
            "state": pl.Series(["sound", "loose"]).gather(is_loose.astype(int)),
        }
    )


def command(rows, arguments, script):
    if not Path("log.pkl").exists():
        make_log(ROWS[0]).write_csv("log.csv")
        python("-m", "stumpworks", *FIT.format("log.json").split())
        python("-c", WINDOWS + TRAIN.format("log.pkl"))
    make_log(rows).write_csv("log.csv")
    ours = partial(python, "-m", "stumpworks", *arguments.split())
    return {OURS: ours, "script": partial(python, "-c", WINDOWS + script)}


def jobs():
    for name, arguments, script in (
        ("fit", FIT.format("model.json"), TRAIN.format("model.pkl")),
        ("predict", "predict log.json log.csv -o out.csv", PREDICT),
    ):
        make = partial(command, arguments=arguments, script=script)
        yield Job(f"stumpworks {name}, on a long table", ROWS, make)
