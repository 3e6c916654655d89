"""Distances to many patterns at once, for ranking them: by matrix products, or by FFTs.

A window's score is ``window @ pattern - window @ window / 2``, which is highest for the nearest.
Normalised windows are compared in single precision, and raw ones in double.
"""

import numpy as np
from scipy import fft

from stumpworks_ts.distances.blas import single_threaded_blas
from stumpworks_ts.distances.window import Window
from stumpworks_ts.kernels.scores import highest_scores, lowest_manhattan
from stumpworks_ts.kernels.windows import FAR, fill_windows, window_moments

_BLOCK_VALUES = 2**16  # Keeps a block of windows and its scores in the processor's cache.
_VECTOR = 16  # Patterns come in multiples of this, which fill the vector registers.
_FFT_COST = 24  # An FFT takes as long as this many multiplications, times n log2(n).
_MAX_FFT_RANGE = (
    100  # An FFT's rounding would hide a window whose spread is this much below its row's.
)


def screen(window: Window, rows: np.ndarray, taps: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """Return (patterns, rows) distances, for rows and taps from `Window.lay_out`.

    The patterns are flat, and normalised if the window is. A row without a complete window gets
    NaN.
    """
    if window.normalised:
        unit, patterns = 1.0, patterns.astype(np.float32)
    else:
        level = patterns.mean()
        unit = np.fmax.reduce(np.abs(rows - level), axis=None, initial=np.ptp(patterns)) or 1.0
        rows, patterns = (rows - level) / unit, (patterns - level) / unit
    length, products = rows.shape[1], (rows.shape[1] - taps[-1]) * len(taps)
    by_fft = window.metric == "euclidean" and products > _FFT_COST * length * np.log2(length)
    with single_threaded_blas():
        scores = (_by_fft if by_fft else _by_windows)(window, rows, taps, patterns)
    scores = np.where(scores.T < -FAR / 2, np.nan, scores.T).astype(np.float64, order="C")
    if window.metric == "manhattan":
        return -unit * scores
    return unit * np.sqrt(np.maximum(np.vecdot(patterns, patterns)[:, None] - 2 * scores, 0))


def _by_windows(
    window: Window, rows: np.ndarray, taps: np.ndarray, patterns: np.ndarray
) -> np.ndarray:
    """Return (rows, patterns) scores; for the Manhattan metric, negated distances."""
    width = -(-len(patterns) // _VECTOR) * _VECTOR
    best = np.full((len(rows), width), -FAR, patterns.dtype)
    factors = np.ones((len(taps) + 1, width), patterns.dtype)
    factors[:-1, : len(patterns)] = patterns.T
    room = max(_BLOCK_VALUES // max(factors.shape), 256)
    n_windows = rows.shape[1] - taps[-1]
    n_rows, work = max(room // n_windows, 1), np.empty((3, room))
    for first in range(0, len(rows), n_rows):
        out = best[first : first + n_rows]
        for start in range(0, n_windows, room):
            block = rows[first : first + n_rows, start : start + room + taps[-1]].copy()
            windows = np.empty((len(factors), len(out) * (block.shape[1] - taps[-1])), best.dtype)
            fill_windows(block, taps, window.normalised, work, windows)
            if window.metric == "manhattan":
                lowest_manhattan(windows, patterns, np.empty_like(windows[0]), out)
            else:
                highest_scores((windows.T @ factors).reshape(len(out), -1, width), out)
    return best[:, : len(patterns)]


def _by_fft(window: Window, rows: np.ndarray, taps: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """Return (rows, patterns) scores."""
    dtype, size = patterns.dtype, fft.next_fast_len(rows.shape[1], real=True)
    means, scales = np.empty((2, len(rows), rows.shape[1] - taps[-1]))
    window_moments(rows, taps, means, scales)
    complete, present = ~np.isnan(means), ~np.isnan(rows)
    values = np.where(present, rows, 0.0)
    if window.normalised:
        counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
        values = present * (values - values.sum(axis=1, keepdims=True) / counts)
        spread = np.sqrt(np.vecdot(values, values)[:, None] / counts)
        values /= np.where(spread > 0, spread, 1.0)
        factors, energies = np.where(complete, scales * spread, 0.0), 1.0 * (scales > 0)
    else:
        variances = np.divide(1, scales**2, out=np.zeros_like(scales), where=scales > 0)
        factors, energies = 1.0 * complete, variances + (rows[:, : means.shape[1]] + means) ** 2
    terms = np.where(complete, -0.5 * len(taps) * energies, -FAR).astype(dtype)
    uneven = factors.max(axis=1) > _MAX_FFT_RANGE

    best = np.empty((len(rows), len(patterns)), dtype)
    best[uneven] = _by_windows(window, rows[uneven], taps, patterns)
    spectra, step = fft.rfft(values.astype(dtype), size), max(_BLOCK_VALUES // size, 16)
    for first in range(0, len(patterns), step):
        block = slice(first, first + step)
        spread_out = np.zeros((len(patterns[block]), size), dtype)
        spread_out[:, taps] = patterns[block]
        filters = fft.rfft(spread_out).conj()
        for i in np.flatnonzero(~uneven):
            products = fft.irfft(filters * spectra[i], size, overwrite_x=True)[:, : terms.shape[1]]
            products *= factors[i].astype(dtype)
            products += terms[i]
            best[i, block] = products.max(axis=1)
    return best
