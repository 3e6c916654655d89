import csv
import io
import json
import signal
import subprocess
import sys

import numba
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn import metrics

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, load
from stumpworks.commands.main import main
from stumpworks.toolkit import SamplingUnits, format_levels, format_premise
from stumpworks_workbench import to_sql
from stumpworks_workbench.commands.console import running
from stumpworks_workbench.files.formats import delimited
from stumpworks_workbench.modelling import predictions
from stumpworks_workbench.modelling.evaluation import evaluate_model
from stumpworks_workbench.modelling.task import read_task
from stumpworks_workbench.recipe import selection
from stumpworks_workbench.recipe.candidates import Candidate
from stumpworks_workbench.recipe.sample import Sample


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout, parse_constant=pytest.fail)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, customers):
    """A folder with data.csv and later.csv, and the models churn.json and spend.json."""
    folder = tmp_path_factory.mktemp("fitted")
    customers.write_csv(folder / "data.csv")
    customers.with_columns(pl.col("income") + 1).write_csv(folder / "later.csv")
    for target, other in ("churn", "spend"), ("spend", "churn"):
        output = folder / f"{target}.json"
        run("fit", folder / "data.csv", "--target", target, "--drop", other, "-o", output)
    return folder


@pytest.fixture
def here(fitted, tmp_path, monkeypatch):
    for path in fitted.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_demo(here):
    text = run("demo").stdout
    assert "rate of " in text
    assert "Coverage: 9" in text
    assert run_json("demo", "diabetes")["task"] == "regression"


def test_fit_tells_how_it_read_and_what_it_found(here):
    result = run_json("fit", "data.csv", "--target", " CHURN", "--drop", "spend", "--group", "city")
    kinds = {column["name"]: column["kind"] for column in result["columns"]}
    assert list(kinds.values()) == [
        "text",
        "date",
        "number",
        "number",
        "text",
        "true/false",
        "text",
    ]
    assert result["rows"] == {"training": 450, "calibration": 150, "test": 600}
    assert result["test"]["scores"]["accuracy"] > 0.85
    assert sum(row["n"] for row in result["test"]["by_group"]["city"]) == 600
    assert 2 < len(result["rules"]) <= 16


def test_each_rule_of_a_regression_has_its_own_interval(here):
    rules = run_json("show", "spend.json")["rules"]
    assert all(rule["annotations"]["pooled_with"] is not None for rule in rules)
    assert run("show", "spend.json", "--style", "list").stdout.count(" then ") == len(rules)


@pytest.mark.parametrize("output", ["out.csv", "out.csv.gz", "out.tsv", "out.parquet"])
def test_predict_streams_what_the_model_says(here, customers, output, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 8192)
    assert (
        run_json("predict", "spend.json", "data.csv", "-o", output, "--keep", "city")["rows"] == 600
    )
    separator = "\t" if output.endswith("tsv") else ","
    found = (
        pl.read_parquet(output) if "parq" in output else pl.read_csv(output, separator=separator)
    )
    model = load("spend.json")
    premises = {rule.leaf: format_premise(rule) for rule in model.list_rules()}
    assert found.columns == ["city", "prediction", "lower", "upper", "rule", "leaf"]
    assert found["city"].equals(customers["city"])
    assert np.array_equal(found["prediction"], model.predict(customers))
    assert np.array_equal(found["lower", "upper"], model.predict_interval(customers))
    assert found["rule"].to_list() == [premises[leaf] for leaf in model.apply(customers)]


def test_predict_prints_sets_at_any_level(here, customers):
    text = run("predict", "churn.json", "data.csv", "--alpha", "0.02").stdout
    model = load("churn.json")
    sets = [format_levels(model.classes_[row]) for row in model.predict_set(customers, alpha=0.02)]
    assert [row["set"] for row in csv.DictReader(io.StringIO(text))] == sets
    assert "{no, yes}" in sets


def test_the_users_markers_are_saved(here):
    rows = "".join(f"{i if i % 3 else 'gone'},{'a' if i % 3 else 'b'}\n" for i in range(90))
    (here / "gaps.csv").write_text("x,y\n" + rows)
    run("fit", "gaps.csv", "--target", "y", "--na", "gone", "-o", "gaps.json")
    assert run_json("evaluate", "gaps.json", "gaps.csv")["scores"]["accuracy"] == 1


