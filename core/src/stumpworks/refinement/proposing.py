"""Asking a tree's stumps for a split towards a made-up target: the side that serves a row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.tree.split_selection import Candidate, ask_stumps
from stumpworks.tree.training import Training


class Proposer:
    """Fits the stumps of one training run to the rows' better sides."""

    def __init__(self, training: Training) -> None:
        self.rng = np.random.default_rng(0)  # Fixed, so that refinement needs no seed to repeat.
        # What a stump has cached about the true target must not meet a made-up one.
        limits = Limits(excluded_columns=training.limits.excluded_columns)
        self._training = training.derive(stumps=training.fresh_stumps(), limits=limits)

    def for_sides(self, rows: np.ndarray, regrets: np.ndarray, path: str) -> Iterator[Candidate]:
        """Yield splits that part the rows that lose by going left from those that gain by it."""
        training, whole = self._training, self._training.target
        sides, weight = np.zeros((len(whole.y), 1), np.intp), np.ones(len(whole.y))
        sides[rows, 0], weight[rows] = regrets > 0, np.abs(regrets) / np.abs(regrets).mean()
        target = Target(sides, "gini", (2,), weight, whole.repeats)
        if any(each.stump and each.stump.task == MODEL_TYPE_REG for each in training.stumps):
            target = replace(target, y=sides * 1.0, criterion="squared_error", n_classes=())
        return ask_stumps(training.derive(target=target), rows, path)
