"""Choosing the number of leaves by cross-validation."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold

from stumpworks.toolkit import take_rows
from stumpworks_workbench.modelling.parts import splits_by_gain

_ENOUGH_VALIDATION_ROWS = 5000
_FOLDS = 5
# More leaves have to remove at least this share of the loss that a single leaf has.
_WORTH_READING = 0.005


def choose_leaves(tree: Any, X: Any, y: np.ndarray, progress: Callable[[str], None]) -> int:
    """Return the fewest leaves, up to the tree's own limit, that validate as well as the best.

    One tree is grown for each fold. Growth is best-first, so its first splits are the smaller
    trees. "As well" is within one standard error of the row-by-row difference in squared error.
    """
    if len(y) < 2 * _FOLDS:
        return tree.max_leaf_nodes
    folds = list(KFold(_FOLDS, shuffle=True, random_state=tree.random_state).split(y))
    folds = folds[: -(-_ENOUGH_VALIDATION_ROWS * _FOLDS // len(y))]
    parts = []
    for number, (train, held_out) in enumerate(folds, 1):
        progress(f"Choosing the size: fold {number} of {len(folds)}")
        fitted = clone(tree).fit(take_rows(X, train), y[train])
        parts.append(_losses_by_size(fitted, take_rows(X, held_out), y[held_out]))
    losses = np.hstack(parts)
    excess = losses - losses[losses.mean(axis=1).argmin()]
    noise = excess.std(axis=1) / np.sqrt(excess.shape[1])
    tolerance = np.maximum(noise, _WORTH_READING * losses[0].mean())
    return 1 + int(np.argmax(excess.mean(axis=1) <= tolerance))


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
