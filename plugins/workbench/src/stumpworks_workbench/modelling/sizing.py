"""Choosing the number of leaves, and among kinds of tree, by cross-validation."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from stumpworks.toolkit import SamplingUnits, take_rows
from stumpworks_workbench.modelling.parts import splits_by_gain

_ENOUGH_VALIDATION_ROWS = 5000
_FOLDS = 5
# More leaves have to remove at least this share of the loss that a single leaf has.
_WORTH_READING = 0.005


def choose_tree(
    trees: Sequence[Any],
    X: Any,
    y: np.ndarray,
    units: SamplingUnits,
    progress: Callable[[str], None],
) -> Any:
    """Return the first of some trees that validates as well as the best, at its least such size.

    Each is grown once for each fold, to their common limit. Growth is best-first, so the first
    splits are the smaller trees. "As well" is within one standard error of the unit-by-unit
    difference in squared error.
    """
    if len(y) < 2 * _FOLDS or len(units) < 2:
        return trees[0]
    needed = -(-_ENOUGH_VALIDATION_ROWS * _FOLDS // len(units))
    folds = list(islice(units.folds(min(_FOLDS, len(units)), trees[0].random_state), needed))
    if not folds:
        return trees[0]
    parts = []
    for number, (kept, held_out) in enumerate(folds, 1):
        progress(f"Choosing the size: fold {number} of {len(folds)}")
        training, validation = ((take_rows(X, rows), y[rows]) for rows in (kept, held_out))
        parts.append([_losses_by_size(clone(tree).fit(*training), *validation) for tree in trees])
    losses = np.hstack([np.vstack(part) for part in parts])
    if not units.are_rows:
        scored = units.take(np.concatenate([held_out for _, held_out in folds]))
        losses = np.array([np.bincount(scored.unit, each) for each in losses * scored.weights()])
    excess = losses - losses[losses.mean(axis=1).argmin()]
    noise = excess.std(axis=1) / np.sqrt(excess.shape[1])
    tolerance = np.maximum(noise, _WORTH_READING * losses[0].mean())
    first = int(np.argmax(excess.mean(axis=1) <= tolerance))
    which, n_splits = divmod(first, trees[0].max_leaf_nodes)
    return clone(trees[which]).set_params(max_leaf_nodes=n_splits + 1)


def _losses_by_size(model: Any, X: Any, y: np.ndarray) -> np.ndarray:
    """Return each row's squared error under 1, 2, ... leaves; for classes, the Brier score."""
    tree, paths = model.tree_, model.decision_path(X).tocsc()
    truth = y[:, None] == model.classes_ if is_classifier(model) else y[:, None]
    losses = np.tile(((truth - tree.value[0]) ** 2).sum(axis=1), (model.max_leaf_nodes, 1))
    for size, node in enumerate(islice(splits_by_gain(tree), model.max_leaf_nodes - 1), 1):
        for child in tree.left[node], tree.left[node] + 1:
            rows = paths.indices[paths.indptr[child] : paths.indptr[child + 1]]
            losses[size:, rows] = ((truth[rows] - tree.value[child]) ** 2).sum(axis=1)
    return losses
