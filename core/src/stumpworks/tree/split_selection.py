"""The contest among stumps for one node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stumpworks.base.calling import call_fit, seeded_clone
from stumpworks.base.context import NodeContext
from stumpworks.base.stump import BaseStump
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.engine.search import partition_gain
from stumpworks.errors import NoSplitFoundWarning
from stumpworks.tree.tree import PlacedStump


class Proposal(NamedTuple):
    """A stump fitted at a node: which of the node's rows go left, and the tree's own gain."""

    placed: PlacedStump
    left: np.ndarray
    gain: float
    trust: float


@dataclass(frozen=True)
class Entrant:
    """A stump that competes for nodes, on one data type. A stump of None is ``axis``."""

    stump: BaseStump | None = None
    data_type: str = DATA_TYPE_TABULAR
    weight: float = 1.0
    cache: dict[Any, Any] = field(default_factory=dict)

    def propose(self, context: NodeContext, y: np.ndarray, weight: Any) -> Proposal | None:
        """Fit a copy of the stump, given the targets and weights of all the rows."""
        assert self.stump is not None
        placed = PlacedStump(seeded_clone(self.stump, context.seed), self.data_type)
        arguments = {"data_type": self.data_type, "cache": self.cache, "context": context}
        try:
            call_fit(placed.stump, context.data[self.data_type], y, context.rows, weight, arguments)
            left = placed.goes_left(context.data, context.rows)
        except NoSplitFoundWarning:
            return None
        except Exception as error:
            _add_place(error, f"while fitting {self.stump!r} at node {context.node_id}")
            raise
        gain = partition_gain(left, context.target, context.limits)
        return Proposal(placed, left, gain, placed.stump.trust_) if gain > -np.inf else None


def in_random_order(entrants: Sequence[Entrant], seed: int) -> Iterator[Entrant]:
    """Yield the entrants as drawn by weight, without replacement."""
    weights = np.array([entrant.weight for entrant in entrants])
    arrivals = np.random.default_rng([seed, 1]).exponential(1 / weights)
    return (entrants[i] for i in np.argsort(arrivals))


def _add_place(error: Exception, place: str) -> None:
    """Name the stump and the node, and keep the error's type."""
    if len(error.args) == 1 and str(error) == error.args[0]:
        error.args = (f"{error} ({place})",)
    else:
        error.add_note(place)
