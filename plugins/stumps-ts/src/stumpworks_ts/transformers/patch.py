"""The distance to a small picture, wherever in the image it matches best."""

from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_IMAGE
from stumpworks_ts.distances.window import Window
from stumpworks_ts.transformers.patterns import PatternTransformer, log_spaced, read_range


class PatchTransformer(PatternTransformer):
    """The distance from a patch to the nearest window of an image, over all of its channels.

    Parameters
    ----------
    n_candidates : int
        How many patches each node cuts from its images and scores.
    size : int or (int, int)
        The height and width of a patch, or the least and the most. They never exceed the image's.
    normalise, metric, polish_steps, max_rows, random_state
        See `ShapeletTransformer`.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> X, y = np.random.default_rng(0).normal(size=(60, 8, 8)), np.arange(60) % 2
    >>> X[y == 1, 2:6, 2:6] += 8 * np.eye(4)
    >>> stump = Stump(PatchTransformer(100, size=4))
    >>> tree = RuleTreeClassifier(base_stumps=stump, random_state=0).fit(X[:40], y[:40])
    >>> tree.score(X[40:], y[40:]) >= 0.9
    True
    """

    supported_data_types = (DATA_TYPE_IMAGE,)

    def __init__(
        self,
        n_candidates: int = 500,
        *,
        size: int | tuple[int, int] = (3, 12),
        normalise: bool | str = "both",
        metric: str = "euclidean",
        polish_steps: int = 40,
        max_rows: int = 512,
        random_state: Any = None,
    ) -> None:
        self.n_candidates = n_candidates
        self.size = size
        self.normalise = normalise
        self.metric = metric
        self.polish_steps = polish_steps
        self.max_rows = max_rows
        self.random_state = random_state

    def _draw_windows(
        self, X: np.ndarray, normalised: list[bool], rng: np.random.Generator
    ) -> list[Window]:
        heights, widths = (
            rng.permutation(log_spaced(low, high + 1, len(normalised), rng)).astype(int).tolist()
            for low, high in (read_range("size", self.size, side) for side in X.shape[2:])
        )
        return [
            Window((X.shape[1], height, width), scaled, self.metric)
            for height, width, scaled in zip(heights, widths, normalised, strict=True)
        ]

    def _name(self, origin: list[int]) -> str:
        (channels, height, width), (row, top, left) = self.window_.shape, origin
        depth = f", {channels} channels" if channels > 1 else ""
        place = f"from row {row} at y={top}, x={left}"
        return f"patch({height}x{width}{depth}, {self._comparison()} {place})"
