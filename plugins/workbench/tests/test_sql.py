import datetime
import functools
import itertools
import math

import numpy as np
import polars as pl
import pytest

from stumpworks import BaseTransformer, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks.toolkit import format_levels
from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench import calendar_stump, to_sql
from stumpworks_workbench.modelling.parts import is_tree
from stumpworks_workbench.sql.dialect import Dialect
from tests.awkward import LABELS, NAME, NEW, NOISE, START, VALUES, Blend, X, on_thresholds
from tests.databases import ZONE


def assert_agrees(database, model, table=NEW, stored=None, **options):
    """Compare ``predict`` on a table with the query on that table, or on the way it is stored."""
    expected = {"prediction": model.predict(table).tolist()}
    if isinstance(model, ConformalClassifier):
        sets = model.predict_set(table)
        expected["set"] = [format_levels(model.classes_[members].tolist()) for members in sets]
    elif isinstance(model, ConformalRegressor):
        expected["lower"], expected["upper"] = model.predict_interval(table).T.tolist()
    if is_tree(model):
        expected["leaf"] = model.apply(table).tolist()
    query = to_sql(model, dialect=database.dialect, keep=[], **options)
    found = database.run(query, table if stored is None else stored)
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(("cls", "y"), [(RuleTreeClassifier, LABELS), (RuleTreeRegressor, NOISE)])
def test_a_full_tree_agrees_on_awkward_values(database, cls, y):
    tree = cls().fit(X, y)
    assert cls is RuleTreeClassifier or tree.feature_importances_.all()
    assert_agrees(database, tree, pl.concat([NEW, *on_thresholds(tree)]))


def test_calibrated_trees_agree(database):
    assert_agrees(
        database, ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=6), alpha=0.3).fit(X, VALUES)
    )
    assert_agrees(
        database, ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=6)).fit(X, LABELS)
    )


@pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")
def test_a_single_leaf_with_an_infinite_interval_agrees(database):
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=1).fit(X, VALUES))
    assert np.isinf(model.calibrate(X[:3], VALUES[:3]).predict_interval(X)).all()
    assert_agrees(database, model)


def test_a_tree_of_any_depth_agrees(database):
    table = pl.DataFrame({"x": np.arange(1100.0)})
    tree = RuleTreeClassifier().fit(table, np.arange(1100) % 2 == 0)
    assert tree.get_depth() > 1000
    assert_agrees(database, tree, table)


class Unwritable(BaseTransformer):
    def transform(self, X):
        return np.sin(X)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("part", ["hour", "weekday", "day", "month"])
def test_the_parts_of_dates_agree(database, part, zone):
    rng = np.random.default_rng(0)
    hours = rng.integers(-20_000, 20_000, 600) * 3_600_000_000  # On both sides of 1970.
    microseconds = pl.Series(hours - rng.integers(0, 2, 600)).scatter(range(40), None)
    moments = microseconds.cast(pl.Datetime("us"))
    if zone:
        moments = moments.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    else:
        moments[-1] = datetime.datetime.max
    days = pl.Series(rng.integers(-(10**5), 10**5, 600)).scatter(range(20, 60), None).cast(pl.Date)
    seconds = (microseconds.shuffle(0) / 1e6).fill_null(math.nan)
    table = pl.DataFrame({NAME: moments, "day": days, "seconds": seconds})
    tree = RuleTreeRegressor(base_stumps=calendar_stump(part, "seconds"), max_leaf_nodes=80)
    tree.fit(table, rng.random(600))
    assert np.count_nonzero(tree.feature_importances_) == (2 if part == "hour" else 3)
    assert_agrees(database, tree, table)


def test_a_stump_with_a_formula_agrees(database):
    assert_agrees(
        database, RuleTreeRegressor(base_stumps=Stump(Blend()), max_leaf_nodes=60).fit(X, NOISE)
    )


def test_a_stump_without_a_formula_is_refused_by_name():
    with pytest.raises(ValueError, match="Unwritable has no SQL form"):
        to_sql(RuleTreeRegressor(base_stumps=Stump(Unwritable()), max_depth=1).fit(X, VALUES))
    with pytest.raises(ValueError, match="no SQL form on ts data"):
        to_sql(RuleTreeRegressor(max_depth=1).fit(NOISE.reshape(-1, 1, 10), NOISE[:30]))


