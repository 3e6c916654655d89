"""Cutting candidate patterns out of a node's rows, and keeping the few that split it best."""

from typing import NamedTuple

import numpy as np

from stumpworks_ts.distances.screening import screen
from stumpworks_ts.distances.series import extents
from stumpworks_ts.distances.window import Window, z_normalise
from stumpworks_ts.search.sample import Sample
from stumpworks_ts.search.soft_gain import SoftGain

_OWN_SHARE = 0.9
_KEPT_A_WINDOW = 3
_PARTNERS = 8


class Candidate(NamedTuple):
    """One flat pattern or a pair, each with its origin: a training row, and the offsets in it."""

    gain: float
    window: Window
    patterns: np.ndarray
    origins: np.ndarray
    is_polished: bool = False


class Batch(NamedTuple):
    """The flat patterns of one window, their origins, and their (patterns, rows) distances."""

    window: Window
    patterns: np.ndarray
    origins: np.ndarray
    distances: np.ndarray


def draw_batch(sample: Sample, window: Window, count: int, rng: np.random.Generator) -> Batch:
    """Cut up to ``count`` patterns of one window from the rows, and screen them."""
    rows, taps = window.lay_out(sample.X)
    origins = sample.origins(count, rng)
    starts = _draw_starts(window, sample.X, rows, origins, taps, rng)
    patterns = rows[origins[:, None], np.minimum(starts[:, None] + taps, rows.shape[1] - 1)]
    if (gaps := np.isnan(patterns)).any():
        whole = ~gaps.any(axis=1)
        origins, starts, patterns = origins[whole], starts[whole], patterns[whole]
    places = np.column_stack([sample.rows[origins], window.offsets(starts, sample.X)])
    if not len(patterns):
        return Batch(window, patterns, places, np.empty((0, len(rows))))
    patterns = z_normalise(patterns) if window.normalised else patterns
    distances = without_own_match(screen(window, rows, taps, patterns), origins)
    return Batch(window, patterns, places, distances)


def best_candidates(batch: Batch, soft_gain: SoftGain, in_pairs: bool) -> list[Candidate]:
    """Return the best few patterns of a batch, or the best few pairs."""
    window, patterns, origins, distances = batch
    members = np.arange(len(patterns))[:, None]
    if in_pairs:
        members = pairs(len(patterns), _PARTNERS)
        distances = distances[members[:, 0]] - distances[members[:, 1]]
    gains = soft_gain.gains(distances, at_zero=in_pairs)
    return [
        Candidate(gains[i], window, patterns[members[i]], origins[members[i]])
        for i in np.argsort(-gains, kind="stable")[:_KEPT_A_WINDOW].tolist()
        if gains[i] > 0
    ]


def without_own_match(distances: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Move each pattern's own row next to the nearest other: its distance of 0 proves nothing."""
    own = np.arange(len(origins)), origins
    distances[own] = np.nan
    distances[own] = _OWN_SHARE * np.fmax(np.fmin.reduce(distances, axis=1), 0.0)
    return distances


def pairs(count: int, partners: int) -> np.ndarray:
    """Pair each of ``count`` items with up to ``partners`` of those that follow it."""
    first = np.repeat(np.arange(count), partners)
    both = np.column_stack([first, first + 1 + np.arange(len(first)) % partners])
    return both[both[:, 1] < count]


def _draw_starts(
    window: Window,
    X: np.ndarray,
    rows: np.ndarray,
    origins: np.ndarray,
    taps: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    if window.is_patch:
        room = np.subtract(X.shape[2:], window.shape[1:]) + 1
        return rng.integers(room, size=(len(origins), 2)) @ [X.shape[3] + 1, 1]
    starts, stops = extents(rows[origins])
    return rng.integers(starts, np.maximum(stops - 1 - taps[-1], starts) + 1)
