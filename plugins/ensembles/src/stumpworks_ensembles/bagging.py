"""Growing a forest's members, on threads, processes or a cluster."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from stumpworks.engine import Nursery
from stumpworks.toolkit import Training, Tree
from stumpworks_ensembles.base import take_data
from stumpworks_ensembles.sampling import Urn

_TASKS_PER_WORKER = 6
# On a smaller table a tree is mostly Python, and workers only wait for each other.
_CELLS_WORTH_WORKERS = 10_000


@dataclass(frozen=True)
class Bootstrap:
    """How each member's rows are drawn."""

    urn: Urn
    size: int

    def rows(self, seed: int) -> np.ndarray:
        """Return the rows of the member with this seed, repeats included."""
        return self.urn.draw(seed, self.size)


class Member(NamedTuple):
    """A tree and, if asked for, the rows that it did not see and their leaves."""

    tree: Tree
    unseen: np.ndarray | None = None
    leaves: np.ndarray | None = None


def grow_members(
    training: Training,
    bootstrap: Bootstrap | None,
    seeds: np.ndarray,
    out_of_bag: bool,
    n_jobs: int | None,
) -> list[Member]:
    """Grow one member for each seed, on joblib's active backend; by default on threads."""
    if bootstrap:  # The least weight of a leaf is a share of the sample's.
        least = training.limits.min_weight_leaf * bootstrap.size / len(bootstrap.urn.rows)
        training = replace(training, limits=replace(training.limits, min_weight_leaf=least))
    nursery = Nursery(training)
    if training.axis_only and training.flat.size < _CELLS_WORTH_WORKERS:
        n_jobs = 1
    batches = np.array_split(seeds, min(len(seeds), _TASKS_PER_WORKER * effective_n_jobs(n_jobs)))
    tasks = (delayed(_grow_batch)(nursery, bootstrap, batch, out_of_bag) for batch in batches)
    return [member for batch in Parallel(n_jobs, prefer="threads")(tasks) for member in batch]


def out_of_bag_values(members: list[Member], n_rows: int) -> np.ndarray:
    """Average, for each row, the members that did not see it; NaN if every member did."""
    sums, counts = np.zeros((n_rows, members[0].tree.value.shape[1])), np.zeros((n_rows, 1))
    for tree, unseen, leaves in members:
        if unseen is not None:
            rows = np.flatnonzero(unseen)
            sums[rows] += tree.value[leaves]
            counts[rows] += 1
    return sums / np.where(counts, counts, np.nan)


def _grow_batch(
    nursery: Nursery, bootstrap: Bootstrap | None, seeds: np.ndarray, out_of_bag: bool
) -> list[Member]:
    training, members = nursery.training, []
    for seed in seeds.tolist():
        weight = bootstrap.urn.weigh(bootstrap.rows(seed)) if bootstrap else training.target.weight
        tree = nursery.grow(replace(training.target, weight=weight), seed)
        if out_of_bag and weight is not None and (unseen := weight == 0).any():
            leaves = tree.apply(take_data(training.data, unseen), training.schema)
            members.append(Member(tree, unseen, leaves.astype(np.int32)))
        else:
            members.append(Member(tree))
    return members