def test_a_calibration_that_varies_within_a_rule_is_refused():
    with pytest.raises(ValueError, match="varies within a rule"):
        to_sql(ConformalRegressor(RuleTreeRegressor(max_depth=2), cv=3).fit(X, VALUES))


def test_oblique_stumps_agree(database):
    pytest.importorskip("stumpworks_geometric")
    tree = RuleTreeRegressor(base_stumps="oblique", max_leaf_nodes=8, random_state=0).fit(X, VALUES)
    assert any(node.conditions[0].node is not None for node in tree.get_predicates().values())
    assert_agrees(database, tree)


@pytest.mark.parametrize("family", ["Forest", "Boosting"])
def test_ensembles_agree(database, family):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    small = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
    regressor = getattr(ensembles, f"{family}Regressor")(**small)
    classifier = getattr(ensembles, f"{family}Classifier")(**small)
    assert_agrees(
        database, ConformalRegressor(regressor, bounds=(-4.0, 9.0)).fit(X, VALUES.clip(-4, 9))
    )
    assert_agrees(
        database, ConformalClassifier(classifier, alpha=0.5, never_empty=True).fit(X, LABELS)
    )
    assert_agrees(database, ConformalClassifier(classifier).fit(X, VALUES > 2))


def test_additive_models_and_long_sums_agree(database):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    assert_agrees(database, ensembles.AdditiveRegressor(random_state=0).fit(X, VALUES))
    long = ensembles.BoostingRegressor(n_estimators=1100, max_depth=1).fit(X, VALUES)
    found = database.run(to_sql(long, dialect=database.dialect, keep=[]), X)["prediction"]
    assert found == pytest.approx(long.predict(X), rel=1e-12)


@pytest.mark.parametrize(
    ("table", "written"),
    [
        ("order", '"order"'),
        ("sales.orders", '"sales"."orders"'),
        ('"a.b".c', '"a.b"."c"'),
        ("my table", '"my table"'),
        ("t; DROP TABLE t", '"t; DROP TABLE t"'),
        ("t -- x", '"t -- x"'),
    ],
)
def test_a_table_is_only_ever_a_name(table, written):
    assert Dialect("duckdb").table(table) == written


def test_columns_can_be_chosen_and_an_absent_one_is_an_error(database):
    tree = RuleTreeRegressor(max_depth=2).fit(X, VALUES)
    query = to_sql(tree, dialect=database.dialect, keep=["count"])
    assert list(database.run(query, X)) == ["prediction", "leaf", "count"]
    with pytest.raises(Exception, match=r"no such column|does not (exist|have)|cannot be resolved"):
        database.run(query, X.drop(NAME))


def test_bad_arguments_are_refused():
    tree = RuleTreeRegressor(max_depth=1).fit(X, VALUES)
    with pytest.raises(ValueError, match="dialect must be one of"):
        to_sql(tree, dialect="oracle")
    with pytest.raises(ValueError, match="A marker in na is text, a number or a date"):
        to_sql(tree, na={"count": -1})


def test_floats_survive(database):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=5000) * 10.0 ** rng.integers(-60, 60, 5000)
    numbers = [
        float(f"{x:.{digits}g}")
        for x, digits in zip(numbers, rng.integers(3, 18, 5000), strict=True)
    ]
    rows = ", ".join(f"({Dialect(database.dialect).double(x)})" for x in numbers)
    assert list(database.run(f"VALUES {rows}", X[:1]).values()) == [numbers]


def test_text_that_looks_like_a_variable_stays_text(database):
    texts = np.array(["${env:HOME}", "$${system:user.name}'${", "\\${spark.master}", "$"])
    table = pl.DataFrame({"${env:HOME} `it's`": texts[np.arange(200) % 4]})
    model = ConformalClassifier(RuleTreeClassifier()).fit(table, texts[np.arange(1, 201) % 4])
    assert set(model.predict(table)) == set(texts)
    assert_agrees(database, model, table)
    found = database.run(to_sql(model, dialect=database.dialect, keep=table.columns), table)
    assert found[table.columns[0]] == table[:, 0].to_list()
    assert "${" not in to_sql(model, "${env:HOME}", "spark")


