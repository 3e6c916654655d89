"""Many trees on the same rows, whose columns are sorted or binned only once."""

from dataclasses import replace

import numpy as np

from stumpworks.base.target import Target
from stumpworks.engine.kernels.flattening import label_rows
from stumpworks.engine.threads import Threads
from stumpworks.tree.compiled_growth import Grower
from stumpworks.tree.growth import grow_tree
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

_ONE_THREAD = Threads(1)


class TreeFactory:
    """Grows trees that differ only in their targets, weights and seeds. Threads may share it.

    Parameters
    ----------
    training : Training
        The rows, stumps and limits of every tree. Its target gives their criterion and number of
        targets, and the weights by which columns are binned.
    """

    def __init__(self, training: Training) -> None:
        self.training = training
        if training.is_compiled:
            with training.threads() as threads:
                self._prepared = training.prepare(threads)

    def grow(
        self,
        target: Target,
        seed: int,
        threads: Threads = _ONE_THREAD,
        leaves: np.ndarray | None = None,
    ) -> Tree:
        """Grow one tree.

        Parameters
        ----------
        target : Target
            For all the rows. Those of weight zero are left out.
        seed : int
            The root's seed.
        threads : Threads
            The threads that may share the work.
        leaves : ndarray of intp, optional
            It receives the leaf of every row.
        """
        shared = self.training
        self._check(target, leaves)
        is_kept = None if target.weight is None or target.weight.all() else target.weight > 0
        if shared.is_compiled:
            training = shared.derive(target=target, seed=seed)
            prepared = self._prepared
            grower = Grower(training, prepared.for_tree(target, threads, is_kept), prepared.bins)
            tree = grower.grow()
            if leaves is not None and is_kept is None:
                starts = np.zeros(len(tree), np.int64)
                label_rows(tree.left, tree.n_samples, grower.rows.orders[0], starts, leaves)
                return tree
        else:
            own = replace(shared, target=target, seed=seed, n_threads=threads.count)
            if is_kept is None:
                tree = grow_tree(replace(own, stumps=own.fresh_stumps()))
            else:
                tree = grow_tree(own.take(np.flatnonzero(is_kept)))
        if leaves is not None:
            leaves[:] = tree.apply(shared.data, shared.schema, threads.count)
        return tree

    def _check(self, target: Target, leaves: np.ndarray | None) -> None:
        """Refuse what would make the kernels read out of bounds."""
        model = self.training.target
        by_row = (each for each in (target.weight, target.repeats, leaves) if each is not None)
        kinds = [
            (each.y.shape, each.n_classes, each.is_builtin and each.family)
            for each in (target, model)
        ]
        if kinds[0] != kinds[1] or any(each.shape != (len(model.y),) for each in by_row):
            raise ValueError("A tree's target must have the shape and criterion of the factory's.")
        if not target.total_weight > 0:
            raise ValueError("Every row has a weight of zero.")
