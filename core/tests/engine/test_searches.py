"""The builder, the shared loop, and the ``search`` parameter."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import BaggingClassifier

from stumpworks import BaseSearch, PluginError, RuleTreeClassifier, RuleTreeRegressor, Stump, load
from stumpworks.engine.growth import STUMP, Growth, kernel_spec
from stumpworks.engine.kernels.partition import open_children
from stumpworks.engine.presorting import kernel_rows
from stumpworks.testing import CheckFailedError, check_component
from stumpworks.toolkit import (
    ColumnTest,
    Limits,
    Schema,
    Target,
    Training,
    TreeBuilder,
    best_split,
    grow_best_first,
    grow_tree,
)

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=(150, 2)).round(2), rng.integers(4, size=150)])
Y = X[:, 0] * X[:, 1] + X[:, 2] % 2 + rng.normal(size=150)
X[rng.random(X.shape) < 0.05] = np.nan
SCHEMA, DATA = Schema.learn({"tabular": X}, [2])
TRAINING = Training(DATA, SCHEMA, Target(Y[:, None], "squared_error"), Limits(max_depth=3))


class Looped(BaseSearch):
    def search(self, training):
        root = TreeBuilder(training)
        self.report_ = {"leaves": len(grow_best_first(root)), "proved": False}
        return root.build()


def assert_describes_its_rows(tree):
    reached = tree.paths(tree.apply(DATA, SCHEMA)).toarray().T > 0
    assert np.array_equal(tree.n_samples, reached.sum(axis=1))
    for node in np.flatnonzero(tree.n_samples):
        assert tree.value[node, 0] == pytest.approx(Y[reached[node]].mean())
        assert tree.impurity[node] == pytest.approx(Y[reached[node]].var())


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 99), st.floats(-2, 2)), max_size=6))
def test_any_edits_give_the_statistics_of_the_rows(edits):
    greedy = grow_tree(TRAINING)
    root = TreeBuilder(TRAINING, greedy)
    for kind, place, number in edits:
        nodes = list(root.walk())
        node = nodes[place % len(nodes)]
        if kind == 0:
            node.collapse()
        elif kind == 1:
            node.split(ColumnTest(2, (3, 0), True) if number > 1 else ColumnTest(0, number, False))
        elif kind == 2:
            node.graft(greedy)
        elif node.test and node.test.column < 2:
            node.move_threshold(number)
    assert_describes_its_rows(root.build())
    assert_describes_its_rows(greedy)


def test_a_set_value_is_kept_and_the_tree_is_read_only():
    root = TreeBuilder(TRAINING)
    root.split(ColumnTest(0, 0, False))[1].set_value(7)
    tree = root.build()
    assert tree.value[1:, 0] == pytest.approx([Y[X[:, 0] <= 0].mean(), 7])
    with pytest.raises(ValueError, match="read-only"):
        tree.threshold[0] = 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda node: node.split(ColumnTest(3, 0.0, False)), "no column 3"),
        (lambda node: node.split(ColumnTest(0, np.nan, False)), "needs a number"),
        (lambda node: node.split(ColumnTest(2, 0.5, False)), "needs a tuple"),
        (lambda node: node.split(ColumnTest(2, (4,), False)), "needs a tuple"),
        (lambda node: node.move_threshold(1.0), "no threshold"),
        (lambda node: node.set_value([1, 2]), "1 finite number"),
    ],
)
def test_unsound_edits_are_refused(edit, message):
    with pytest.raises(ValueError, match=message):
        edit(TreeBuilder(TRAINING))


@pytest.mark.parametrize(
    "limits",
    [{"max_leaf_nodes": 9}, {"min_impurity_decrease": 0.02}, {"min_weight_fraction_leaf": 0.1}],
    ids=str,
)
def test_the_loop_makes_the_compiled_tree(limits):
    fast, slow = (
        RuleTreeRegressor(search=search, categorical_features=[2], **limits).fit(X, Y)
        for search in ("greedy", Looped())
    )
    assert slow.list_rules() == fast.list_rules()


@pytest.mark.parametrize("options", [{"max_bins": 8}, {"max_features": 1}], ids=str)
def test_axis_keeps_its_options_in_the_general_loop(options):
    class Silent(Stump):
        def apply(self, X):
            return np.zeros(len(X), bool)

    fast, slow = (
        RuleTreeRegressor(base_stumps=stumps, random_state=3, max_depth=5, **options).fit(X, Y)
        for stumps in ("axis", ["axis", Silent()])
    )
    for name in "column", "threshold", "missing_left", "n_samples":
        assert np.array_equal(getattr(slow.tree_, name), getattr(fast.tree_, name))


def test_a_report_is_saved_and_a_greedy_state_has_none(tmp_path):
    model = RuleTreeRegressor(search=Looped(), max_leaf_nodes=4).fit(X, Y)
    model.save(tmp_path / "m.json")
    assert load(tmp_path / "m.json", trusted=[Looped]).search_ == {"leaves": 4, "proved": False}
    assert not hasattr(model.search, "report_")
    assert "search" not in RuleTreeRegressor(max_depth=1).fit(X, Y).get_state()


def test_refinement_and_bagging_use_the_search():
    class OneLeaf(BaseSearch):
        def search(self, training):
            return TreeBuilder(training).build()

    assert len(RuleTreeClassifier(search=OneLeaf(), refine=True).fit(X, Y > 0).tree_) == 1
    forest = BaggingClassifier(RuleTreeClassifier(search=Looped(), max_leaf_nodes=3), 2)
    members = forest.fit(np.nan_to_num(X), Y > 0).estimators_
    assert [member.search_["leaves"] for member in members] == [3, 3]


def test_what_a_search_cannot_do_is_refused_by_name():
    class Forgetful(BaseSearch):
        def search(self, training):
            return TreeBuilder(training)

    with pytest.raises(ValueError, match="cannot be combined with monotonic_cst"):
        RuleTreeRegressor(search=Looped(), monotonic_cst=[1, 0, 0]).fit(X, Y)
    with pytest.raises(TypeError, match="must return a Tree"):
        RuleTreeRegressor(search=Forgetful()).fit(X, Y)
    with pytest.raises(PluginError, match="no search named 'best'"):
        RuleTreeRegressor(search="best").fit(X, Y)


class Unlimited(BaseSearch):
    def search(self, training):
        return grow_tree(training.derive(limits=Limits()))


class Unweighted(BaseSearch):
    def search(self, training):
        return grow_tree(training.derive(target=replace(training.target, weight=None)))


class Eager(BaseSearch):
    def search(self, training):
        root = TreeBuilder(training)
        root.split(ColumnTest(0, 0.5, False))
        return root.build()


@pytest.mark.parametrize(
    ("search", "check"),
    [(Unlimited(), "limits"), (Unweighted(), "statistics"), (Eager(), "constant_target")],
)
def test_the_kit_catches_a_wrong_search(search, check):
    with pytest.raises(CheckFailedError, match=f"/{check}:"):
        check_component(search, np.nan_to_num(X), Y)


def test_stumps_get_the_seeds_that_the_kernels_derive():
    growth = Growth.at_root(
        rows := kernel_rows(TRAINING.target, np.empty((0, 150), np.uint32)),
        kernel_spec(TRAINING.target, Limits()),
        5,
    )
    seeded = TRAINING.derive(seed=5)
    for index, (cut, path) in enumerate([(100, "R"), (50, "Rl")]):
        rows.goes_left[:], growth.nodes.table[index]["column"] = np.arange(150) < cut, STUMP
        open_children(rows, np.empty(150, np.uint32), growth.spec, growth.nodes, index)
        children = growth.nodes.table["seed"][2 * index + 1 :][:2] % 2**32
        assert children.tolist() == [seeded.seed_at(path + side) for side in "lr"]


def test_a_search_does_not_depend_on_those_before_it():
    sizes = [(150, [2]), (9, []), (40, [2]), (2, []), (150, [])]
    problems = [(X[:n], TRAINING.target.take(np.arange(n)), Limits(), c) for n, c in sizes] * 8
    with ThreadPoolExecutor(3) as pool:  # Small nodes reuse memory, each thread its own.
        found = list(pool.map(lambda problem: best_split(*problem), problems))
    assert found == [best_split(*problem) for problem in problems[::-1]][::-1]
    assert len(set(found)) > 2
