"""Many trees on the same rows, whose columns are sorted only once."""

from dataclasses import replace

from stumpworks.engine.grower import Grower, Training, grow_tree
from stumpworks.engine.presorting import kernel_rows, sort_columns
from stumpworks.engine.problem import Target
from stumpworks.engine.threads import Threads
from stumpworks.engine.tree import Tree

_ONE_THREAD = Threads(1)


class Nursery:
    """Grows trees that differ only in their targets, weights and seeds. Threads may share it.

    Parameters
    ----------
    training : Training
        The rows, stumps and limits of every tree.
    """

    def __init__(self, training: Training) -> None:
        self.training = training
        if training.axis_only:
            with training.threads() as threads:
                self._keys = sort_columns(training.flat, threads)

    def grow(self, target: Target, seed: int, threads: Threads = _ONE_THREAD) -> Tree:
        """Grow a tree, given a target for all the rows. Those of weight zero are left out."""
        shared = self.training
        is_kept = None if target.weight is None or target.weight.all() else target.weight > 0
        if not shared.axis_only:
            rows = slice(None) if is_kept is None else is_kept
            data = {name: array[rows] for name, array in shared.data.items()}
            entrants = [replace(entrant, cache={}) for entrant in shared.entrants]
            own = {"data": data, "target": target.take(rows), "entrants": entrants}
            return grow_tree(replace(shared, **own, seed=seed, n_threads=threads.count))
        training = replace(shared, target=target, seed=seed)
        vars(training).update(flat=shared.flat)
        keys = self._keys.copy() if is_kept is None else self._keys
        directions = shared.limits.monotonic_cst
        bundle = kernel_rows(target, keys, shared.categorical, directions, is_kept)
        return Grower(training, bundle, threads).grow()
