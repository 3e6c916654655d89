"""Asking a tree's stumps for a split of any rows, towards the true target or a made-up one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.data.rows import rows_of
from stumpworks.engine.grower import Training, read_only
from stumpworks.engine.problem import Limits, Target
from stumpworks.engine.search import best_split
from stumpworks.refinement.draft import Site
from stumpworks.tree.builder import ColumnTest, Test
from stumpworks.tree.split_selection import Entrant, in_random_order


class Candidate(NamedTuple):
    """A test, its gain for each unit of weight, and the share of that gain to trust."""

    test: Test
    gain: float
    trust: float


class Proposer:
    """Fits the stumps of one training run. Under random selection, only one of them answers."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.rng = np.random.default_rng(0)  # Fixed, so that refinement needs no seed to repeat.
        # What a stump has cached about the true target must not meet a made-up one.
        self._side_entrants = [replace(entrant, cache={}) for entrant in training.entrants]

    def for_leaf(self, site: Site, criterion: str) -> Iterator[Candidate]:
        """Yield splits that lower the impurity of a site's rows, within the tree's limits."""
        whole = replace(self.training.target, criterion=criterion)
        return self._ask(self.training.entrants, site.rows, whole, self.training.limits, site.path)

    def for_sides(self, rows: np.ndarray, regrets: np.ndarray, path: str) -> Iterator[Candidate]:
        """Yield splits that part the rows that lose by going left from those that gain by it."""
        whole = self.training.target
        sides, weight = np.zeros((len(whole.y), 1), np.intp), np.ones(len(whole.y))
        sides[rows, 0], weight[rows] = regrets > 0, np.abs(regrets) / np.abs(regrets).mean()
        made_up = Target(sides, "gini", (2,), weight, whole.repeats)
        return self._ask(self._side_entrants, rows, made_up, Limits(), path)

    def _ask(
        self,
        entrants: Sequence[Entrant],
        rows: np.ndarray,
        whole: Target,
        limits: Limits,
        path: str,
    ) -> Iterator[Candidate]:
        training, drawn = self.training, self.training.random_selection
        seed = int(np.random.SeedSequence([training.seed, *path.encode()]).generate_state(1)[0])
        for entrant in in_random_order(entrants, seed) if drawn else entrants:
            if entrant.stump is None:
                candidate = self._column_test(rows, whole.take(rows), limits)
            else:
                served = whole
                if whole.n_classes and entrant.stump.task == MODEL_TYPE_REG:
                    served = replace(
                        whole, y=whole.y * 1.0, criterion="squared_error", n_classes=()
                    )
                context = training.context(rows, served.take(rows), f"R{path}", seed)
                weight = None if served.weight is None else read_only(served.weight)
                found = entrant.propose(
                    replace(context, limits=limits), read_only(served.labels), weight
                )
                candidate = found and Candidate(found.placed, found.gain, found.trust)
            if candidate:
                yield candidate
                if drawn:
                    return

    def _column_test(self, rows: np.ndarray, target: Target, limits: Limits) -> Candidate | None:
        X = rows_of(self.training.flat, rows)
        split = best_split(X, target, limits, self.training.categorical)
        if split is None:
            return None
        column = self.training.schema.flat_column(split.feature)
        bound = column.tidy_threshold(split.threshold, X[:, split.feature])
        test = ColumnTest(split.feature, bound, split.missing_left)
        if split.feature in self.training.identifiers:
            test = ColumnTest(split.feature, (), missing_left=True)
        share = self.training.table_trust(split.gain / split.impurity[0], len(rows))
        return Candidate(test, split.gain, split.trust * min(share, self.training.axis_trust))
