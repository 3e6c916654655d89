"""How often each split of a tree recurs when it is grown again on other rows."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from stumpworks.toolkit import Node, format_condition, take_rows
from stumpworks_workbench.recipe.candidates import QUICK_DISTILLED
from stumpworks_workbench.recipe.sample import Sample

RESAMPLES = 20
_MOST_ROWS, _MOST_CELLS = 5000, 100_000
# The correlation between the sides to which two splits send their common rows.
_ALIKE = 0.8


class Recurrence(NamedTuple):
    """A split, and the shares of the resamples that have one like it, and any on its column."""

    text: str
    depth: int
    n_samples: int
    same_split: float
    same_column: float


class Stability(NamedTuple):
    """The recurrence of each split, from the root down, and the mean size of a resample."""

    splits: list[Recurrence]
    n_rows: int


def measure_stability(tree: Any, sample: Sample, seed: int) -> Stability | None:
    """Grow the tree again on random halves of the units, or on smaller parts of a large table.

    A split recurs if splits on its column divide at least half of its rows as it does. None is
    returned if there is no split, or if one computes a feature that no other tree would share.
    """
    splits, n_rows, units = _splits(tree), len(sample.y), sample.units
    tests = [node.conditions[0] for node in splits]
    if (
        not tests
        or not tree.schema_.columns
        or any(t.node is not None and not t.shared for t in tests)
    ):
        return None
    limit = min(_MOST_ROWS, max(_MOST_CELLS // len(tree.schema_.columns), 200))
    rng, n_units = (
        np.random.default_rng(seed),
        max(len(units) * min(n_rows // 2, limit) // n_rows, 1),
    )
    probe = take_rows(sample.X, rng.permutation(n_rows)[: 2 * _MOST_ROWS])
    paths, found, sizes = tree.decision_path(probe).astype(float), [], []
    model = clone(tree).set_params(
        **({"search": QUICK_DISTILLED} if tree.search == "distilled" else {})
    )
    for _ in range(RESAMPLES):
        rows = np.flatnonzero(rng.permutation(len(units))[units.unit] < n_units)
        part = sample.take(rng.permutation(rows)[: 2 * limit])  # An entity may be huge.
        least = max(round(tree.min_samples_leaf * len(part.y) / tree.root.n_samples), 1)
        if len(set(part.y.tolist())) < 2:
            found.append([(False, False)] * len(splits))
        else:
            model.set_params(min_samples_leaf=least).fit(part.X, part.y, part.weight)
            common, others = (paths.T @ model.decision_path(probe)).toarray(), _splits(model)
            found.append([_recurs(node, others, common) for node in splits])
        sizes.append(len(part.y))
    recurrences = [
        Recurrence(format_condition(test), len(node.node_id) - 1, node.n_samples, *shares)
        for node, test, shares in zip(splits, tests, np.mean(found, axis=0).tolist(), strict=True)
    ]
    return Stability(recurrences, round(np.mean(sizes)))


def _splits(tree: Any) -> list[Node]:
    return [node for node in tree.root.walk() if not node.is_leaf]


def _recurs(node: Node, others: list[Node], common: np.ndarray) -> tuple[bool, bool]:
    """Look for a split among another tree's. ``common`` counts the rows of each pair of nodes."""
    feature, left = node.conditions[0].feature, node.tree.left[node.index]
    rivals, matched = [other for other in others if other.conditions[0].feature == feature], 0.0
    for other in rivals:
        first = other.tree.left[other.index]
        (a, b), (c, d) = common[left : left + 2, first : first + 2]
        if abs(a * d - b * c) > _ALIKE * np.sqrt((a + b) * (c + d) * (a + c) * (b + d)):
            matched += a + b + c + d
    return bool(matched and 2 * matched >= common[node.index, 0]), bool(rivals)