def test_rare_classes_empty_columns_and_missing_targets(here):
    labels = ["a", "b"] * 30 + ["rare", "rare", "single", ""]
    rows = "".join(f"{i % 2},,{label}\n" for i, label in enumerate(labels))
    (here / "rare.csv").write_text("x,void,y\n" + rows)
    for seed in range(4):
        result = run_json("fit", "rare.csv", "--target", "y", "--seed", seed, "--no-refine")
        assert {"a", "b"} <= set(result["classes"]) <= {"a", "b", "rare", "single"}
        assert result["rows"] == {"training": 47, "calibration": 16, "test": 63}
        assert "Left out 1 row(s)" in result["notes"][0]


def test_too_few_rows_give_a_warning_and_an_infinite_interval(here):
    (here / "few.csv").write_text("x,y\n" + "".join(f"{i},{i}.5\n" for i in range(8)))
    result = run("fit", "few.csv", "--target", "y", "--json")
    assert "Warning:" in result.stderr
    assert json.loads(result.stdout)["rules"][0]["annotations"]["interval"] == [None, None]


def test_evaluate_matches_a_direct_count(here, customers):
    result = run_json("evaluate", "spend.json", "data.csv", "--group", "member")
    model, y = load("spend.json"), customers["spend"].to_numpy()
    lower, upper = model.predict_interval(customers).T
    covered = (lower <= y) & (y <= upper)
    assert result["scores"]["r2"] == pytest.approx(model.score(customers, y))
    assert result["overall"]["covered"] == covered.sum()
    by_member = {row["group"]: row["covered"] for row in result["by_group"]["member"]}
    assert by_member["true"] == covered[customers["member"]].sum()
    assert "income" in run("evaluate", "churn.json", "data.csv").stdout


def test_calibrate_keeps_the_rules(here, customers):
    before = run_json("show", "spend.json")
    after = run_json("calibrate", "spend.json", "later.csv", "-o", "spend.json", "--alpha", "0.3")
    assert [r["rule"] for r in after["rules"]] == [r["rule"] for r in before["rules"]]
    assert load("spend.json").n_calibration_ == 600
    assert 0.7 <= run_json("evaluate", "spend.json", "later.csv")["scores"]["coverage"] < 0.78


def test_a_model_too_large_to_load_does_not_replace_the_old_one(here, monkeypatch):
    before = (here / "spend.json").read_bytes()
    monkeypatch.setattr("stumpworks.io.model.MAX_FILE_BYTES", len(before))
    result = run("calibrate", "spend.json", "later.csv", "-o", "spend.json", status=1)
    assert "larger than the limit" in result.stderr
    assert (here / "spend.json").read_bytes() == before


def test_a_model_saved_from_python(here, customers):
    X, y = customers.select("income", "zip"), customers["churn"] == "yes"
    RuleTreeClassifier(max_depth=2).fit(X[:300], y[:300]).save("plain.json")
    customers.with_columns(churn=y).write_parquet("data.parquet")
    assert run("predict", "plain.json", "data.csv").stdout.startswith(
        "prediction,rule,leaf,probability\n"
    )
    assert "--target" in run("evaluate", "plain.json", "data.parquet", status=1).stderr
    run("calibrate", "plain.json", "data.parquet", "--target", "churn", "-o", "new.json")
    assert run_json("evaluate", "new.json", "data.parquet")["scores"]["coverage"] >= 0.9


def test_a_model_without_column_names_needs_a_header(here):
    RuleTreeRegressor().fit(np.array([[0.0], [2.0]]), [5, 7]).save("plain.json")
    (here / "headed.csv").write_text("x\n0\n2\n")
    (here / "bare.csv").write_text("2\n0\n2\n")
    assert run("predict", "plain.json", "headed.csv").stdout.split("\n")[2] == "7.0,X_0 > 1,2"
    assert "needs a header" in run("predict", "plain.json", "bare.csv", status=1).stderr


