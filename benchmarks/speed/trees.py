"""One tree of plain splits."""

from functools import partial

import numpy as np
import obliquetree
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

from benchmarks.data import CATEGORICAL, LEVELS, NUMERIC_TARGETS, as_form, make_table
from benchmarks.peers import OnnxTree, YdfTree
from benchmarks.speed.measuring import OURS, Job
from benchmarks.speed.racing import fit_job, fitted, method_job
from stumpworks import RuleTreeClassifier, RuleTreeRegressor

CLASSIFIERS = RuleTreeClassifier, DecisionTreeClassifier, obliquetree.Classifier
REGRESSORS = RuleTreeRegressor, DecisionTreeRegressor, obliquetree.Regressor
ROWS, MANY_ROWS = (500, 10_000, 100_000), (1000, 100_000, 1_000_000)
FRAMES = "pandas", "polars", "pandas with text", "polars with text"


def makers(shape="2 classes", depth=8, threads=1, **shared):
    ours, theirs, oblique = REGRESSORS if shape in NUMERIC_TARGETS else CLASSIFIERS
    levels = CATEGORICAL if shape in LEVELS else None
    ours = partial(ours, max_depth=depth, categorical_features=levels, n_jobs=threads, **shared)
    found = {OURS: ours, "scikit-learn": partial(theirs, max_depth=depth, **shared)}
    if threads > 1 and not shared:
        options = {"use_oblique": False, "max_depth": depth or -1, "categories": levels}
        found["obliquetree"] = partial(oblique, **options)
        if not levels:
            found["YDF"] = partial(YdfTree, depth, threads, shape not in NUMERIC_TARGETS)
    return found


def on_frames(form, depth=8):
    """Return the makers for one form of input, and a function that draws it."""

    def make_data(rows):
        X, y = make_table(rows)
        return as_form(X, form), y

    def encoded():
        encoder = make_column_transformer((OrdinalEncoder(), CATEGORICAL), remainder="passthrough")
        return make_pipeline(encoder, DecisionTreeClassifier(max_depth=depth))

    return makers(depth=depth) | ({"scikit-learn": encoded} if "text" in form else {}), make_data


def predicting(form, depth=8):
    found, make_data = on_frames(form, depth)
    if form == "NumPy":
        found["onnxruntime"] = partial(OnnxTree, found["scikit-learn"])
    return found, make_data


def weighted(rows):
    return *make_table(rows), np.random.default_rng(0).uniform(0.5, 2, rows)


def fitting():
    def job(name, shape, sizes=ROWS, depth=8, **shared):
        data = partial(make_table, shape=shape)
        return fit_job(name, sizes, makers(shape, depth, threads=2, **shared), data)

    for shape in "2 classes", "regression":
        yield job(shape, shape, MANY_ROWS)
        yield job(f"{shape}, fully grown", shape, depth=None)
    for shape in "10 classes", "10% missing", "categories":
        yield job(shape, shape)
    weighing = makers(threads=2)
    del weighing["YDF"]
    yield fit_job("weights", ROWS, weighing, weighted)
    yield job("entropy", "2 classes", criterion="entropy")
    for criterion in "poisson", "absolute_error":
        yield job(criterion, criterion, criterion=criterion)
    yield job("monotonic_cst", "regression", monotonic_cst=[1] + [0] * 19)
    yield job("ccp_alpha, fully grown", "2 classes", depth=None, ccp_alpha=1e-4)
    one_tree = {"n_estimators": 1, "num_leaves": 256, "max_depth": 8, "verbose": -1}
    binned = {
        OURS: partial(RuleTreeClassifier, max_depth=8, max_bins=255, n_jobs=2),
        "LightGBM": partial(LGBMClassifier, n_jobs=2, **one_tree),
    }
    yield fit_job("max_bins=255", MANY_ROWS, binned, make_table)


def shapes():
    def job(shape, sizes=ROWS, **shared):
        name = ", ".join([shape, *(f"{key}={value}" for key, value in shared.items())])
        return fit_job(name, sizes, makers(shape, **shared), partial(make_table, shape=shape))

    for shape in "2 classes", "regression":
        by_ydf = {"YDF": partial(YdfTree, 8, 1, shape not in NUMERIC_TARGETS)}
        yield fit_job(shape, ROWS, makers(shape) | by_ydf, partial(make_table, shape=shape))
    yield job("wide", (50, 500, 5000))
    yield job("wide", (50, 500, 5000), max_features="sqrt")
    yield job("100 classes")
    yield job("100 classes", (500, 3000, 30_000), criterion="entropy")
    yield from map(job, ("1,000 levels", "half missing", "sorted", "duplicated rows"))
    yield from map(job, ("one-hot columns", "5 targets"))
    for form in FRAMES:
        yield fit_job(form, ROWS, *on_frames(form))


def using():
    rows = 1, 100_000, 1_000_000
    for form in "NumPy", *FRAMES:
        sizes = (1, 10_000, 100_000) if "text" in form else rows
        yield method_job(f"predict, {form}", sizes, *predicting(form), 50_000)
    for form in "NumPy", "pandas", "polars":
        yield method_job(f"predict, {form}, fully grown", rows, *predicting(form, None), 50_000)
    for method in "predict_proba", "apply", "decision_path":
        yield method_job(method, ROWS, makers(), make_table, 50_000, method)
    for method in "explain", "local_interpretation":
        yield method_job(method, ROWS, {OURS: makers()[OURS]}, make_table, 50_000, method)

    def by_leaves(leaves):
        data = make_table(20_000)
        return [fitted(m, *data) for m in makers(depth=None, max_leaf_nodes=leaves).values()]

    def text(leaves):
        ours, theirs = by_leaves(leaves)
        return {OURS: ours.format_rules, "scikit-learn": partial(export_text, theirs, max_depth=99)}

    def update(size):
        X, y = make_table(2 * size)
        tree = partial(RuleTreeClassifier, max_leaf_nodes=32)
        return {OURS: lambda: tree().fit(X[:size], y[:size]).partial_fit(X[size:], y[size:])}

    yield Job("rules as text, by leaves", (16, 100, 1000), text)
    yield Job("fit, then partial_fit", ROWS, update)