@pytest.mark.parametrize("start", ["a" * 63, "é" * 31 + "a", "a" * 62])
def test_names_that_postgres_would_cut_to_one_are_refused(start):
    first, second = start + "é1", start + "ö2"
    table = pl.DataFrame({first: VALUES, second: NOISE})
    with pytest.raises(ValueError, match="postgres cannot tell the columns"):
        to_sql(RuleTreeRegressor(max_depth=1).fit(table, NOISE), dialect="postgres")
    tree = RuleTreeRegressor(max_depth=1).fit(table.drop(second), VALUES)
    with pytest.raises(ValueError, match="postgres cannot tell the columns"):
        to_sql(tree, dialect="postgres", keep=[second])


def test_long_names_that_differ_early_agree(database):
    table = pl.DataFrame({"a" * 80: VALUES, "a" * 62 + "b" * 18: NOISE})
    assert_agrees(database, RuleTreeRegressor(max_depth=3).fit(table, VALUES + NOISE), table)


@pytest.mark.parametrize("stump", ["pivot", "oblique", "oblique-pivot"])
@pytest.mark.parametrize("scale", [1e-250, 1e3])
def test_results_beyond_the_range_of_floats_agree(database, stump, scale):
    pytest.importorskip("stumpworks_geometric")
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 2)) * (rng.random((200, 2)) < 0.6)
    tree = RuleTreeRegressor(base_stumps=stump, max_depth=2, random_state=0)
    tree.fit(pl.DataFrame(values * [scale, 1], ["a", "b"]), np.abs(values.sum(axis=1)))
    assert any(node.conditions[0].node is not None for node in tree.get_predicates().values())
    extremes = [0.0, 5e-324, 1e-250, -1e-170, 1.0, -1e160]
    rows = [*(values * [scale, 1]).tolist(), *itertools.product(extremes, extremes)]
    assert_agrees(database, tree, pl.DataFrame(rows, ["a", "b"], orient="row"))


class Total(BaseTransformer):
    """A sum of many terms."""

    def transform(self, X):
        return functools.reduce(np.add, [0.1] * 600, X[:, :1])

    def sql_expression(self, feature, column):
        return column(0) + " + CAST('0.1' AS DOUBLE)" * 600


def test_a_long_formula_agrees(database):
    assert_agrees(
        database, RuleTreeRegressor(base_stumps=Stump(Total()), max_depth=1).fit(X, VALUES)
    )


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("stump", ["axis", calendar_stump("hour"), Stump(Blend())])
def test_times_agree_where_the_sessions_clock_changes(database, stump, zone):
    starts = datetime.datetime(2024, 3, 10), datetime.datetime(2024, 11, 3)
    at = pl.Series(
        [start + datetime.timedelta(minutes=20 * k) for start in starts for k in range(30)]
    )
    table = pl.DataFrame({"zero": 0.0, "at": at.dt.replace_time_zone(zone)})
    tree = RuleTreeRegressor(base_stumps=stump).fit(table, NOISE[:60])
    assert tree.get_n_leaves() >= 10
    assert_agrees(database, tree, table)


@pytest.mark.parametrize("stump", ["axis", calendar_stump("hour")])
def test_clock_times_agree_when_the_database_gave_them_its_zone(database, stump):
    table = pl.DataFrame({"at": [START + datetime.timedelta(hours=k) for k in range(60)]})
    tree = RuleTreeRegressor(base_stumps=stump, max_depth=4).fit(table, NOISE[:60])
    zone = None if database.dialect == "sqlite" else ZONE
    assert_agrees(database, tree, table, table.select(pl.col("at").dt.replace_time_zone(zone)))


def test_durations_agree_or_are_refused(database):
    table = pl.DataFrame({"wait": (NOISE * 1e11).astype("m8[us]")})
    tree = RuleTreeRegressor(max_depth=4).fit(table, VALUES)
    if database.dialect in ("duckdb", "postgres"):
        assert_agrees(database, tree, table)
    else:
        with pytest.raises(ValueError, match="holds durations"):
            to_sql(tree, dialect=database.dialect)


