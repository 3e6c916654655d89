"""What all the transformers share: each searches a sample of the node, and keeps one feature."""

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np

from stumpworks import DATA_TYPE_TS, BaseTransformer
from stumpworks.toolkit import NodeContext, SeriesFormat, Threads, check_number, read_seed
from stumpworks_ts.search.progress import Progress
from stumpworks_ts.search.sample import Sample
from stumpworks_ts.transformers.wording import Wording

MAX_CANDIDATES = 10**6
MAX_LENGTH = 2**22
MAX_MAGNITUDE = 1e100  # Sums of squares must stay finite.
_MAX_ROW_VALUES = 2**30
_VALUES_WORTH_THREADS = 2**13


class SearchingTransformer(BaseTransformer):
    """A transformer that draws candidates within a budget, and keeps only the winner.

    Attributes
    ----------
    shape_ : tuple of int
        The shape of one training row.
    wording_ : Wording
        The channels' names, the sampling interval and the cited recordings, where known.
    """

    supported_data_types: tuple[str, ...] = (DATA_TYPE_TS,)
    n_candidates: int
    max_rows: int
    random_state: Any
    shape_: tuple[int, ...]
    wording_ = Wording()

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: np.ndarray,
        idx: np.ndarray | None = None,
        cache: dict[Any, Any] | None = None,
        sample_weight: np.ndarray | None = None,
        context: NodeContext | None = None,
    ) -> Self:
        """Find the feature that splits the node best. See `BaseTransformer.fit`."""
        check_number("n_candidates", self.n_candidates, 1, MAX_CANDIDATES, whole=True)
        check_number("max_rows", self.max_rows, 2, whole=True)
        self._check_parameters()
        X, rng = self._with_channels(X), np.random.default_rng(read_seed(self.random_state))
        sample = Sample.draw(X, y, idx, sample_weight, context, self.max_rows, rng)
        _check_magnitude(sample.X)
        self.shape_ = X.shape[1:]
        progress = ({} if cache is None else cache).setdefault(Progress, Progress())
        progress.open_node(len(X if idx is None else idx))
        n_threads = context.n_threads if context and sample.X.size >= _VALUES_WORTH_THREADS else 1
        try:
            with Threads(n_threads) as threads:
                self._search(sample, rng, threads, progress)
        finally:
            progress.close_node()
        if context and X.ndim == 3:
            self._learn_wording(context.series, X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the feature, as a matrix of one column."""
        return self._feature(self._checked(X))[:, None]

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise if a parameter of the subclass is invalid."""

    @abstractmethod
    def _search(
        self, sample: Sample, rng: np.random.Generator, threads: Threads, progress: Progress
    ) -> None:
        """Set the fitted attributes, or raise `NoSplitFoundWarning`."""

    @abstractmethod
    def _feature(self, X: np.ndarray) -> np.ndarray:
        """Return the feature of checked rows."""

    def _learn_wording(self, series: SeriesFormat, X: np.ndarray) -> None:
        self.wording_ = Wording.learn(series, X, self._cited_rows())

    def _cited_rows(self) -> list[int]:
        """Return the training rows that the rule names."""
        return []

    @property
    def _n_axes(self) -> int:
        return 3 if DATA_TYPE_TS in self.supported_data_types else 4

    def _with_channels(self, X: np.ndarray) -> np.ndarray:
        X = np.asarray(X, np.float64)
        X = X[:, None] if X.ndim == self._n_axes - 1 else X
        if X.ndim != self._n_axes or not all(X.shape[1:]):
            axes = "length" if self._n_axes == 3 else "height, width"
            raise ValueError(
                f"Expected the axes (rows, channels, {axes}); got the shape {X.shape}."
            )
        if X.shape[-1] > MAX_LENGTH:
            raise ValueError(
                f"A series may have at most {MAX_LENGTH:,} values; got {X.shape[-1]:,}."
            )
        return X

    def _checked(self, X: np.ndarray) -> np.ndarray:
        X = self._with_channels(X)
        fixed = 1 if X.ndim == 3 else 3  # A series may have any length.
        if X.shape[1 : 1 + fixed] != self.shape_[:fixed]:
            raise ValueError(
                f"{type(self).__name__} was fitted on rows of the shape {self.shape_}, channels "
                f"first, but was given rows of the shape {X.shape[1:]}."
            )
        _check_magnitude(X)
        return X

    def _input_state(self) -> dict[str, Any]:
        return {"shape": list(self.shape_)} | self.wording_.get_state()

    def _restore_input(self, state: dict[str, Any]) -> None:
        shape = state["shape"]
        if len(shape) != self._n_axes - 1:
            raise ValueError(f"{type(self).__name__} has a shape with the wrong number of axes")
        self.shape_ = tuple(saved_integer("A size", size, 1, MAX_LENGTH) for size in shape)
        saved_integer("The size of a row", math.prod(self.shape_), 1, _MAX_ROW_VALUES)
        self.wording_ = Wording.from_state(state, self.shape_[0])


def saved_integer(name: str, value: Any, low: int, high: float) -> int:
    """Return an integer of a saved state, or raise if it is none or is out of range."""
    return int(check_number(name, value, low, high, whole=True))


def saved_pattern(values: Any, n_axes: int) -> np.ndarray:
    """Return the values of a saved pattern, or raise if they are unsound."""
    if not (
        isinstance(values, np.ndarray)
        and values.dtype == np.float64
        and values.ndim == n_axes
        and values.size
        and (np.abs(values) <= 10 * MAX_MAGNITUDE).all()
    ):
        raise ValueError(f"a pattern must be an array of finite numbers with {n_axes} axes")
    return np.array(values, order="C")


def _check_magnitude(X: np.ndarray) -> None:
    highest, lowest = (end.reduce(X, axis=None, initial=0.0) for end in (np.fmax, np.fmin))
    if max(highest, -lowest) > MAX_MAGNITUDE:
        raise ValueError(f"Values beyond {MAX_MAGNITUDE:g} are too large to compare. Rescale them.")
