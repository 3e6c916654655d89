"""What this plugin offers. It imports no numerics."""

from collections.abc import Iterator

from stumpworks import (
    DATA_TYPE_IMAGE,
    DATA_TYPE_TABULAR,
    DATA_TYPE_TS,
    MODEL_TYPE_CLF,
    MODEL_TYPE_REG,
    Offer,
    hookimpl,
)

STUMPWORKS_API = 1

_ARRAYS = (DATA_TYPE_TABULAR, DATA_TYPE_TS, DATA_TYPE_IMAGE)
_MODELS = (
    ("cluster", "RuleTreeCluster", "A tree whose leaves are clusters", "clustering"),
    ("cluster-classifier", "RuleTreeClusterClassifier", "A class for each cluster", MODEL_TYPE_CLF),
    ("cluster-regressor", "RuleTreeClusterRegressor", "A mean for each cluster", MODEL_TYPE_REG),
)


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer the clustering tree and its two predicting forms."""
    for name, cls, summary, task in _MODELS:
        yield Offer(name, f"stumpworks_cluster:{cls}", summary, (task,), _ARRAYS)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each kind of table, and for each form."""
    for name in "numbers", "categories", "mixed", "classifier", "regressor":
        yield Offer(name, f"stumpworks_cluster.cases:{name}")
