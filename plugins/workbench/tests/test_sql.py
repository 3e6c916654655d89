import datetime
import math
import sqlite3

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import BaseTransformer, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench import calendar_stump, to_sql
from stumpworks_workbench.modelling.predictions import Predictor
from stumpworks_workbench.sql.dialect import Dialect

LEVELS = ["it's", 'say "hi"', "back\\slash", "'); DROP TABLE t; --", "Zürich", "", "NULL"]
NAME = 'a "b" `c`; --'
START = datetime.datetime(2024, 1, 1)


def awkward(n, seed, levels=LEVELS):
    rng = np.random.default_rng(seed)

    def gappy(values):
        return [None if rng.random() < 0.1 else value for value in values]

    return pl.DataFrame(
        {
            NAME: gappy(rng.normal(size=n).tolist()),
            "select": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n) * 1e-7),
            "count": rng.integers(0, 9, n),
            "huge": 2**62 + rng.integers(0, 50, n),
            "level": gappy(rng.choice(levels, n).tolist()),
            "flag": gappy((rng.random(n) < 0.5).tolist()),
            "day": gappy(
                [START.date() + datetime.timedelta(int(d)) for d in rng.integers(0, 60, n)]
            ),
            "time": gappy(
                [START + datetime.timedelta(0, 0, int(u)) for u in rng.integers(-900, 900, n)]
            ),
        }
    )


X = awkward(300, 0)
NOISE = (
    np.random.default_rng(1).normal(size=len(X))
    + 2 * X["level"].is_in(LEVELS[:4]).fill_null(False).to_numpy()
)
VALUES = 2 * X[NAME].fill_null(0).to_numpy() + X["count"].to_numpy() / 2 + NOISE
LABELS = np.array(["o'no", "b, c", "{d}"])[np.digitize(VALUES, [1, 3])]
NEW = pl.concat([X, awkward(200, 2, [*LEVELS, "unseen"]), X.clear(1)])


def on_thresholds(tree):
    """Return rows that reach each node with a value on, and next to, its threshold."""
    paths, frames = tree.decision_path(X).tocsc(), []
    for node in tree.get_predicates().values():
        name, bound = node.conditions[0].feature, node.conditions[0].at_most
        if name in X and bound is not None:
            near = [bound]
            if X[name].dtype == pl.Float64:
                near += [math.nextafter(bound, math.inf), math.nextafter(bound, -math.inf)]
            row = X[int(paths[:, [node.index]].indices[0])]
            if X[name].dtype != pl.Int64:
                frames += [row.with_columns(pl.lit(v, X[name].dtype).alias(name)) for v in near]
    return frames


def run(query, table, dialect):
    if dialect == "duckdb":
        connection = duckdb.connect(config={"threads": 1})
        connection.execute("SET TimeZone = 'America/Lima'")
        connection.register("t", table.to_arrow())
    else:
        connection = sqlite3.connect(":memory:")
        names = ", ".join(map(Dialect("sqlite").identifier, table.columns))
        connection.execute(f"CREATE TABLE t ({names})")
        rows = table.with_columns(pl.col(pl.Date, pl.Datetime).cast(pl.String)).rows()
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.width)})", rows)
    cursor = connection.execute(query)
    columns = dict(
        zip([d[0] for d in cursor.description], zip(*cursor.fetchall(), strict=True), strict=True)
    )
    connection.close()
    return {name: list(values) for name, values in columns.items()}


def assert_agrees(model, table=NEW):
    expected = Predictor(model)(table).drop("rule", strict=False).to_dict(as_series=False)
    assert expected["prediction"] == model.predict(table).tolist()
    for dialect in "duckdb", "sqlite":
        found = run(to_sql(model, dialect=dialect, keep=[]), table, dialect)
        assert {name: found[name] for name in expected} == expected
        if "leaf" in found:
            assert found["leaf"] == model.apply(table).tolist()
    for dialect in "postgres", "spark":
        statements = sqlglot.parse(to_sql(model, dialect=dialect), dialect)
        assert [statement.named_selects[0] for statement in statements] == ["prediction"]


@pytest.mark.parametrize(("cls", "y"), [(RuleTreeClassifier, LABELS), (RuleTreeRegressor, NOISE)])
def test_a_full_tree_agrees_on_awkward_values(cls, y):
    tree = cls().fit(X, y)
    assert cls is RuleTreeClassifier or tree.feature_importances_.all()
    assert_agrees(tree, pl.concat([NEW, *on_thresholds(tree)]))


def test_calibrated_trees_agree():
    assert_agrees(ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=6), alpha=0.3).fit(X, VALUES))
    assert_agrees(ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=6)).fit(X, LABELS))


@pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")
def test_a_single_leaf_with_an_infinite_interval_agrees():
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=1).fit(X, VALUES))
    assert np.isinf(model.calibrate(X[:3], VALUES[:3]).predict_interval(X)).all()
    assert_agrees(model)


def test_a_tree_of_any_depth_agrees():
    table = pl.DataFrame({"x": np.arange(1100.0)})
    tree = RuleTreeClassifier().fit(table, np.arange(1100) % 2 == 0)
    assert tree.get_depth() > 1000
    for dialect in "duckdb", "sqlite":
        found = run(to_sql(tree, dialect=dialect), table, dialect)
        assert found["prediction"] == tree.predict(table).tolist()


class Blend(BaseTransformer):
    """Mixes a number with each other column as the stumps see it."""

    def transform(self, X):
        return 0.1 * X[:, :1] - X[:, 1:] / -3.0

    def sql_expression(self, feature, column):
        first = f"CAST('0.1' AS DOUBLE) * {column(0)}"
        return f"{first} - {column(feature + 1)} / CAST('-3.0' AS DOUBLE)"


class Unwritable(BaseTransformer):
    def transform(self, X):
        return np.sin(X)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("part", ["hour", "weekday", "day", "month"])
def test_the_parts_of_dates_agree(part, zone):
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
    assert_agrees(tree, table)


def test_a_stump_with_a_formula_agrees():
    assert_agrees(RuleTreeRegressor(base_stumps=Stump(Blend()), max_leaf_nodes=60).fit(X, NOISE))


def test_a_stump_without_a_formula_is_refused_by_name():
    with pytest.raises(ValueError, match="Unwritable has no SQL form"):
        to_sql(RuleTreeRegressor(base_stumps=Stump(Unwritable()), max_depth=1).fit(X, VALUES))
    with pytest.raises(ValueError, match="no SQL form on ts data"):
        to_sql(RuleTreeRegressor(max_depth=1).fit(NOISE.reshape(-1, 1, 10), NOISE[:30]))


def test_a_calibration_that_varies_within_a_rule_is_refused():
    with pytest.raises(ValueError, match="varies within a rule"):
        to_sql(ConformalRegressor(RuleTreeRegressor(max_depth=2), cv=3).fit(X, VALUES))


def test_oblique_stumps_agree():
    pytest.importorskip("stumpworks_geometric")
    tree = RuleTreeRegressor(base_stumps="oblique", max_leaf_nodes=8, random_state=0).fit(X, VALUES)
    assert any(node.conditions[0].node is not None for node in tree.get_predicates().values())
    assert_agrees(tree)


@pytest.mark.parametrize("family", ["Forest", "Boosting"])
def test_ensembles_agree(family):
    ensembles = pytest.importorskip("stumpworks_ensembles")
    small = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
    regressor = getattr(ensembles, f"{family}Regressor")(**small)
    classifier = getattr(ensembles, f"{family}Classifier")(**small)
    assert_agrees(ConformalRegressor(regressor, bounds=(-4.0, 9.0)).fit(X, VALUES.clip(-4, 9)))
    assert_agrees(ConformalClassifier(classifier, alpha=0.5, never_empty=True).fit(X, LABELS))
    assert_agrees(ConformalClassifier(classifier).fit(X, VALUES > 2))


def test_additive_models_and_long_sums_agree():
    ensembles = pytest.importorskip("stumpworks_ensembles")
    assert_agrees(ensembles.AdditiveRegressor(random_state=0).fit(X, VALUES))
    long = ensembles.BoostingRegressor(n_estimators=1100, max_depth=1).fit(X, VALUES)
    for dialect in "duckdb", "sqlite":
        found = run(to_sql(long, dialect=dialect), X, dialect)["prediction"]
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


def test_columns_can_be_chosen_and_an_absent_one_is_an_error():
    tree = RuleTreeRegressor(max_depth=2).fit(X, VALUES)
    assert list(run(to_sql(tree, keep=["count"]), X, "duckdb")) == ["prediction", "leaf", "count"]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run(to_sql(tree, dialect="sqlite"), X.drop(NAME), "sqlite")
    with pytest.raises(ValueError, match="dialect must be one of"):
        to_sql(tree, dialect="oracle")


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 2**32))
def test_floats_survive_both_databases(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=500) * 10.0 ** rng.integers(-60, 60, 500)
    numbers = [
        float(f"{x:.{digits}g}")
        for x, digits in zip(numbers, rng.integers(3, 18, 500), strict=True)
    ]
    for dialect in "duckdb", "sqlite":
        rows = ", ".join(f"({Dialect(dialect).double(x)})" for x in numbers)
        assert list(run(f"VALUES {rows}", X[:1], dialect).values()) == [numbers]
