"""From a sample to one calibrated tree."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from stumpworks.toolkit import SamplingUnits
from stumpworks_conformal import NormalisedScorer
from stumpworks_search import IsotonicSearch, LookaheadSearch
from stumpworks_workbench.modelling.calibration import calibrate_rows
from stumpworks_workbench.recipe.candidates import Candidate, list_candidates
from stumpworks_workbench.recipe.merging import merge_alike_leaves
from stumpworks_workbench.recipe.sample import Sample
from stumpworks_workbench.recipe.selection import choose_tree

# Calibration takes a quarter of the rows, and of a large table as few as leave it this many.
_CALIBRATION_SHARES, _ENOUGH_CALIBRATION_ROWS = (0.15, 0.25), 2500
# Each rule of a small regression needs rows of its own to be calibrated alone.
_SMALL_REGRESSION, _SHARE_OF_SMALL_REGRESSION = 2000, 0.3
# On fewer rows, lookahead predicts no better than the greedy search.
_ROWS_WORTH_LOOKAHEAD = 1500
_QUICK_LOOKAHEAD = LookaheadSearch(trials=0)
# Sets share their thresholds among leaves, so a small one costs nothing and can hold a rare class.
# It needs a row for each so many of the table, from two to five.
_LEAF_OF_SHARED_SETS, _ROWS_FOR_EACH = 5, 80


class Built(NamedTuple):
    """A calibrated tree, and the numbers of rows that it was given for training and calibration."""

    model: Any
    rows: dict[str, int]


@dataclass(frozen=True)
class Recipe:
    """The choices that are the same for every sample.

    Attributes
    ----------
    model : ConformalClassifier or ConformalRegressor
        Unfitted, around a tree of the largest size.
    stump_sets : list of list
        The sets of stumps to try.
    resize, improve, linear, is_table : bool
        Whether to choose the size, to go beyond the greedy search, and to try linear leaves; and
        whether the input is a table, as the distilled search and linear leaves need.
    min_leaf : int or None
        The user's least number of training rows in a leaf.
    """

    model: Any
    stump_sets: list[list[Any]]
    resize: bool
    improve: bool
    linear: bool
    is_table: bool
    min_leaf: int | None
    progress: Callable[[str], None] = field(default=lambda _: None, repr=False)

    def deal(self, units: SamplingUnits, n_test: int = 0) -> list[np.ndarray]:
        """Return the rows for training, calibration and the test.

        On a small table, calibration gets as many units as a finite bound needs.
        """
        n_units = len(units) - n_test
        least, most = (round(share * n_units) for share in _CALIBRATION_SHARES)
        if not is_classifier(self.model) and n_units < _SMALL_REGRESSION:
            most = round(_SHARE_OF_SMALL_REGRESSION * n_units)
        needed = self.model.min_calibration_rows()
        usual = min(most, max(least, _ENOUGH_CALIBRATION_ROWS))
        count = max(usual, needed if 2 * needed <= n_units else 1)
        return units.hold_out([count, n_test], self.model.random_state)

    def build(self, sample: Sample, parts: Any = None) -> Built:
        """Choose and grow a tree on some rows, and calibrate it on others that it never saw.

        ``parts`` are the positions of those rows, if they are dealt already.
        """
        units, seed = sample.units, self.model.random_state
        parts = parts or self.deal(units)
        training, held = sample.take(parts[0]), sample.take(units.one_row_each(parts[1], seed))
        model = clone(self.model).set_params(calibration_size=len(held.y))
        if units.time is not None and not is_classifier(model) and model.groups == "auto":
            # The calibration period may never reach a rule of another season.
            model.set_params(groups=None, scorer=NormalisedScorer(signed=True))
        tree = self._choose(model, training, len(held.y))
        size = tree.max_leaf_nodes
        self.progress(f"Growing a tree of up to {size} leaves" if size else "Applying the rules")
        model.set_params(estimator=tree.fit(training.X, training.y, training.weight))
        is_free = size and self.resize and self.is_table and not tree.monotonic_cst
        if is_free and is_classifier(tree):
            merge_alike_leaves(tree)
        entities = held.units.unit if units.has_entities else None
        calibrate_rows(model, held.X, held.y, entities, units.time is not None, held.weight)
        model.set_params(calibration_size=self.model.calibration_size)
        return Built(model, {"training": len(parts[0]), "calibration": len(parts[1])})

    def _least_rows(self, model: Any, training: Sample, n_calibration: int) -> int:
        n_rows, n_units = len(training.y), len(training.units)
        least = model.min_leaf_rows(n_units + n_calibration) * n_rows // n_units
        if is_classifier(model) and model.groups != "leaf":
            least = min(least, _LEAF_OF_SHARED_SETS, max(2, n_rows // _ROWS_FOR_EACH))
        return self.min_leaf or least

    def _choose(self, model: Any, training: Sample, n_calibration: int) -> Any:
        least, n_rows = self._least_rows(model, training, n_calibration), len(training.y)
        tree = clone(model.estimator).set_params(min_samples_leaf=least)
        improve = self.improve and self.is_table
        candidates = list_candidates(tree, self.stump_sets, training.y, improve, self.linear)
        tree = clone(choose_tree(candidates, training, self.progress, self.resize))
        if not self.improve or tree.leaf_model != "constant":
            return tree
        if tree.base_stumps != ["axis"]:
            return tree.set_params(refine=not tree.monotonic_cst)
        searches = [tree.search]
        if tree.search == "greedy" and n_rows >= _ROWS_WORTH_LOOKAHEAD:
            searches.insert(0, _QUICK_LOOKAHEAD)
        if tree.monotonic_cst and tree.max_leaf_nodes <= IsotonicSearch.most_leaves:
            searches.insert(0, IsotonicSearch(searches[0]))
        if tree.max_leaf_nodes <= 2:
            return tree
        rivals = [Candidate(clone(tree).set_params(search=each), False) for each in searches]
        return choose_tree(rivals, training, self.progress, resize=False)