def test_ensembles(here, customers):
    forest = pytest.importorskip("stumpworks_ensembles").ForestClassifier(n_estimators=3)
    forest.fit(customers.drop("churn", "spend"), customers["churn"]).save("forest.json")
    run("calibrate", "forest.json", "later.csv", "--target", "churn", "-o", "forest.json")
    assert run("predict", "forest.json", "data.csv").stdout.startswith(
        "prediction,set,probability\n"
    )
    run("report", "forest.json", "data.csv", "-o", "forest.html")
    assert "income" in run("show", "forest.json").stdout
    assert "single stumpworks tree" in run("export", "forest.json", "-o", "f.svg", status=1).stderr


def test_series(here):
    pytest.importorskip("stumpworks_ts")
    X = np.random.default_rng(0).normal(size=(60, 12)).round(2)
    X[::2, 5] += 9
    values = ["\t".join(map(str, row)) for row in X.tolist()]
    (here / "train.tsv").write_text("".join(f"{i % 2}\t{v}\n" for i, v in enumerate(values)))
    (here / "bare.tsv").write_text("\n".join(values))
    rows = "".join(f"{v.replace(chr(9), ',')}:{i % 2}\n" for i, v in enumerate(values))
    (here / "test.ts").write_text("@problemName p\n@classLabel true 0 1\n@data\n" + rows)
    result = run_json("fit", "train.tsv", "--stump", "axis", "--test", "test.ts", "-o", "ts.json")
    assert (result["rows"]["test"], result["test"]["scores"]["accuracy"]) == (60, 1)
    outputs = {
        run("predict", "ts.json", name).stdout for name in ("train.tsv", "bare.tsv", "test.ts")
    }
    assert len(outputs) == 1
    assert "fitted on a table" in run("predict", "churn.json", "test.ts", status=1).stderr


