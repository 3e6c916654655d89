import itertools
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot

from stumpworks import BaseTransformer, Pattern, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_conformal import ConformalRegressor
from stumpworks_workbench import (
    export_graphviz,
    plot_coverage,
    plot_matches,
    plot_shapes,
    plot_tree,
    tree_svg,
)
from stumpworks_workbench.pictures.style import HIGHLIGHT

NAME, LABELS = 'R&D <"x"> $a_b^$ \\N', ["<b>&amp;</b>", "$\\frac$"]


@pytest.fixture(scope="module")
def awkward():
    return RuleTreeClassifier().fit(pl.DataFrame({NAME: [0, 2]}), LABELS)


@pytest.fixture(scope="module")
def calibrated(customers):
    X, y = customers.drop("churn", "spend"), customers["spend"]
    return ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=4)).fit(X, y), X, y


def texts_in(svg):
    return [e.text for e in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_32_leaves_are_compact_and_no_text_overlaps(customers):
    tree = RuleTreeRegressor(max_leaf_nodes=32).fit(customers.drop("spend"), customers["spend"])
    figure = plot_tree(tree)
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) > 62 + 3 * 32
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert (figure.get_size_inches() < 17).all()


def test_a_large_tree_shows_its_top_and_counts_the_rest():
    tree = RuleTreeClassifier().fit(np.arange(1500.0)[:, None], np.arange(1500) % 2)
    assert "1,496 rules not drawn" in texts_in(tree_svg(tree, max_leaves=5))
    assert export_graphviz(tree).count("->") == 2998


def test_a_single_leaf_and_a_given_axes():
    figure, ax = pyplot.subplots()
    assert plot_tree(RuleTreeRegressor().fit([[0], [1]], [7, 7]), ax=ax) is figure
    assert "7" in [text.get_text() for text in ax.texts]


def test_a_value_on_the_threshold_is_drawn_where_the_model_sends_it(awkward):
    row = pl.DataFrame({NAME: [1]})
    texts = plot_tree(awkward, row).axes[0].texts
    assert [t.get_text() for t in texts if t.get_color() == HIGHLIGHT] == [LABELS[0]]
    assert f'0 -> 1 [label="yes", color="{HIGHLIGHT}"' in export_graphviz(awkward, row)
    with pytest.raises(ValueError, match="exactly one row"):
        plot_tree(awkward, pl.DataFrame({NAME: [1, 2]}))


def test_users_text_stays_text_in_svg(awkward):
    assert {f"{NAME} ≤\xa01", *LABELS} <= set(texts_in(tree_svg(awkward)))
    assert tree_svg(awkward) == tree_svg(awkward)


def test_users_text_stays_text_in_graphviz(awkward):
    source = export_graphviz(awkward)
    assert r"R&amp;D <\"x\"> $a_b^$ \\N <= 1" in source
    if shutil.which("dot"):
        svg = subprocess.check_output(["dot", "-Tsvg"], input=source.encode())
        assert {f"{NAME} <= 1", *LABELS} <= set(texts_in(svg))


class Illustrated(Stump):
    def get_graphviz_rule(self):
        return {"textual_rule": "see the plot", "graphviz_rule": {"image": "plot.png"}}


def test_a_stump_draws_its_own_graphviz_node():
    tree = RuleTreeClassifier(base_stumps=Illustrated()).fit([[0], [1]], [0, 1])
    assert '0 [label="see the plot", image="plot.png"]' in export_graphviz(tree)


def test_leaves_show_their_intervals(calibrated):
    model, X, _ = calibrated
    lower, upper = model.predict_interval(X[:1])[0]
    assert {"90% interval", f"[{lower:g}, {upper:g}]"} <= set(texts_in(tree_svg(model)))
    assert f"[{lower:g}, {upper:g}]" in export_graphviz(model)


def test_coverage_is_drawn_for_each_rule(calibrated):
    model, X, y = calibrated
    points = plot_coverage(model, X, y).axes[0].collections[-1].get_offsets()
    assert points[:, 0].tolist() == [row.coverage for row in model.coverage_table(X, y, by="leaf")]


class Peak(BaseTransformer):
    """The height of the highest point, which it shows as a pattern."""

    supported_data_types = ("ts",)

    def transform(self, X):
        return X.max(axis=2)

    def patterns(self, feature):
        return [Pattern("peak", np.array([0.0, 1.0, 0.0]), dilation=2, normalised=True)]

    def locate_patterns(self, feature, X):
        return X.argmax(axis=2)[:, :, None] - 2


def test_patterns_are_drawn_in_nodes_and_where_they_match(awkward):
    X = np.zeros((2, 1, 12))
    X[1, 0, 7] = 30
    tree = RuleTreeClassifier(base_stumps=Stump(Peak())).fit(X, [0, 1])
    assert plot_tree(tree).axes[0].child_axes[0].lines[0].get_ydata().tolist() == [0, 1, 0]
    _, match = plot_matches(tree, X[1:]).axes[0].lines
    assert match.get_xydata() == pytest.approx(np.array([[5, 0], [7, 30], [9, 0]]))
    with pytest.raises(ValueError, match="No test on this row's path"):
        plot_matches(awkward, pl.DataFrame({NAME: [1]}))


def test_shapes_are_the_models_own(calibrated):
    model, X, y = calibrated
    with pytest.raises(ValueError, match="no shape functions"):
        plot_shapes(model)
    additive = (
        pytest.importorskip("stumpworks_ensembles").AdditiveRegressor(random_state=0).fit(X, y)
    )
    ax = plot_shapes(additive).axes[0]
    shape = next(shape for shape in additive.shapes_ if shape.name == "income")
    assert ax.get_title() == "income"
    assert np.array_equal(ax.patches[0].get_data().values, shape.values[:-1, 0])


def test_estimates_far_from_zero_are_told_apart():
    X = np.arange(400.0)[:, None]
    y = 1e6 + 0.5 * (X[:, 0] >= 200) + np.where(X[:, 0] % 2, 0.01, -0.01)
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=2).fit(X, y)).calibrate(X + 0.1, y)
    texts = {text.get_text() for text in plot_tree(model).axes[0].texts}
    assert {"1000000.5", "[1000000.49, 1000000.51]"} <= texts
