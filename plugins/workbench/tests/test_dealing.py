"""How ``fit`` divides rows that are copied, clustered or in order of time, and what it says."""

import datetime
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import load
from stumpworks.commands.main import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(line, **tables):
        for name, table in tables.items():
            table.write_csv(f"{name}.csv")
        return CliRunner().invoke(main, line.split())

    return invoke


def monthly(seed=0, count=120, name="customer", code=lambda entity: entity):
    rng = np.random.default_rng(seed)
    entity = np.repeat(np.arange(count), 6)
    income, spend = rng.normal(size=count)[entity].round(3), rng.normal(size=len(entity)).round(3)
    y = rng.normal(size=count)[entity] + 0.3 * spend + rng.normal(0, 0.2, len(entity))
    month = np.tile(np.arange(6), count)
    return pl.DataFrame(
        {name: code(entity), "month": month, "income": income, "spend": spend, "y": y}
    )


def daily(first, count=600, seed=0):
    rng, days = np.random.default_rng(seed), np.arange(first, first + count)
    dates = pl.Series([datetime.date(2021, 1, 4) + datetime.timedelta(int(d)) for d in days])
    x = rng.normal(size=count).round(3)
    y = 2 * x + 5 * (days % 7 > 4) + days / 40 + rng.normal(size=count)
    return pl.DataFrame({"day": dates, "year": dates.dt.year(), "x": x, "y": y})


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (monthly(), ""),
        (monthly(), "--drop customer"),
        (monthly(name="PatientID"), ""),
        (monthly(name="k").sample(fraction=0.9, shuffle=True, seed=0), ""),
        (monthly(name="k", code=lambda e: [f"AB-{n * 7919 % 1000}" for n in e]), "--drop k"),
        (monthly(name="file", count=20), ""),
    ],
)
def test_an_identifier_that_repeats_is_refused(run, table, options):
    result = run(f"fit d.csv --target y {options}", d=table)
    assert result.exit_code == 1
    assert f"--entity {table.columns[0]!r}" in result.stderr
    assert run(f"fit d.csv --target y --no-entity {options}").exit_code == 0


