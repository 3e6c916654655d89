"""The kit's data, and the reference case, whose results are saved in references/."""

import numpy as np

from stumpworks.testing import ReferenceCase
from stumpworks_uplift.tree import UpliftTree


def data() -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Return X, y and the side data. The treatment helps where the first column is high."""
    rng = np.random.default_rng(0)
    X, treatment = rng.random((300, 2)).round(2), rng.integers(2, size=300)
    y = rng.normal(treatment * (X[:, 0] > 0.5)).round(2)
    return X, y, {"treatment": treatment}


def tree() -> ReferenceCase:
    """Return a small uplift tree."""
    X, y, side_data = data()
    return ReferenceCase(UpliftTree(significance=None), X, y, fit_params=side_data)
