"""Choosing the size, the search and the leaves by cross-validation, with a proper score."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from stumpworks_leaf_models import staged_predict
from stumpworks_workbench.recipe.candidates import Candidate
from stumpworks_workbench.recipe.sample import Sample
from stumpworks_workbench.recipe.stages import staged_moves, standard_error

_FOLDS, _ENOUGH_VALIDATION_ROWS = 4, 2500
# More leaves have to remove at least this share of the loss that a single leaf has.
_WORTH_READING = 0.002
# The standard errors by which any tree must beat a single leaf.
_BETTER_THAN_NONE = 1.0
_LEAST_PROBABILITY = 0.002


def choose_tree(
    candidates: Sequence[Candidate], sample: Sample, progress: Callable[[str], None], resize: bool
) -> Any:
    """Return the first candidate that no later one clearly beats, at its least good size.

    The score is the squared error, or for classes the log loss. Without ``resize``, each keeps
    the size that it has.
    """
    first, units = candidates[0].tree, sample.units
    if len(sample.y) < 2 * _FOLDS or len(units) < 2 or (len(candidates) == 1 and not resize):
        return first
    if not (folds := sample.folds(_FOLDS, first.random_state, _ENOUGH_VALIDATION_ROWS)):
        return first
    parts = []
    for number, fold in enumerate(folds, 1):
        progress(f"Choosing the tree: fold {number} of {len(folds)}")
        training, validation = map(sample.take, fold)
        parts.append([_losses(each, training, validation) for each in candidates])
    scored = np.concatenate([held_out for _, held_out in folds])
    losses = [_by_unit(np.hstack(by_fold), sample, scored) for by_fold in zip(*parts, strict=True)]
    none, chosen, least = losses[0][0], None, losses[0][0]
    for candidate, by_size in zip(candidates, losses, strict=True):
        tree, means = candidate.tree, by_size.mean(axis=1)
        size = len(means) - 1
        if candidate.is_nested and resize:
            size = int(np.argmax(means <= means.min() + _WORTH_READING * none.mean()))
            tree = clone(tree).set_params(max_leaf_nodes=size + 1)
        saved = least - by_size[size]
        errors = _BETTER_THAN_NONE if chosen is None else candidate.errors
        margin = _WORTH_READING if chosen is None else candidate.margin
        noise = errors * standard_error(saved)
        if saved.mean() > max(noise, margin * none.mean()) or (chosen is None and not resize):
            chosen, least = tree, by_size[size]
    if chosen is None:
        return clone(first).set_params(max_leaf_nodes=1, search="greedy", leaf_model="constant")
    return chosen


def _losses(candidate: Candidate, training: Sample, validation: Sample) -> np.ndarray:
    """Return each row's loss under one leaf, and then under each size that the fit shows."""
    model = clone(candidate.tree).set_params(**candidate.quicker)
    model.fit(training.X, training.y, training.weight)
    tree, is_classes = model.tree_, is_classifier(model)
    truth = validation.y[:, None] == model.classes_ if is_classes else validation.y[:, None]

    def loss(values: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        if is_classes:
            return -np.log((truth[rows] * values).sum(axis=1) + _LEAST_PROBABILITY)
        return ((truth[rows] - values) ** 2).sum(axis=1)

    if not candidate.is_nested:
        X = validation.X
        values = model.predict_proba(X) if is_classes else model.predict(X)[:, None]
        return np.array([loss(tree.value[0]), loss(values)])
    if model.leaf_model != "constant":
        by_size = [loss(stage[:, None]) for stage in staged_predict(model, validation.X)]
        return np.array(by_size + by_size[-1:] * (model.max_leaf_nodes - len(by_size)))
    losses = np.tile(loss(tree.value[0]), (model.max_leaf_nodes, 1))
    for stage, node, rows in staged_moves(model, validation.X):
        losses[stage:, rows] = loss(tree.value[node], rows)
    return losses


def _by_unit(losses: np.ndarray, sample: Sample, rows: np.ndarray) -> np.ndarray:
    """Weigh the rows' losses, and average them within each unit, since those are independent."""
    losses = losses if sample.weight is None else losses * sample.weight[rows]
    if sample.units.are_rows:
        return losses
    units = sample.units.take(rows)
    return np.array([np.bincount(units.unit, each) for each in losses * units.weights()])
