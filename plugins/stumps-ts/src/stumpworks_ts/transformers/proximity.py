"""Whether a series is closer to one pattern than to another."""

import numpy as np

from stumpworks import Condition
from stumpworks.toolkit import SeriesFeature, check_number
from stumpworks_ts.distances.exact import best_matches
from stumpworks_ts.transformers.nearer import which_is_nearer, word_nearer
from stumpworks_ts.transformers.shapelet import ShapeletTransformer


class ProximityTransformer(ShapeletTransformer):
    """Which of two shapelets is nearer: 0 for the first or a tie, and 1 for the second.

    The two share their channel, length and dilation. The parameters are those of
    `ShapeletTransformer`; each candidate is tried in several pairs.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> X, y = np.random.default_rng(0).normal(size=(60, 1, 30)), np.arange(60) % 2
    >>> X[y == 1, :, 10:18] += [3, 6, 6, 3, -3, -6, -6, -3]
    >>> stump = Stump(ProximityTransformer(200, span=8))
    >>> tree = RuleTreeClassifier(base_stumps=stump, random_state=0).fit(X[:40], y[:40])
    >>> tree.score(X[40:], y[40:]) >= 0.9
    True
    """

    _n_patterns = 2

    def feature_id(self, feature: int) -> str:
        """Name the comparison."""
        return "nearer of {} and {}".format(*(pattern.name for pattern in self.patterns(0)))

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Say which shapelet is nearer."""
        return word_nearer([pattern.name for pattern in self.patterns(0)], left, right)

    def series_feature(self, feature: int) -> SeriesFeature:
        """Describe the sign of the first distance less the second."""
        return SeriesFeature(((1.0, self._distance(0)), (-1.0, self._distance(1))), is_step=True)

    def margins(self, feature: int, X: np.ndarray) -> np.ndarray:
        """Return the first distance less the second."""
        return np.subtract(*self.match(X)[0].T)

    def _check_parameters(self) -> None:
        check_number("n_candidates", self.n_candidates, 2, whole=True)
        super()._check_parameters()

    def _feature(self, X: np.ndarray) -> np.ndarray:
        return which_is_nearer(*best_matches(self.window_, self.patterns_, X)[0].T)
