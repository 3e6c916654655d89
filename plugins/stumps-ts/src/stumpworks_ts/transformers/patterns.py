"""What shapelets, pairs of shapelets and patches share."""

from abc import abstractmethod
from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

import numpy as np

from stumpworks import Pattern
from stumpworks.toolkit import Threads, check_number
from stumpworks_ts.distances.exact import best_matches
from stumpworks_ts.distances.window import METRICS, Window
from stumpworks_ts.search.candidates import Batch
from stumpworks_ts.search.progress import Progress
from stumpworks_ts.search.sample import Sample
from stumpworks_ts.search.selection import draw_batches, select_pattern
from stumpworks_ts.transformers.base import SearchingTransformer, saved_integer, saved_pattern

_RAW_SHARE = 0.25
_WINDOWS_A_ROOT = 0.75  # Windows, for each unit of the root of the budget.


class PatternTransformer(SearchingTransformer):
    """A transformer whose feature comes from the distances to patterns that slide over a row.

    Attributes
    ----------
    window_ : Window
        The patterns' shape and channel, and how they are compared.
    patterns_ : ndarray of shape (patterns, values)
        Their values, flattened.
    origins_ : ndarray of shape (patterns, 1 + axes)
        The training row that each was cut from, and the offsets in it.
    is_polished_ : bool
        Whether the values were then improved.
    """

    _n_patterns: ClassVar[int] = 1
    normalise: bool | str
    metric: str
    polish_steps: int

    def match(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (rows, patterns) distances, and the (rows, patterns, axes) offsets of the matches.

        A row without a complete window gets NaN and -1.
        """
        return best_matches(self.window_, self.patterns_, self._checked(X))

    def locate_patterns(self, feature: int, X: np.ndarray) -> np.ndarray:
        """Return the offsets of `match`."""
        return self.match(X)[1]

    def patterns(self, feature: int) -> list[Pattern]:
        """Return the patterns, named as in the rule.

        Changes are summed from 0, so that they can be drawn as a stretch of series of any level.
        """
        window = self.window_
        layout = window.channel, window.dilation, window.normalised or window.of_changes
        shown = self.patterns_.reshape(-1, *window.shape).copy()
        if window.of_changes:
            shown = np.pad(shown, [(0, 0), (1, 0)]).cumsum(axis=1)
        return [
            Pattern(self._name(origin), values, *layout)
            for values, origin in zip(shown, self.origins_.tolist(), strict=True)
        ]

    def feature_id(self, feature: int) -> str:
        """Name the distance."""
        return f"distance to {self.patterns(0)[0].name}"

    def source_columns(self, feature: int) -> dict[int, float]:
        """Credit the time points or pixels that the patterns were cut from."""
        window, credit = self.window_, np.zeros(self.shape_)
        for _, *offsets in self.origins_.tolist():
            columns = slice(offsets[-1], offsets[-1] + window.span, window.dilation)
            if window.is_patch:
                credit[:, offsets[0] : offsets[0] + window.shape[1], columns] += 1
            else:
                credit[window.channel, columns] += 1
        used = np.flatnonzero(credit)
        return dict(zip(used.tolist(), (credit.flat[used] / credit.sum()).tolist(), strict=True))

    def get_state(self) -> dict[str, Any]:
        """Return the winner."""
        return self._input_state() | {
            "window": asdict(self.window_) | {"shape": list(self.window_.shape)},
            "patterns": self.patterns_,
            "origins": self.origins_.tolist(),
            "is_polished": self.is_polished_,
        }

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self._restore_input(state)
        self.window_ = window = _read_window(state["window"], self.shape_)
        self.patterns_ = saved_pattern(state["patterns"], 2)
        if self.patterns_.shape != (self._n_patterns, np.prod(window.shape)):
            raise ValueError("the patterns do not fit their window")
        if len(state["origins"]) != self._n_patterns:
            raise ValueError("each pattern needs one origin")
        ends = (2**62, *self.shape_[1:])
        self.origins_ = np.array(
            [
                [
                    saved_integer("An origin", at, 0, end - 1)
                    for at, end in zip(origin, ends, strict=True)
                ]
                for origin in state["origins"]
            ]
        )
        self.is_polished_ = state["is_polished"] is True
        return self

    @abstractmethod
    def _draw_windows(
        self, X: np.ndarray, normalised: list[bool], rng: np.random.Generator
    ) -> list[Window]:
        """Draw one window for each entry of ``normalised``."""

    @abstractmethod
    def _name(self, origin: list[int]) -> str:
        """Name one pattern."""

    def _cited_rows(self) -> list[int]:
        return self.origins_[:, 0].tolist()

    def _check_parameters(self) -> None:
        check_number("polish_steps", self.polish_steps, 0, 10_000, whole=True)
        if self.metric not in METRICS:
            raise ValueError(f"metric must be 'euclidean' or 'manhattan'; got {self.metric!r}.")
        if self.normalise not in (True, False, "both"):
            raise ValueError(f"normalise must be True, False or 'both'; got {self.normalise!r}.")

    def _draw_batches(
        self, sample: Sample, rng: np.random.Generator, threads: Threads, progress: Progress
    ) -> list[Batch]:
        # Patterns of one window are screened together: more windows bring variety, but cost time.
        n_channels = sample.X.shape[1] if sample.X.ndim == 3 else 1
        count = round(_WINDOWS_A_ROOT * np.sqrt(self.n_candidates * n_channels))
        count = max(min(count, self.n_candidates // (2 * self._n_patterns)), 1)
        raw_share = _RAW_SHARE if self.normalise == "both" else not self.normalise
        normalised = (rng.permutation(count) + rng.random()) / count >= raw_share
        windows = self._draw_windows(sample.X, normalised.tolist(), rng)
        return draw_batches(sample, windows, self.n_candidates, rng, threads, progress)

    def _search(
        self, sample: Sample, rng: np.random.Generator, threads: Threads, progress: Progress
    ) -> None:
        batches = self._draw_batches(sample, rng, threads, progress)
        settings = self._n_patterns == 2, self.polish_steps
        winner = select_pattern(sample, batches, *settings, rng, threads, progress)
        gain, self.window_, self.patterns_, self.origins_, self.is_polished_ = winner
        n_tuned = self.patterns_.size // 2 if self.is_polished_ else 0
        self.trust_ = sample.trust(gain, self.n_candidates, n_tuned)

    def _feature(self, X: np.ndarray) -> np.ndarray:
        return best_matches(self.window_, self.patterns_, X)[0][:, 0]

    def _comparison(self) -> str:
        """Word how windows are compared, and whether the pattern is still as it was cut."""
        scale = "z-normalised" if self.window_.normalised else "raw"
        scale += " changes" if self.window_.of_changes else ""
        metric = ", Manhattan" if self.window_.metric == "manhattan" else ""
        return f"{scale}{metric}, {'tuned' if self.is_polished_ else 'cut'}"


def log_spaced(low: float, high: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw rising numbers, one from each of ``count`` equal steps on a logarithmic scale."""
    return low * (high / low) ** ((np.arange(count) + rng.random(count)) / count)


def read_range(name: str, given: Any, largest: int) -> tuple[int, int]:
    """Read a parameter that is a size, or a pair of the least and the greatest size."""
    ends = given if isinstance(given, list | tuple) else (given, given)
    if len(ends) != 2:
        raise ValueError(f"{name} is a size, or a pair (least, greatest); got {given!r}.")
    low = check_number(name, ends[0], 1, whole=True)
    return min(low, largest), min(check_number(name, ends[1], low, whole=True), largest)


def _read_window(state: dict[str, Any], row_shape: tuple[int, ...]) -> Window:
    window, is_patch = Window(**state), len(row_shape) == 3
    sizes = zip(window.shape, row_shape if is_patch else row_shape[1:], strict=True)
    window = replace(
        window, shape=tuple(saved_integer("A size", size, 1, most) for size, most in sizes)
    )
    saved_integer("The channel", window.channel, 0, 0 if is_patch else row_shape[0] - 1)
    saved_integer("The dilation", window.dilation, 1, 1 if is_patch else row_shape[1])
    flags = window.normalised, window.of_changes
    if window.metric not in METRICS or not all(isinstance(flag, bool) for flag in flags):
        raise ValueError("the window has no valid comparison")
    if window.span > row_shape[-1] or (
        is_patch and (window.of_changes or window.shape[0] != row_shape[0])
    ):
        raise ValueError("the window does not fit the rows")
    return window
