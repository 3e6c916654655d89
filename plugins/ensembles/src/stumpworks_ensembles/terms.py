"""The terms of an additive model while they are learned, and the screening of pairs."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from stumpworks import DATA_TYPE_TABULAR
from stumpworks.toolkit import Data, Limits, Schema, Training, Tree, TreeSum
from stumpworks_ensembles.booster import Booster, make_factory
from stumpworks_ensembles.quantised import CellFactory
from stumpworks_ensembles.sampling import random_integers
from stumpworks_ensembles.shapes import Shape, cell_values, find_cells, is_category, term_name

_FEW_LEVELS = 16
_SCREEN_BINS = 6
_SCREEN_ROWS = 20_000
# A pair of categories with more cells than this could be neither estimated nor read.
_MOST_CELLS = 10_000
# In standard deviations of what chance alone explains.
_PAIR_EVIDENCE, _LEVEL_EVIDENCE = 3.0, 2.0


class Term:
    """The trees that have been grown on one column, or on a pair, round by round."""

    def __init__(
        self, columns: tuple[int, ...], training: Training, held_data: Data, limits: Limits
    ) -> None:
        self.columns, self._whole = columns, training.schema
        described = tuple(training.schema.flat_column(j) for j in columns)
        schema = Schema(described, True, {DATA_TYPE_TABULAR: (len(columns),)})
        if limits.monotonic_cst is not None:
            limits = replace(limits, monotonic_cst=limits.monotonic_cst[list(columns)])
        data = self._select(training.flat)
        own = replace(training, data=data, schema=schema, limits=limits)
        self._factory = make_factory(own, CellFactory)
        self._held = held_data and self._select(training.schema.flatten(held_data))
        self._held_cells = None
        if held_data and len(columns) == 1 and isinstance(self._factory, CellFactory):
            edges, values = self._factory.edges(), self._held[DATA_TYPE_TABULAR][:, 0]
            cells = find_cells(values, edges, len(edges) + 2)
            if cells.max() < self._factory.n_cells:  # Else only held-out values are missing.
                self._held_cells = cells
        self._levels = None
        if len(columns) == 1 and len(described[0].levels) > _FEW_LEVELS:
            self._levels = _coarse_cells(training, columns[0], slice(None))[0]
        self.rounds: list[list[Tree]] = []
        self.gain = 0.0  # Of its last step.

    def step(self, booster: Booster, least_gain: float) -> None:
        """Add a tree for each score, unless the last ones gained too little."""
        trees = []
        if self.gain >= least_gain:
            if not self._is_noise(booster):
                weight, cells = self._factory.training.target.weight, self._held_cells
                trees = booster.step(self._factory, self._held, weight, seed=0, held_cells=cells)
            self.gain = sum(tree.gains().sum() for tree in trees)
        self.rounds.append(trees)

    def summarise(self, whole: Training, n_scores: int) -> tuple[Shape, np.ndarray]:
        """Sum the trees into one table, centred on all the training rows; also return its mean."""
        trees, schema = [tree for each in self.rounds for tree in each], self._whole
        edges = tuple(
            None if is_category(schema, j) else _thresholds(trees, axis)
            for axis, j in enumerate(self.columns)
        )
        axes = [cell_values(schema, j, e) for j, e in zip(self.columns, edges, strict=True)]
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        total = TreeSum(
            trees, np.zeros(n_scores), np.tile(np.arange(n_scores), len(trees) // n_scores)
        )
        points = {DATA_TYPE_TABULAR: grid.reshape(-1, len(axes))}
        values, sizes = total.scores(points, self._factory.training.schema), grid.shape[:-1]
        cells = [
            find_cells(whole.flat[:, j], own_edges, size)
            for j, own_edges, size in zip(self.columns, edges, sizes, strict=True)
        ]
        weights = np.bincount(np.ravel_multi_index(cells, sizes), whole.target.weight, len(values))
        mean = values[0] + np.average(values - values[0], axis=0, weights=weights)
        table = (values - mean).reshape(*sizes, n_scores), weights.reshape(sizes).astype(float)
        return Shape(term_name(schema, self.columns), self.columns, edges, *table), mean

    def _is_noise(self, booster: Booster) -> bool:
        """Tell whether the column has many levels, which explain no more than chance would."""
        if self._levels is None:
            return False
        gradients = booster.negative_gradients()
        squares = (gradients**2).sum(axis=0)
        return bool(_evidence(self._levels, gradients, squares) <= _LEVEL_EVIDENCE)

    def _select(self, flat: np.ndarray) -> Data:
        return {DATA_TYPE_TABULAR: np.ascontiguousarray(flat[:, self.columns], np.float64)}


def screen_pairs(
    training: Training, booster: Booster, candidates: list[int], count: int
) -> list[tuple[int, ...]]:
    """Return up to ``count`` pairs whose coarse cells best explain the gradients that are left."""
    rows = random_integers(training.seed, len(training.flat)).argsort(kind="stable")[:_SCREEN_ROWS]
    gradients = booster.negative_gradients()[:, rows]
    squares = (gradients**2).sum(axis=0)
    cells = {j: _coarse_cells(training, j, rows) for j in candidates}
    evidence = {}
    for pair in combinations(sorted(candidates), 2):
        (one, n_one), (other, n_other) = cells[pair[0]], cells[pair[1]]
        if n_one * n_other <= _MOST_CELLS:
            evidence[pair] = _evidence(one * n_other + other, gradients, squares)
    ranked = sorted(evidence, key=lambda pair: -evidence[pair])
    return [pair for pair in ranked[:count] if evidence[pair] > _PAIR_EVIDENCE]


def _evidence(cells: np.ndarray, gradients: np.ndarray, squares: np.ndarray) -> np.float32:
    """Return how far cells explain the gradients beyond chance, in standard deviations.

    A cell's squared sum is measured against its sum of squares, so more cells gain nothing.
    """
    explained = sum(np.bincount(cells, each) ** 2 for each in gradients)
    chance = np.bincount(cells, squares)
    ratios = np.divide(explained, chance, where=chance > 0, out=np.ones(len(chance)))
    return np.float32((ratios - 1).sum() / np.sqrt(2 * (np.count_nonzero(chance) or 1)))


def _coarse_cells(
    training: Training, position: int, rows: np.ndarray | slice
) -> tuple[np.ndarray, int]:
    values, edges = training.flat[rows, position], None
    if not is_category(training.schema, position):
        present = np.sort(values[~np.isnan(values)])
        places = np.arange(1, _SCREEN_BINS) * len(present) // _SCREEN_BINS
        # With the least value, so that a column that is mostly at its greatest still has two cells.
        edges = np.unique(present[np.append(0, places)]) if len(present) else present
    size = len(cell_values(training.schema, position, edges))
    return find_cells(values, edges, size), size


def _thresholds(trees: list[Tree], column: int) -> np.ndarray:
    found = np.concatenate([[], *(tree.threshold[tree.column == column] for tree in trees)])
    return np.unique(found[found < np.inf])
