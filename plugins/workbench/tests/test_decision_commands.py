import json
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from sklearn import metrics

from stumpworks import RuleTreeClassifier, load
from stumpworks.commands.main import main
from stumpworks_conformal import ConformalClassifier
from stumpworks_workbench import export_graphviz, to_sql
from stumpworks_workbench.commands.options import Deciding

DECISIONS = [("--cost", 8), ("--min-recall", 0.9), ("--min-precision", 0.6), ("--max-error", 0.1)]


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def draw(seed, n=3000):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame({"a": rng.normal(size=n).round(4), "b": rng.normal(size=n).round(4)})
    is_late = 2 * X["a"].to_numpy() + X["b"].to_numpy() + rng.logistic(size=n) > 1.5
    return X.with_columns(unread=pl.lit("same")), np.where(is_late, "late", "paid")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RuleTreeClassifier(max_leaf_nodes=10, min_samples_leaf=40).fit(*draw(0)).save("tree.json")
    for seed, name in enumerate(["held.csv", "new.csv"], 1):
        X, y = draw(seed)
        X.with_columns(y=y).write_csv(name)


def calibrate(*options, status=0, model="tree.json"):
    return run(
        "calibrate", model, "held.csv", "--target", "y", "-o", "m.json", *options, status=status
    )


def predict(model="m.json", data="new.csv"):
    run("predict", model, data, "-o", "out.parquet")
    return pl.read_parquet("out.parquet")


def check_sql(model, X, expected):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (a REAL, b REAL)")
        database.executemany("INSERT INTO t VALUES (?, ?)", X["a", "b"].rows())
        cursor = database.execute(to_sql(model, dialect="sqlite", keep=[]))
        found = pl.DataFrame(cursor.fetchall(), [c[0] for c in cursor.description], orient="row")
    assert_frame_equal(found, expected, rel_tol=1e-12, abs_tol=0)


@pytest.mark.parametrize("options", DECISIONS)
def test_text_predict_sql_and_pictures_give_one_decision(options):
    text = calibrate(*options, "--style", "list").stdout
    model, (X, _), found = load("m.json"), draw(2), predict()
    assert found.columns == ["prediction", "set", "rule", "leaf", "probability", "decision"]
    assert found["prediction"].to_list() == model.predict(X).tolist()
    assert found["probability"].to_list() == model.predict_proba(X)[:, 0].tolist()
    assert found["decision"].to_list() == model.decide(X).tolist()
    assert found["decision"].n_unique() == 2
    assert (model.predict_proba(X) != model.estimator_.predict_proba(X)).any()
    for row in found.unique("leaf").iter_rows(named=True):
        (line,) = (x for x in text.splitlines() if x.startswith(f"if {row['rule']} then"))
        assert f"then {row['prediction']}  (" in line
        assert f"{row['decision']}, P(late) {row['probability']:.1%}, " in line
        assert f'{row["leaf"]} [label="{row["prediction"]} ({row["decision"]})' in export_graphviz(
            model
        )
    check_sql(model, X, found.drop("rule"))


def test_evaluate_measures_the_decision_and_says_when_it_fails():
    calibrate("--min-recall", 0.9)
    model, (X, y) = load("m.json"), draw(2)
    found = json.loads(run("evaluate", "m.json", "new.csv", "--json").stdout)
    late, chance = y == "late", model.predict_proba(X)[:, 0]
    assert found["scores"]["auc"] == pytest.approx(metrics.roc_auc_score(late, chance))
    assert found["scores"]["brier"] == pytest.approx(metrics.brier_score_loss(late, chance))
    for name, measure in ("recall", metrics.recall_score), ("precision", metrics.precision_score):
        assert found["decision"][name]["share"] == pytest.approx(
            measure(late, model.predict(X) == "late")
        )
    for leaf, rate in found["rates"].items():
        assert rate == pytest.approx(late[model.apply(X) == int(leaf)].mean())
    X.with_columns(y=y[::-1]).write_csv("drifted.csv")
    text = " ".join(run("evaluate", "m.json", "drifted.csv").stdout.split())
    assert "the decision was certified for 90% recall" in text
    assert "Rows flagged" in text


def test_a_refusal_names_a_level_that_is_then_granted_and_writes_nothing(tmp_path):
    message = " ".join(calibrate("--min-precision", 0.999, status=1).output.split())
    assert not (tmp_path / "m.json").exists()
    calibrate("--min-precision", message.split("level is ")[1].split(";")[0])


