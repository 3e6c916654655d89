"""Distillation: synthetic rows, which keep a tree from overfitting a small table.

Each is a real row with half of its cells taken from a similar row, labelled by a forest. The
tree then learns the forest's smoother boundaries from more rows than the table has.
"""

import math
from dataclasses import replace

import numpy as np

from stumpworks.base.target import Limits
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.refinement.losses import likeliest_classes
from stumpworks.tree.growth import grow_tree
from stumpworks.tree.identifiers import many_level_columns
from stumpworks.tree.training import CandidateStump, Training
from stumpworks.tree.tree_factory import TreeFactory

_TREES = 100
_GROUPINGS = 40
_NEIGHBOURS = 10
_MAX_CLASSES = 100  # With more, the forest takes far more time and memory than the tree.
_MAX_ROWS, _MAX_PER_ROW, _MAX_CELLS = 6000, 30, 2_000_000


def can_distil(training: Training) -> bool:
    """Tell whether the input is a table, and every stump accepts rows that never occurred.

    A table is left alone if a column of many levels matters: the forest would blur its levels.
    """
    stumps = [each.stump for each in training.stumps if each.stump is not None]
    is_table = training.schema.bare_type == DATA_TYPE_TABULAR
    if not is_table or not all(stump.learns_from_invented_rows for stump in stumps):
        return False
    if sum(training.target.n_classes) > _MAX_CLASSES:
        return False
    many = many_level_columns(training)
    return not many or not set(many) & set(grow_tree(_plain(training)).used_columns)


def with_synthetic_rows(training: Training) -> Training:
    """Return a training run on the real rows and on synthetic ones."""
    rng = np.random.default_rng(0)  # Fixed, so that refinement needs no seed to be repeatable.
    real, target, limits = training.data[DATA_TYPE_TABULAR], training.target, training.limits
    n_synthetic = min(_MAX_ROWS, _MAX_PER_ROW * len(real), _MAX_CELLS // real.shape[1] + 1)
    synthetic, parents = mix_rows(training, n_synthetic, rng)
    values = forest_values(training, synthetic, rng)
    labels = likeliest_classes(target, values) if target.n_classes else values
    both = target.take(np.concatenate([np.arange(len(real)), parents]))
    both = replace(both, y=np.vstack([target.y, labels]))
    factor = len(both.y) / len(real)
    limits = replace(
        limits,
        min_samples_split=math.ceil((limits.min_samples_split - 1) * factor) + 1,
        min_samples_leaf=math.ceil((limits.min_samples_leaf - 1) * factor) + 1,
        min_weight_leaf=limits.min_weight_leaf * factor,
    )
    data = {DATA_TYPE_TABULAR: np.vstack([real, synthetic])}
    return replace(training, data=data, target=both, limits=limits, stumps=training.fresh_stumps())


def mix_rows(
    training: Training, count: int, rng: np.random.Generator, n_groupings: int = _GROUPINGS
) -> tuple[np.ndarray, np.ndarray]:
    """Return synthetic rows of a table, and the position of each one's real parent.

    Each takes half of its cells from a row that shares its parent's leaf in one of
    ``n_groupings`` random trees.
    """
    real, plain = training.data[DATA_TYPE_TABULAR], _plain(training)
    parents = np.resize(rng.permutation(len(real)), count)
    parts = np.array_split(parents, n_groupings)
    mates = np.concatenate([_similar(plain, part, rng) for part in parts])
    mixed = np.where(rng.random((count, real.shape[1])) < 0.5, real[mates], real[parents])
    # Copies of a rare level would pass for evidence about it.
    for j in many_level_columns(training):
        mixed[:, j] = rng.choice(real[:, j], count)
    return mixed, parents


def _plain(training: Training) -> Training:
    return replace(training, stumps=(CandidateStump(),), n_threads=1)


def _similar(training: Training, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw, for each row, one that shares its leaf in a tree on random columns."""
    limits = Limits(max_features=1, min_samples_leaf=_NEIGHBOURS)
    tree = grow_tree(replace(training, limits=limits, seed=int(rng.integers(2**32))))
    leaves = tree.apply(training.data, training.schema)
    sizes = np.bincount(leaves)
    places = (np.cumsum(sizes) - sizes)[leaves[rows]] + rng.integers(sizes[leaves[rows]])
    return np.argsort(leaves, kind="stable")[places]


def forest_values(
    training: Training, X: np.ndarray, rng: np.random.Generator, n_trees: int = _TREES
) -> np.ndarray:
    """Return the class shares, or the values, that a random forest gives some encoded rows."""
    training = _plain(training)
    target, total = training.target, np.zeros((len(X), training.target.n_slots))
    share = 0.3 if target.n_classes else 0.5
    limits = Limits(max_features=math.ceil(X.shape[1] * share), min_samples_leaf=2)
    factory, n_rows = TreeFactory(replace(training, limits=limits)), len(target.y)
    for seed in rng.integers(2**32, size=n_trees).tolist():
        counts = np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows)
        weight = counts * (1.0 if target.weight is None else target.weight)
        tree = factory.grow(replace(target, weight=weight), seed)
        total += tree.value.take(tree.apply({DATA_TYPE_TABULAR: X}, training.schema), axis=0)
    return total / n_trees
