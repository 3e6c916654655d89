"""Growing a forest's members, on threads, processes or a cluster."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from stumpworks.toolkit import Training, Tree, TreeFactory, check_number
from stumpworks_ensembles.base import take_data
from stumpworks_ensembles.sampling import Urn, first_copies

_TASKS_PER_WORKER = 6
# On a smaller table a tree is mostly Python, and workers only wait for each other.
_CELLS_WORTH_WORKERS = 10_000


@dataclass(frozen=True)
class Bootstrap:
    """How each member's rows are drawn."""

    urn: Urn
    size: int

    @classmethod
    def of(cls, training: Training, max_samples: int | float | None) -> Self:
        """Read a forest's ``max_samples``: a count, a fraction, or None for all."""
        urn, size = Urn(training), 1.0 if max_samples is None else max_samples
        if isinstance(size, float | np.floating):
            size = max(1, round(check_number("max_samples", size, 1e-12, 1) * len(urn.rows)))
        return cls(urn, check_number("max_samples", size, 1, len(urn.rows), whole=True))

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
    # Copies of one row must not fill a leaf, which would then show their target.
    pools_copies = training.limits.min_samples_leaf > 1 and not training.target.n_classes
    job = TreeFactory(training), bootstrap, first_copies(training) if pools_copies else None
    if training.axis_only and training.flat.size < _CELLS_WORTH_WORKERS:
        n_jobs = 1
    batches = np.array_split(seeds, min(len(seeds), _TASKS_PER_WORKER * effective_n_jobs(n_jobs)))
    tasks = (delayed(_grow_batch)(*job, batch, out_of_bag) for batch in batches)
    return [member for batch in Parallel(n_jobs, prefer="threads")(tasks) for member in batch]


def _grow_batch(
    factory: TreeFactory,
    bootstrap: Bootstrap | None,
    firsts: np.ndarray | None,
    seeds: np.ndarray,
    out_of_bag: bool,
) -> list[Member]:
    training, members = factory.training, []
    for seed in seeds.tolist():
        weight = bootstrap.urn.weigh(bootstrap.rows(seed)) if bootstrap else training.target.weight
        pooled = weight if firsts is None else np.bincount(firsts, weight, len(firsts)) * 1.0
        tree = factory.grow(replace(training.target, weight=pooled), seed)
        if out_of_bag and weight is not None and (unseen := weight == 0).any():
            leaves = tree.apply(take_data(training.data, unseen), training.schema)
            members.append(Member(tree, unseen, leaves.astype(np.int32)))
        else:
            members.append(Member(tree))
    return members
