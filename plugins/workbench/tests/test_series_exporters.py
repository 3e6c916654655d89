"""Models of series in Python and in C, run against ``predict`` on every row and column."""

import copy
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

from stumpworks import Modalities, Recordings, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks.testing import CheckFailedError, check_component, sample_case
from stumpworks.toolkit import SeriesFeature, Statistic, find_registered
from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench.modelling.predictions import Predictor

ts = pytest.importorskip("stumpworks_ts")
needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="There is no C compiler.")
FORMS = ["python", pytest.param("c", marks=needs_c)]
NAMES = ('*/ "$x" \\', "a\nb ??/", "'''é\"\"\"")


def awkward_series(n_rows, length, seed):
    """Draw series with offsets, ties, flat stretches, missing runs and padding at either end."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 3, length)).cumsum(axis=2) + np.array([[0], [1e6], [-0.1]])
    values[::3] = values[::3].round()
    for series in values.reshape(-1, length):
        start, kind = rng.integers(length), rng.integers(8)
        if kind == 0:
            series[start : start + 20] = series[start]
        elif kind < 3:
            series[start : start + rng.integers(1, 7)] = np.nan
        elif kind == 3:
            series[start:] = np.nan
        elif kind == 4:
            series[:start] = np.nan
        elif kind == 5:
            series[rng.random(length) < 0.4] = np.nan
    return Recordings(values, NAMES, 0.02, [f"*/ {k}\n" for k in range(n_rows)])


X, NEW = awkward_series(90, 30, 0), awkward_series(120, 37, 1)
NEW.values[0], NEW.values[1], NEW.values[2, :, 1:] = np.nan, 0.1, np.nan
WHOLE = awkward_series(90, 30, 2)
X.values[np.arange(30), np.arange(30) % 3] = np.nan  # So only an empty series is too short.
NOISE = np.random.default_rng(0).normal(size=90)
QUICK = {"polish_steps": 0, "changes": True}
STUMPS = {
    "interval": Stump(ts.IntervalTransformer(4)),
    "shapelet": Stump(ts.ShapeletTransformer(4, **QUICK)),
    "manhattan": Stump(ts.ShapeletTransformer(4, metric="manhattan", **QUICK)),
    "proximity": Stump(ts.ProximityTransformer(8, **QUICK)),
    "sum": Stump(ts.ShapeletSumTransformer(12, polish_steps=0)),
    "axis": "axis",
}


def exporter_of(form, **settings):
    return find_registered("exporter", form).load()(**settings)


def table_of(series):
    """Give each channel without its padding, so that the lengths differ."""
    return {
        name: [row[: np.flatnonzero(~np.isnan(row)).max(initial=-1) + 1] for row in channel]
        for name, channel in zip(NAMES, series.values.transpose(1, 0, 2), strict=True)
    }


def assert_agrees(form, model, inputs=NEW, table=None, **settings):
    exporter, expected = exporter_of(form, **settings), Predictor(model)(inputs)
    found = exporter.run(exporter.export(model), table or table_of(inputs))
    expected = expected if form == "python" else expected.drop("rule", strict=False)
    for (name, values), wanted in zip(found.items(), expected, strict=True):
        if name.startswith("probability"):
            np.testing.assert_allclose(np.array(values, float), wanted, rtol=1e-12)
        else:
            assert values == wanted.to_list(), name


def with_thresholds_on_rows(tree, below):
    """Move each threshold to a row's very value, or to the double below it."""
    tree = copy.deepcopy(tree)
    for node, (stump, _) in sorted(tree.tree_.stumps.items()):
        rows = tree.decision_path(NEW)[:, [node]].nonzero()[0]
        values = stump.transformer_.transform(NEW.values)[rows, 0]
        if (values := np.sort(values[~np.isnan(values)])).size:
            middle = values[len(values) // 2]
            stump.splitter_.threshold_ = float(np.nextafter(middle, -np.inf) if below else middle)
    return tree


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("stump", STUMPS)
def test_a_tree_agrees_on_awkward_series(form, stump):
    tree = RuleTreeRegressor(base_stumps=STUMPS[stump], max_depth=5, random_state=0).fit(X, NOISE)
    assert len(set(tree.apply(NEW))) > 4
    if stump == "sum":
        assert any(len(each.series_feature().terms) > 1 for each, _ in tree.tree_.stumps.values())
    assert_agrees(form, tree)
    for below in (False, True) if stump not in ("axis", "proximity") else ():
        assert_agrees(form, with_thresholds_on_rows(tree, below))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("wrap", "cls", "y"),
    [
        (
            lambda tree: ConformalRegressor(tree, alpha=0.3, bounds=(-9, None)),
            RuleTreeRegressor,
            NOISE,
        ),
        (ConformalClassifier, RuleTreeClassifier, np.digitize(NOISE, [-0.5, 0.5])),
        (
            lambda t: ConformalClassifier(t, probability="auto", cost=3),
            RuleTreeClassifier,
            NOISE > 0,
        ),
    ],
)
def test_a_calibrated_tree_of_columns_and_series_agrees(form, wrap, cls, y):
    table = pl.DataFrame({"age": NOISE + np.arange(90) % 3, "site": ["a", "b", None] * 30})
    stumps = ["axis", Stump(ts.IntervalTransformer(200))]
    model = wrap(cls(base_stumps=stumps, max_leaf_nodes=10, random_state=0))
    model.fit(Modalities(tabular=table, ts=WHOLE), y)
    assert 2 < model.estimator_.is_too_short(Modalities(tabular=table, ts=NEW[:90])).sum() < 30
    tree = model.estimator_.tree_
    assert tree.stumps
    assert (tree.column >= 0).any()
    rows = table.to_dict(as_series=False) | table_of(NEW[:90])
    assert_agrees(form, model, Modalities(tabular=table, ts=NEW[:90]), rows)


