import io
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import Recordings, RuleTreeClassifier, load
from stumpworks.commands.main import main
from stumpworks_workbench import AutoTreeClassifier, AutoTreeRegressor, read_recordings
from stumpworks_workbench.files.formats import delimited

pytest.importorskip("stumpworks_ts")
FIT = "--target", "state", "--series", "run", "--time", "seconds", "--stump", "interval"


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def predicted(*arguments):
    return pl.read_csv(io.StringIO(run("predict", *arguments).stdout), infer_schema=False)


def make_log(seed, n_runs=24):
    """Two runs a pump, at 10 Hz. The second half of each shakes."""
    rng, run = np.random.default_rng(seed), np.repeat(np.arange(n_runs), 80)
    step = np.tile(np.arange(80), n_runs)
    return pl.DataFrame(
        {
            "run": [f"{k:03}" for k in run],
            "pump": [f"P{k // 2}" for k in run],
            "seconds": step / 10,
            "flow": rng.normal(size=len(run)).round(3),
            "shake": (rng.normal(size=len(run)) * np.where(step < 40, 1, 20)).round(3),
            "age": run // 2 % 5,
            "state": np.where(step < 40, "sound", "loose"),
        }
    )


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    make_log(0).write_csv(folder / "log.csv")
    make_log(1).write_csv(folder / "new.csv")
    options = "--window", 20, "--step", 10, "--entity", "pump", "--leaves", 2, "--group", "age"
    (folder / "out").write_text(
        run("fit", folder / "log.csv", *FIT, *options, "-o", folder / "m.json").stdout
    )
    return folder


@pytest.fixture
def here(fitted, monkeypatch):
    monkeypatch.chdir(fitted)
    return fitted


def test_fit_says_how_it_read_the_file(here):
    text = (here / "out").read_text()
    for line in (
        "Recordings: 24 by 'run'",
        "'flow', 'shake'",
        "at 10 Hz",
        "Static: 'age'",
        "Windows: 168",
    ):
        assert line in text
    assert "12 values of 'pump' stay together" in text
    assert "of shake over 0.0-1.9 s" in text


def test_python_gives_the_commands_model_and_keeps_entities_together(here):
    data = read_recordings(make_log(0), "state", series="run", window=20, step=10, entity="pump")
    tree = AutoTreeClassifier(stumps=["interval", "axis"], n_leaves=2)
    tree.fit(data.X, data.y, cv_groups=data.groups)
    assert tree.format_rules() == load("m.json").format_rules()
    assert len(tree.folds_) == 5
    for training, test in tree.folds_:
        assert not set(data.groups[training]) & set(data.groups[test])
    new = read_recordings(make_log(1), like="m.json")
    assert tree.predict(new.X).tolist() == predicted("m.json", "new.csv")["prediction"].to_list()


def test_predict_needs_no_options_and_no_order(here):
    table = predicted("m.json", "new.csv", "--keep", "state")
    assert table.columns[:5] == ["run", "start", "end", "state", "prediction"]
    assert table.row(1)[:3] == ("000", "1.0", "2.9")
    assert (table["state"] == table["prediction"]).all()
    make_log(1).sample(fraction=1, shuffle=True, seed=0)[:, ::-1].write_csv("mixed.csv")
    assert predicted("m.json", "mixed.csv", "--keep", "state").sort("run", "start").equals(table)
    assert len(predicted("m.json", "new.csv", "--step", 20)) == 24 * 4
    assert "Only --step" in run("predict", "m.json", "new.csv", "--window", 30, status=1).stderr


@pytest.mark.parametrize("options", [(), ("--step", 33), ("--no-time",)])
@pytest.mark.parametrize("order", [("run", "seconds"), ("seconds", "run")])
def test_a_stream_gives_what_the_whole_file_does(here, monkeypatch, order, options):
    log = make_log(2, 3)
    log = pl.concat([log.filter(np.arange(240) % 17 > 0), log[::7]]).sort(order)
    log.filter(~pl.col("seconds").is_between(3, 3.7)).write_csv("stream.csv")
    whole = run("predict", "m.json", "stream.csv", *options)
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 200)
    streamed = run("predict", "m.json", "stream.csv", *options)
    assert len(whole.stdout.splitlines()) > 6
    assert sorted(streamed.stdout.splitlines()) == sorted(whole.stdout.splitlines())
    assert streamed.stderr == whole.stderr


def test_an_empty_or_short_recording_gets_no_answer(here):
    log = make_log(3, 4).filter((pl.col("run") != "001") | (pl.col("seconds") < 0.5))
    log = log.with_columns(pl.when(pl.col("run") != "002").then("shake"))
    pl.concat([log, pl.DataFrame({"run": ["blank"]})], how="diagonal").write_csv("short.csv")
    table = predicted("m.json", "short.csv")
    unanswered = table.filter(pl.col("prediction").is_null())
    assert unanswered["run"].to_list() == ["001", *["002"] * 7, "blank"]
    assert unanswered.select("set", "rule", "probability").unique().rows() == [
        ("{loose, sound}", None, None)
    ]