def test_export(here):
    query = run("export", "spend.json", "--dialect", "sqlite", "--table", "new").stdout
    assert query == to_sql(load("spend.json"), "new", "sqlite") + "\n"
    for name, start in {"t.dot": b"digraph", "t.svg": b"<svg", "t.png": b"\x89PNG"}.items():
        run("export", "spend.json", "-o", name)
        assert (here / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("fit data.csv", 2, "--target"),
        ("fit absent.csv --target churn", 2, "does not exist"),
        ("fit data.csv --target chrun", 1, "Did you mean 'churn'"),
        ("fit data.csv --target churn --alpha 90", 2, "pass 0.1"),
        ("fit data.csv --target churn --alpha nan", 2, "pass 0.1"),
        ("fit data.csv --target churn --stump nonesuch", 1, "nonesuch"),
        ("fit data.csv --target churn --task regression", 1, "needs numbers"),
        ("fit data.csv --target joined", 1, "holds dates"),
        ("fit data.csv --target churn -o data.csv", 2, "named twice"),
        ("fit data.csv --target churn -o nowhere/m.json", 2, "folder"),
        ("predict churn.json data.csv -o /dev/fd/99", 2, "is a stream"),
        ("predict data.csv churn.json", 1, "not a model file"),
        ("predict churn.json data.csv -o out.xlsx", 1, ".csv"),
        ("evaluate churn.json data.csv --target city", 1, "is a feature of the model"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(here, arguments, status, message):
    before = {path: path.read_bytes() for path in here.iterdir()}
    assert message in run(*arguments.split(), status=status).stderr
    assert {path: path.read_bytes() for path in here.iterdir()} == before


def test_a_damaged_record_of_the_reading_is_refused(here):
    document = json.loads((here / "churn.json").read_text())
    document["workbench"]["na"] = [[]]
    (here / "churn.json").write_text(json.dumps(document))
    assert "damaged" in run("predict", "churn.json", "data.csv", status=1).stderr


def test_a_late_failure_or_ctrl_c_leaves_the_old_output(here, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 4096)
    (here / "out.csv").write_text("old")
    (here / "bad.csv").write_bytes(
        (here / "data.csv").read_bytes() + b"01234,soon,1,2,x,true,no,1\n"
    )
    before = set(here.iterdir())
    assert "line 602" in run("predict", "churn.json", "bad.csv", "-o", "out.csv", status=1).stderr
    monkeypatch.setattr(
        predictions.Predictor, "__call__", lambda *_: signal.raise_signal(signal.SIGINT)
    )
    run("predict", "churn.json", "data.csv", "-o", "out.csv", status=130)
    assert ((here / "out.csv").read_text(), set(here.iterdir())) == ("old", before)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_a_fit_that_is_stuck_in_native_code():
    code = """if True:
        import signal
        from stumpworks_workbench.commands.console import stopping_at_once
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with stopping_at_once():
            print(flush=True)
            sum(range(10**15))
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT
        finally:
            process.kill()


def test_compiling_is_announced(capsys):
    with running():
        assert "Compiling" not in capsys.readouterr().err
        numba.njit(lambda: 1)()
    assert "Compiling" in capsys.readouterr().err


def test_help_imports_no_numerics():
    code = """if True:
        import sys
        from stumpworks.commands.main import main
        for name in "", "fit", "predict", "export":
            main([*name.split(), "--help"], standalone_mode=False)
        assert not {"numpy", "polars", "matplotlib"} & set(sys.modules)
    """
    assert "calibrate" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b"], "classification"),
        ([True, False], "classification"),
        ([-1.0, 1.0], "classification"),
        (list(range(10)), "classification"),
        (list(range(3, 10)), "regression"),
        (list(range(15)), "regression"),
        ([0.5, 1.5], "regression"),
    ],
)
def test_the_task_is_inferred(values, task):
    assert read_task(pl.Series(values * 10)).name == task


def test_the_first_splits_of_a_tree_are_the_smaller_trees(customers):
    X, y = customers.drop("churn", "spend"), customers["spend"].to_numpy()
    sample = Sample(X, y, None, SamplingUnits.read(X, y))
    losses = selection._losses(Candidate(RuleTreeRegressor(max_leaf_nodes=9)), sample, sample)
    for size in range(1, 10):
        predicted = RuleTreeRegressor(max_leaf_nodes=size).fit(X, y).predict(X)
        assert losses[size - 1] == pytest.approx((predicted - y) ** 2)


def test_parts_of_dates_are_used_only_if_they_have_a_pattern(here):
    at = pl.datetime_range(pl.date(2022, 1, 1), pl.date(2024, 1, 1), "13h", eager=True)
    noise = np.random.default_rng(0).normal(size=len(at))
    drift, night = (at.dt.year() > 2022).to_numpy(), (at.dt.hour() <= 6).to_numpy()
    pl.DataFrame({"at": at, "y": 5 * night + noise}).write_csv("clock.csv")
    rules = run_json("fit", "clock.csv", "--target", "y")["rules"]
    assert [rule["rule"] for rule in rules] == ["hour of at <= 6", "hour of at > 6"]
    pl.DataFrame({"at": at, "y": 5 * drift + noise}).write_csv("drift.csv")
    run("fit", "drift.csv", "--target", "y", "-o", "drift.json")
    assert load("drift.json").estimator_.base_stumps == ["axis"]


def test_a_sensitive_column_is_in_no_rule_and_gets_its_coverage(here):
    pytest.importorskip("stumpworks_fair")
    fit = ["fit", "data.csv", "--target", "spend", "--drop", "churn"]
    assert any("zip" in rule["rule"] for rule in run_json(*fit)["rules"])
    for stump in [], ["--stump", "fair"]:
        result = run_json(*fit, *stump, "--sensitive", "ZIP", "-o", "fair.json")
        assert len(result["rules"]) > 1
        assert not any("zip" in rule["rule"] for rule in result["rules"])
        assert [c["group"] for c in result["test"]["by_group"]["zip"]] == [
            "00501",
            "01234",
            "90210",
        ]
    run("export", "fair.json")
    assert "--sensitive" in run(*fit, "--stump", "fair", status=2).stderr
    assert "was dropped" in run(*fit, "--sensitive", "churn", status=1).stderr
    assert "200 groups" in run(*fit, "--sensitive", "income", status=1).stderr
    assert "lower --penalty" in run(*fit, "--sensitive", "age", "--penalty", 50).stdout


def test_a_sensitive_column_goes_with_any_stump_that_lacks_a_splitter_of_its_own(here):
    for plugin in "fair", "geometric", "ensembles":
        pytest.importorskip(f"stumpworks_{plugin}")
    fit = "fit", "data.csv", "--target", "churn", "--sensitive", "zip", "--leaves", 2, "--stump"
    assert len(run_json(*fit, "multi-oblique-pivot")["rules"]) == 2
    assert "its own splitter" in run(*fit, "xgboost", status=1).stderr


def test_a_stump_that_finds_nothing_says_so(here):
    fit = "fit", "data.csv", "--target", "spend", "--drop", "joined", "--stump", "calendar"
    assert "'calendar' found no useful split" in run(*fit).stdout


def test_commands_import_only_what_they_need(here):
    script = """
import atexit, sys
from stumpworks.commands.process import run
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
run()
"""
    slow = {"sklearn.metrics", "sklearn.model_selection", "pyarrow.parquet", "matplotlib", "jinja2"}
    for command, unused in [
        ("fit data.csv --target spend --no-refine", {"sqlglot"}),
        ("predict spend.json data.csv", {"sqlglot"}),
        ("evaluate spend.json data.csv", {"sqlglot"}),
        ("export spend.json", {"polars"}),
        ("show spend.json", {"sqlglot", "polars"}),
    ]:
        arguments = [sys.executable, "-c", script, *command.split()]
        result = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert not (slow | unused) & set(result.stderr.split()), command


@pytest.mark.parametrize("columns", [0, 2, [0, 1], [0, 2]])
def test_regression_scores_are_those_of_scikit_learn(columns):
    X, targets = np.random.default_rng(0).random((2, 50, 3))
    model = RuleTreeRegressor(max_depth=2).fit(X, targets[:, columns])
    targets[:, 2] = 1
    y, predicted = targets[:, columns], model.predict(X)
    peers = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    scores = evaluate_model(model, X, y, {}).scores
    assert list(scores.values()) == pytest.approx([score(y, predicted) for score in peers])


def test_predict_ends_quietly_when_its_reader_leaves(here, customers):
    pl.concat([customers] * 20).write_csv("long.csv")
    command = [sys.executable, "-m", "stumpworks", "predict", "spend.json", "long.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"prediction")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_no_file_gets_the_content_of_another_format(fitted, tmp_path):
    run("predict", fitted / "churn.json", fitted / "data.csv", "-o", tmp_path / "a.json", status=1)
    run("export", fitted / "churn.json", "-o", tmp_path / "tree.jpg", status=2)
    assert not list(tmp_path.iterdir())


def test_a_vanishing_alpha_is_refused(fitted):
    result = run("fit", fitted / "data.csv", "--target", "churn", "--alpha", "1e-320", status=2)
    assert "at least" in result.output


def test_clusters_are_whole_numbers_and_have_no_score(tmp_path):
    cluster = pytest.importorskip("stumpworks_cluster")
    table = pl.DataFrame({"x": np.r_[np.linspace(0, 1, 30), np.linspace(50, 51, 30)]})
    table.write_csv(data := tmp_path / "data.csv")
    cluster.RuleTreeCluster(max_leaf_nodes=2).fit(table).save(model := tmp_path / "model.json")
    rows = csv.DictReader(io.StringIO(run("predict", model, data).stdout))
    assert {row["prediction"] for row in rows} == {"0", "1"}
    assert "finds clusters" in run("evaluate", model, data, status=1).output


@pytest.fixture
def series_file(tmp_path):
    pytest.importorskip("stumpworks_ts")

    def write(name, *rows):
        (tmp_path / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return tmp_path / name

    return write


def test_markers_apply_to_series_and_are_saved(series_file, tmp_path):
    rows = [(1, 0, 0, 0), (2, 5, 5, 5), (2, -999, -999, -999)] * 20
    data, model = series_file("a.tsv", *rows, (-999, 1, 1, 1)), tmp_path / "model.json"
    result = run("fit", data, "--na", "-999", "--stump", "axis", "-o", model)
    assert "Left out 1 row" in result.output
    assert "numbered from 1" in result.output
    assert load(model).estimator_.get_n_leaves() == 2
    assert run_json("evaluate", model, data)["scores"]["accuracy"] == 1


def test_labels_are_not_taken_for_the_first_step_of_shorter_series(series_file, tmp_path):
    data, model = series_file("a.tsv", *[(1, 0, 0, 0), (2, 5, 5, 5)] * 20), tmp_path / "model.json"
    run("fit", data, "--stump", "axis", "-o", model)
    shorter = series_file("shorter.tsv", (1, 0, 0), (2, 5, 5))
    assert "--labelled" in run("predict", model, shorter, status=1).output
    assert "no labels" in run("predict", model, series_file("bare.tsv", (5, 5, 5))).output
