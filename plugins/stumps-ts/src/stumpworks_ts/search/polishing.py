"""Polishing: gradient steps on a pattern's values, towards a higher soft gain."""

import numpy as np

from stumpworks_ts.distances.exact import Matcher
from stumpworks_ts.distances.window import z_normalise
from stumpworks_ts.search.soft_gain import SoftGain

_RATE = 0.1  # The first step, as a share of the distance to the near rows.
_NOISE = 0.3  # As a share of the pattern's deviation.
_MOMENTUM = 0.5


def polish(
    patterns: np.ndarray,
    matcher: Matcher,
    soft_gain: SoftGain,
    steps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Improve one flat pattern, or a pair whose distances are compared.

    Each step is taken from a noisy copy of the patterns, which keeps them from learning details.
    """
    window, is_pair = matcher.window, len(patterns) == 2
    distances = np.sort([matcher.match(pattern)[0] for pattern in patterns], axis=None)
    distances = distances[distances > 0]
    if not distances.size:
        return patterns
    near = distances[len(distances) // 4]
    if window.metric == "manhattan":
        near /= np.sqrt(patterns.shape[1])
    noises = _NOISE * patterns.std() * rng.standard_normal((steps, *patterns.shape))
    velocity, direction = np.zeros_like(patterns), np.empty_like(patterns)
    for step, noise in enumerate(noises):
        matches = [matcher.match(pattern) for pattern in patterns + noise]
        slopes = soft_gain.slopes(
            matches[0][0] - matches[1][0] if is_pair else matches[0][0], is_pair
        )
        for p, (distance, _, differences) in enumerate(matches):
            if window.metric == "manhattan":
                pulls, differences = slopes, np.sign(differences)
            else:
                pulls = slopes / np.fmax(distance, near / 4)
            direction[p] = (1 if p else -1) * np.einsum("i,ij", pulls, differences)
        if window.normalised:  # Normalising would undo a step along the pattern itself.
            direction -= patterns * (np.vecdot(direction, patterns)[:, None] / patterns.shape[1])
        length = np.sqrt(np.vdot(direction, direction) / len(patterns))
        velocity = _MOMENTUM * velocity + direction / (length or 1.0)
        patterns = patterns + _RATE * near * (1 - step / steps) * velocity
        patterns = z_normalise(patterns) if window.normalised else patterns
    return patterns
