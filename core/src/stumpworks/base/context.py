"""What the tree can tell a component about the node where it is fitted."""

from dataclasses import dataclass, field

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.data.column import Column
from stumpworks.data.recordings import SeriesFormat


@dataclass(frozen=True)
class NodeContext:
    """The optional ``context`` argument of ``fit``. A fitted component must not keep it.

    Attributes
    ----------
    target : Target
        The targets and weights of the node's rows, with the tree's task and criterion.
    limits : Limits
        The tree's limits. A split that leaves a side too small is discarded.
    data : dict
        Every encoded input of all the training rows, by data type.
    columns : tuple of Column
        The name, kind and levels of each column of the table.
    rows : ndarray
        The node's rows in `data`.
    node_id : str
        The node's path: "R" for the root, then "l" or "r" for each step.
    seed : int
        The node's seed.
    n_threads : int
        How many threads a component may use. Its result must not depend on that.
    series : SeriesFormat
        The names of the series' channels, their sampling interval, and each row's recording.
    """

    target: Target
    limits: Limits
    data: dict[str, np.ndarray]
    columns: tuple[Column, ...]
    rows: np.ndarray
    node_id: str = "R"
    seed: int = 0
    n_threads: int = 1
    series: SeriesFormat = field(default_factory=SeriesFormat)
