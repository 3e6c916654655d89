"""The window through which a pattern sees a series or an image."""

from dataclasses import dataclass

import numpy as np

from stumpworks_ts.distances.series import fill_and_extend
from stumpworks_ts.kernels.windows import FLAT

METRICS = ("euclidean", "manhattan")


@dataclass(frozen=True)
class Window:
    """The shape of a pattern, and how it is compared.

    Attributes
    ----------
    shape : tuple of int
        (length,) in a series; (channels, height, width) in an image.
    normalised : bool
        Whether each window is z-normalised first. A constant one becomes zeros.
    metric : {"euclidean", "manhattan"}
        The distance between a window and the pattern.
    channel, dilation : int
        In a series, the channel, and the number of time steps from one value to the next.
    of_changes : bool
        In a series, whether it holds the changes over each such step, instead of the values.
    """

    shape: tuple[int, ...]
    normalised: bool = True
    metric: str = "euclidean"
    channel: int = 0
    dilation: int = 1
    of_changes: bool = False

    @property
    def is_patch(self) -> bool:
        """Whether it looks at images."""
        return len(self.shape) == 3

    @property
    def span(self) -> int:
        """The number of time steps, or of columns, that it covers."""
        return (self.shape[-1] - 1 + self.of_changes) * self.dilation + 1

    def lay_out(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return flat rows and taps, such that ``rows[:, start + taps]`` are the windows."""
        if not self.is_patch:
            rows, step = fill_and_extend(X[:, self.channel], self.span), self.dilation
            rows = rows[:, step:] - rows[:, :-step] if self.of_changes else rows
            return rows, np.arange(self.shape[0]) * step
        # A column of NaN keeps windows from running on into the next line of pixels.
        framed = np.full((*X.shape[:3], X.shape[3] + 1), np.nan)
        framed[..., :-1] = X
        taps = np.ravel_multi_index(tuple(np.indices(self.shape)), framed.shape[1:])
        return framed.reshape(len(X), -1), np.ravel(taps)

    def offsets(self, starts: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Turn starts in the flat rows into offsets, along a new last axis. -1 stays -1."""
        places = np.divmod(starts, X.shape[3] + 1) if self.is_patch else (starts,)
        return np.where(starts[..., None] < 0, -1, np.stack(places, axis=-1))


def z_normalise(values: np.ndarray) -> np.ndarray:
    """Give the last axis a mean of 0 and a deviation of 1, or all zeros if it is constant."""
    first, size = values[..., :1], values.shape[-1]
    centred = values - first
    centred -= centred.sum(axis=-1, keepdims=True) / size
    spread = np.sqrt(np.vecdot(centred, centred)[..., None] / size)
    return centred / np.where(spread <= FLAT * np.abs(first), np.inf, spread)
