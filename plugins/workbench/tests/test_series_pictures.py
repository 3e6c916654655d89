"""The pictures of tests on series show what the model computes."""

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import Recordings, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_workbench import html_report, plot_matches, plot_splits, plot_tree
from stumpworks_workbench.commands.fit import fit
from stumpworks_workbench.commands.report import report

ts = pytest.importorskip("stumpworks_ts")
Y = np.array(["$calm^$", "<b>shaky"] * 15)
VALUES = np.random.default_rng(0).normal(size=(30, 6, 40))
VALUES[1::2, 1, 10:26] += 4 * np.sin(np.arange(16))
NAMES = ["acc_x", "$z_^$<i>", *"abcd"]
X = Recordings(VALUES, NAMES, 0.05, [f"take-{k}" for k in range(30)])


def stump_on(transformer, cls=RuleTreeClassifier, y=Y):
    return cls(base_stumps=Stump(transformer), max_depth=1, random_state=0).fit(X, y)


def drawn_row(ax):
    return int(ax.get_title("left").rpartition("take-")[2])


@pytest.mark.parametrize("changes", [False, True])
@pytest.mark.parametrize("normalise", [False, True])
def test_the_drawn_match_lies_at_the_models_distance(normalise, changes):
    options = {"normalise": normalise, "changes": changes, "polish_steps": 0}
    trees = (stump_on(ts.ShapeletTransformer(30, random_state=k, **options)) for k in range(30))
    tree = next(t for t in trees if t.root.stump.transformer_.window_.of_changes == changes)
    stump = tree.root.stump
    distances = stump.transformer_.transform(VALUES)[:, 0]
    dots, *sides = plot_splits(tree, X, Y).axes
    assert dots.collections[0].get_offsets()[:, 0].tolist() == distances.tolist()
    assert dots.lines[0].get_xdata()[0] == stump.splitter_.threshold_
    for leaf, ax in enumerate(sides, 1):
        row, (series, match) = drawn_row(ax), ax.lines
        assert tree.apply(X[row]) == leaf
        assert ax.get_xlabel() == "time (s)"
        assert (series.get_ydata() == VALUES[row, NAMES.index(ax.get_ylabel())]).all()
        window = np.interp(match.get_xdata(), *series.get_data())
        window, laid = (np.diff(each, int(changes)) for each in (window, match.get_ydata()))
        scale = window.std() if normalise else 1
        assert np.linalg.norm(window - laid) / scale == pytest.approx(distances[row])


def test_the_drawn_band_has_the_models_power():
    transformer = ts.IntervalTransformer(60, statistics=["power"], changes=False)
    tree = stump_on(transformer, RuleTreeRegressor, np.arange(30) % 2 + 0.5)
    ax = plot_splits(tree, X, np.arange(30) % 2 + 0.5).axes[2]
    power = tree.root.stump.transformer_.transform(VALUES)[drawn_row(ax), 0]
    assert ax.lines[1].get_ydata().var() == pytest.approx(power)
    assert plot_matches(tree, X[drawn_row(ax)]).axes[0].lines[1].get_ydata().var() == pytest.approx(
        power
    )


def test_an_exemplar_has_one_thumbnail_and_the_nearer_is_drawn():
    tree = stump_on(ts.ExemplarTransformer(6))
    assert len(plot_tree(tree).axes[0].child_axes) == 2
    dots, yes, no, *_ = plot_splits(tree, X, Y).axes
    assert ((dots.collections[0].get_offsets()[:, 0] > 0) == (tree.apply(X) == 2)).all()
    assert [ax.lines[1].get_label() for ax in (yes, no)] == ["P1, the nearer", "P2, the nearer"]


def test_rows_with_nothing_to_measure_are_counted():
    tree, empty = stump_on(ts.IntervalTransformer(20)), np.full((3, 6, 40), np.nan)
    assert "missing in 3 row(s)" in html_report(tree, empty, Y[:3])
    with pytest.raises(ValueError, match="No test on series"):
        plot_splits(RuleTreeClassifier().fit(VALUES[:, 0], Y), VALUES[:, 0], Y)


def test_the_report_draws_the_splits_only_if_it_has_rows():
    tree = stump_on(ts.ShapeletSumTransformer(20, polish_steps=0))
    page = html_report(tree, X, Y)
    assert page.count('<figure class="split">') == 1
    assert '<td class="premise">distance to P1' in page
    assert '<th scope="row">P1</th><td>shapelet(' in page
    assert "<b>shaky" not in page
    assert "<i>" not in page
    assert "one every 0.05 s (20 Hz)" in page
    assert "needs labelled series" in html_report(tree)


def test_a_fit_on_series_reports_pictures_rivals_and_its_flags(tmp_path):
    lines = [f"{','.join(map(str, row))}:{k % 2}" for k, row in enumerate(VALUES[:, 1].round(2))]
    (data := tmp_path / "a.ts").write_text("@classLabel true 0 1\n@data\n" + "\n".join(lines))
    flags = ["--stump", "interval", "--leaves", "2", "--encoding", "utf-8"]
    result = CliRunner().invoke(fit, [str(data), *flags, "--report", str(tmp_path / "r.html")])
    assert result.exit_code == 0, result.output
    page = (tmp_path / "r.html").read_text("utf-8")
    assert '<figure class="split">' in page
    assert "<td>Random forest</td>" in page
    assert "--stump interval --leaves 2 --report r.html --encoding utf-8" in page


def test_the_report_command_draws_a_regression_on_a_long_table(tmp_path):
    wear = np.arange(30) % 2 + 0.5
    table = {"unit": np.repeat(X.ids, 40).tolist(), "wear": np.repeat(wear, 40)}
    pl.DataFrame(table | {"z": VALUES[:, 1].ravel()}).write_csv(data := tmp_path / "a.csv")
    model, page = str(tmp_path / "m.json"), tmp_path / "r.html"
    flags = ["--target", "wear", "--series", "unit", "--stump", "interval", "--leaves", "2"]
    CliRunner().invoke(fit, [str(data), *flags, "--task", "regression", "-o", model])
    result = CliRunner().invoke(report, [model, str(data), "-o", str(page)])
    assert result.exit_code == 0, result.output
    assert "target 1.5, take-" in page.read_text("utf-8")
