"""Whether a series is closer to one pattern than to another."""

from dataclasses import replace

import numpy as np

from stumpworks import Condition
from stumpworks.toolkit import check_number
from stumpworks_ts.distances.exact import best_matches
from stumpworks_ts.transformers.shapelet import ShapeletTransformer


class ProximityTransformer(ShapeletTransformer):
    """Which of two shapelets is nearer: 0 for the first or a tie, and 1 for the second.

    The two share their channel, length and dilation. The parameters are those of
    `ShapeletTransformer`; each candidate is tried in several pairs.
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

    def _check_parameters(self) -> None:
        check_number("n_candidates", self.n_candidates, 2, whole=True)
        super()._check_parameters()

    def _feature(self, X: np.ndarray) -> np.ndarray:
        return which_is_nearer(*best_matches(self.window_, self.patterns_, X)[0].T)


def which_is_nearer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compare two distances. With only 0, 1 and NaN to part, any splitter keeps the meaning."""
    return np.heaviside(first - second, 0.0)


def word_nearer(names: list[str], left: Condition, right: Condition) -> tuple[Condition, Condition]:
    """Word a threshold on `which_is_nearer`. Any other kind of split keeps its wording."""
    if left.at_most is None or not 0 <= left.at_most < 1:
        return left, right

    def worded(side: Condition, statement: str) -> Condition:
        gaps = " (or missing)" if side.missing else " (not missing)"
        return replace(side, statement=statement + (gaps if side.mentions_missing else ""))

    return (
        worded(left, f"at least as close to {names[0]} as to {names[1]}"),
        worded(right, f"closer to {names[1]} than to {names[0]}"),
    )
