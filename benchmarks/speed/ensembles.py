"""Forests, boosting and additive models."""

from functools import partial

import lightgbm
import xgboost
from RuleTree.ensemble.GBoostRegressor import GBoostRegressor
from sklearn import ensemble

import stumpworks_ensembles as ours
from benchmarks.data import CATEGORICAL, LEVELS, NUMERIC_TARGETS, as_form, make_table
from benchmarks.speed.measuring import OURS
from benchmarks.speed.racing import fit_job, method_job

ROWS = 500, 10_000, 100_000


def _kind(shape):
    return "Regressor" if shape in NUMERIC_TARGETS else "Classifier"


def forests(shape):
    kinds = getattr(ours, f"Forest{_kind(shape)}"), getattr(ensemble, f"RandomForest{_kind(shape)}")
    makers = (partial(kind, 20, n_jobs=2, random_state=0) for kind in kinds)
    return dict(zip((OURS, "scikit-learn"), makers, strict=True))


def boosters(shape):
    """Return makers of models with 100 rounds, 31 leaves, 255 bins and a rate of 0.1."""
    kind, shared = _kind(shape), {"n_estimators": 100, "n_jobs": 2}
    own, light = {}, {"verbose": -1}
    xgb = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide", "learning_rate": 0.1}
    if shape == "absolute_error":
        own["loss"], light["objective"], xgb["objective"] = shape, "l1", "reg:absoluteerror"
    if shape in LEVELS:
        own["categorical_features"] = light["categorical_column"] = CATEGORICAL
        xgb |= {"feature_types": ["c"] * 3 + ["q"] * 17, "enable_categorical": True}
    histogram = getattr(ensemble, f"HistGradientBoosting{kind}")
    return {
        OURS: partial(getattr(ours, f"Boosting{kind}"), **own, **shared),
        "LightGBM": partial(getattr(lightgbm, f"LGBM{kind}"), **light, **shared),
        "scikit-learn": partial(histogram, early_stopping=False, **own),
        "XGBoost": partial(getattr(xgboost, f"XGB{kind}"), **xgb, **shared),
    }


def frames(rows):
    X, y = make_table(rows)
    return as_form(X, "pandas"), y


def jobs():
    for family, makers, shapes in (
        ("forest", forests, ("2 classes", "regression", "5 classes")),
        ("boosting", boosters, ("2 classes", "5 classes", "categories", "absolute_error")),
    ):
        for shape in shapes:
            data = partial(make_table, shape=shape)
            yield fit_job(f"{family}, {shape}, fit", ROWS, makers(shape), data)
            yield method_job(
                f"{family}, {shape}, predict", (1, *ROWS[1:]), makers(shape), data, 10_000
            )
        wide = partial(make_table, columns=200)
        yield fit_job(f"{family}, 200 columns, fit", (200, 1000, 10_000), makers("2 classes"), wide)
        yield method_job(f"{family}, pandas, predict", ROWS, makers("2 classes"), frames, 10_000)
    regression = partial(make_table, shape="regression")
    yield fit_job(
        "boosting, regression, fit", (500, 100_000, 1_000_000), boosters("regression"), regression
    )
    wider = partial(regression, columns=28)
    yield fit_job(
        "boosting, 28 columns, fit", (2000, 60_000, 600_000), boosters("regression"), wider
    )
    # RuleTree holds out 15% of the rows, so ours does too. Neither stops early.
    stopping = {"early_stopping": True, "validation_fraction": 0.15, "n_iter_no_change": 20}
    shallow = {
        OURS: partial(ours.BoostingRegressor, 20, max_depth=3, n_jobs=2, **stopping),
        "RuleTree": partial(GBoostRegressor, n_estimators=20, patience=20),
    }
    yield fit_job("boosting, 20 rounds of depth 3, fit", (500, 2000, 20_000), shallow, regression)
    additive = {
        OURS: partial(ours.AdditiveRegressor, n_pairs=0, n_jobs=2, random_state=0),
        "scikit-learn": partial(
            ensemble.HistGradientBoostingRegressor, interaction_cst="no_interactions"
        ),
    }
    yield fit_job("additive, no pairs, fit", ROWS, additive, regression)
    yield method_job("additive, no pairs, predict", (1, *ROWS[1:]), additive, regression, 10_000)
