"""From an estimator's parameters and encoded data to a training run."""

from typing import Any

import numpy as np

from stumpworks.base.target import Target
from stumpworks.data.schema import Data, Schema
from stumpworks.engine.threads import count_threads
from stumpworks.estimators.parameters import check_number, check_tree_size, read_limits, read_seed
from stumpworks.estimators.stumps import Weighted, make_candidates
from stumpworks.tree.identifiers import mark_identifiers
from stumpworks.tree.training import Training


def make_training(
    params: Any, stumps: Weighted, schema: Schema, data: Data, target: Target
) -> Training:
    """Check an estimator's parameters against its data, and leave out rows without weight."""
    if params.stump_selection not in ("best", "random"):
        raise ValueError(f"stump_selection is 'best' or 'random', not {params.stump_selection!r}.")
    if params.stump_selection == "best" and len({weight for weight, _ in stumps}) > 1:
        raise ValueError("Weights in base_stumps take effect only with stump_selection='random'.")
    for name in "refine", "prune_useless_leaves":
        if (value := getattr(params, name)) not in (True, False):
            raise ValueError(f"{name} must be True or False; got {value!r}.")
    check_number("shrinkage", params.shrinkage, 0)
    if target.weight is not None and not target.weight.all():
        kept = np.flatnonzero(target.weight)
        if not kept.size:
            raise ValueError("Every row has a weight of zero.")
        data, target = {name: array[kept] for name, array in data.items()}, target.take(kept)
    limits, candidates = read_limits(params, schema, target), make_candidates(stumps, data)
    if limits.monotonic_cst is not None and any(s for _, s in stumps):
        raise ValueError("monotonic_cst holds only with the axis stump alone.")
    check_tree_size(target, limits)
    drawn, seed = params.stump_selection == "random", read_seed(params.random_state)
    threads = count_threads(params.n_jobs)
    return mark_identifiers(
        Training(data, schema, target, limits, candidates, drawn, seed, threads)
    )
