"""The supervised sparse sum."""

import numpy as np

from stumpworks.toolkit import check_number
from stumpworks_geometric.oblique.base import ObliqueTransformer
from stumpworks_geometric.oblique.search import find_sum
from stumpworks_geometric.oblique.sums import Sum, evaluate
from stumpworks_geometric.ranking import best_first
from stumpworks_geometric.sample import Sample
from stumpworks_geometric.successive_halving import column_merits

# An estimate may misjudge the best column, so this many are passed on to the exact search.
_SHORTLIST = 3


class SparseObliqueTransformer(ObliqueTransformer):
    """A learned sum of a few columns, or the best single column if no sum is clearly better.

    Parameters
    ----------
    max_terms : int
        The most columns in a sum. A category enters as the indicator of some of its levels.
    penalty : float
        How much of the gain that chance would give its further terms a sum must forfeit.
    n_starts : int
        From how many of the best columns the search sets out.
    max_rows : int
        A larger node is searched on this many of its rows. The threshold is chosen on all.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(SparseObliqueTransformer(max_terms=2))
    >>> tree = RuleTreeClassifier(max_depth=2, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self, max_terms: int = 3, penalty: float = 1.0, n_starts: int = 2, max_rows: int = 4096
    ) -> None:
        self.max_terms = max_terms
        self.penalty = penalty
        self.n_starts = n_starts
        self.max_rows = max_rows

    def find_features(self, sample: Sample) -> tuple[list[int], list[Sum]]:
        """Return one sum, or else the best columns."""
        check_number("max_terms", self.max_terms, 1, whole=True)
        check_number("n_starts", self.n_starts, 1, whole=True)
        check_number("penalty", self.penalty, 0)
        ranking = _best_columns(sample, max(self.n_starts, _SHORTLIST))
        if not ranking:
            return list(range(len(sample.columns))), []
        shortlist = sorted(ranking[:_SHORTLIST])
        terms, trust = find_sum(sample, ranking, self.n_starts, self.max_terms, self.penalty)
        if terms:
            *plain, gain = sample.gains(shortlist, evaluate(terms, sample.values))
            if gain * trust > max(*plain, 0) * (1 + 1e-9):
                self.trust_ = trust
                return [], [terms]
        return shortlist, []


def _best_columns(sample: Sample, count: int) -> list[int]:
    """Rank the ``count`` best numbers and all other columns, leaving out any that has no split."""
    merits = column_merits(sample) * sample.addable
    ranking = [j for j in best_first(merits)[:count].tolist() if merits[j]]
    if sample.addable.all():
        return ranking
    columns = sorted(ranking + np.flatnonzero(~sample.addable).tolist())
    gains = sample.gains(columns)
    return [columns[k] for k in best_first(gains) if gains[k] > 0]
