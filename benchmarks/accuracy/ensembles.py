"""Boosting, forests and additive models at their defaults, beside scikit-learn's."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble

import stumpworks_ensembles as ours
from benchmarks.accuracy.tables import read_tables, splits
from benchmarks.printing import print_header, print_row


def main(folder, *names):
    published = pd.read_csv(Path(folder) / "peer_tabular.csv", index_col="dataset")
    header = "Boosting", "scikit-learn's", "Forest", "scikit-learn's", "Additive"
    print_header("Table", *header)
    table = []
    for name, task, X, y in read_tables(folder, names):
        kind = "Classifier" if task == "classification" else "Regressor"

        def score(family, X, seeds=(0,), kind=kind, y=y, module=ours):
            model = getattr(module, family + kind)(n_jobs=2, random_state=0)
            return np.mean([model.fit(a, c).score(b, d) for a, b, c, d in splits(X, y, seeds)])

        boosted = score("Boosting", X, (0, 1, 2)), published.gradient_boosting[name]
        bagged = score("Forest", X), score("RandomForest", pd.get_dummies(X), module=ensemble)
        table.append([*boosted, *bagged, score("Additive", X)])
        print_row([name, *(f"{each:.4f}" for each in table[-1])])
    print_row(["Mean", *(f"{each:.4f}" for each in np.mean(table, axis=0))])
