"""``stumpworks fit`` with no options, beside the peers' scores in the folder's peer_default.csv."""

import tempfile

import numpy as np
import pandas as pd
from click.testing import CliRunner
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split

from benchmarks.accuracy.tables import read_tables
from benchmarks.printing import print_header, print_row
from stumpworks import load
from stumpworks.commands.main import main as command

MOST_ROWS, SMALL = 15_000, 1500


def measure(X, y, metric, seed):
    """Return the saved model's score on 30% of the rows, its rules, and the share of them alone."""
    X, X_new, y, y_new = train_test_split(X, y, test_size=0.3, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        data, saved = f"{folder}/rows.csv", f"{folder}/model.json"
        X.assign(outcome=y)[:MOST_ROWS].to_csv(data, index=False)
        result = CliRunner().invoke(command, ["fit", data, "--target", "outcome", "-o", saved])
        assert result.exit_code == 0, result.output
        model = load(saved)
    pools = [rule.annotations["pooled_with"] for rule in model.list_rules()]
    return get_scorer(metric)(model, X_new, y_new), len(pools), pools.count(()) / len(pools)


def main(folder):
    peers = pd.read_csv(folder / "peer_default.csv", index_col="table")
    for name, task, X, y in read_tables(folder):
        if name in peers.index:
            y = y if task == "regression" else "class " + y.astype(str)
            seeds = range(5 if len(y) < SMALL else 1)
            found = [measure(X, y, peers.metric[name], seed) for seed in seeds]
            peers.loc[name, ["ours", "rules", "alone"]] = np.mean(found, axis=0)
    for metric, title in ("roc_auc", "AUC"), ("accuracy", "Accuracy"), ("r2", "R²"):
        table = peers[peers.metric == metric].drop(columns="metric")
        alone = ["Calibrated alone"] if metric == "r2" else []
        print_header(title, "stumpworks", "CART", "Linear", "Boosting", "Rules", *alone)
        for name, row in [*table.iterrows(), ("Mean", table.mean())]:
            scores = (f"{row[key]:.3f}" for key in ("ours", "cart", "linear", "boosting"))
            print_row([name, *scores, f"{row.rules:.1f}", *(f"{row.alone:.0%}" for _ in alone)])
