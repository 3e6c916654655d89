"""The hooks."""

from collections.abc import Iterator

from stumpworks import (
    DATA_TYPE_IMAGE,
    DATA_TYPE_TABULAR,
    DATA_TYPE_TEXT,
    DATA_TYPE_TS,
    MODEL_TYPE_CLF,
    MODEL_TYPE_REG,
    Offer,
    hookimpl,
)

STUMPWORKS_API = 1

_ANY_DATA = (DATA_TYPE_TABULAR, DATA_TYPE_TS, DATA_TYPE_IMAGE, DATA_TYPE_TEXT)


def _offer(name: str, cls: str, summary: str, *tasks: str) -> Offer:
    return Offer(name, f"stumpworks_conformal:{cls}", summary, tasks, _ANY_DATA)


@hookimpl
def stumpworks_conformal_scorers() -> Iterator[Offer]:
    """Offer the scorers of both tasks."""
    for name, cls, summary in (
        ("absolute", "AbsoluteScorer", "The size of the error"),
        ("signed", "SignedScorer", "The error, with each end calibrated by itself"),
        ("normalised", "NormalisedScorer", "The error over a leaf's spread or a difficulty"),
        ("quantile", "QuantileScorer", "The distance outside two predicted quantiles (CQR)"),
        ("relative", "RelativeScorer", "The size of the error over the prediction"),
        ("gamma", "GammaScorer", "The signed error over the prediction"),
    ):
        yield _offer(name, cls, summary, MODEL_TYPE_REG)
    for name, cls, summary in (
        ("lac", "LACScorer", "One minus the probability"),
        ("margin", "MarginScorer", "The lead of the likeliest other class"),
        ("aps", "APSScorer", "The probability of all likelier classes"),
        ("raps", "RAPSScorer", "APS with a penalty on low ranks"),
        ("top-k", "TopKScorer", "The rank of the class"),
    ):
        yield _offer(name, cls, summary, MODEL_TYPE_CLF)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each scorer, and for each model and scheme."""
    scorers = "absolute signed normalised quantile relative gamma lac margin aps raps top_k"
    models = "per_leaf cost referral adaptive split_regressor split_classifier"
    for name in [*scorers.split(), *models.split()]:
        yield Offer(name.replace("_", "-"), f"stumpworks_conformal.cases:{name}")


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer the calibrated models."""
    both = MODEL_TYPE_CLF, MODEL_TYPE_REG
    yield _offer("conformal-regressor", "ConformalRegressor", "Intervals", MODEL_TYPE_REG)
    yield _offer("conformal-classifier", "ConformalClassifier", "Sets", MODEL_TYPE_CLF)
    yield _offer("split-regressor", "SplitConformal", "Intervals from arrays", MODEL_TYPE_REG)
    yield _offer("split-classifier", "SplitConformalClassifier", "Sets from arrays", MODEL_TYPE_CLF)
    yield _offer("adaptive", "AdaptiveConformal", "Intervals or sets on a stream", *both)
