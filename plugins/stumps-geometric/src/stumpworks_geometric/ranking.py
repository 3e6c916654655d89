"""An order of candidates that rounding errors do not change."""

import numpy as np


def best_first(gains: np.ndarray) -> np.ndarray:
    """Order positions by falling gain. Gains equal but for rounding keep their order."""
    top = gains.max(initial=0.0) or 1.0
    return np.rint(gains / top * -1e9).argsort(kind="stable")
