"""One tree on awkward shapes and through each interface, beside scikit-learn, with peak memory.

Run ``python benchmarks/shapes.py [shapes] [interfaces]``.
"""

import pickle
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, export_text
from timing import duration, fastest, print_header, print_row

from stumpworks import RuleTreeClassifier, load

SIZES = 500, 10_000, 100_000
SHAPES = (
    "wide", "wide, sqrt columns", "100 classes", "100 classes, entropy", "1,000 levels",
    "half missing", "sorted", "duplicated", "binary columns", "5 targets",
)  # fmt: skip
HEADINGS = [f"{rows:,} rows" for rows in SIZES]


def make_shape(shape, rows):
    """Return the columns, the labels, the parameters of both trees, and those of ours alone."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows // 20, 1000) if shape.startswith("wide") else (rows, 12))
    if shape == "duplicated":
        X = X[rng.integers(rows // 50, size=rows)]
    if shape == "binary columns":
        X = (rng.random((rows, 50)) < 0.1) * 1.0
    signal = X[:, 0] - X[:, 1] * X[:, 2] + X[:, 3] / 2 + rng.normal(scale=0.5, size=len(X))
    classes = 100 if shape.startswith("100 classes") else 2
    y = np.argsort(np.argsort(signal)) * classes // len(X)
    if shape == "1,000 levels":
        X[:, 3:6] = rng.permutation(1000)[np.clip(X[:, 3:6] * 200 + 500, 0, 999).astype(int)]
    if shape == "half missing":
        X[rng.random(X.shape) < 0.5] = np.nan
    if shape == "sorted":
        X, y = np.sort(X, axis=0), y[np.argsort(X[:, 0])]
    if shape == "5 targets":
        y = (X[:, :5] + signal[:, None] > 0) * 1
    both = {"max_depth": 10, "random_state": 0}
    both |= {"criterion": "entropy"} if shape.endswith("entropy") else {}
    both |= {"max_features": "sqrt"} if "sqrt" in shape else {}
    return X, y, both, {"categorical_features": [3, 4, 5]} if shape == "1,000 levels" else {}


def compare(ours, theirs):
    ours()
    took = fastest({"ours": ours, "theirs": theirs}, seconds=0.15)
    return f"{duration(took['ours'])} ({took['theirs'] / took['ours']:.1f}x)"


def peak(call):
    tracemalloc.start()
    call()
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used


def shapes():
    print_header("Fit, depth 10", *HEADINGS, "Peak extra memory")
    for shape in SHAPES:
        cells = []
        for rows in SIZES:
            X, y, both, own = make_shape(shape, rows)
            fit = partial(RuleTreeClassifier(**both, **own).fit, X, y)
            cells.append(compare(fit, partial(DecisionTreeClassifier(**both).fit, X, y)))
        print_row([shape, *cells, f"{peak(fit) / X.nbytes:.1f}x input"])


def interface_calls(rows, path):
    """Yield the name of each job, our call and scikit-learn's."""
    X, y, both, _ = make_shape("plain", rows)
    columns = {f"c{j}": X[:, j] for j in range(12)}
    text = ["c3", "c4", "c5"]
    mixed = columns | {
        n: np.char.add("level ", (columns[n] * 2).astype(int).astype(str)) for n in text
    }
    for library, frame in ("pandas", pd.DataFrame), ("polars", pl.DataFrame):
        for kind, table in ("numbers", frame(columns)), ("with text", frame(mixed)):
            ours, theirs = RuleTreeClassifier(**both), DecisionTreeClassifier(**both)
            if kind == "with text":
                encoder = make_column_transformer((OrdinalEncoder(), text), remainder="passthrough")
                theirs = make_pipeline(encoder, theirs)
            yield f"fit, {library}, {kind}", *(partial(m.fit, table, y) for m in (ours, theirs))
            yield (
                f"predict, {library}, {kind}",
                *(partial(m.predict, table) for m in (ours, theirs)),
            )
    models = ours, theirs = [
        kind(**both).fit(X, y) for kind in (RuleTreeClassifier, DecisionTreeClassifier)
    ]
    for method in "predict", "predict_proba", "decision_path":
        yield f"{method}, array", *(partial(getattr(m, method), X) for m in models)
    yield "rules as text", ours.format_rules, partial(export_text, theirs)
    yield "pickle and unpickle", *(lambda m=m: pickle.loads(pickle.dumps(m)) for m in models)
    yield (
        "save and load, against a pickle file",
        lambda: (ours.save(path), load(path)),
        lambda: (path.write_bytes(pickle.dumps(theirs)), pickle.loads(path.read_bytes())),
    )


def interfaces():
    table = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:
            for name, ours, theirs in interface_calls(rows, Path(folder) / "model"):
                table.setdefault(name, []).append(compare(ours, theirs))
    print_header("Depth 10, 12 columns", *HEADINGS)
    for name, cells in table.items():
        print_row([name, *cells])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shapes, interfaces)}
    for name in sys.argv[1:] or parts:
        parts[name]()
