"""The default recipe from Python, beside tuning and testing scikit-learn's tree."""

from functools import partial

from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.data import as_form, make_table
from benchmarks.speed.measuring import OURS, Job
from benchmarks.speed.racing import fitted, method_job
from stumpworks import RuleTreeClassifier
from stumpworks_workbench import AutoTreeClassifier, AutoTreeRegressor

KINDS = {
    "2 classes": (AutoTreeClassifier, DecisionTreeClassifier),
    "10 classes": (AutoTreeClassifier, DecisionTreeClassifier),
    "regression": (AutoTreeRegressor, DecisionTreeRegressor),
}


def frame(rows, shape):
    X, y = make_table(rows, shape, columns=14)
    return as_form(X, "pandas"), y


def fitting(rows, shape):
    """Race a peer that also chooses a size by folds, and on a small table tests that choice."""
    (X, y), (ours, theirs) = frame(rows, shape), KINDS[shape]
    search = GridSearchCV(theirs(), {"max_leaf_nodes": [4, 8, 16, 32]}, cv=4)

    def tuned():
        if rows < 10_000:
            cross_val_score(search, X, y, cv=5)
        return search.fit(X, y)

    return {OURS: partial(fitted, ours, X, y), "scikit-learn": tuned}


def jobs():
    for shape in KINDS:
        yield Job(f"{shape}, fit", (700, 12_000, 120_000), partial(fitting, shape=shape))
    data = partial(frame, shape="regression")
    makers = {
        OURS: AutoTreeRegressor,
        "scikit-learn": partial(DecisionTreeRegressor, max_leaf_nodes=16),
    }
    yield method_job("regression, predict", (1, 100_000, 1_000_000), makers, data, 12_000)
    distilled = partial(RuleTreeClassifier, max_leaf_nodes=16, search="distilled")
    data = partial(frame, shape="2 classes")
    yield Job(
        "the distilled search",
        (700, 2000, 20_000),
        lambda rows: {OURS: partial(fitted, distilled, *data(rows))},
    )
