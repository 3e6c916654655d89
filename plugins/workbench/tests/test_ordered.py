"""Ordered categories and restated tests, by command and in the exports."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import RuleTreeRegressor, load
from stumpworks.commands.main import main
from stumpworks.toolkit import find_registered
from stumpworks_workbench import to_sql

GRADES = ["poor", "fair", "good, mostly", "best"]
ORDER = 'grade=poor,fair,"good, mostly",best'


def draw(n):
    rng = np.random.default_rng(0)
    rank, age = rng.integers(0, 4, n), rng.integers(0, 9, n)
    others = {"age": age, "sex": rng.choice(["f", "m"], n), "smoker": rng.random(n) < 0.7}
    return pl.DataFrame({"grade": np.array(GRADES)[rank], **others}), rank


def fit(tmp_path, *options):
    X, rank = draw(400)
    X.with_columns(y=np.where(rank >= 2, 1, 0)).write_csv(data := tmp_path / "data.csv")
    arguments = ["fit", str(data), "--target", "y", "--leaves", "2", "--no-refine", *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_the_command_declares_an_order_that_a_constraint_follows(tmp_path):
    path = tmp_path / "model.json"
    result = fit(tmp_path, "--ordered", ORDER, "--increasing", "grade", "-o", str(path))
    assert "grade >= 'good, mostly'" in result.output
    assert "grade < 'good, mostly'" in load(path).format_rules()
    draw(3)[0].with_columns(grade=pl.Series(["best", "poor", "odd"])).write_csv(tmp_path / "n.csv")
    result = CliRunner().invoke(main, ["predict", str(path), str(tmp_path / "n.csv")])
    assert pl.read_csv(result.stdout.encode())["prediction"].to_list() == [1, 0, 0]
    assert "rank lowest" in result.stderr


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ("grade=poor,fair,best", "not among the levels"),
        ("grade=poor,poor", "different levels"),
        ("grade", "different levels"),
        ("y=0,1", "to learn from"),
        ("mark=A,B", "'mark'"),
    ],
)
def test_a_wrong_order_is_refused(tmp_path, order, message):
    result = fit(tmp_path, "--ordered", order)
    assert result.exit_code
    assert message in " ".join(result.output.split())


def test_exports_agree_on_unseen_fractional_and_missing_values():
    X, rng = draw(300)[0], np.random.default_rng(1)
    training = X.cast({"grade": pl.Enum(GRADES)})
    tree = RuleTreeRegressor(max_leaf_nodes=60).fit(training, rng.normal(size=300))
    new = X.with_columns(pl.col("age") + 0.25)
    for name, value in ("grade", "odd"), ("sex", "x"), *((name, None) for name in X.columns):
        new = pl.concat(
            [new, X.with_columns(pl.lit(value, X[name].dtype).alias(name))], how="vertical_relaxed"
        )
    exporter = find_registered("exporter", "python").load()()
    found = exporter.run(exporter.export(tree), new.to_dict(as_series=False))
    np.testing.assert_allclose(found["prediction"], tree.predict(new), rtol=1e-12)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({', '.join(new.columns)})")
        database.executemany("INSERT INTO data VALUES (?, ?, ?, ?)", new.rows())
        query = to_sql(tree, table="data", dialect="sqlite")
        rows = database.execute(f"SELECT prediction FROM ({query})").fetchall()
    np.testing.assert_allclose(np.ravel(rows), tree.predict(new), rtol=1e-12)
