"""Polishing: gradient steps on a pattern's values, towards a higher soft gain.

Grabocka, Schilling, Wistuba and Schmidt-Thieme, "Learning time-series shapelets", 2014.
"""

import numpy as np

from stumpworks_ts.distances.exact import Matcher
from stumpworks_ts.kernels.polishing import ascend
from stumpworks_ts.search.soft_gain import SoftGain


def polish(
    patterns: np.ndarray,
    matcher: Matcher,
    soft_gain: SoftGain,
    steps: int,
    rng: np.random.Generator,
    weight: float = 1.0,
    rest: np.ndarray | float = 0.0,
    noise: float = 0.3,
) -> np.ndarray:
    """Improve one flat pattern, or a pair whose distances are compared.

    The feature is ``rest`` plus ``weight`` times the distance, or the pair's difference. Each step
    is taken from the patterns plus ``noise`` times their deviation, against overfitting.
    """
    distances = np.sort([matcher.match(pattern)[0] for pattern in patterns], axis=None)
    distances = distances[distances > 0]
    if not distances.size:
        return patterns
    near = distances[len(distances) // 4]
    if matcher.window.metric == "manhattan":
        near /= np.sqrt(patterns.shape[1])
    noises = noise * patterns.std() * rng.standard_normal((steps, *patterns.shape))
    targets = soft_gain.slots, soft_gain.amounts, soft_gain.totals
    feature = rest + np.zeros(matcher.n_rows), np.array([weight, -weight])
    room, polished = matcher.outputs(len(patterns)), patterns.copy()
    ascend(matcher.inputs, room, targets, soft_gain.least_share, *feature, near, noises, polished)
    return polished
