"""Checks of a stump on missing values and categories, and of what it says about its features."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from stumpworks.base.context import NodeContext
from stumpworks.components.stump import Stump
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.column import CATEGORY, UNSEEN, Column
from stumpworks.data.schema import FLAT_TYPES
from stumpworks.errors import NoSplitFoundWarning
from stumpworks.testing.check import CheckFailedError, require
from stumpworks.testing.comparing import output_difference
from stumpworks.testing.kit.sql import evaluate_sql
from stumpworks.testing.kit.stumps import Trial

_LEVELS = tuple("abcdefg")  # The rows have those at odd positions.
_ABSENT_CODES = range(0, len(_LEVELS), 2)
_MOST_FEATURES = 16


def check_missing_values(trial: Trial) -> None:
    """Check that the stump takes NaN, whether or not training had any."""
    if trial.data_type not in FLAT_TYPES:
        return
    incomplete = _with_missing(trial.root, trial.data_type)
    for context in trial.root, incomplete:
        try:
            with suppress(NoSplitFoundWarning):
                stump = trial.fit_alone(trial.stump, context)[0]
                stump.apply(incomplete.data[trial.data_type].copy())
                stump.get_rule()
        except Exception as error:
            raise CheckFailedError(
                f"Data with missing values raises {type(error).__name__}: {error}. Any value may "
                "be NaN, in fit or later. Return NaN for a feature that cannot be computed."
            ) from error


def check_categories(trial: Trial) -> None:
    """Check that codes are not taken for numbers, which would set apart levels that no row has."""
    context = _with_category(trial)
    if context is None:
        return
    X = context.data[DATA_TYPE_TABULAR]
    copies = [np.column_stack([X[:, :-1], np.full(len(X), code)]) for code in _ABSENT_CODES]
    advice = (
        "The codes of a category have no order or size: only compare them for equality. "
        "toolkit.categorical_positions(context.columns) lists such columns. Leave them out, or "
        "list the features that pass them on in categorical_."
    )
    for transformer in _fitted(trial, _transformer_of(trial), context):
        if (results := _as_numbers([transformer.transform(each) for each in copies])) is not None:
            numerical = _numerical(transformer, results.shape[2])
            # An indicator of some levels has two values.
            steps = np.diff(np.sort(results[:, :, numerical], axis=0), axis=0) > 0
            require((steps.sum(axis=0) < 2).all(), f"A feature computes with codes. {advice}")
    for stump in _fitted(trial, trial.stump, context):
        sides = np.array([stump.apply(each) for each in copies])
        require(
            (sides == sides[0]).all() or trial.is_random,
            f"The split depends on the order of codes. {advice}",
        )


def check_source_columns(trial: Trial) -> None:
    """Check that importance goes to columns that exist, in shares that can be normalised."""
    if trial.data_type not in FLAT_TYPES:
        return
    width = trial.root.data[trial.data_type][0].size
    answers = [stump.source_columns() for stump in _fitted(trial, trial.stump, trial.root)]
    answers += [each.source_columns(feature) for each, feature in _selections(trial, trial.root)]
    for shares in filter(None, answers):
        require(
            all(isinstance(j, Integral) and j in range(width) for j in shares),
            f"source_columns gives {shares}. Its keys must be positions among the input's "
            f"flattened columns, from 0 to {width - 1}.",
        )
        require(
            all(isinstance(share, Real) and 0 <= float(share) < np.inf for share in shares.values())
            and any(shares.values()),
            f"source_columns gives {shares}. Shares must be finite, not negative, and not all 0.",
        )


def check_sql(trial: Trial) -> None:
    """Check that a feature's SQL gives what ``transform`` does, also on missing values."""
    if trial.data_type != DATA_TYPE_TABULAR:
        return
    for complete in filter(None, [trial.root, _with_category(trial)]):
        incomplete = _with_missing(complete, DATA_TYPE_TABULAR)
        X = np.vstack([each.data[DATA_TYPE_TABULAR] for each in (complete, incomplete)])
        X[0, [column.kind == CATEGORY for column in complete.columns]] = UNSEEN
        for context in complete, incomplete:
            for transformer, feature in _selections(trial, context):
                _compare_with_sql(transformer, feature, X, context.columns)


