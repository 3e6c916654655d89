import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import RuleTreeClassifier, load
from stumpworks.commands.main import main
from stumpworks_conformal import ConformalClassifier, ConformalRegressor, Monitor
from stumpworks_ensembles import ForestRegressor
from stumpworks_workbench import AutoTreeRegressor, monitor_report

TAG = "<script>alert(1)</script>"


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def found(*arguments, status=0):
    text = run("monitor", *arguments, "--json", status=status).stdout
    return json.loads(text, parse_constant=pytest.fail)


def draw(seed, n=1500, shift=0.0):
    rng = np.random.default_rng(seed)
    a, kind = rng.normal(size=n).round(8), rng.choice(["plain", "other", TAG], n)
    y = 3 * (a > 0) + 5 * (kind == TAG) + rng.normal(size=n) + shift * (kind == TAG)
    return pl.DataFrame({"a": a, "kind": kind, "unread": rng.integers(2, size=n), "y": y.round(3)})


def dated(table, layout="%Y-%m-%d"):
    days = np.datetime64("2024-01-01") + np.arange(len(table)) * 180 // len(table)
    return table.with_columns(day=pl.Series(days).dt.to_string(layout))


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitor")
    draw(0, 3000).write_csv(folder / "old.csv")
    options = "--target", "y", "--leaves", 4, "--no-refine"
    run("fit", folder / "old.csv", *options, "-o", folder / "model.json")
    return folder / "model.json"


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_gives_what_the_class_gives(model_file):
    (table := draw(1)).drop("unread").write_csv("new.csv")
    monitor = Monitor(load(model_file)).update(table.drop("y"), table["y"])
    answer = found(model_file, "new.csv")
    assert (answer["alarm"], answer["labelled_rows"], answer["psi"]) == (False, 1500, monitor.psi)
    assert [c["e_value"] for c in answer["checks"]] == [f.e_value for f in monitor.findings]
    assert run("monitor", model_file, "new.csv").stdout.startswith("No alarm after 1,500 rows")


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m"])
def test_an_alarm_names_the_rules_and_the_report_draws_them(model_file, layout):
    dated(pl.concat([draw(1), draw(2, shift=3)]), layout).reverse().write_csv("new.csv")
    answer = found(model_file, "new.csv", "--time", "day", "--report", "page.html", status=3)
    leaves = load(model_file).apply(draw(1).filter(kind=TAG).drop("y"))
    assert answer["broken_rules"] == np.unique(leaves).tolist()
    assert answer["periods"] == [f"2024-0{month}" for month in range(1, 7)]
    assert "2024-03" <= answer["checks"][0]["drift"]["raised"] < "2024-04-15"
    page = Path("page.html").read_text("utf-8")
    assert "<script" not in page
    assert (page.count("<svg"), page.count("<li><b>Rule")) == (4, 2)


def test_a_file_may_have_some_labels_or_none_and_the_state_goes_on(model_file):
    table, state = draw(1), ("--state", "state.json")
    table.drop("y").write_csv("none.csv")
    table.with_columns(pl.when(pl.col("unread") > 0).then("y")).write_csv("some.csv")
    table.write_csv("all.csv")
    answers = [found(model_file, f"{name}.csv", *state) for name in ("none", "some", "all", "all")]
    assert [each["rows"] for each in answers] == [1500] * 4
    assert [each["labelled_rows"] for each in answers] == [0, table["unread"].sum(), 1500, 1500]
    assert "only its inputs" in answers[0]["notes"][0]
    assert "counted before" in answers[3]["notes"][0]
    before = Path("state.json").read_bytes()
    assert (
        "another model"
        in run("monitor", model_file, "all.csv", *state, "--alpha", 0.2, status=1).stderr
    )
    assert (
        "not a monitor's state"
        in run("monitor", model_file, "all.csv", "--state", "none.csv", status=1).stderr
    )
    assert Path("state.json").read_bytes() == before


