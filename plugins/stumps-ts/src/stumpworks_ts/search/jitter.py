"""Data augmentation: a pattern that holds on altered copies of the rows did not win by chance."""

import numpy as np

from stumpworks_ts.distances.series import extents

_WARP = 0.02  # The usual shift in time, as a share of the length.
_OWN_NOISE = 0.5  # Added noise, as a share of the row's median second difference.
_RANGE_NOISE = 0.04  # Further noise, as a share of the row's spread,
_MOST_STEPS = 3  # but at most this many of its usual steps.
_DRIFT, _SLOW_WAVES = 0.055, 16  # Or instead a drift, of so many cosines.
_WANTED_ROWS = 120
_FEWEST_COPIES = 2
_MOST_COPIES = 6
_HARMONICS = np.arange(1, 6)
_ENOUGH_ROWS = 640


def count_copies(n_rows: int) -> int:
    """Return how many copies of each row a node gets: the fewer rows, the more."""
    wanted = min(max(-(-_WANTED_ROWS // n_rows), _FEWEST_COPIES), _MOST_COPIES)
    return max(min(wanted, _ENOUGH_ROWS // n_rows - 1), 0)


def with_copies(
    X: np.ndarray, copies: int, rng: np.random.Generator, count: int, drift: bool = False
) -> list[np.ndarray]:
    """Return ``count`` arrays: the rows, then noisy copies of them, for series with time warped.

    The noise is a row's own, plus a little of its range. With ``drift``, that second part is a
    slow wave, which leaves the fine detail of a smooth series to be seen.
    """
    arrays = [np.concatenate([X] * (1 + copies)) for _ in range(count)]
    if not copies or X.shape[-1] <= 2:
        return arrays
    own = _OWN_NOISE * _quantile(np.abs(np.diff(X, 2)), 0.5)
    spread = (_quantile(X, 0.95) - _quantile(X, 0.05)) / 3
    white = np.minimum(_RANGE_NOISE * spread, _MOST_STEPS * _quantile(np.abs(np.diff(X)), 0.75))
    level = np.nan_to_num(own if drift else own + white)
    for array in arrays:
        altered = array[len(X) :].reshape(copies, *X.shape)
        if X.ndim == 3:
            array[len(X) :] = _warp_time(array[len(X) :], rng)
        altered += rng.standard_normal(altered.shape) * level
        if drift:
            altered += _DRIFT * np.nan_to_num(spread) * _slow_waves(altered.shape, rng)
    return arrays


def _warp_time(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    time = np.arange(X.shape[2])
    waves = np.sin(np.pi * _HARMONICS[:, None] * time / time[-1]) / _HARMONICS[:, None]
    last = np.maximum(extents(X)[1] - 1, 0)[..., None]
    shifts = _WARP * np.einsum("ih,ht->it", rng.standard_normal((len(X), len(waves))), waves)
    places = np.where(time < last, np.clip(time + shifts[:, None] * last, 0, last), time)
    whole = places.astype(np.intp)
    fractions = places - whole
    whole += np.arange(0, X.size, len(time)).reshape(last.shape)
    before, after = X.take(whole), X.take(whole + (fractions > 0))
    return before + (after - before) * fractions


def _slow_waves(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw smooth noise of unit variance along the last axis."""
    angles = np.pi * np.outer(np.arange(1, _SLOW_WAVES + 1), np.linspace(0, 1, shape[-1]))
    amplitudes = rng.standard_normal((*shape[:-1], _SLOW_WAVES)) * np.sqrt(2 / _SLOW_WAVES)
    return np.einsum("...h,ht->...t", amplitudes, np.cos(angles))


def _quantile(X: np.ndarray, level: float) -> np.ndarray:
    """Return a quantile of each channel of each row. It is much quicker than ``np.nanquantile``."""
    ordered = np.sort(X.reshape(*X.shape[:2], -1))
    ranks = (level * (~np.isnan(ordered)).sum(axis=2, keepdims=True)).astype(np.intp)
    return np.take_along_axis(ordered, ranks, 2).reshape(X.shape[:2] + (1,) * (X.ndim - 2))
