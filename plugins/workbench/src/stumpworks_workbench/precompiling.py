"""Small jobs that between them call the kernels, with each kind of argument that users bring."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from stumpworks import DATA_TYPE_TS, RuleTreeRegressor, list_plugins
from stumpworks.testing import ReferenceCase, sample_data
from stumpworks.toolkit import list_registered
from stumpworks_workbench.recipe.estimators import AutoTreeClassifier, AutoTreeRegressor

_OUTPUTS = "predict", "predict_proba", "predict_set", "predict_interval"


def list_jobs(plugins: Sequence[str]) -> list[tuple[str, Callable[[], None]]]:
    """Return the named jobs for the default recipe and for some plugins; with none, for all."""
    installed = [plugin.name for plugin in list_plugins()]
    if unknown := [name for name in plugins if name not in installed]:
        raise ValueError(f"There is no plugin {unknown[0]!r}. Installed: {', '.join(installed)}.")
    chosen = {"conformal", *(plugins or installed)}  # The recipe calibrates every tree.
    jobs = [("trees", _run_trees), ("the recipe for tables", _run_tables)]
    if "ts" in chosen:
        jobs.append(("the recipe for series", _run_series))
    if "ensembles" in chosen:
        jobs.append(("ensembles", _run_ensembles))
    cases = [each for each in list_registered("reference_case") if each.plugin in chosen]
    return jobs + [(each.plugin, partial(_run_case, each.make())) for each in cases]


def _run_case(case: ReferenceCase) -> None:
    with warnings.catch_warnings(action="ignore"):  # They would be about made-up rows.
        case.outputs(case.fit_model())


def _run(model: Any, X: Any, y: Any) -> None:
    _run_case(ReferenceCase(model, X, y, methods=[n for n in _OUTPUTS if hasattr(model, n)]))


def _table() -> tuple[pl.DataFrame, np.ndarray]:
    """Return numbers, a category and dates, and a target with a trend, a step and a season."""
    rng = np.random.default_rng(0)
    numbers, (level, day) = rng.normal(size=(400, 3)), rng.integers(0, [[4], [700]], (2, 400))
    y = 2 * numbers[:, 0] + np.abs(numbers[:, 1]) + 3 * (level % 2) + 3 * (day % 7 < 2)
    others = {"level": np.array([*"abcd"])[level], "day": day.astype("datetime64[D]")}
    return pl.DataFrame(numbers).hstack(pl.DataFrame(others)), y + rng.normal(size=400) / 2


def _run_tables() -> None:
    table, y = _table()
    for X, is_linear in (table, True), (table[:, :3], False):
        _run(AutoTreeRegressor(linear_leaves=is_linear), X, y)
        _run(AutoTreeClassifier(), X, y > np.median(y))


def _run_series() -> None:
    X, y = sample_data(data_type=DATA_TYPE_TS)
    _run(AutoTreeClassifier(), X, y)


def _run_trees() -> None:
    _run_layouts(RuleTreeRegressor(max_depth=3))
    _run(RuleTreeRegressor(max_depth=2, criterion="absolute_error"), *_table())
    _run(RuleTreeRegressor(max_depth=2, max_bins=4, ccp_alpha=0.1), *_table())
    wide = np.random.default_rng(0).random((2000, 100))  # For threads, and for drawn columns.
    _run(RuleTreeRegressor(max_depth=2, n_jobs=2), wide, wide[:, 0])
    _run(RuleTreeRegressor(max_depth=2, max_features=1), wide, wide[:, 0])


def _run_ensembles() -> None:
    for each in list_registered("model"):
        if each.plugin == "ensembles" and each.offer.name.endswith("regressor"):
            _run_layouts(each.load()(n_estimators=2))


def _run_layouts(model: Any) -> None:
    """Fit and predict on each kind of matrix: numba compiles the routing of rows for each."""
    X = np.random.default_rng(0).integers(0, 5, (6000, 4))
    for dtype, laid_out, levels in product(("f4", "f8"), (X, np.asfortranarray(X)), (None, [0])):
        model.set_params(categorical_features=levels)
        _run(model, laid_out.astype(dtype), X[:, 0] % 2 + X[:, 1])
