"""Every exporter of code, run against ``predict`` on every row and every output column."""

import datetime
import functools
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

from stumpworks import BaseTransformer, RuleTreeClassifier, RuleTreeRegressor, Stump, load
from stumpworks.toolkit import find_registered
from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench import calendar_stump
from stumpworks_workbench.modelling.predictions import Predictor
from tests.awkward import LABELS, LEVELS, NAME, NEW, NOISE, VALUES, Blend, X, awkward, on_thresholds


@pytest.fixture(params=["python", "c", "onnx"])
def form(request):
    if request.param == "onnx":
        pytest.importorskip("onnxruntime")
    if request.param == "c" and not shutil.which("cc"):
        pytest.skip("There is no C compiler.")
    return request.param


def exporter_of(form, **settings):
    return find_registered("exporter", form).load()(**settings)


def assert_same(found, expected, rounded=False):
    for (name, values), wanted in zip(found.items(), expected, strict=True):
        if name.startswith("probability") or (rounded and wanted.dtype == pl.Float64):
            np.testing.assert_allclose(values, wanted, rtol=1e-12, atol=1e-15)
        elif wanted.dtype == pl.Float64 and name in ("prediction", "lower", "upper"):
            np.testing.assert_array_equal(values, wanted)
        else:
            assert (name, list(values)) == (wanted.name, wanted.to_list())


def assert_agrees(form, model, table=NEW, stored=None, **settings):
    exporter, expected = exporter_of(form, **settings), Predictor(model)(table)
    rows = (table if stored is None else stored).to_dict(as_series=False)
    found = exporter.run(exporter.export(model), rows)
    assert_same(found, expected if form == "python" else expected.drop("rule", strict=False))


@pytest.mark.parametrize(("cls", "y"), [(RuleTreeClassifier, LABELS), (RuleTreeRegressor, NOISE)])
def test_a_full_tree_agrees_on_awkward_values(form, cls, y):
    tree = cls().fit(X, y)
    assert_agrees(form, tree, pl.concat([NEW, *on_thresholds(tree)]))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RuleTreeClassifier(max_leaf_nodes=9), VALUES > 2),
        (RuleTreeClassifier(max_leaf_nodes=9), np.digitize(VALUES, [1, 3])),
        (RuleTreeRegressor(max_leaf_nodes=1), VALUES),
        (RuleTreeRegressor(max_leaf_nodes=9), np.column_stack([VALUES, NOISE])),
        (RuleTreeRegressor(max_depth=4, categorical_features=["day", "count"]), NOISE),
        (RuleTreeRegressor(base_stumps=Stump(Blend()), max_leaf_nodes=60), NOISE),
        (ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=6), alpha=0.3), VALUES),
        (ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=6)), LABELS),
        (
            ConformalClassifier(RuleTreeClassifier(max_depth=2), probability="auto", cost=3),
            VALUES > 2,
        ),
    ],
)
def test_trees_agree_after_loading(form, model, y, tmp_path):
    clone(model).fit(X, y).save(tmp_path / "m.json")
    assert_agrees(form, load(tmp_path / "m.json", trusted=[Blend]))


def test_a_tree_of_any_depth_agrees(form):
    table = pl.DataFrame({"x": np.arange(1100.0)})
    assert_agrees(form, RuleTreeClassifier().fit(table, np.arange(1100) % 2 == 0), table)


@pytest.mark.parametrize("stump", ["oblique", "pivot", "oblique-pivot"])
def test_geometric_stumps_agree(form, stump):
    pytest.importorskip("stumpworks_geometric")
    tree = RuleTreeRegressor(base_stumps=stump, max_leaf_nodes=8, random_state=0).fit(X, VALUES)
    assert any(node.conditions[0].node is not None for node in tree.get_predicates().values())
    assert_agrees(form, tree)


@pytest.mark.parametrize("part", ["hour", "weekday", "day", "month"])
def test_dates_and_durations_agree(form, part):
    rng = np.random.default_rng(0)
    ticks = pl.Series(rng.integers(-(10**6), 10**6, 600) * 3_600_000_000 - rng.integers(0, 2, 600))
    moments = ticks.scatter(range(40), None).cast(pl.Datetime("us"))
    moments[-1] = datetime.datetime.max
    table = pl.DataFrame(
        {
            "at": moments,
            "zoned": moments.shift().dt.replace_time_zone("UTC").dt.convert_time_zone("Etc/GMT-5"),
            "day": pl.Series(rng.integers(-700_000, 10**6, 600)).cast(pl.Date),
            "seconds": ticks.shuffle(0) / 1e6,
            "wait": ticks.shuffle(1).cast(pl.Duration("us")),
        }
    )
    for stump in calendar_stump(part, "seconds"), "axis":
        tree = RuleTreeRegressor(base_stumps=stump, max_leaf_nodes=80)
        assert_agrees(form, tree.fit(table, rng.random(600)), table)