def _compare_with_sql(
    transformer: Any, feature: int, X: np.ndarray, columns: tuple[Column, ...]
) -> None:
    formula = transformer.sql_expression(feature, "x{}".format)
    if formula is None:
        return
    found = evaluate_sql(formula, X, columns)
    expected = _as_numbers(np.asarray(transformer.transform(X.copy()), object)[:, feature])
    require(expected is not None, "A feature that is text has no SQL form. Return None for it.")
    difference = output_difference({"the feature": expected}, {"the feature": found})
    require(
        not difference,
        f"From transform to the SQL {formula}, {difference}. Write the arithmetic of transform, "
        "with NULL where it gives NaN.",
    )


def _with_missing(context: NodeContext, data_type: str) -> NodeContext:
    """Blank a tenth of the values, the second half of one row, and the whole of another."""
    X = context.data[data_type].copy()
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    X[-2, ..., X.shape[-1] // 2 :] = X[-1] = np.nan
    columns = tuple(replace(column, has_missing=True) for column in context.columns)
    return replace(context, data=context.data | {data_type: X}, columns=columns)


def _with_category(trial: Trial) -> NodeContext | None:
    """Add a column whose levels follow the target. None if the stump takes no such table."""
    if trial.data_type != DATA_TYPE_TABULAR:
        return None
    root = trial.root
    ranks = np.unique(trial.targets[:, 0], return_inverse=True)[1]
    codes = 2 * (3 * ranks // (ranks.max() + 1)) + 1
    X = np.column_stack([root.data[DATA_TYPE_TABULAR], codes])
    columns = (*root.columns, Column("added category", CATEGORY, _LEVELS))
    context = replace(root, data={DATA_TYPE_TABULAR: X}, columns=columns)
    try:
        list(_fitted(trial, trial.stump, context))
    except ValueError:
        return None
    return context


def _transformer_of(trial: Trial) -> Any:
    return trial.stump._make_transformer() if isinstance(trial.stump, Stump) else None


def _fitted(trial: Trial, component: Any, context: NodeContext) -> Iterator[Any]:
    """Yield the fitted component, unless there is none or it finds no split."""
    if component is not None:
        with suppress(NoSplitFoundWarning):
            yield trial.fit_alone(component, context)[0]


def _selections(trial: Trial, context: NodeContext) -> Iterator[tuple[Any, int]]:
    """Yield a transformer and its feature, as the splitter leaves them and as other choices do."""
    if not isinstance(trial.stump, Stump):
        return
    for stump in _fitted(trial, trial.stump, context):
        yield stump.transformer_, stump.splitter_.feature_
    for transformer in _fitted(trial, _transformer_of(trial), context):
        if not transformer.refit_after_select:
            width = np.shape(transformer.transform(context.data[trial.data_type].copy()))[1]
            offered = [*_numerical(transformer, width), *_listed(transformer.categorical_, width)]
            for k in np.linspace(0, len(offered) - 1, min(len(offered), _MOST_FEATURES), dtype=int):
                narrowed = deepcopy(transformer)
                yield narrowed, narrowed.select(offered[k])


def _numerical(transformer: Any, width: int) -> list[int]:
    listed = range(width) if transformer.numerical_ is None else transformer.numerical_
    return sorted({*_listed(listed, width)} - {*_listed(transformer.categorical_, width)})


def _listed(features: Any, width: int) -> list[int]:
    return [] if features is None else [int(j) for j in features if j < width]


def _as_numbers(values: Any) -> np.ndarray | None:
    try:
        return np.array(values, np.float64)
    except (TypeError, ValueError):
        return None


CHECKS = (check_missing_values, check_categories, check_source_columns, check_sql)
