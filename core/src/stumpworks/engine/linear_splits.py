"""A tree's splits on weighted sums, packed so that compiled code can route rows through them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stumpworks.base.stump import LinearSplit
from stumpworks.base.transformer import LinearTerms
from stumpworks.engine.kernels.linear_splits import LEVEL_BITS, SUM, TERM

if TYPE_CHECKING:
    from stumpworks.tree.tree import Tree

_MAX_TERMS = 32


class Sums(NamedTuple):
    """The records of nodes and terms, whether all splits are there, and the columns they need."""

    nodes: np.ndarray
    terms: np.ndarray
    is_whole: bool
    n_columns: int


def pack_sums(tree: "Tree") -> Sums | None:
    """Pack the sums of a tree on a table; None if no stump is one."""
    offered = {node: placed.stump.linear_split() for node, placed in tree.stumps.items()}
    splits = {node: split for node, split in offered.items() if split and _fits(split.terms)}
    if not splits:
        return None
    # A test of one number is a sum too, which spares its rows the way to the other kernel.
    for node in np.flatnonzero((tree.column >= 0) & ~np.isnan(tree.threshold)).tolist():
        term = tree.column[node], 1.0, ()
        splits[node] = LinearSplit([term], tree.threshold[node], tree.missing_left[node])
    sums = np.zeros(len(tree), SUM)
    sums["threshold"], sums["left"] = np.inf, np.arange(len(tree))
    terms = np.zeros((len(tree), max(len(split.terms) for split in splits.values())), TERM)
    for node, (own, threshold, missing_left) in splits.items():
        sums[node] = threshold, tree.left[node], len(own), not missing_left
        terms[node, : len(own)] = [(c, sum(1 << k for k in set(codes)), j) for j, c, codes in own]
    return Sums(sums, terms, len(splits) == len(tree) // 2, int(terms["column"].max()) + 1)


def _fits(terms: LinearTerms) -> bool:
    """Tell whether the records can hold a sum. If not, its stump routes the rows."""
    return 0 < len(terms) <= _MAX_TERMS and all(
        0 <= column < 2**32 and all(0 <= code < LEVEL_BITS for code in codes)
        for column, _, codes in terms
    )
