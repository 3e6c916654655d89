"""The kit's data, and the reference case, whose results are saved in references/."""

import numpy as np

from stumpworks.testing import ReferenceCase
from stumpworks_survival.tree import SurvivalTree


def data() -> tuple[np.ndarray, np.ndarray]:
    """Return X and y. Times are shorter where the first column is high."""
    rng = np.random.default_rng(0)
    X = rng.random((100, 3)).round(2)
    time, end = rng.exponential(np.where(X[:, 0] > 0.5, 5, 10)), rng.uniform(0, 30, 100)
    return X, np.column_stack([np.ceil(np.minimum(time, end)), time <= end])


def tree() -> ReferenceCase:
    """Return a small survival tree."""
    return ReferenceCase(SurvivalTree(max_depth=2, significance=None), *data())