def test_python_models_doubt_short_series_too():
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 1, 20)) + 9 * y[:, None, None]
    new = [X[0], X[0, :, :3], X[0] * np.nan]
    settings = {"stumps": "interval", "n_leaves": 2, "test": False}
    classifier = AutoTreeClassifier(**settings, cost=2).fit(X, y)
    assert classifier.predict_set(new).sum(axis=1).tolist() == [1, 2, 2]
    assert classifier.predict_proba(new)[1:].tolist() == [[0.5, 0.5]] * 2
    assert classifier.model_.estimator_.predict_proba(new)[1:].tolist() == [[0.5, 0.5]] * 2
    assert classifier.decide(new)[1:].tolist() == ["refer"] * 2
    regressor = AutoTreeRegressor(**settings).fit(X, y - 0.5)
    assert np.isinf(regressor.predict_interval(new)).sum(axis=1).tolist() == [0, 2, 2]


def test_evaluate_calibrate_and_report_use_the_saved_layout(here):
    figures = json.loads(run("evaluate", "m.json", "new.csv", "--json").stdout)
    assert figures["scores"]["accuracy"] == 1
    assert "Calibrated on 12 rows" in run("calibrate", "m.json", "new.csv", "-o", "c.json").stderr
    by_run = run("calibrate", "m.json", "new.csv", "--no-entity", "-o", "c.json")
    assert "Calibrated on 24 rows" in by_run.stderr
    assert len(predicted("c.json", "new.csv")) == 168
    again = run("calibrate", "m.json", "log.csv", "--step", 7, "-o", "c.json", status=1)
    assert "on which the model was fitted" in again.stderr
    run("report", "m.json", "new.csv", "-o", "r.html")
    assert "shake" in (here / "r.html").read_text()


def test_a_long_table_without_series_is_refused(here):
    make_log(0).drop("pump").rename({"run": "k"}).write_csv("bare.csv")
    for stump in (), ("--stump", "shapelet"):
        message = run("fit", "bare.csv", "--target", "state", *stump, status=1).stderr
        assert "--series 'k' --time 'seconds'" in message


def test_recordings_are_not_mixed_up_or_taken_for_independent(here):
    options = "fit", "doubt.csv", "--target", "state", "--window", 20
    make_log(0).select("run", "shake", "state").write_csv("doubt.csv")
    assert "Pass --series 'run'" in run(*options, status=1).stderr
    make_log(0).rename({"pump": "device"}).write_csv("doubt.csv")
    for dropped in (), ("--drop", "device"):
        assert "--entity 'device'" in run(*options, "--series", "run", *dropped, status=1).stderr
    make_log(0).rename({"pump": "rig"}).write_csv("doubt.csv")
    assert "--entity 'rig'" in run(*options, "--series", "run", status=1).stderr
    make_log(0, 3).write_csv("doubt.csv")
    assert "Windows of 3 recordings" in run(*options, "--series", "run", status=1).stderr


def test_runs_may_be_numbered_within_each_entity(here):
    make_log(0).with_columns(pl.col("run").cast(int) % 2).write_csv("nested.csv")
    options = "--window", 20, "--step", 10, "--entity", "pump", "--leaves", 2, "-o", "n.json"
    assert "24 by 'run' within 'pump'" in run("fit", "nested.csv", *FIT, *options).stdout
    table = predicted("n.json", "nested.csv")
    assert (len(table), table.row(7)[:3]) == (168, ("1", "P0", "0.0"))
    assert "count as 12" in run("evaluate", "n.json", "nested.csv").stdout


def test_one_recording_is_split_in_order_and_without_overlap(here):
    make_log(0).select("shake", "state").write_csv("one.csv")
    options = "fit", "one.csv", "--target", "state", "--stump", "interval", "--window", 20
    assert "follow one another" in run(*options, "-o", "one.json").stdout
    assert predicted("one.json", "one.csv").row(1)[:2] == ("20", "39")
    assert "overlapping" in run(*options, "--step", 10, status=1).stderr


def test_a_wide_table_keeps_its_static_column_out_of_the_series(here):
    values = np.random.default_rng(0).normal(size=(40, 2, 24)).round(2)
    steps = {f"{c}_{t}": values[:, k, t] for k, c in enumerate("uv") for t in range(24)}
    ids, age = [f"s{k}" for k in range(40)], np.arange(40) % 20 * 3
    pl.DataFrame({"id": ids, "age": age, **steps, "y": age > 28}).write_csv("wide.csv")
    for series in (), ("--series", "id"):
        options = "--target", "y", "--stump", "interval", "--leaves", 2, *series
        assert "age <= 28\n" in run("fit", "wide.csv", *options, "-o", "w.json").stdout
        table = predicted("w.json", "wide.csv")
        assert table.columns[0] == ("id" if series else "prediction")
        assert table["prediction"].to_list() == list(map(str, age > 28))
    run("fit", "wide.csv", *options, "--window", 12, "-o", "w.json")
    assert predicted("w.json", "wide.csv").row(1)[:3] == ("s0", "12", "23")
    assert "count as 40" in run("evaluate", "w.json", "wide.csv").stdout


def test_a_model_from_python_reads_a_long_table(here):
    data = read_recordings(make_log(0).drop("pump", "age"), "state", series="run", window=20)
    for X in data.X, Recordings(data.X.values):
        tree = RuleTreeClassifier(base_stumps="interval", max_depth=1, random_state=0)
        tree.fit(X, data.y).save("python.json")
        make_log(0).drop("pump", "age").write_csv("plain.csv")
        table = predicted("python.json", "plain.csv", "--series", "run", "--window", 20)
        assert table["prediction"].to_list() == tree.predict(X).tolist()
