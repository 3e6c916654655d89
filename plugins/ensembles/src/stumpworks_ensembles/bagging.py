"""Growing a forest's members, on threads, processes or a cluster."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from stumpworks import BaseLeafModel
from stumpworks.toolkit import (
    BaseRuleTree,
    Data,
    Schema,
    Target,
    Training,
    Tree,
    TreeFactory,
    check_number,
)
from stumpworks_ensembles.base import take_data
from stumpworks_ensembles.sampling import RowSampler, first_copies

_TASKS_PER_WORKER = 6
# On a smaller table a tree is mostly Python, and workers only wait for each other.
_CELLS_WORTH_WORKERS = 10_000


@dataclass(frozen=True)
class Bootstrap:
    """How each member's rows are drawn."""

    sampler: RowSampler
    size: int

    @classmethod
    def of(cls, training: Training, max_samples: int | float | None) -> Self:
        """Read a forest's ``max_samples``: a count, a fraction, or None for all."""
        sampler, size = RowSampler(training), 1.0 if max_samples is None else max_samples
        if isinstance(size, float | np.floating):
            size = max(1, round(check_number("max_samples", size, 1e-12, 1) * len(sampler.rows)))
        return cls(sampler, check_number("max_samples", size, 1, len(sampler.rows), whole=True))

    def rows(self, seed: int) -> np.ndarray:
        """Return the rows of the member with this seed, repeats included."""
        return self.sampler.draw(seed, self.size)


class Member(NamedTuple):
    """A tree, its fitted leaf model and, if asked for, the rows that it did not see."""

    tree: Tree
    leaf_model: BaseLeafModel | None = None  # None for constant leaves.
    unseen: np.ndarray | None = None
    leaves: np.ndarray | None = None  # Those of the unseen rows.

    def values(self, data: Data, schema: Schema, leaves: np.ndarray) -> np.ndarray:
        """Return the class shares or the predictions of rows that reach these leaves."""
        if self.leaf_model is None:
            return self.tree.value[leaves]
        return self.leaf_model.predict(data, schema, leaves)


def grow_members(
    training: Training,
    template: BaseRuleTree | None,
    bootstrap: Bootstrap | None,
    seeds: np.ndarray,
    out_of_bag: bool,
    n_jobs: int | None,
) -> list[Member]:
    """Grow one member for each seed, on joblib's active backend; by default on threads.

    Members are copies of ``template`` or, without one, greedy trees with constant leaves.
    """
    if bootstrap:  # The least weight of a leaf is a share of the sample's.
        least = training.limits.min_weight_leaf * bootstrap.size / len(bootstrap.sampler.rows)
        training = replace(training, limits=replace(training.limits, min_weight_leaf=least))
    # Copies of one row must not fill a leaf, which would then show their target.
    pools_copies = training.limits.min_samples_leaf > 1 and not training.target.n_classes
    if template is None:
        grow = partial(_grow_greedily, TreeFactory(training))
    else:
        grow = partial(_fit_copy, template, training)
    job = grow, training, bootstrap, first_copies(training) if pools_copies else None
    if training.axis_only and training.flat.size < _CELLS_WORTH_WORKERS:
        n_jobs = 1
    batches = np.array_split(seeds, min(len(seeds), _TASKS_PER_WORKER * effective_n_jobs(n_jobs)))
    tasks = (delayed(_grow_batch)(*job, batch, out_of_bag) for batch in batches)
    return [member for batch in Parallel(n_jobs, prefer="threads")(tasks) for member in batch]


def _grow_batch(
    grow: Callable[[Target, int], Member],
    training: Training,
    bootstrap: Bootstrap | None,
    firsts: np.ndarray | None,
    seeds: np.ndarray,
    out_of_bag: bool,
) -> list[Member]:
    members = []
    for seed in seeds.tolist():
        weight = (
            bootstrap.sampler.weigh(bootstrap.rows(seed)) if bootstrap else training.target.weight
        )
        pooled = weight if firsts is None else np.bincount(firsts, weight, len(firsts)) * 1.0
        member = grow(replace(training.target, weight=pooled), seed)
        if out_of_bag and weight is not None and (unseen := weight == 0).any():
            leaves = member.tree.apply(take_data(training.data, unseen), training.schema)
            member = member._replace(unseen=unseen, leaves=leaves.astype(np.int32))
        members.append(member)
    return members


def _grow_greedily(factory: TreeFactory, target: Target, seed: int) -> Member:
    return Member(factory.grow(target, seed))


def _fit_copy(template: BaseRuleTree, training: Training, target: Target, seed: int) -> Member:
    """Fit a whole tree to a sample, with ``max_features`` columns drawn once for all its nodes."""
    limits, columns = training.limits, np.arange(training.schema.n_flat_columns)
    left_out = np.random.default_rng(seed).permutation(columns)[limits.max_features :]
    limits = replace(limits, max_features=len(columns), excluded_columns=tuple(left_out.tolist()))
    rows = np.arange(len(target.y)) if target.weight is None else np.flatnonzero(target.weight)
    sample = replace(training, target=target, limits=limits, seed=seed, n_threads=1).take(rows)
    model = copy(template).fit_training(sample)
    return Member(model.tree_, None if model.leaf_model_.is_constant else model.leaf_model_)
