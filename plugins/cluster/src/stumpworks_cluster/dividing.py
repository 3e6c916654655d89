"""The choice of one node's split, among the stumps fitted to its components."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stumpworks.toolkit import TIE
from stumpworks_cluster.evidence import Evidence
from stumpworks_cluster.fitting import Division, Site
from stumpworks_cluster.principal_components import Cloud

MAX_REFITS = 5
# A fall in the BIC, for each observation, that is not worth another refit.
_SETTLED = 0.02


@dataclass(frozen=True)
class Divider:
    """Splits nodes. Its attributes stand for the models' parameters."""

    n_components: int
    joint: bool
    by_bic: bool
    bic_eps: float | None

    def divide(self, cloud: Cloud, site: Site) -> Division | None:
        """Return the best split that the BIC accepts, if any."""
        variances, scores = cloud.components(self.n_components)
        if not len(variances):
            return None
        # Further axes would cost the BIC many parameters, and say little about these splits.
        evidence = Evidence(cloud, self.n_components + 1)
        allowed = np.inf if self.bic_eps is None else self.bic_eps * abs(evidence.whole)
        best, bar = None, np.inf
        for first in self._most_explained_first(site, variances, scores):
            division, bic = _settle(first, evidence, site)
            if bic - evidence.whole <= allowed and bic < bar:
                best, bar = division, bic - TIE * cloud.size
                if not self.by_bic:
                    break
        return best

    def _most_explained_first(
        self, site: Site, variances: np.ndarray, scores: np.ndarray
    ) -> Iterator[Division]:
        """Yield the splits, fitting a component only once its variance could put it first."""
        targets = [scores] if self.joint else list(scores[:, None])
        ceilings = [*variances[1 : len(targets)], -np.inf]
        found: list[Division] = []
        for y, ceiling in zip(targets, ceilings, strict=True):
            found += filter(None, (site.fit(entrant, y) for entrant in site.training.entrants))
            # In single precision, so that rounding noise does not order equal splits.
            found.sort(key=lambda division: np.float32(-division.explained))
            while found and found[0].explained >= ceiling:
                yield found.pop(0)


def _settle(division: Division, evidence: Evidence, site: Site) -> tuple[Division, float]:
    """Fit the stump again, to the side that each row resembles, while that lowers the BIC.

    A least-squares cut of a component tends to shave the edge off a cluster.
    """
    bic, resembles_left = evidence.of_split(division.left)
    for _ in range(MAX_REFITS):
        if np.array_equal(resembles_left, division.left):
            break
        other = site.refit(division, resembles_left[None] * 1.0)
        if other is None or np.array_equal(other.left, division.left):
            break
        other_bic, resembles_left = evidence.of_split(other.left)
        fall = (bic - other_bic) / evidence.cloud.size
        if fall > TIE:
            division, bic = other, other_bic
        if fall < _SETTLED:
            break
    return division, bic
