"""The benchmark tables and their splits, read from a folder with an ``index.json``."""

import json
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split


def read_tables(folder, names=()):
    """Yield the name, task, columns and target of each table, or of the named ones."""
    for entry in json.loads((Path(folder) / "index.json").read_text()):
        if entry["kind"] == "tabular" and (not names or entry["name"] in names):
            markers = {"na_values": entry["na_values"], "keep_default_na": False}
            X = pd.read_csv(Path(folder) / entry["path"], **markers)
            if "datetime" in X:  # As for the peers' scores: its parts, and not the moment itself.
                moment = pd.to_datetime(X.pop("datetime")).dt
                X = X.assign(
                    hour=moment.hour, weekday=moment.weekday, month=moment.month, year=moment.year
                )
            y = X.pop(entry["target"])
            yield entry["name"], entry["task"], X, y


def splits(X, y, seeds=(0, 1, 2)):
    """Yield the training columns, test columns, training target and test target of each seed."""
    for seed in seeds:
        yield train_test_split(X, y, test_size=0.3, random_state=seed)