def test_calibrating_again_keeps_the_decision_or_replaces_it():
    calibrate("--min-recall", 0.8, "--positive", "PAID")
    assert load("m.json").positive_ == "paid"
    calibrate(model="m.json")
    assert load("m.json").decision_.kind == "min_recall"
    calibrate("--cost", 3, model="m.json")
    shown = json.loads(run("show", "m.json", "--json").stdout)
    assert (shown["positive"], shown["decision"]["cutoff"]) == ("paid", 0.25)


def test_bad_options_are_refused():
    assert "each set the cut-off" in calibrate("--cost", 2, "--max-error", 0.1, status=2).output
    assert "--min-recall" in calibrate("--min-recall", 90, status=2).output
    assert "cost must be" in calibrate("--cost", "inf", status=1).output
    assert "not one of the classes" in calibrate("--positive", "lost", status=1).output
    with pytest.raises(ValueError, match="--cost needs a target of classes"):
        Deciding(cost=2).parameters(None)


@pytest.mark.parametrize(
    ("text", "classes", "label"),
    [
        ("1", [0.0, 1.0], 1.0),
        ("true", [False, True], True),
        ("a", ["A", "a"], "a"),
        ("2", [1, 2], 2),
    ],
)
def test_the_positive_class_is_found_whatever_its_type(text, classes, label):
    assert Deciding(positive=text).parameters(np.array(classes)) == {"positive": label}


@pytest.mark.parametrize("is_forest", [False, True])
def test_predict_needs_only_the_columns_that_are_read(is_forest):
    if is_forest:
        pytest.importorskip("stumpworks_ensembles").ForestClassifier(
            n_estimators=3, max_depth=3
        ).fit(*draw(0)).save("tree.json")
    calibrate("--cost", 4)
    X, _ = draw(2)
    X["b", "a"].write_csv("narrow.csv")
    assert predict(data="narrow.csv").equals(predict())
    assert (load("m.json").predict_proba(X["b", "a"]) == load("m.json").predict_proba(X)).all()
    X["a", "unread"].write_csv("lacking.csv")
    assert "has no column 'b'" in run("predict", "m.json", "lacking.csv", status=1).output
    with pytest.raises(ValueError, match=r"lacks.*'b'"):
        load("m.json").predict(X["a", "unread"])


def test_a_tie_break_reads_every_column():
    ConformalClassifier(load("tree.json"), tie_break="distance").calibrate(*draw(1)).save("m.json")
    draw(2)[0].drop("unread").write_csv("narrow.csv")
    assert "has no column 'unread'" in run("predict", "m.json", "narrow.csv", status=1).output
    assert predict().columns == ["prediction", "set", "rule", "leaf", "probability"]


def test_many_classes_get_a_probability_each():
    X, _ = draw(0)
    y = np.array(["low", "mid", "top"])[np.digitize(X["a"], [-0.5, 0.5])]
    model = ConformalClassifier(probability="auto").fit(X, y)
    model.save("m.json")
    found = predict().select("probability_low", "probability_mid", "probability_top")
    assert (found.to_numpy() == model.predict_proba(draw(2)[0])).all()


def test_an_ensemble_gets_venn_abers_probabilities_in_predict_and_sql():
    forest = pytest.importorskip("stumpworks_ensembles").ForestClassifier
    forest(n_estimators=3, max_depth=3, random_state=0).fit(*draw(0)).save("tree.json")
    calibrate("--min-recall", 0.8)
    model, found = load("m.json"), predict()
    assert model.probability_method_ == "venn-abers"
    check_sql(model, draw(2)[0], found)


@pytest.mark.parametrize(("last", "differs"), [("paid", True), ("?", False)])
def test_predict_says_where_a_written_class_is_not_the_decision(tmp_path, last, differs):
    (tmp_path / "rules.txt").write_text(f"if a > 1 then late\nelse {last}\n")
    run("fit", "held.csv", "--target", "y", "--rules", "rules.txt", "--cost", 20, "-o", "m.json")
    result = run("predict", "m.json", "new.csv", "-o", "out.csv")
    table = pl.read_csv("out.csv")
    assert ((table["prediction"] == "late") != (table["decision"] == "flag")).any() == differs
    assert ("In 1 rule(s), 'prediction' is the class" in result.stderr) == differs
    assert "written class differs" in load("m.json").guarantee()