@functools.cache
def ensembles_of(family):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    small = {"n_estimators": 5, "max_depth": 3, "random_state": 0}
    regressor = getattr(ensembles, f"{family}Regressor")(**small)
    classifier = getattr(ensembles, f"{family}Classifier")(**small)
    calibrated = functools.partial(ConformalClassifier, classifier, probability="auto")
    return [
        ConformalRegressor(regressor, bounds=(-4.0, 9.0)).fit(X, VALUES.clip(-4, 9)),
        clone(classifier).fit(X, LABELS),
        ConformalClassifier(classifier, alpha=0.5, never_empty=True).fit(X, LABELS),
        calibrated().fit(X, LABELS),
        calibrated(cost=2, positive="b, c").fit(X, LABELS),
        calibrated(min_recall=0.6).fit(X, VALUES > 2),
        calibrated(max_error=0.4).fit(X, VALUES > 2),
    ]


@pytest.mark.parametrize("family", ["Forest", "Boosting"])
def test_ensembles_agree_with_their_probabilities_and_decisions(form, family):
    for model in ensembles_of(family):
        assert_agrees(form, model)


@pytest.mark.parametrize("family", ["Forest", "Boosting"])
def test_ensembles_give_the_same_in_sql(database, family):
    for model in ensembles_of(family):
        query = exporter_of("sql", dialect=database.dialect, keep=[]).export(model)
        assert_same(database.run(query, NEW), Predictor(model)(NEW))


@functools.cache
def linear_trees():
    """Return models whose leaves are formulas, and whether they call exp, whose last bit varies."""
    pytest.importorskip("stumpworks_leaf_models")
    table = awkward(1500, 4)
    y = 2 * table[NAME].fill_null(1).to_numpy() + np.abs(table["count"].to_numpy() - 4)
    y += table["level"].is_in(LEVELS[:2]).fill_null(True).to_numpy() + np.resize(NOISE, 1500) / 3
    settings = {"max_leaf_nodes": 4, "leaf_model": "linear"}
    regressor, classifier = RuleTreeRegressor(**settings), RuleTreeClassifier(**settings)
    return [
        (clone(regressor).fit(table, y), False),
        (RuleTreeRegressor(criterion="poisson", **settings).fit(table, np.exp(y / 4)), True),
        (ConformalRegressor(regressor, bounds=(-9.0, 15.0)).fit(table, y.clip(-9, 15)), False),
        (clone(classifier).fit(table, y > 3), True),
        (ConformalClassifier(classifier, groups=None, probability="auto").fit(table, y > 3), True),
    ]


def test_linear_leaves_agree(form):
    exporter = exporter_of(form)
    for model, rounded in linear_trees():
        assert all(rule.formula.terms for rule in model.list_rules()[:1])
        found, expected = (
            exporter.run(exporter.export(model), NEW.to_dict(as_series=False)),
            Predictor(model)(NEW),
        )
        assert_same(found, expected if form == "python" else expected.drop("rule"), rounded)


def test_linear_leaves_give_the_same_in_sql(database):
    for model, rounded in linear_trees():
        query = exporter_of("sql", dialect=database.dialect, keep=[]).export(model)
        assert_same(database.run(query, NEW), Predictor(model)(NEW).drop("rule"), rounded)


def test_long_sums_and_many_classes_agree(form):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    assert_agrees(
        form, ensembles.BoostingRegressor(n_estimators=300, max_depth=1).fit(X, VALUES), X
    )
    y = np.arange(800) % 40
    table = pl.DataFrame({"x": y + np.random.default_rng(0).normal(size=len(y))})
    forest = ensembles.ForestClassifier(n_estimators=2, max_depth=4, random_state=0)
    assert_agrees(form, ConformalClassifier(forest, 0.7, never_empty=True).fit(table, y), table)


def test_names_and_levels_stay_text(form):
    texts = ['"""\nimport sys', "*/ int x; /*", "??/", "a\\", "$prefix {0}", "\u202e é\r", "}\n"]
    y = np.array(texts)[np.arange(1, 281) % 7]
    for name in *texts, "leaf", "int", "":
        table = pl.DataFrame([pl.Series(name, texts * 40)], schema=[name])
        assert_agrees(form, ConformalClassifier(RuleTreeClassifier()).fit(table, y), table)


