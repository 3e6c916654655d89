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
_FAMILIES = {"Forest": "A random forest"}


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer each family of models, for each task."""
    for family, summary in _FAMILIES.items():
        for kind, task in ("Classifier", MODEL_TYPE_CLF), ("Regressor", MODEL_TYPE_REG):
            target = f"stumpworks_ensembles:{family}{kind}"
            yield Offer(f"{family}-{kind}".lower(), target, summary, (task,), _ARRAYS)
