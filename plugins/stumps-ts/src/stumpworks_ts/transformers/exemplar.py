"""Whether a whole series is closer to one exemplar than to another, under time warping."""

from typing import Any, Self

import numpy as np

from stumpworks import Condition, NoSplitFoundWarning, Pattern
from stumpworks.toolkit import Threads, check_number
from stumpworks_ts.distances.warping import complete_steps, dtw_distances
from stumpworks_ts.search.candidates import pairs, without_own_match
from stumpworks_ts.search.progress import Progress
from stumpworks_ts.search.sample import Sample
from stumpworks_ts.transformers.base import SearchingTransformer, saved_integer, saved_pattern
from stumpworks_ts.transformers.nearer import which_is_nearer, word_nearer

_PARTNERS = 32
_EXEMPLARS_A_TASK = 8


class ExemplarTransformer(SearchingTransformer):
    """Which of two training series is nearer under DTW: 0 for the first or a tie, else 1.

    All channels are warped together, and their values are compared as they are.

    Parameters
    ----------
    n_candidates : int
        How many of its series each node tries as exemplars, each in many pairs.
    window : float
        How far time may be warped, as a share of the exemplar's length, beyond the difference of
        the two lengths. For equal lengths, 0 gives the Euclidean distance.
    max_rows, random_state
        See `ShapeletTransformer`.

    Attributes
    ----------
    exemplars_ : list of ndarray of shape (channels, length)
        The two series.
    origins_ : list of int
        Their training rows.
    window_ : float
        The window that they were chosen with.

    References
    ----------
    Lucas et al., "Proximity Forest: an effective and scalable distance-based classifier for time
    series", 2019.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> X, y = np.random.default_rng(0).normal(size=(60, 1, 30)), np.arange(60) % 2
    >>> X[y == 1, :, 10:18] += [3, 6, 6, 3, -3, -6, -6, -3]
    >>> stump = Stump(ExemplarTransformer(window=0.05))
    >>> tree = RuleTreeClassifier(base_stumps=stump, random_state=0).fit(X[:40], y[:40])
    >>> tree.score(X[40:], y[40:]) >= 0.9
    True
    """

    def __init__(
        self,
        n_candidates: int = 32,
        *,
        window: float = 0.1,
        max_rows: int = 512,
        random_state: Any = None,
    ) -> None:
        self.n_candidates = n_candidates
        self.window = window
        self.max_rows = max_rows
        self.random_state = random_state

    def match(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and offsets for `patterns`. An exemplar covers the series, from 0."""
        distances = dtw_distances(self._checked(X), self.exemplars_, self.window_).T
        distances = np.repeat(distances, self.shape_[0], axis=1)
        return distances, np.where(np.isnan(distances), -1, 0)[..., None]

    def locate_patterns(self, feature: int, X: np.ndarray) -> np.ndarray:
        """Return the offsets of `match`."""
        return self.match(X)[1]

    def patterns(self, feature: int) -> list[Pattern]:
        """Return each channel of the first exemplar, then of the second."""
        return [
            Pattern(name, values.copy(), channel)
            for name, exemplar in zip(self._names(), self.exemplars_, strict=True)
            for channel, values in enumerate(exemplar)
        ]

    def feature_id(self, feature: int) -> str:
        """Name the comparison."""
        return "nearer of {} and {}".format(*self._names())

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Say which exemplar is nearer."""
        return word_nearer(self._names(), left, right)

    def margins(self, feature: int, X: np.ndarray) -> np.ndarray:
        """Return the first distance less the second."""
        return np.subtract(*dtw_distances(self._checked(X), self.exemplars_, self.window_))

    def source_columns(self, feature: int) -> dict[int, float]:
        """Credit every time point alike."""
        size = self.shape_[0] * self.shape_[1]
        return dict.fromkeys(range(size), 1 / size)

    def get_state(self) -> dict[str, Any]:
        """Return the two exemplars."""
        return self._input_state() | {
            "exemplars": self.exemplars_,
            "origins": self.origins_,
            "window": self.window_,
        }

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self._restore_input(state)
        self.exemplars_ = [saved_pattern(exemplar, 2) for exemplar in state["exemplars"]]
        self.origins_ = [saved_integer("An origin", row, 0, 2**62) for row in state["origins"]]
        self.window_ = float(check_number("window", state["window"], 0, 1))
        if list(map(len, self.exemplars_)) != [self.shape_[0]] * 2 or len(self.origins_) != 2:
            raise ValueError("there must be two exemplars, each with every channel and an origin")
        return self

    def _check_parameters(self) -> None:
        check_number("n_candidates", self.n_candidates, 2, whole=True)
        check_number("window", self.window, 0, 1)

    def _search(
        self, sample: Sample, rng: np.random.Generator, threads: Threads, progress: Progress
    ) -> None:
        arrivals = np.argsort(rng.exponential(1 / sample.chances))[: self.n_candidates]
        steps = {row: complete_steps(sample.X[row]) for row in arrivals.tolist()}
        origins = np.array([row for row, values in steps.items() if values.size], np.intp)
        if len(origins) < 2:
            raise NoSplitFoundWarning("There are not two series to compare.")

        def measure(rows: np.ndarray) -> np.ndarray:
            progress.tick()
            return dtw_distances(sample.X, [steps[row] for row in rows], self.window)

        tasks = np.array_split(origins, -(-len(origins) // _EXEMPLARS_A_TASK))
        exact = np.vstack(threads.map(measure, tasks))
        scored = without_own_match(exact.copy(), origins)
        members = pairs(len(origins), _PARTNERS)
        gains = sample.soft_gain.gains(scored[members[:, 0]] - scored[members[:, 1]], at_zero=True)
        for best in np.argsort(-gains, kind="stable"):
            pair = members[best]
            if sample.allows(exact[pair[0]] <= exact[pair[1]]):
                self.exemplars_ = [steps[row] for row in origins[pair]]
                self.origins_ = sample.rows[origins[pair]].tolist()
                self.window_ = float(self.window)
                self.trust_ = sample.trust(gains[best], len(gains))
                return
        raise NoSplitFoundWarning("No pair of exemplars tells the rows apart.")

    def _feature(self, X: np.ndarray) -> np.ndarray:
        return which_is_nearer(*dtw_distances(X, self.exemplars_, self.window_))

    def _cited_rows(self) -> list[int]:
        return self.origins_

    def _names(self) -> list[str]:
        words = self.wording_
        return [
            f"exemplar({words.channels(len(values))}, {words.size(values.shape[1])}, "
            f"DTW window {self.window_}, {words.source(row)})"
            for values, row in zip(self.exemplars_, self.origins_, strict=True)
        ]