def test_categories_and_quantities_that_repeat_are_not_identifiers(run):
    rng = np.random.default_rng(0)
    town, age, hour = (
        rng.integers(40, size=2000),
        rng.integers(18, 90, 2000),
        rng.integers(24, size=2000),
    )
    y = rng.normal(size=40)[town] + age / 15 + 2 * (hour % 3) + rng.normal(0, 0.3, 2000)
    names = [chr(65 + t // 8) + "abcdefgh"[t % 8] for t in town]
    table = pl.DataFrame({"town": names, "age": age, "born": 2020 - age, "hour": hour, "y": y})
    assert run("fit d.csv --target y --no-refine", d=table).exit_code == 0


def test_an_amount_that_is_often_zero_is_no_identifier(run):
    rng = np.random.default_rng(0)
    earnings = rng.integers(1, 400, 1500) * (rng.random(1500) < 0.5)
    hours = (earnings > 0) * rng.uniform(10, 40, 1500)
    table = pl.DataFrame({"earnings": earnings, "age": rng.random(1500), "hours": hours})
    assert run("fit d.csv --target hours --no-refine", d=table).exit_code == 0


def test_a_placeholder_does_not_hide_an_identifier(run):
    unknown = monthly(1, name="k").with_columns(k=pl.lit(-1, pl.Int64))
    result = run("fit d.csv --target y", d=pl.concat([monthly(name="k"), unknown]))
    assert "--entity 'k'" in result.stderr


def test_entities_are_counted_in_every_command(run):
    tables = {"d": monthly(), "new": monthly(1, 50)}
    printed = json.loads(
        run("fit d.csv --target y --entity customer -o m.json --json", **tables).stdout
    )
    assert "customer" not in printed["features"]
    assert (printed["test"]["n_rows"], printed["test"]["n_units"]) == (720, 120)
    assert load("m.json").n_calibration_ == 36
    assert "random row of a new entity" in printed["guarantee"]
    assert json.loads(run("evaluate m.json new.csv --json").stdout)["n_units"] == 50
    assert run("calibrate m.json new.csv -o again.json").exit_code == 0
    assert load("again.json").n_calibration_ == 50
    run("fit d.csv --target y --drop customer --no-entity -o plain.json")
    assert "--entity 'customer'" in run("calibrate plain.json new.csv -o again.json").stderr


def test_entities_and_time_together_test_new_entities_later(run):
    result = run("fit d.csv --target y --entity customer --time month --json", d=monthly(count=200))
    printed = json.loads(result.stdout)
    assert printed["rows"] == {"training": 112 * 3, "calibration": 48 * 2, "test": 40}
    assert set(printed["features"]) == {"income", "spend"}


def test_copies_stay_together_even_under_identifiers_of_their_own(run):
    rows = monthly().select("spend", "income", "y").gather_every(6)
    table = pl.concat([rows] * 5).with_row_index("id")
    printed = json.loads(run("fit d.csv --target y -o m.json --json", d=table).stdout)
    assert printed["test"]["scores"]["r2"] < 0.3
    assert (printed["test"]["n_units"], load("m.json").n_calibration_) == (120, 36)


@pytest.mark.parametrize(
    ("order", "options"),
    [
        (lambda table: table, ""),
        (pl.DataFrame.reverse, ""),
        (lambda table: table.sample(fraction=1, shuffle=True, seed=0), "--time day"),
    ],
)
def test_time_orders_the_parts_and_no_rule_cuts_a_date(run, order, options):
    result = run(f"fit d.csv --target y -o m.json --report r.html {options}", d=order(daily(0)))
    assert result.stdout.startswith("Broken promise")
    assert ("--no-time" in result.stderr) == (not options)
    features = {c.feature for rule in load("m.json").list_rules() for c in rule.conditions}
    assert "weekday of day" in features
    assert not features & {"day", "year"}
    with open("r.html", encoding="utf-8") as page:
        assert 0 < (text := page.read()).index("Broken promise") < text.index("<dl>")
    assert run("evaluate m.json later.csv", later=daily(600)).stdout.startswith("Broken promise")


def test_a_dropped_date_still_orders_the_rows_and_no_time_turns_that_off(run):
    assert "sorted by 'day'" in run("fit d.csv --target y --drop day", d=daily(0)).stderr
    printed = json.loads(run("fit d.csv --target y --no-time --json").stdout)
    assert "at least 90%" in printed["guarantee"]
    assert printed["broken_promise"] is None
    assert run("fit d.csv --target y --time day --no-time").exit_code == 2


@pytest.mark.parametrize(("target", "other"), [("churn", "spend"), ("spend", "churn")])
def test_calibrating_on_the_file_that_fit_read_is_refused(run, customers, target, other):
    run(f"fit d.csv --target {target} --drop {other} --leaves 2 -o m.json", d=customers)
    shuffled = customers.sample(fraction=1, shuffle=True, seed=1).select(customers.columns[::-1])
    result = run("calibrate m.json same.csv -o again.json", same=shuffled)
    assert result.exit_code == 1
    assert "rows on which the model was fitted" in result.stderr
    assert "flatter" in run("evaluate m.json same.csv").stderr
    trimmed = run("calibrate m.json part.csv -o again.json", part=shuffled[:150].drop(other))
    assert "rows on which the model was fitted" in trimmed.stderr


def test_evaluate_scores_a_new_class_as_a_miss(run, customers):
    run("fit d.csv --target churn --drop spend -o m.json", d=customers)
    later = customers[:100].with_columns(churn=pl.Series(["moved"] * 30 + ["yes"] * 70))
    by_class = json.loads(run("evaluate m.json later.csv --json", later=later).stdout)["by_class"]
    assert (by_class[0]["group"], by_class[0]["n"], by_class[0]["covered"]) == ("moved", 30, 0)


@pytest.mark.parametrize("is_number", [False, True])
def test_a_column_that_gives_the_target_away_is_named(run, customers, is_number):
    target, other = ("spend", "churn") if is_number else ("churn", "spend")
    leak = pl.col("spend") * 1.2 if is_number else pl.col("churn").replace({"yes": "closed"})
    line = f"fit d.csv --target {target} --drop {other}"
    assert "'status' alone" in run(line, d=customers.with_columns(status=leak)).stderr
    assert "gives the target away" not in run(line, d=customers).stderr
