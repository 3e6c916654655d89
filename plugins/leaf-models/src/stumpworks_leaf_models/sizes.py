"""The predictions of the smaller trees that best-first growth passed through."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from stumpworks.toolkit import gather_inputs
from stumpworks_leaf_models.evaluation import score
from stumpworks_leaf_models.families import FAMILIES
from stumpworks_leaf_models.leaves import make_leaf


def staged_predict(model: Any, X: Any) -> Iterator[np.ndarray]:
    """Yield the predictions of the trees of 1, 2, ... leaves that one fit contains.

    Each is what the same fit would predict with that ``max_leaf_nodes``, so one fit of each fold
    serves to cross-validate the size.

    Parameters
    ----------
    model : RuleTreeRegressor or RuleTreeClassifier
        A tree with linear leaves, fitted by the greedy search without ``refine``. A model file
        holds only the final leaves, so it cannot be a loaded one.
    X : frame or array
        The rows, with all the columns of training.

    Yields
    ------
    ndarray of shape (rows,)
        The values, or the probabilities of the second class.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeRegressor
    >>> X = np.linspace(0, 6, 500).reshape(-1, 1)
    >>> model = RuleTreeRegressor(max_leaf_nodes=3, leaf_model="linear").fit(X, np.sin(3 * X[:, 0]))
    >>> len(list(staged_predict(model, X)))
    3
    """
    history = getattr(getattr(model, "leaf_model_", None), "_history", None)
    if not history:
        raise ValueError(
            "staged_predict needs a tree that was fitted in this process with leaf_model='linear', "
            "the greedy search and refine=False."
        )
    (setting, models, gains), tree, schema = history, model.tree_, model.schema_
    data = schema.encode(gather_inputs(X, {}, schema.bare_type), type(model).__name__)
    flat, paths = schema.flatten(data), tree.paths(tree.apply(data, schema)).tocsc()
    scores, waiting, new_leaves = np.empty(len(flat)), list[tuple[float, int]](), [0]
    while True:
        for node in new_leaves:
            rows = paths.indices[paths.indptr[node] : paths.indptr[node + 1]]
            scores[rows] = score(make_leaf(setting, models[node], tree, node).formula, flat, rows)
            if not tree.is_leaf[node]:
                heapq.heappush(waiting, (-gains[node], node))
        yield FAMILIES[setting.link].mean(scores.copy())
        if not waiting:
            return
        left = tree.left.item(heapq.heappop(waiting)[1])
        new_leaves = [left, left + 1]
