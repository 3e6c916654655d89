"""Where the patterns on a row's path matched."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stumpworks import Pattern
from stumpworks.toolkit import BaseRuleTree
from stumpworks_ts.transformers.exemplar import ExemplarTransformer
from stumpworks_ts.transformers.patterns import PatternTransformer
from stumpworks_ts.transformers.shapelet_sum import ShapeletSumTransformer

_MATCHING = PatternTransformer, ShapeletSumTransformer, ExemplarTransformer


@dataclass(frozen=True)
class Match:
    """The best match of one pattern in one series or image.

    Attributes
    ----------
    node : int
        The node that looks for the pattern, numbered as in ``decision_path``.
    pattern : Pattern
        Its name and values.
    offset : tuple of int or None
        Where the match starts: (t,) in a series, and (y, x) in an image. None if missing values
        leave no complete window.
    distance : float
        The distance there, or NaN.
    went_left : bool
        Whether the row met the node's rule.
    """

    node: int
    pattern: Pattern
    offset: tuple[int, ...] | None
    distance: float
    went_left: bool


def find_matches(model: Any, X: Any = None, **others: Any) -> list[list[Match]]:
    """Return, for each row, the matches of the patterns on its path, from the root down.

    Parameters
    ----------
    model : RuleTreeClassifier or RuleTreeRegressor
        A fitted tree, or a calibrated model of one.
    X, **others
        The rows, as for ``predict``.
    """
    tree = getattr(model, "estimator_", model)
    if not isinstance(tree, BaseRuleTree):
        raise TypeError(f"find_matches takes one fitted tree; got {type(tree).__name__}.")
    data, reached = tree.encode(X, **others), tree.decision_path(X, **others).T.tolil().rows
    matches: list[list[Match]] = [[] for _ in reached[0]]
    for node, (stump, data_type) in sorted(tree.tree_.stumps.items()):
        transformer, rows = getattr(stump, "transformer_", None), reached[node]
        if not rows or not isinstance(transformer, _MATCHING):
            continue
        patterns, found = transformer.patterns(0), transformer.match(data[data_type][rows])
        went_left = np.isin(rows, reached[tree.tree_.left[node]])
        for row, left, distances, offsets in zip(rows, went_left, *found, strict=True):
            matches[row] += (
                Match(node, pattern, tuple(at) if at[0] >= 0 else None, distance, bool(left))
                for pattern, distance, at in zip(
                    patterns, distances.tolist(), offsets.tolist(), strict=True
                )
            )
    return matches
