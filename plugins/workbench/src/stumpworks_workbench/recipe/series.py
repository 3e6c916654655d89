"""The recipe for series: which stumps and how many rules, by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier

from stumpworks import DATA_TYPE_TS, Modalities, Recordings, Stump, import_optional
from stumpworks.toolkit import Schema
from stumpworks_workbench.modelling.dataset import is_for_series
from stumpworks_workbench.recipe.building import Recipe
from stumpworks_workbench.recipe.sample import Folds, Sample
from stumpworks_workbench.recipe.stages import staged_moves, standard_error, with_first_splits

# With few series, a fold's tree needs nearly all of them to be like the final one.
_FOLDS, _FOLDS_OF_FEW, _FEW_ROWS = 5, 10, 60
_ENOUGH_VALIDATION_UNITS = 500
# Enough to order a leaf's other classes, and too little to outvote a class of a few series.
_SHRINKAGE = 2.0
_LEAVES = 16
# A leaf needs a row for each so many; a mean needs more than a class.
_ROWS_FOR_EACH, _ROWS_FOR_EACH_MEAN, _ROWS_OF_A_MEAN = 100, 32, 5
# More leaves, or a later stump, have to remove this share of the loss that a single leaf has.
_WORTH_READING = 0.01
_ROWS_OF_WHOLE_WINDOWS = 2048
# A plainer tree must not lose this share to the fullest one.
_WORST_LOSS = 0.05
_SURELY, _BETTER_THAN_NONE = 2.0, 1.5  # In standard errors.


def are_series(schema: Schema, stumps: Sequence[Any]) -> bool:
    """Tell whether the input holds series, or is a matrix that the named stumps take for series."""
    named = (name for name in stumps if isinstance(name, str))
    return DATA_TYPE_TS in schema.shapes or any(map(is_for_series, named))


def _for_windows(stump_sets: list[list[Any]], X: Any) -> list[list[Any]]:
    """If the series are windows of longer recordings, let interval rules read whole windows.

    Rules that ignore the level go first: it tells how a sensor was mounted or calibrated, which
    parts the recordings of training well, and new ones badly.
    """
    series = X.parts.get(DATA_TYPE_TS) if isinstance(X, Modalities) else X
    if not isinstance(series, Recordings) or not series.starts.any():
        return stump_sets
    kind = import_optional("stumpworks_ts", "./plugins/stumps-ts").IntervalTransformer
    settings = {"whole": True, "max_rows": _ROWS_OF_WHOLE_WINDOWS}
    intervals = Stump(kind(statistics=("spread", "power"), **settings)), Stump(kind(**settings))
    return [
        [interval if name == "interval" else name for name in names]
        for names in stump_sets
        for interval in intervals[: 2 if "interval" in names else 1]
    ]


class Choice(NamedTuple):
    """The position of a set of stumps, and a number of leaves."""

    stumps: int
    size: int


@dataclass(frozen=True)
class Validation:
    """What the trees of some folds made of the rows that they did not see.

    Attributes
    ----------
    folds : list of (ndarray, ndarray)
        The training and the held-out rows.
    trees : list of list
        For each fold, a tree of the largest size for each set of stumps.
    losses : list of ndarray
        For each fold, the (sets of stumps, sizes, held-out units) losses.
    resize : bool
        Whether the size is to be chosen.
    by_entity : bool
        Whether the units are entities of several rows.
    """

    folds: Folds
    trees: list[list[Any]]
    losses: list[np.ndarray]
    resize: bool
    by_entity: bool = False

    def choose(self, without: int | None = None) -> Choice:
        """Return the first stumps and the fewest leaves that do as well as any, or one leaf.

        ``without`` is a fold whose rows have no say.
        """
        losses = np.dstack([each for fold, each in enumerate(self.losses) if fold != without])
        means, none = losses.mean(axis=2), losses[0, 0]
        if not self.resize:
            means[:, :-1] = np.inf
        if is_classifier(self.trees[0][0]) and not self.by_entity:
            # Among a few series a plainer tree often ties by chance, and then predicts worse.
            extra = losses - losses[-1, -1]
            at_most = extra.mean(axis=2) + _SURELY * standard_error(extra)
            means[(extra > 0).any(axis=2) & (at_most > _WORST_LOSS * none.mean())] = np.inf
        if self.by_entity:
            # A few entities differ so much that a later kind of rule often leads by chance.
            best, leader = losses[np.arange(len(losses)), means.argmin(axis=1)], 0
            for kind in range(1, len(losses)):
                if (lead := best[leader] - best[kind]).mean() > _SURELY * standard_error(lead):
                    leader = kind
            means[np.arange(len(means)) != leader] = np.inf
        stumps, stage = np.argwhere(means <= means.min() + _WORTH_READING * none.mean())[0].tolist()
        saved = none - losses[stumps, stage]
        # A useless classifier loses nothing to one leaf, but a useless regression does.
        errors = _BETTER_THAN_NONE if is_classifier(self.trees[0][0]) else _SURELY
        is_useful = saved.mean() > errors * standard_error(saved)
        return Choice(stumps, stage + 1 if is_useful or not self.resize else 1)

    def tree(self, fold: int, choice: Choice) -> Any:
        """Return a fold's tree, cut back to its first splits."""
        return with_first_splits(self.trees[fold][choice.stumps], choice.size)


