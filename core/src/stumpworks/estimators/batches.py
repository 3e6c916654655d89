"""What ``partial_fit`` and ``update_statistics`` need: further rows for a fitted tree."""

from typing import Any

from stumpworks.data.inputs import gather_inputs
from stumpworks.data.targets import read_weights
from stumpworks.refinement.partial_fit import can_grow
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

# So few rows are always pooled, even in batches that cannot split.
_FEW_ROWS = 10


def can_pool_batches(model: Any) -> bool:
    """Return True, or raise an AttributeError that names what rules out ``partial_fit``."""
    obstacles = {
        f"task={model.task!r}": "task" in vars(model),
        "criterion='absolute_error'": model.criterion == "absolute_error",
        "class_weight='balanced'": model.class_weight == "balanced",
        "leaf_quantile": model.leaf_quantile is not None,
        "monotonic_cst": model.monotonic_cst is not None,
        f"leaf_model={model.leaf_model!r}": model.leaf_model != "constant",
        "shrinkage": model.shrinkage != 0,
    }
    for name, applies in obstacles.items():
        if applies:
            raise AttributeError(f"With {name}, partial_fit would need the earlier rows.")
    return True


def read_batch(
    model: Any, X: Any, y: Any, sample_weight: Any, others: dict[str, Any], **for_task: Any
) -> tuple[Tree, Training]:
    """Return the model's tree and the batch, with one numbering of levels and of classes."""
    owner, task = type(model).__name__, model.make_task()
    for_task |= {name: others.pop(name) for name in task.side_data if name in others}
    inputs = gather_inputs(X, others, model.schema_.bare_type)
    schema = model.schema_.extended(inputs, owner)
    data = schema.encode(inputs, owner)
    n_rows = len(next(iter(data.values())))
    # A new task, so that the current parameters apply and a failure changes nothing.
    model.task_ = task.set_state(model.task_.get_state())
    weight = read_weights(sample_weight, n_rows)
    tree, target = task.read_batch(model.tree_, y, n_rows, weight, **for_task)
    return tree, model.make_training(model.read_stumps(), schema.with_gaps_of(data), data, target)


def count_unsplit_rows(before: int, tree: Tree, batch: Training) -> int:
    """Count the rows of the latest batches that could split no leaf, and refuse too many.

    From such a run of batches the tree cannot grow as it would from their union.
    """
    y, limits = batch.target.y, batch.limits
    if len(y) >= limits.least_rows_to_split and (y != y[0]).any():
        return 0
    if before + len(y) > max(_FEW_ROWS, tree.n_samples[0] / 2) and can_grow(tree, limits):
        raise ValueError(
            "partial_fit splits a leaf on the rows of one batch, and most rows have come in "
            "batches that are too small to split or hold one target value. Pass larger, "
            "shuffled batches."
        )
    return before + len(y)
