"""Small, noisy data sets of each built-in data type."""

import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from stumpworks.base.calling import call_with
from stumpworks.constants import (
    DATA_TYPE_IMAGE,
    DATA_TYPE_TABULAR,
    DATA_TYPE_TEXT,
    DATA_TYPE_TS,
    MODEL_TYPE_CLF,
    MODEL_TYPE_REG,
)
from stumpworks.plugins.records import Offer

_TOPICS = ("rain cloud storm wind", "goal match team score", "bread soup salt oven")
_FILLERS = "the today very again with some after near"


def sample_data(
    task: str = MODEL_TYPE_CLF, data_type: str = DATA_TYPE_TABULAR, n_rows: int = 48, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Draw inputs and targets that a small tree can learn, but not perfectly.

    Parameters
    ----------
    task : {"classification", "regression"}
        The targets are the classes 0, 1 and 2, or numbers.
    data_type : {"tabular", "ts", "image", "text"}
        A table has five numeric columns, of which the last is a group, 0 or 1. Series have the
        shape (rows, 1, 16) and images (rows, 1, 6, 6). A text is a few words.
    n_rows : int
        The number of rows.
    seed : int
        The seed. Numbers have few digits, so that reference files stay small.
    """
    if task not in (MODEL_TYPE_CLF, MODEL_TYPE_REG) or data_type not in MAKERS:
        raise ValueError(f"There is no sample of {data_type!r} data for the task {task!r}.")
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(np.arange(n_rows) % 3)
    X = MAKERS[data_type](kinds, rng)
    if task == MODEL_TYPE_REG:
        return X, np.round(2 * kinds + rng.normal(size=n_rows), 3)
    return X, np.where(np.arange(n_rows) % 7 == 6, (kinds + 1) % 3, kinds)


def offered_data(offer: Offer, task: str, data_type: str = DATA_TYPE_TABULAR) -> Any:
    """Return the data that an offer supplies for the kit, or else `sample_data`."""
    make = pkgutil.resolve_name(offer.data) if offer.data else sample_data
    return call_with(make, task=task, data_type=data_type)


def _table(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centres = np.array([[0, 0, 0, 0], [1.5, 1.5, 0, 0], [0, 1.5, 1.5, 0]])
    numbers = np.round(centres[kinds] + rng.normal(size=(len(kinds), 4)), 2)
    return np.column_stack([numbers, rng.random(len(kinds)) < 0.4 + 0.1 * kinds])


def _series(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    motifs = np.array([[1, 3, 3, 1], [-1, -3, -3, -1], [3, -2, 3, -2]])
    X = rng.normal(scale=0.7, size=(len(kinds), 1, 16))
    for series, kind, start in zip(X, kinds, rng.integers(3, 9, len(kinds)), strict=True):
        series[0, start : start + 4] += motifs[kind]
    return np.round(X, 2)


def _images(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    motifs = np.array([np.eye(3), [[0, 1, 0]] * 3, [[0] * 3, [1] * 3, [0] * 3]])
    X = rng.normal(scale=0.7, size=(len(kinds), 1, 6, 6))
    for image, kind, (top, left) in zip(X, kinds, rng.integers(1, 3, (len(kinds), 2)), strict=True):
        image[0, top : top + 3, left : left + 3] += 3 * motifs[kind]
    return np.round(X, 1)


def _texts(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    def text(kind: int) -> str:
        words = [*rng.choice(_TOPICS[kind].split(), 2), *rng.choice(_FILLERS.split(), 3)]
        return " ".join(rng.permutation(words))

    return np.array([text(kind) for kind in kinds], dtype=object)


MAKERS: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    DATA_TYPE_TABULAR: _table,
    DATA_TYPE_TS: _series,
    DATA_TYPE_IMAGE: _images,
    DATA_TYPE_TEXT: _texts,
}
