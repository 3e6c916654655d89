"""A node's binned rows with the kernels' working memory, and the way back from bins to tests."""

import numpy as np

from stumpworks.toolkit import ColumnTest, Test, TreeBuilder
from stumpworks_search.lookahead import binning
from stumpworks_search.lookahead.columns import Columns
from stumpworks_search.lookahead.kernels.layout import LEAF, MAX_BINS, SPLIT, Binned, Scratch

Split = tuple[int, int]  # A column, and the bits of its bins that go left.


class BinnedNode:
    """The rows of a node, or a sample of ``max_rows`` of them, in at most ``n_bins`` bins a column.

    Attributes
    ----------
    drawn : ndarray
        The positions, among the node's rows, of those that are binned.
    weight : ndarray
        The weight that each of those stands for.
    centre : float
        What was subtracted from a numeric target.
    n_values : list of int
        Each column's bins, less that of the missing values.
    """

    def __init__(
        self,
        columns: Columns,
        node: TreeBuilder,
        max_rows: int,
        error_weight: float,
        n_bins: int,
        n_histograms: int,
    ) -> None:
        self.columns, mass = columns, binning.row_mass(node.target)
        drawn, counts = binning.sample(mass, max_rows)
        target = node.target.take(drawn) if len(drawn) < len(mass) else node.target
        self.spec = spec = binning.make_spec(node, target, counts, error_weight)
        values, width = columns.read(node.rows[drawn]), int(spec["width"])
        mass, n_levels = mass[drawn] * counts, columns.n_levels
        self._edges, first, places = binning.bin_columns(values, mass, n_levels, width, n_bins)
        slots, amounts, self.centre = binning.row_entries(target, counts)
        kinds = n_levels > 0, columns.direction, columns.trust
        self.binned = Binned(places, counts, slots, amounts, first, *kinds)
        self.histogram = np.empty(first[-1] * width)
        self.scratch = Scratch(
            rows=np.empty((2, len(drawn) + 1), np.uint32),
            goes_left=np.empty(len(self.histogram), np.uint8),
            histograms=np.empty((n_histograms, len(self.histogram))),
            leaves=np.empty(n_histograms, LEAF),
            sums=np.empty((4, width)),
            order=np.empty(MAX_BINS + 1, np.int64),
            ranks=np.empty(MAX_BINS),
            splits=np.zeros(len(values), SPLIT),
        )
        self.n_values: list[int] = (np.diff(first) - 1).tolist()
        self.is_category: list[bool] = kinds[0].tolist()
        self.drawn, self.weight = drawn, counts if target.weight is None else counts * target.weight

    def test(self, split: Split) -> Test:
        """Return a test of the training rows that makes a split."""
        (j, bins), plain = self.filled(split), self.columns.plain
        if j >= len(plain):
            return self.columns.tests[j - len(plain)]
        column, size = int(plain[j]), self.n_values[j]
        missing_left, codes = bool(bins >> size), [i for i in range(size) if bins >> i & 1]
        if column in self.columns.top.training.identifiers:
            return ColumnTest(column, (), missing_left=True)
        if self.is_category[j]:
            return ColumnTest(column, tuple(map(float, codes)), missing_left)
        edge = self._edges.item(j, codes[-1]) if len(codes) < size else np.inf
        return ColumnTest(column, edge, missing_left)

    def filled(self, split: Split) -> Split:
        """Fill in the bins that were empty where a split was found."""
        j, bins = split
        if self.is_category[j]:
            return split if j < len(self.columns.plain) else (j, 1)
        missing = 1 << self.n_values[j]
        if bins == missing:
            return j, missing - 1
        return j, (1 << (bins & ~missing).bit_length()) - 1 | bins & missing
