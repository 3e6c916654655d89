"""A target that scores and summarises its own rows takes the general loop."""

from dataclasses import dataclass

import numpy as np
import pytest

from stumpworks import Stump
from stumpworks.toolkit import (
    Limits,
    Schema,
    Target,
    Training,
    best_split,
    grow_tree,
    partition_gain,
)
from stumpworks.tree.training import CandidateStump


@dataclass(frozen=True)
class SecondOnly(Target):
    """Heeds only the second of two columns, which the built-in impurity would not."""

    is_builtin = False

    @property
    def plain(self):
        return Target(self.y[:, 1:], "squared_error")

    def partition_gain(self, left):
        return partition_gain(left, self.plain)

    def best_split(self, X, limits, categorical):
        return best_split(X, self.plain, limits, categorical)

    def summarise(self):
        return [self.y[:, 1].mean()], self.y[:, 1].var()


class GeneralAxis(Stump):
    pass


@pytest.mark.parametrize("stump", [None, GeneralAxis()])
def test_splits_and_summaries_come_from_the_target(stump):
    X = np.random.default_rng(0).normal(size=(200, 3))
    target = SecondOnly(
        np.column_stack([100 * X[:, 0], X[:, 1] * X[:, 2] + X[:, 1]]), "squared_error"
    )
    schema, data = Schema.learn({"tabular": X})
    limits = Limits(max_leaf_nodes=6)
    own = grow_tree(Training(data, schema, target, limits, [CandidateStump(stump)]))
    plain = grow_tree(Training(data, schema, target.plain, limits))
    assert np.array_equal(own.apply(data, schema), plain.apply(data, schema))
    for name in "value", "impurity", "weight", "n_samples":
        assert np.allclose(getattr(own, name), getattr(plain, name))
