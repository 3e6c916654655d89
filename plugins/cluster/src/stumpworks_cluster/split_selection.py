"""The choice of one node's split, among the stumps fitted to its components."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import TIE, Candidate, ColumnTest, Target, TreeBuilder, ask_stumps
from stumpworks_cluster.bic import MixtureBIC
from stumpworks_cluster.principal_components import PrincipalComponents

CRITERION = "squared_error"
MAX_REFITS = 5
# A fall in the BIC, for each observation, that is not worth another refit.
_CONVERGED = 0.02


class Proposal(NamedTuple):
    """A split of a node, and the one of ``Training.stumps`` that made it."""

    split: Candidate
    stump: Any

    @property
    def explained(self) -> float:
        """The variance of its targets that the split explains."""
        return self.split.gain * self.split.trust


@dataclass(frozen=True)
class SplitSelector:
    """Splits nodes. Its attributes stand for the models' parameters."""

    n_components: int
    joint: bool
    by_bic: bool
    bic_eps: float | None

    def select(self, pca: PrincipalComponents, node: TreeBuilder) -> Candidate | None:
        """Return the best split that the BIC accepts, if any."""
        variances, scores = pca.components(self.n_components)
        if not len(variances):
            return None
        # Further axes would cost the BIC many parameters, and say little about these splits.
        mixture = MixtureBIC(pca, self.n_components + 1)
        allowed = np.inf if self.bic_eps is None else self.bic_eps * abs(mixture.whole)
        best, bar = None, np.inf
        for first in self._most_explained_first(node, variances, scores):
            proposal, bic = _refit(first, mixture, node)
            if bic - mixture.whole <= allowed and bic < bar:
                best, bar = proposal.split, bic - TIE * pca.size
                if not self.by_bic:
                    break
        return best

    def _most_explained_first(
        self, node: TreeBuilder, variances: np.ndarray, scores: np.ndarray
    ) -> Iterator[Proposal]:
        """Yield the splits, fitting a component only once its variance could put it first."""
        targets = [scores] if self.joint else list(scores[:, None])
        ceilings = [*variances[1 : len(targets)], -np.inf]
        found: list[Proposal] = []
        for y, ceiling in zip(targets, ceilings, strict=True):
            found += filter(None, (_fit(node, stump, y) for stump in node.training.stumps))
            # In single precision, so that rounding noise does not order equal splits.
            found.sort(key=lambda proposal: np.float32(-proposal.explained))
            while found and found[0].explained >= ceiling:
                yield found.pop(0)


def _fit(
    node: TreeBuilder, stump: Any, y: np.ndarray, columns: list[int] | None = None
) -> Proposal | None:
    """Fit one stump to a node's numeric targets, of the shape (targets, rows)."""
    given = node.training.target
    everyone = np.zeros((len(given.y), len(y)))
    everyone[node.rows] = y.T
    target = Target(everyone, CRITERION, (), given.weight, given.repeats)
    # The targets differ in every call, so nothing cached from them may be used again.
    only = [replace(stump, cache={}) if stump.stump else stump]
    asked = ask_stumps(node.training.derive(target=target), node.rows, node.path, columns, only)
    return next((Proposal(split, stump) for split in asked), None)


def _refit(proposal: Proposal, mixture: MixtureBIC, node: TreeBuilder) -> tuple[Proposal, float]:
    """Fit the stump again, to the side that each row resembles, while that lowers the BIC.

    A least-squares cut of a component tends to shave the edge off a cluster.
    """
    bic, resembles_left = mixture.of_split(proposal.split.left)
    for _ in range(MAX_REFITS):
        if np.array_equal(resembles_left, proposal.split.left):
            break
        test = proposal.split.test  # A test of a column keeps its column.
        columns = [test.column] if isinstance(test, ColumnTest) else None
        other = _fit(node, proposal.stump, resembles_left[None] * 1.0, columns)
        if other is None or np.array_equal(other.split.left, proposal.split.left):
            break
        other_bic, resembles_left = mixture.of_split(other.split.left)
        fall = (bic - other_bic) / mixture.pca.size
        if fall > TIE:
            proposal, bic = other, other_bic
        if fall < _CONVERGED:
            break
    return proposal, bic
