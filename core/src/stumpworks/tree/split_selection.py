"""Asking the stumps for splits of one node."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stumpworks.base.calling import call_fit, seeded_clone
from stumpworks.base.context import NodeContext
from stumpworks.base.target import Target
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.rows import rows_of
from stumpworks.engine.search import Split, best_split, score_partition
from stumpworks.errors import NoSplitFoundWarning
from stumpworks.tree.builder import ColumnTest, Test, route
from stumpworks.tree.training import CandidateStump, Training, read_only
from stumpworks.tree.tree import PlacedStump


class Candidate(NamedTuple):
    """A split that a stump offers for a node.

    Attributes
    ----------
    test : ColumnTest or PlacedStump
        What `TreeBuilder.split` takes.
    left : ndarray
        A mask of the node's rows that go left.
    gain : float
        The fall in the tree's own impurity, for each unit of the node's weight.
    trust : float
        The share of the gain to count when splits are compared.
    impurity : float
        The node's impurity, which is the scale for ties.
    """

    test: Test
    left: np.ndarray
    gain: float
    trust: float
    impurity: float


def ask_stumps(
    training: Training,
    rows: np.ndarray,
    path: str = "R",
    columns: Sequence[int] | None = None,
    stumps: Sequence[CandidateStump] | None = None,
    presorted: Callable[[], Split | None] | None = None,
    target: Target | None = None,
) -> Iterator[Candidate]:
    """Yield each stump's split of a node. Under random selection, only the first that has one.

    Parameters
    ----------
    training : Training
        The stumps, target and limits. `Training.derive` changes them for one question.
    rows : ndarray of int
        The node's rows.
    path : str
        The node's path, such as ``"Rlr"``. With the tree's seed, it gives the stumps theirs.
    columns : sequence of int, optional
        The only columns for ``axis`` to search.
    stumps : sequence, optional
        The only ones of ``training.stumps`` to ask.
    presorted : callable, optional
        Returns the split of ``axis``, for a caller that keeps the columns sorted.
    target : Target, optional
        The rows' target, if it is at hand.
    """
    target, stumps = target or training.target.take(rows), stumps or training.stumps
    seed = 0 if training.axis_only else training.seed_at(path)
    if training.random_selection:
        weights = np.array([each.weight for each in stumps])
        arrivals = np.random.default_rng([seed, 1]).exponential(1 / weights)
        stumps = [stumps[i] for i in np.argsort(arrivals)]
    for each in stumps:
        if each.stump is not None:
            found = _fit_stump(training, each, target, rows, path, seed)
        else:
            split = presorted() if presorted else _search_columns(training, target, rows, columns)
            found = split and _column_candidate(training, split, rows)
        if not found:
            continue
        if each.data_type == DATA_TYPE_TABULAR and found.gain > 0 and found.impurity:
            share = training.table_trust(found.gain * found.trust / found.impurity, len(rows))
            share = min(share, training.axis_trust) if each.stump is None else share
            found = found if share == 1 else found._replace(trust=found.trust * share)
        yield found
        if training.random_selection:
            return


def _search_columns(
    training: Training, target: Target, rows: np.ndarray, columns: Sequence[int] | None
) -> Split | None:
    if columns is None:
        X, categorical = rows_of(training.flat, rows), training.categorical
    else:
        X = training.flat[rows[:, None], columns]
        categorical = [i for i, j in enumerate(columns) if j in training.categorical]
    if not (split := best_split(X, target, training.limits, categorical)):
        return None
    position = split.feature if columns is None else int(columns[split.feature])
    column, values = training.schema.flat_column(position), X[:, split.feature]
    return split._replace(
        feature=position, threshold=column.tidy_threshold(split.threshold, values)
    )


def _column_candidate(training: Training, split: Split, rows: np.ndarray) -> Candidate:
    test = ColumnTest(split.feature, split.threshold, split.missing_left)
    if split.feature in training.identifiers:  # On a category, "is missing" lists no levels.
        test = ColumnTest(split.feature, (), missing_left=True)
    return Candidate(test, route(test, training, rows), split.gain, split.trust, split.impurity[0])


def _fit_stump(
    training: Training, each: CandidateStump, target: Target, rows: np.ndarray, path: str, seed: int
) -> Candidate | None:
    data, whole, limits = training.protected_data, training.target, training.limits
    rows, columns = read_only(rows), training.schema.columns
    threads, series = training.n_threads, training.schema.series
    context = NodeContext(target, limits, data, columns, rows, path, seed, threads, series)
    placed = PlacedStump(seeded_clone(each.stump, seed), each.data_type)
    weight = None if whole.weight is None else read_only(whole.weight)
    others = {"data_type": each.data_type, "cache": each.cache, "context": context}
    try:
        call_fit(placed.stump, data[each.data_type], read_only(whole.labels), rows, weight, others)
        left = placed.goes_left(data, rows)
    except NoSplitFoundWarning:
        return None
    except Exception as error:
        _add_place(error, f"while fitting {each.stump!r} at node {path}")
        raise
    gain, impurity = score_partition(left, target, limits)
    return Candidate(placed, left, gain, placed.stump.trust_, impurity) if gain > -np.inf else None


def _add_place(error: Exception, place: str) -> None:
    """Name the stump and the node, and keep the error's type."""
    if len(error.args) == 1 and str(error) == error.args[0]:
        error.args = (f"{error} ({place})",)
    else:
        error.add_note(place)
