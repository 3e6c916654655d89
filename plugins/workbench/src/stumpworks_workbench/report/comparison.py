"""The price of readability: a linear model and a forest, tested on the same rows as the tree."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS
from stumpworks.toolkit import Schema, gather_inputs, take_rows
from stumpworks_workbench.modelling.evaluation import Answers, Evaluation
from stumpworks_workbench.modelling.scores import score_rows
from stumpworks_workbench.recipe.sample import Sample

TREES = 50
_MOST_ROWS, _MOST_CELLS, _MOST_LEVELS, _RESAMPLES = 20_000, 1_000_000, 30, 100
# What one tree of the forest draws from the training rows.
_ROWS_OF_TREE = 10_000
_PARTS_OF_SERIES = 1, 2, 4


class Fold(NamedTuple):
    """The rows that built a model, and the inputs on which it was tested."""

    training: Sample
    test_inputs: Any


class Score(NamedTuple):
    """A model's score, and its lead over the tree with a 95% margin."""

    name: str
    score: float
    lead: float
    margin: float


class Comparison(NamedTuple):
    """The scores of the tree and its rivals, and the rows that trained and tested the rivals."""

    measure: str
    tree: float
    rivals: list[Score]
    n_training: int
    n_available: int
    n_test: int


def compare(
    folds: Sequence[Fold], test: Evaluation, schema: Schema, unread: Sequence[str], seed: int
) -> Comparison:
    """Fit the rivals on each fold, without the ``unread`` columns, and score all three alike."""
    answers, rng = test.answers, np.random.default_rng(seed)
    columns = [j for j, column in enumerate(schema.columns) if column.name not in unread]
    width = sum(min(len(schema.columns[j].levels), _MOST_LEVELS) or 1 for j in columns)
    limit = min(_MOST_ROWS, max(_MOST_CELLS // max(width, 1), 200))
    tested = np.sort(rng.permutation(test.n_rows)[:_MOST_ROWS])
    parts: dict[str, list[Answers]] = {}
    start = 0
    for available, inputs in folds:
        training = available.take(rng.permutation(len(available.y))[:limit])
        rows = tested[(start <= tested) & (tested < start + len(inputs))]
        first, start = start, start + len(inputs)
        if not rows.size:
            continue
        X, X_test = _design(schema, columns, training.X, take_rows(inputs, rows - first))
        weight = None if training.weight is None else training.weight / training.weight.mean()
        for name, rival in _rivals(training.y, answers.probability is not None, seed):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                warnings.filterwarnings("ignore", "The number of unique classes")
                rival.fit(X, _as_text(training.y, test), sample_weight=weight)
            positive = None if test.positive is None else str(test.positive)
            said = Answers.of(rival, X_test, _as_text(answers.y[rows], test), positive)
            parts.setdefault(name, []).append(said)

    # The same resamples of whole units score every model, so that the margin is of the difference.
    unit = np.unique(answers.unit[tested], return_inverse=True)[1]
    weights = rng.exponential(size=(1 + _RESAMPLES, unit.max() + 1))[:, unit]
    weights[0] = 1
    weights *= answers.weight[tested]
    chances = None if answers.probability is None else answers.probability[tested]
    own = score_rows(answers.y[tested], answers.predicted[tested], chances, test.positive, weights)
    measure, scores = main_score(own), []
    for name, each in parts.items():
        said = Answers.of_folds(each)
        score = score_rows(said.y, said.predicted, said.probability, positive, weights)[measure]
        lead = score - own[measure]
        scores.append(Score(name, score[0], lead[0], 1.96 * lead[1:].std()))
    sizes = len(training.y), len(available.y), len(tested)
    return Comparison(measure, own[measure][0], scores, *sizes)


def main_score(scores: dict[str, Any]) -> str:
    """Name the score by which a model is judged."""
    return next(name for name in ("auc", "accuracy", "r2") if name in scores)


def _as_text(y: np.ndarray, test: Evaluation) -> np.ndarray:
    """Write classes as text, since scikit-learn refuses some labels, such as 0.5."""
    return y if test.answers.probability is None else np.array(list(map(str, y.tolist())))


def _rivals(y: np.ndarray, has_classes: bool, seed: int) -> Iterator[tuple[str, Any]]:
    forest = {"n_estimators": TREES, "min_samples_leaf": 2, "random_state": seed, "n_jobs": -1}
    forest["max_samples"] = min(len(y), _ROWS_OF_TREE)
    if not has_classes:
        yield "Ridge regression", Ridge()
        yield "Random forest", RandomForestRegressor(max_features=0.75, **forest)
        return
    if len(set(y.tolist())) > 1:
        yield "Logistic regression", LogisticRegression()
    else:
        yield "Logistic regression", DummyClassifier()
    yield "Random forest", RandomForestClassifier(**forest)


def _as_table(schema: Schema, columns: list[int], X: Any) -> np.ndarray:
    """Return the table's columns, followed by statistics of any series."""
    data = schema.encode(gather_inputs(X, {}, schema.bare_type), "The comparison", columns)
    blocks = [data[DATA_TYPE_TABULAR]] if schema.columns else []
    if DATA_TYPE_TS in data:
        series, length = data[DATA_TYPE_TS], schema.shapes[DATA_TYPE_TS][1]
        series = np.ma.masked_invalid(
            np.pad(series, [(0, 0), (0, 0), (0, length)], constant_values=np.nan)
        )
        for count in (count for count in _PARTS_OF_SERIES if 2 * count <= max(length, 2)):
            for part in np.array_split(series[..., : max(length, 2)], count, axis=2):
                change = np.abs(np.ma.diff(part)).mean(axis=2)
                found = part.mean(axis=2), part.std(axis=2), np.ma.ptp(part, axis=2), change
                blocks += [each.filled(np.nan) for each in found]
    return np.hstack(blocks)


def _design(schema: Schema, columns: list[int], X: Any, X_test: Any) -> list[np.ndarray]:
    """Return standardised numbers, and indicators of gaps and of the commonest levels.

    Only the training rows decide. Numbers are cut to their range, so that no outlier ruins a score.
    """
    table = np.vstack([_as_table(schema, columns, each) for each in (X, X_test)])
    features = [np.zeros(len(table))]  # There may be no other.
    for j in *columns, *range(len(schema.columns), table.shape[1]):
        values, is_missing = table[:, j], np.isnan(table[:, j])
        known = values[: len(X)][np.isfinite(values[: len(X)])]
        if is_missing[: len(X)].any():
            features.append(is_missing)
        if j < len(schema.columns) and schema.columns[j].levels:
            levels, counts = np.unique(known, return_counts=True)
            features += [values == level for level in levels[np.argsort(-counts)[:_MOST_LEVELS]]]
        elif known.size and known.std():
            filled = np.where(is_missing, np.median(known), values.clip(known.min(), known.max()))
            features.append((filled - known.mean()) / known.std())
    return np.split(np.column_stack(features), [len(X)])
