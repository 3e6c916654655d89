"""What this plugin offers."""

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
_FAMILIES = {
    "Forest": "A random forest",
    "Boosting": "Gradient boosting",
    "Additive": "A sum of shape functions of columns and pairs",
}


@hookimpl
def stumpworks_splitters() -> Iterator[Offer]:
    """Offer the Newton gain."""
    yield Offer("xgboost", "stumpworks_ensembles:XGBoostSplitter", "XGBoost's penalised gain")


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer a test on one column with that gain."""
    summary = "A test on one column, chosen by XGBoost's penalised gain"
    yield Offer("xgboost", "stumpworks_ensembles:xgboost_stump", summary, data_types=_ARRAYS)


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer each family of models, for each task."""
    for family, summary in _FAMILIES.items():
        for kind, task in ("Classifier", MODEL_TYPE_CLF), ("Regressor", MODEL_TYPE_REG):
            target = f"stumpworks_ensembles:{family}{kind}"
            yield Offer(f"{family}-{kind}".lower(), target, summary, (task,), _ARRAYS)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each model, and one for the stump."""
    models = (f"{family}_{kind}" for family in _FAMILIES for kind in ("classifier", "regressor"))
    for name in *map(str.lower, models), "xgboost":
        yield Offer(name, f"stumpworks_ensembles.cases:{name}")
