"""The distance to a short pattern, wherever in the series it matches best."""

from typing import Any

import numpy as np

from stumpworks.toolkit import Distance, SeriesFeature
from stumpworks_ts.distances.series import extents
from stumpworks_ts.distances.window import Window
from stumpworks_ts.transformers.patterns import PatternTransformer, log_spaced, read_range

_CHANGES_SHARE = 0.5
_LEAST_SPAN = 6
_FEWEST_VALUES = 8
_MOST_VALUES = 40


class ShapeletTransformer(PatternTransformer):
    """The distance from a shapelet to the nearest window of one channel.

    Parameters
    ----------
    n_candidates : int
        How many shapelets each node cuts from its series and scores.
    span : int or (int, int), optional
        How many time steps a shapelet covers, or the least and the most. By default from 6 to the
        whole series. It never exceeds the longest series of the node.
    dilate : bool
        Whether a long shapelet skips time steps, so as to hold about 8 to 40 values.
    changes : bool
        Whether half of the candidates compare the changes from each value to the next.
    normalise : bool or "both"
        Whether windows are z-normalised. With "both", a quarter of the candidates are raw.
    metric : {"euclidean", "manhattan"}
        The distance between a window and the shapelet.
    polish_steps : int
        The gradient steps that improve the best candidates. With 0, the shapelet stays a stretch
        of a training series, and the search is much quicker.
    max_rows : int
        A larger node scores its candidates on a sample of this size. The threshold is always
        chosen on all of its rows.
    random_state : int, optional
        By default, the node's seed.

    References
    ----------
    Ye and Keogh, "Time series shapelets: a new primitive for data mining", 2009.
    Guillaume, Vrain and Elloumi, "Random dilated shapelet transform", 2022.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> X, y = np.random.default_rng(0).normal(size=(60, 1, 30)), np.arange(60) % 2
    >>> X[y == 1, :, 10:18] += [3, 6, 6, 3, -3, -6, -6, -3]
    >>> stump = Stump(ShapeletTransformer(200, span=8))
    >>> tree = RuleTreeClassifier(base_stumps=stump, random_state=0).fit(X[:40], y[:40])
    >>> tree.score(X[40:], y[40:]) >= 0.9
    True
    """

    def __init__(
        self,
        n_candidates: int = 2000,
        *,
        span: int | tuple[int, int] | None = None,
        dilate: bool = True,
        changes: bool = False,
        normalise: bool | str = "both",
        metric: str = "euclidean",
        polish_steps: int = 40,
        max_rows: int = 512,
        random_state: Any = None,
    ) -> None:
        self.n_candidates = n_candidates
        self.span = span
        self.dilate = dilate
        self.changes = changes
        self.normalise = normalise
        self.metric = metric
        self.polish_steps = polish_steps
        self.max_rows = max_rows
        self.random_state = random_state

    def series_feature(self, feature: int) -> SeriesFeature:
        """Describe the distance."""
        return SeriesFeature(((1.0, self._distance(0)),))

    def _distance(self, position: int) -> Distance:
        window, values = self.window_, tuple(self.patterns_[position].tolist())
        comparison = window.normalised, window.metric, window.of_changes
        return Distance(values, window.channel, window.dilation, *comparison)

    def _draw_windows(
        self, X: np.ndarray, normalised: list[bool], rng: np.random.Generator
    ) -> list[Window]:
        count, (starts, stops) = len(normalised), extents(X)
        longest = max(int((stops - starts).max()), 1)
        given = (min(_LEAST_SPAN, longest // 2 + 1), longest) if self.span is None else self.span
        low, high = read_range("span", given, longest)
        spans = log_spaced(low, high + 1, count, rng).astype(int)
        sizes = rng.permutation(log_spaced(_FEWEST_VALUES, _MOST_VALUES, count, rng))
        dilations = np.maximum(np.rint(spans / sizes).astype(int) * bool(self.dilate), 1)
        channels = np.resize(rng.permutation(X.shape[1]), count)
        sizes = (spans - 1) // dilations + 1
        of_changes = (rng.random(count) < _CHANGES_SHARE) & (sizes > 3) & bool(self.changes)
        columns = (column.tolist() for column in (sizes, channels, dilations, of_changes))
        return [
            Window((size - changes,), scaled, self.metric, channel, dilation, changes)
            for scaled, size, channel, dilation, changes in zip(normalised, *columns, strict=True)
        ]

    def _name(self, origin: list[int]) -> str:
        window, (row, start) = self.window_, origin
        channel = self.wording_.series.channel_name(window.channel)
        size = self.wording_.size(window.shape[0] + window.of_changes, window.dilation)
        place = self.wording_.place(row, start, start + window.span - 1)
        return f"shapelet({channel}, {size}, {self._comparison()} from {place})"