@pytest.mark.parametrize("stump", ["axis", Stump(Blend())])
@pytest.mark.parametrize("trained", [pl.Date, pl.Datetime("us")])
def test_dates_as_levels_agree(database, trained, stump):
    table = NEW.select("count", pl.col("day").cast(trained))
    tree = RuleTreeRegressor(base_stumps=stump, categorical_features=["day"], max_depth=4)
    tree.fit(table[:100], NOISE[:100])
    assert tree.feature_importances_[1]
    for stored in pl.Date, pl.Datetime:
        assert_agrees(database, tree, table.cast({"day": stored}))


@pytest.mark.parametrize("stump", ["axis", Stump(Blend())])
@pytest.mark.parametrize(
    ("trained", "categorical"), [(pl.Int64, None), (pl.Int64, ["flag"]), (pl.Boolean, None)]
)
def test_a_flag_agrees_as_a_boolean_or_a_number(database, trained, categorical, stump):
    table = X.select(pl.col(NAME).cast(pl.Float32), pl.col("flag").cast(trained))
    y = NOISE + 9 * X["flag"].cast(int).fill_null(3).to_numpy()
    tree = RuleTreeRegressor(base_stumps=stump, categorical_features=categorical, max_depth=4)
    tree.fit(table, y)
    for stored in pl.Boolean, pl.Int64, pl.Float64:
        assert_agrees(database, tree, table, table.cast({"flag": stored}))


def test_an_ensemble_reads_a_boolean_as_a_number(database):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    table = X.select("flag", "count")
    numbers = table.cast(pl.Int64)
    for kind in ensembles.BoostingRegressor, ensembles.ForestRegressor:
        model = kind(n_estimators=3, max_depth=4, random_state=0).fit(numbers, NOISE)
        assert model.feature_importances_[0]
        assert_agrees(database, model, numbers, table)


def many_classes(family, n_classes):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    y = np.arange(20 * n_classes) % n_classes
    table = pl.DataFrame({"x": y + np.random.default_rng(0).normal(size=len(y))})
    ensemble = getattr(ensembles, f"{family}Classifier")(
        n_estimators=2, max_depth=2, random_state=0
    )
    return ConformalClassifier(ensemble, alpha=0.7, never_empty=True).fit(table, y), table


@pytest.mark.parametrize("family", ["Forest", "Boosting"])
def test_a_query_grows_in_proportion_to_the_classes(family):
    small, large = (len(to_sql(many_classes(family, n)[0])) for n in (10, 30))
    assert large < 3.5 * small


@pytest.mark.parametrize("family", ["Forest", "Boosting"])
def test_sets_of_many_classes_agree(database, family):
    model, table = many_classes(family, 130)
    assert_agrees(database, model, table[:260])


@pytest.mark.parametrize("stump", ["axis", Stump(Blend()), calendar_stump(["weekday", "day"])])
def test_markers_are_missing_values(database, stump):
    markers = {NAME: -999.0, "count": -999, "level": " n/k", "day": datetime.date(9999, 12, 31)}
    table = NEW.select(*markers, "flag").with_columns(pl.col("count").replace(3, None))
    tree = RuleTreeRegressor(base_stumps=stump, max_leaf_nodes=30).fit(table[:300], NOISE)
    stored = table.with_columns(pl.col(name).fill_null(x) for name, x in markers.items())
    assert (tree.apply(stored) != tree.apply(table)).any()
    assert_agrees(database, tree, table, stored, na=[-999, "n/k", "9999-12-31"])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_sets_agree_where_many_rows_tie_on_the_threshold(database, n_classes):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    for seed in range(20):
        rng = np.random.default_rng(seed)
        codes = rng.integers(0, 3, 4000)
        y = np.where(rng.random(4000) < 0.7, codes, rng.integers(0, 3, 4000)) % n_classes
        levels = pl.DataFrame({"level": ["a", "b", "c"]})
        boosting = ensembles.BoostingClassifier(n_estimators=10, random_state=seed)
        assert_agrees(database, ConformalClassifier(boosting).fit(levels[codes], y), levels)