@dataclass(frozen=True)
class SeriesRecipe(Recipe):
    """A `Recipe` whose trees are greedy, and are compared by their errors."""

    @classmethod
    def of(cls, recipe: Recipe, sample: Sample) -> Self:
        """Adapt the recipe of a table to series."""
        model = clone(recipe.model)
        if is_classifier(tree := model.estimator):
            n_classes = np.count_nonzero(np.unique(sample.y, return_counts=True)[1] > 1)
            tree.set_params(
                shrinkage=_SHRINKAGE * sample.mean_weight if tree.shrinkage else 0.0,
                max_leaf_nodes=max(_LEAVES, 2 * int(n_classes)),
            )
        sets = _for_windows(recipe.stump_sets, sample.X)
        return cls(**vars(replace(recipe, model=model, stump_sets=sets)))

    def validate(self, sample: Sample, at_least: int | None = None) -> Validation:
        """Grow each kind of tree on every fold, or on as many as hold ``at_least`` units."""
        units, tree = sample.units, self.model.estimator
        count = _FOLDS_OF_FEW if len(sample.y) <= _FEW_ROWS else _FOLDS
        folds = sample.folds(count, tree.random_state, at_least)
        self.progress(f"Comparing the kinds of rule on {len(folds)} fold(s)")
        own = {"n_jobs": 1} if len(folds) > 1 else {}
        kinds = [
            self.make_tree(sample, Choice(at, tree.max_leaf_nodes)).set_params(**own)
            for at in range(len(self.stump_sets))
        ]

        def grow(rows: np.ndarray, held_out: np.ndarray) -> tuple[list[Any], np.ndarray]:
            part = sample.take(rows)
            trees = [clone(kind).fit(part.X, part.y, part.weight) for kind in kinds]
            return trees, np.array([_losses(each, sample, held_out) for each in trees])

        grown = Parallel(tree.n_jobs, prefer="threads")(delayed(grow)(*fold) for fold in folds)
        trees, losses = [each[0] for each in grown], [each[1] for each in grown]
        by_entity = units.has_entities and not units.are_rows
        return Validation(folds, trees, losses, self.resize, by_entity)

    def make_tree(self, sample: Sample, choice: Choice) -> Any:
        """Return an unfitted tree for a sample."""
        tree, stumps = clone(self.model.estimator), self.stump_sets[choice.stumps]
        least = max(len(sample.y) // _ROWS_FOR_EACH_MEAN, _ROWS_OF_A_MEAN)
        if is_classifier(tree):
            least = max(len(sample.y) // _ROWS_FOR_EACH, 1)
            if "shapelet-sum" in stumps:  # Entropy may cut far from where a sum was tuned to.
                tree.set_params(criterion="gini")
        return tree.set_params(
            base_stumps=stumps, max_leaf_nodes=choice.size, min_samples_leaf=self.min_leaf or least
        )

    def _choose(self, model: Any, training: Sample, n_calibration: int) -> Any:
        choice = Choice(0, model.estimator.max_leaf_nodes)
        if len(training.units) > 1 and (self.resize or len(self.stump_sets) > 1):
            validation = self.validate(training, _ENOUGH_VALIDATION_UNITS)
            choice = validation.choose() if validation.folds else choice
        return self.make_tree(training, choice)


def _losses(model: Any, sample: Sample, rows: np.ndarray) -> np.ndarray:
    """Return each unit's loss under each size of a tree: the squared or the balanced error.

    A log loss would be ruled by the few errors of pure leaves, and so prefer a single leaf.
    """
    held, tree = sample.take(rows), model.tree_
    nodes = np.zeros((model.max_leaf_nodes, len(rows)), np.intp)
    for stage, node, reached in staged_moves(model, held.X):
        nodes[stage:, reached] = node
    weight = np.ones(len(sample.y)) if sample.weight is None else sample.weight
    if is_classifier(model):
        codes = np.unique(sample.y, return_inverse=True)[1]
        weight = weight / np.bincount(codes, weight)[codes]
        losses = 1.0 * (model.classes_[tree.value.argmax(axis=1)][nodes] != held.y)
        losses[0] = 1 - 1 / (codes.max() + 1)  # The balanced error of any one class.
    else:
        losses = (tree.value[nodes, 0] - held.y) ** 2
    return np.array([np.bincount(held.units.unit, each) for each in losses * weight[rows]])
