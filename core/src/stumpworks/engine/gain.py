"""The built-in criteria's gain, for plugins whose own kernels sweep thresholds."""

from typing import NamedTuple, Self

import numpy as np

from stumpworks.base.target import Target
from stumpworks.engine.kernels.compiling import inlined
from stumpworks.engine.kernels.gain import split_gain


class NodeCriterion(NamedTuple):
    """What `deviation_gain` needs of a node. The kernels read it as their spec and node records."""

    weight: float
    n_slots: int
    family: int
    one_hot: bool
    l2: float = 0.0
    lower: float = -np.inf
    upper: float = np.inf

    @classmethod
    def of(cls, target: Target) -> Self:
        """Describe a node's rows. Absolute error has no gain from sums."""
        return cls(
            float(target.total_weight), target.n_slots, target.family, bool(target.n_classes)
        )


@inlined
def deviation_gain(
    deviations: np.ndarray, weight_left: float, means: np.ndarray, node: NodeCriterion
) -> float:
    """Return a split's fall in loss, or ``-inf`` for a Poisson mean of zero. Only kernels call it.

    Parameters
    ----------
    deviations : ndarray of shape (slots,)
        For each class indicator or numeric target, the left rows' weighted sum less
        ``weight_left`` times the node's mean.
    weight_left : float
        The weight of the left rows.
    means : ndarray of shape (slots,)
        The node's means.
    node : NodeCriterion
        The node.
    """
    return split_gain(deviations, weight_left, 0, means, node, node)