@pytest.mark.parametrize("form", FORMS)
def test_an_ensemble_and_a_single_leaf_agree(form):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    stumps = [STUMPS["interval"], STUMPS["shapelet"]]
    forest = ensembles.ForestClassifier(3, base_stumps=stumps, max_depth=2, random_state=0)
    assert_agrees(form, ConformalClassifier(forest, random_state=0).fit(WHOLE, NOISE > 0))
    assert_agrees(form, RuleTreeRegressor(base_stumps="interval", max_leaf_nodes=1).fit(X, NOISE))


@pytest.mark.parametrize("form", FORMS)
def test_markers_are_missing_samples(form):
    tree = RuleTreeRegressor(base_stumps=STUMPS["shapelet"], max_depth=3).fit(X, NOISE)
    marked = Recordings(np.nan_to_num(NEW.values, nan=-999))
    assert_agrees(form, tree, NEW, table_of(marked), na=["-999"])


@needs_c
def test_c_is_free_of_warnings_and_of_undefined_behaviour(tmp_path):
    stumps = [STUMPS[name] for name in ("interval", "shapelet", "manhattan", "proximity")]
    tree = RuleTreeRegressor(base_stumps=stumps, stump_selection="random", random_state=0)
    source = exporter_of("c", prefix="pump").export(tree.fit(X, NOISE))
    assert "30 samples, one every 0.02 s (50 Hz)" in source
    assert "channel[1]: a\\nb" in source
    (tmp_path / "model.c").write_text(source, "utf-8")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include <stdlib.h>
        #include "model.c"
        int main(void) {
            pump_row row;
            pump_result result;
            double *channels[PUMP_CHANNELS];
            if (PUMP_LENGTH != 30 || PUMP_RATE_HZ != 50) return 1;
            while (scanf("%ld", &row.length) == 1) {
                for (int k = 0; k < PUMP_CHANNELS; k++) {
                    row.channel[k] = channels[k] = malloc(row.length * sizeof(double));
                    for (long t = 0; t < row.length; t++)
                        if (scanf("%lf", channels[k] + t) != 1) return 1;
                }
                pump_predict(&row, &result);
                printf("%lld\\n", result.leaf);
                for (int k = 0; k < PUMP_CHANNELS; k++) free(channels[k]);
            }
            return 0;
        }""")
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-O1"]
    checked = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["cc", *strict, *checked, "main.c", "-lm"], cwd=tmp_path, check=True)
    lengths = np.arange(len(NEW)) % 38
    cut = np.where(np.arange(37) < lengths[:, None, None], NEW.values, np.nan)
    lines = ([n, *row[:, :n].ravel().tolist()] for n, row in zip(lengths, cut, strict=True))
    text = "\n".join(" ".join(map(str, line)) for line in lines)
    done = subprocess.run([tmp_path / "a.out"], input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    expected = np.where(np.isnan(cut).all(axis=(1, 2)), -1, tree.apply(cut))
    assert list(map(int, done.stdout.split())) == expected.tolist()


def test_python_names_a_channel_that_it_cannot_read():
    tree = RuleTreeRegressor(base_stumps="interval", max_depth=1).fit(X.values[:, :1], NOISE)
    exporter = exporter_of("python")
    for table in {"other": [[1.0]]}, {"channel 0": ["123"]}, {"channel 0": [[1.0, np.inf]]}:
        with pytest.raises(ValueError, match="channel 'channel 0'"):
            exporter.run(exporter.export(tree), table)


class Misdescribed(ts.IntervalTransformer):
    def series_feature(self, feature):
        return SeriesFeature(((1.0, Statistic("mean", 0, 0, 2)),))


def test_the_kit_finds_a_wrong_description():
    tree = RuleTreeClassifier(base_stumps=Stump(Misdescribed(20)), max_depth=2, random_state=0)
    with pytest.raises(CheckFailedError, match="In the export of workbench:"):
        check_component(sample_case(tree, "ts"))


class Doubled(ts.IntervalTransformer):
    def transform(self, X):
        return 2 * super().transform(X)


@pytest.mark.parametrize(
    ("form", "stump", "message"),
    [
        ("c", "exemplar", "ExemplarTransformer has no C form"),
        ("python", Stump(Doubled(9)), "Doubled has no Python form"),
        ("sql", "interval", r"\(IntervalTransformer\) has no SQL form.*Python and C"),
        ("onnx", STUMPS["shapelet"], r"\(ShapeletTransformer\) has no ONNX form"),
    ],
)
def test_what_has_no_form_is_refused_by_name(form, stump, message):
    tree = RuleTreeRegressor(base_stumps=stump, max_depth=1).fit(X, NOISE)
    with pytest.raises(ValueError, match=message):
        exporter_of(form).export(tree)