def test_an_empty_column_and_a_new_level_are_alarms(model_file):
    draw(1).drop("y").with_columns(a=None, kind=pl.col("kind").replace("other", "new")).write_csv(
        "new.csv"
    )
    checks = found(model_file, "new.csv", status=3)["checks"]
    alarms = {(check["kind"], check["column"]) for check in checks if check["alarm"]}
    assert alarms == {("share", None), ("missing", "a"), ("new levels", "kind")}


def test_bad_times_and_repeated_identifiers_are_named(model_file):
    table = dated(draw(1)).with_columns(customer_id=np.arange(1500) // 3)
    table.write_csv("new.csv")
    assert "--entity 'customer_id'" in run("monitor", model_file, "new.csv", status=1).stderr
    assert found(model_file, "new.csv", "--entity", "customer_id")["rows"] == 500
    assert found(model_file, "new.csv", "--no-entity")["rows"] == 1500
    table[6, "day"] = "soon"
    table.write_csv("new.csv")
    error = run("monitor", model_file, "new.csv", "--no-entity", "--time", "Day", status=1).stderr
    assert "data row 7" in error
    assert "'soon'" in error


def test_classes_with_some_labels():
    def labelled(seed):
        return draw(seed).with_columns(y=pl.when(pl.col("y") > 4).then(1).otherwise(0))

    table = labelled(0)
    model = ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=4), min_recall=0.8)
    model.fit(table.drop("y"), table["y"]).save("model.json")
    labelled(1).with_columns(
        pl.when(pl.col("unread") > 0).then(1 - pl.col("y")).alias("y")
    ).write_csv("new.csv")
    text = run("monitor", "model.json", "new.csv", "--target", "y", status=3).stdout
    assert all(
        words in text for words in ("Recall of the decision", "Rate of 1 in rule", "class 0")
    )


def test_an_ensemble_is_watched_by_its_columns():
    table = draw(0)
    model = ConformalRegressor(ForestRegressor(n_estimators=3, max_depth=3, random_state=0))
    model.fit(table.drop("y"), table["y"]).save("model.json")
    draw(1).with_columns(pl.col("a") + 0.5).write_csv("new.csv")
    answer = found("model.json", "new.csv", "--target", "y", "--report", "page.html", status=3)
    assert any("above the median of column 'a'" in line for line in answer["alarms"])
    assert "by rule" in answer["not_watched"][0]
    model.estimator_.save("bare.json")
    draw(1).with_columns(a=None).write_csv("new.csv")
    assert "Missing values in column 'a'" in found("bare.json", "new.csv", status=3)["alarms"][0]


def test_a_model_of_series_is_watched():
    def write(name, seed, gain=1):
        rng = np.random.default_rng(seed)
        y = rng.integers(2, size=300)
        X = gain * (rng.normal(size=(300, 20)) + y[:, None] * np.hanning(20) * 2)
        np.savetxt(name, np.c_[y, X], "%.4g", "\t")
        return X[:, None], y

    tree = RuleTreeClassifier(max_depth=1, base_stumps="interval")
    ConformalClassifier(tree, calibration_size=0.5).fit(*write("old.tsv", 0)).save("model.json")
    write("same.tsv", 1), write("loud.tsv", 2, gain=3)
    assert found("model.json", "same.tsv")["labelled_rows"] == 300
    assert any(
        "spread of ts[0]" in line for line in found("model.json", "loud.tsv", status=3)["alarms"]
    )


def test_a_recipe_can_be_monitored_from_python():
    table = draw(0)
    recipe = AutoTreeRegressor(n_leaves=4, refine=False, test=False).fit(
        table.drop("y"), table["y"]
    )
    with pytest.raises(ValueError, match="no rows yet"):
        monitor_report(monitor := Monitor(recipe))
    assert "No alarm after 1,500 rows" in monitor_report(monitor.update(draw(1).drop("y")))