def test_markers_are_missing_values(form):
    markers = {NAME: -999.0, "count": -999, "level": "n/k", "day": datetime.date(9999, 12, 31)}
    table = NEW.select(*markers, "flag").with_columns(pl.col("count").replace(3, None))
    tree = RuleTreeRegressor(max_leaf_nodes=30).fit(table[:300], NOISE)
    stored = table.with_columns(pl.col(name).fill_null(x) for name, x in markers.items())
    assert (tree.apply(stored) != tree.apply(table)).any()
    assert_agrees(form, tree, table, stored, na=[-999, "n/k", "9999-12-31"])


def test_a_rule_names_a_missing_value_that_training_never_had():
    complete = awkward(900, 3, LEVELS).drop_nulls().drop_nans()
    y = np.random.default_rng(0).random(len(complete))
    assert_agrees("python", RuleTreeRegressor(max_leaf_nodes=30).fit(complete, y))


class Tests(BaseTransformer):
    """A formula with every kind of test, whose negations are unknown for a missing value."""

    __test__ = False

    def transform(self, X):
        a, b = X[:, 0], X[:, 2]
        first = (a >= 0) & (b != 3) & ~np.isnan(b)
        second = ~np.isin(b, [1, 2]) & ~np.isnan(b)
        return np.select([first, second, np.isnan(a)], [np.sqrt(abs(a)), -b, 0.5], np.nan)[:, None]

    def sql_expression(self, feature, column):
        a, b = column(0), column(2)
        return (
            f"CASE WHEN NOT ({a} < 0 OR {b} = 3) THEN SQRT(ABS({a})) "
            f"WHEN {b} NOT IN (1, 2) THEN -{b} WHEN NOT {a} IS NOT NULL THEN 1 / 2 END"
        )


class Sine(BaseTransformer):
    def transform(self, X):
        return np.sin(X[:, :1])

    def sql_expression(self, feature, column):
        return f"SIN({column(0)})"


def test_a_formula_keeps_the_logic_of_sql(form):
    assert_agrees(form, RuleTreeRegressor(base_stumps=Stump(Tests())).fit(X, NOISE))


@pytest.mark.parametrize("transformer", [Tests(), Sine()])
def test_sql_takes_any_formula(database, transformer):
    tree = RuleTreeRegressor(base_stumps=Stump(transformer), max_depth=4).fit(X, NOISE)
    query = exporter_of("sql", dialect=database.dialect, keep=[]).export(tree)
    assert database.run(query, NEW)["leaf"] == tree.apply(NEW).tolist()


def test_a_function_that_a_format_lacks_is_refused_by_name(form):
    tree = RuleTreeRegressor(base_stumps=Stump(Sine()), max_depth=1).fit(X, NOISE)
    with pytest.raises(ValueError, match=r"(?i)Sine has no (Python|C|ONNX) form.*SIN"):
        exporter_of(form).export(tree)


def test_the_python_file_runs_alone_and_names_a_bad_value(tmp_path):
    tree = RuleTreeRegressor().fit(pl.DataFrame({"x": [0.0, 2.0]}), [5.0, 7.0])
    (tmp_path / "m.py").write_text(exporter_of("python").export(tree), encoding="utf-8")
    code = "import m; print(m.predict({'x': '1.5'})['prediction']); m.predict({'x': 'tall'})"
    run = subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, capture_output=True)
    assert run.stdout.strip() == b"7.0"
    assert b"The column 'x' cannot hold 'tall'" in run.stderr


def test_the_python_file_takes_rows_as_a_csv_file_has_them():
    table = pl.DataFrame({"member": [True, False, True, None], "floor": [1, 1, 2, 1]})
    tree = RuleTreeRegressor(categorical_features=["floor"]).fit(table, [1.0, 2.0, 3.0, 4.0])
    texts = {"member": ["true", "FALSE", "1", ""], "floor": ["1", "1.0", "2", " 1"]}
    exporter = exporter_of("python")
    assert exporter.run(exporter.export(tree), texts)["prediction"] == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="'member' cannot hold 'maybe'"):
        exporter.run(exporter.export(tree), {"member": ["maybe"], "floor": [1]})


def test_the_c_file_compiles_without_warnings():
    if not shutil.which("gcc"):
        pytest.skip("There is no gcc.")
    for model in RuleTreeClassifier().fit(X, LABELS), ensembles_of("Boosting")[4]:
        command = [
            "gcc",
            "-std=c99",
            "-Wall",
            "-Wextra",
            "-pedantic",
            "-Werror",
            "-fsyntax-only",
            "-x",
            "c",
            "-",
        ]
        subprocess.run(command, input=exporter_of("c").export(model).encode(), check=True)


def test_the_onnx_graph_is_valid():
    onnx = pytest.importorskip("onnx")
    for model in RuleTreeClassifier().fit(X, LABELS), ensembles_of("Boosting")[4]:
        onnx.checker.check_model(exporter_of("onnx").export(model), full_check=True)
