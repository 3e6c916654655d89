"""Leaves that hold small linear models."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import BaseLeafModel
from stumpworks.toolkit import (
    Data,
    Formula,
    Schema,
    Training,
    Tree,
    TreeBuilder,
    check_number,
)
from stumpworks_leaf_models.evaluation import factor, rows_by_leaf, score
from stumpworks_leaf_models.families import FAMILIES
from stumpworks_leaf_models.growth import Growth
from stumpworks_leaf_models.leaves import (
    Setting,
    check_leaf,
    given_leaf,
    leaf_from_state,
    leaf_state,
    make_leaf,
)
from stumpworks_leaf_models.problem import Problem
from stumpworks_leaf_models.refinement import refine_tree

MAX_TERMS = 64

_ROWS_AT_ONCE = 2**17  # Their columns stay in the cache from one leaf to the next.


class LinearLeaf(BaseLeafModel):
    """A linear model of a few terms in each leaf: a model tree.

    Splits are chosen for the models that they allow. The models are fitted by least squares, by
    Poisson regression under ``criterion="poisson"``, and by logistic regression for two classes.

    Parameters
    ----------
    max_terms : int, default=4
        The most terms in a leaf, besides its intercept. Forward selection chooses them.
    features : sequence, optional
        Names, positions or a mask of the only columns that terms may read. The tree's
        ``axis_features`` does the same for splits.
    blending : float, default=2.0
        How strongly a node's model is pulled towards its parent's. 1 is the James-Stein amount,
        and 0 is none.
    fit_bounds : bool, default=True
        Whether a term may be clipped to a narrower range than that of the leaf's rows, where the
        target levels off.
    n_candidates : int, default=3
        How many of a node's best splits are compared by fitting the models of their sides.
        1 takes the best by its estimate, which is faster and a little less accurate.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeRegressor
    >>> X = np.arange(101.0).reshape(-1, 1)
    >>> tree = RuleTreeRegressor(leaf_model=LinearLeaf(max_terms=2)).fit(X, 3 + 2 * X[:, 0])
    >>> tree.predict([[10.5], [500]]).tolist()
    [24.0, 203.0]

    References
    ----------
    Quinlan (1992). Learning with continuous classes.

    Raymaekers, Rousseeuw, Verdonck and Yao (2024). Fast linear model trees by PILOT.
    """

    # What `grow` found for `fit`, and each node's model and gain for `staged_predict`.
    _transient = ("_growth", "_history")

    def __init__(
        self,
        max_terms: int = 4,
        *,
        features: Any = None,
        blending: float = 2.0,
        fit_bounds: bool = True,
        n_candidates: int = 3,
    ) -> None:
        self.keep_parameters(locals())

    def grow(self, training: Training) -> Tree | None:
        """Grow the tree best first, by the fall in the deviance of the models."""
        if training.random_selection:
            return None
        self._growth, root = Growth(self._read_problem(training)), TreeBuilder(training)
        return root.build(self._growth.grow(root))

    def refine(self, training: Training, search: Callable[[Training], Tree]) -> Tree | None:
        """Try the search's tree and other splits near the root, regrowing what lies below them."""
        if training.random_selection:
            return None
        growth = Growth(self._read_problem(training))
        tree = refine_tree(growth, search).build()
        self._growth = Growth(growth.problem, growth.models)  # The splits have no order now.
        return tree

    def fit(self, tree: Tree, training: Training) -> Self:
        """Fit a model to every node, from the root down, and keep those of the leaves."""
        growth = self.__dict__.pop("_growth", None) or Growth(self._read_problem(training))
        problem, nodes = growth.problem, [TreeBuilder(training, tree)]
        for node in nodes:
            nodes += node.children()
        models = list(map(growth.model, nodes))
        setting = Setting(problem.sources, problem.family.link, problem.score_range)
        leaves = np.flatnonzero(tree.is_leaf).tolist()
        self.leaves_ = {index: make_leaf(setting, models[index], tree, index) for index in leaves}
        gains = [growth.gains.get(node.path) for node in nodes]
        is_ordered = all(gain or is_leaf for gain, is_leaf in zip(gains, tree.is_leaf, strict=True))
        self._history = (setting, models, gains) if is_ordered else None
        return self

    def set_formulas(self, formulas: Mapping[int, Formula], tree: Tree, training: Training) -> Self:
        """Take each leaf's formula as given, in place of `fit`. Its terms' levels are codes.

        A number whose term does not mention missing values gets its mean in the leaf for them.
        """
        flat = training.unmasked_flat
        reached = dict(rows_by_leaf(tree.apply(training.data, training.schema)))
        self.leaves_, self._history = {}, None
        for index, formula in formulas.items():
            rows = reached.get(index, np.arange(0))
            self.leaves_[index] = given_leaf(
                formula, flat[rows], training.target.take(rows).weight, tree, index
            )
        self.check_state(tree, training.schema)
        return self

    def predict(self, data: Data, schema: Schema, leaves: np.ndarray) -> np.ndarray:
        """Return each row's value, or its probability of each class."""
        flat, scores = schema.flatten(data), np.empty(len(leaves))
        for start in range(0, len(leaves), _ROWS_AT_ONCE):
            block = slice(start, start + _ROWS_AT_ONCE)
            for leaf, rows in rows_by_leaf(leaves[block]):
                scores[block][rows] = score(self.leaves_[leaf].formula, flat[block], rows)
        mean = FAMILIES[self._link].mean(scores)
        return np.column_stack([1 - mean, mean]) if self._link == "logit" else mean[:, None]

    def describe(self, node: int, schema: Schema) -> Formula:
        """Return a leaf's formula, with its levels by name."""
        formula, terms = self.leaves_[node].formula, []
        for term in formula.terms:
            column = schema.flat_column(term.column)
            levels = term.levels and tuple(column.levels[code] for code in term.levels)
            terms.append(replace(term, feature=column.name, levels=levels))
        return replace(formula, terms=tuple(terms))

    def used_columns(self) -> list[int]:
        """Return the columns that the terms read."""
        return sorted({t.column for leaf in self.leaves_.values() for t in leaf.formula.terms})

    def contributions(self, data: Data, schema: Schema, leaves: np.ndarray) -> np.ndarray:
        """Credit each term with its distance from its mean in the leaf.

        Under a link, or where the sum is clipped, all the terms of a row are rescaled alike.
        """
        flat, family = schema.flatten(data), FAMILIES[self._link]
        credit = np.zeros(flat.shape)
        for index, rows in rows_by_leaf(leaves):
            leaf = self.leaves_[index]
            terms, parts = leaf.formula.terms, np.empty((len(leaf.centres), len(rows)))
            for term, centre, part in zip(terms, leaf.centres, parts, strict=True):
                part[:] = term.coefficient * (factor(term, flat[rows, term.column]) - centre)
            total, moved = (
                parts.sum(axis=0),
                family.mean(score(leaf.formula, flat, rows)) - leaf.base,
            )
            is_moved = abs(total) > 1e-9 * abs(parts).sum(axis=0)
            parts *= np.divide(
                moved, total, out=family.variance(np.full(len(rows), leaf.base)), where=is_moved
            )
            for term, part in zip(terms, parts, strict=True):
                credit[rows, term.column] += part
            credit[rows, leaf.offset_column] += moved - parts.sum(axis=0) + leaf.offset
        return np.stack([-credit, credit], axis=2) if self._link == "logit" else credit[..., None]

    def gains(self, schema: Schema) -> np.ndarray:
        """Return the fall in weighted impurity that the terms of each flat column bring."""
        gains = np.zeros(schema.n_flat_columns)
        for leaf in self.leaves_.values():
            np.add.at(gains, [term.column for term in leaf.formula.terms], leaf.gains)
        return gains

    def get_state(self) -> dict[str, Any]:
        """Return the leaves as plain data."""
        return {"leaves": [leaf_state(index, leaf) for index, leaf in sorted(self.leaves_.items())]}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore what `get_state` returned."""
        self.leaves_ = dict(map(leaf_from_state, state["leaves"]))
        return self

    def check_state(self, tree: Tree, schema: Schema) -> None:
        """Raise unless every leaf has a sound formula of the schema's columns."""
        if sorted(self.leaves_) != np.flatnonzero(tree.is_leaf).tolist():
            raise ValueError("its formulas are not those of its leaves")
        if tree.value.shape[1] != 1 + (self._link == "logit"):
            raise ValueError("its formulas do not suit its target")
        for leaf in self.leaves_.values():
            check_leaf(leaf, self._link, schema)

    @property
    def _link(self) -> str:
        return next(iter(self.leaves_.values())).formula.link

    def _read_problem(self, training: Training) -> Problem:
        max_terms = check_number("max_terms", self.max_terms, 1, MAX_TERMS, whole=True)
        if not math.isfinite(blending := check_number("blending", self.blending, 0)):
            raise ValueError(f"blending must be finite; got {blending}.")
        if self.fit_bounds not in (True, False):
            raise ValueError(f"fit_bounds must be True or False; got {self.fit_bounds!r}.")
        n_candidates = check_number("n_candidates", self.n_candidates, 1, whole=True)
        _check_target(training)
        columns = self._read_columns(training)
        return Problem(training, columns, max_terms, blending, self.fit_bounds, n_candidates)

    def _read_columns(self, training: Training) -> list[int]:
        schema = training.schema
        if not schema.n_flat_columns:
            raise ValueError("Linear leaves need a table, series or images to take terms from.")
        if self.features is None:
            if any(each.stump is not None and not each.stump.refinable for each in training.stumps):
                raise ValueError(
                    "A stump keeps a constraint, such as fairness, that the terms of linear leaves "
                    "could undo. Name the columns that they may read in LinearLeaf(features=...)."
                )
            return list(range(len(schema.columns) or schema.n_flat_columns))
        columns = schema.flat_positions("features", self.features)
        for column in map(schema.flat_column, columns):
            if column.origin or column.kind not in ("number", "category", "empty"):
                holds = "integers too large for float64" if column.origin else f"a {column.kind}"
                raise ValueError(
                    f"features names {column.name!r}, which holds {holds}. A term needs plain "
                    "numbers, such as the days since a date."
                )
        return columns


def _check_target(training: Training) -> None:
    target = training.target
    if target.y.shape[1] > 1:
        raise ValueError(f"Linear leaves serve one target; y has {target.y.shape[1]}.")
    if target.n_classes not in ((), (2,)):
        raise ValueError(
            "Only binary classification is supported by linear leaves; "
            f"y has {target.n_classes[0]} class(es)."
        )
    if not target.n_classes and target.criterion not in ("squared_error", "poisson"):
        raise ValueError(
            f"Linear leaves serve the criteria squared_error and poisson, not {target.criterion}."
        )
