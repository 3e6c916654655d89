"""A target and its limits, as the kernels take them."""

import numpy as np

from stumpworks.base.target import UNLIMITED, Limits, Target
from stumpworks.engine.kernels.layout import SPEC, Record


def kernel_spec(target: Target, limits: Limits, large_node: int = UNLIMITED) -> Record:
    """Pack a problem's scalars into the record that kernels take."""
    fields = (
        target.family,
        target.n_slots,
        bool(target.n_classes),
        target.l2,
        min(limits.max_depth, UNLIMITED),
        min(limits.max_leaf_nodes, UNLIMITED),
        limits.max_features,
        limits.least_rows_to_split,
        limits.min_samples_leaf,
        limits.least_leaf_weight,
        limits.min_impurity_decrease * target.total_weight * target.loss_per_impurity,
        large_node,
    )
    return np.array([fields], SPEC)[0]
