"""Slightly altered copies of a node's rows. A pattern that holds on them did not win by a quirk."""

import numpy as np

from stumpworks_ts.distances.series import extents

_BEND = 0.02  # The usual shift in time, as a share of the length.
_OWN_NOISE = 0.5  # Added noise, as a share of the row's median second difference.
_RANGE_NOISE = 0.04  # Further noise, as a share of the row's spread,
_MOST_STEPS = 3  # but at most this many of its usual steps.
_WANTED_ROWS = 120
_FEWEST_COPIES = 2
_MOST_COPIES = 6
_HARMONICS = np.arange(1, 6)
_ENOUGH_ROWS = 640


def count_copies(n_rows: int) -> int:
    """Return how many copies of each row a node gets: the fewer rows, the more."""
    wanted = min(max(-(-_WANTED_ROWS // n_rows), _FEWEST_COPIES), _MOST_COPIES)
    return max(min(wanted, _ENOUGH_ROWS // n_rows - 1), 0)


def with_copies(X: np.ndarray, copies: int, rng: np.random.Generator) -> np.ndarray:
    """Return the rows, then copies of them with noise added and, for series, time bent a little."""
    altered = np.concatenate([X] * (1 + copies))
    if copies and X.shape[-1] > 2:
        if X.ndim == 3:
            altered[len(X) :] = _bend_time(altered[len(X) :], rng)
        noise = rng.standard_normal((copies, *X.shape)) * _noise_level(X)
        altered[len(X) :] += noise.reshape(-1, *X.shape[1:])
    return altered


def _bend_time(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    time = np.arange(X.shape[2])
    waves = np.sin(np.pi * _HARMONICS[:, None] * time / time[-1]) / _HARMONICS[:, None]
    last = np.maximum(extents(X)[1] - 1, 0)[..., None]
    shifts = _BEND * np.einsum("ih,ht->it", rng.standard_normal((len(X), len(waves))), waves)
    places = np.where(time < last, np.clip(time + shifts[:, None] * last, 0, last), time)
    before, after = (
        np.take_along_axis(X, end(places).astype(np.intp), 2) for end in (np.floor, np.ceil)
    )
    return before + (after - before) * (places % 1)


def _noise_level(X: np.ndarray) -> np.ndarray:
    """Mix each row's own noise with a little of its range, unless that would drown its detail."""
    spread = (_quantile(X, 0.95) - _quantile(X, 0.05)) / 3
    step, bend = _quantile(np.abs(np.diff(X)), 0.75), _quantile(np.abs(np.diff(X, 2)), 0.5)
    return np.nan_to_num(_OWN_NOISE * bend + np.minimum(_RANGE_NOISE * spread, _MOST_STEPS * step))


def _quantile(X: np.ndarray, level: float) -> np.ndarray:
    """Return a quantile of each channel of each row. It is much quicker than ``np.nanquantile``."""
    ordered = np.sort(X.reshape(*X.shape[:2], -1))
    ranks = (level * (~np.isnan(ordered)).sum(axis=2, keepdims=True)).astype(np.intp)
    return np.take_along_axis(ordered, ranks, 2).reshape(X.shape[:2] + (1,) * (X.ndim - 2))
