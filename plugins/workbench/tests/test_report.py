import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.commands.main import main
from stumpworks.toolkit import SamplingUnits, format_premise
from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench import AutoTreeClassifier, html_report
from stumpworks_workbench.modelling.curves import bin_probabilities, count_confusion, list_cutoffs
from stumpworks_workbench.modelling.dataset import Dataset
from stumpworks_workbench.modelling.evaluation import Answers
from stumpworks_workbench.modelling.saved import Reading
from stumpworks_workbench.recipe.sample import Sample
from stumpworks_workbench.report.stability import measure_stability
from stumpworks_workbench.report.study import study_fit

COLUMN = '<img src=x onerror="document.title=1">'
LABELS = ["</svg><script>document.title=2</script>", "<b>R&D</b> {{ 7 * 7 }}"]
TITLE = "</title><i>Report</i>"

# Runs in a page round the report, because the report's policy allows no script but its own.
PROBE = """<!doctype html><iframe src="report.html"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document;
  const column = (k) =>
    [...page.querySelectorAll(`#rules td:nth-child(${k})`)].map(c => c.textContent);
  const found = {
    title: page.title,
    injected: page.querySelectorAll("img, i, td b b, p b, .outcome b, svg script").length,
    scripts: page.scripts.length,
    requests: frames[0].performance.getEntriesByType("resource").length,
    premises: column(2),
    predictions: column(3),
    picture: [...page.querySelectorAll("#tree text")].map(text => text.textContent).join(" "),
    width: page.querySelector("#tree svg").getBoundingClientRect().width,
    pictures: [...page.querySelectorAll(".pictures figure")].map(f => f.clientWidth),
    headings: [...page.querySelectorAll("h2")].map(heading => heading.textContent),
  };
  const button = page.querySelectorAll("#rules th button")[3];
  button.click();
  found.rising = column(4);
  button.click();
  found.falling = column(4);
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script>"""


def in_chromium(page, folder):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH.")
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "probe.html").write_text(PROBE)
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --allow-file-access-from-files"""
    command = [browser, *flags.split(), f"--user-data-dir={folder / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    command.append((folder / "probe.html").as_uri())
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))


def test_the_report_in_a_real_browser(tmp_path):
    x = np.random.default_rng(0).random(4000)
    X, y = pl.DataFrame({COLUMN: x}), np.array(LABELS)[np.digitize(x, [0.1, 0.6, 0.63]) % 2]
    model = ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=4)).fit(X, y)
    found = in_chromium(html_report(model, X, y, groups={COLUMN: y}, title=TITLE), tmp_path)

    rules = model.list_rules()
    assert (found["title"], found["injected"], found["scripts"]) == (TITLE, 0, 1)
    assert found["requests"] == 0
    assert found["premises"] == list(map(format_premise, rules))
    assert set(found["predictions"]) == set(LABELS)
    assert LABELS[1] in found["picture"]
    assert found["width"] > 200
    assert [width > 200 for width in found["pictures"]] == [True] * 4
    assert {"Coverage by leaf", f"Coverage by {COLUMN}", "What was assumed"} < set(
        found["headings"]
    )
    counts = [f"{count:,}" for count in sorted(rule.n_samples for rule in rules)]
    assert counts != sorted(counts)
    assert (found["rising"], found["falling"]) == (counts, counts[::-1])


def test_the_report_states_what_is_and_is_not_guaranteed(customers):
    X, y = customers.drop("churn", "spend"), customers["spend"]
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=3)).fit(X, y)
    page = unescape(html_report(model))
    assert model.guarantee() in page
    assert "No test rows" in page
    assert "promises no coverage" in html_report(model.estimator_, X, y)
    assert "varies" in html_report(ConformalRegressor(model.estimator, cv=3).fit(X, y), X, y)
    with pytest.raises(ValueError, match="together"):
        html_report(model, X)


def test_targets_have_to_match_the_rows():
    X, y = [[0.0], [1.0], [2.0], [3.0]], ["a", "a", "b", "b"]
    tree = RuleTreeClassifier().fit(X, y)
    assert html_report(tree, X, [[label] for label in y]) == html_report(tree, X, y)
    with pytest.raises(ValueError, match="shape"):
        html_report(tree, X, y[:1])


def part(page, name):
    """Return the text of the table with this id."""
    table = re.search(f'<table id="{name}">(.*?)</table>', page, re.DOTALL)[1]
    return " ".join(unescape(re.sub("<.*?>", " ", table)).split())


def risks(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame(rng.normal(size=(n_rows, 3)), ["a", "b", "noise"], orient="row")
    return X, np.where((X["a"] + X["b"]).to_numpy() + rng.logistic(size=n_rows) > 1, "bad", "good")


def test_the_curves_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    chance, weight = rng.integers(1, 20, 500) / 20, rng.random(500)
    y, predicted = rng.random(500) < chance, chance > 0.5
    answers = Answers(y, predicted, chance, weight=weight, unit=np.arange(500))
    cutoffs = list_cutoffs(answers, True)
    roc = metrics.roc_curve(y, chance, sample_weight=weight, drop_intermediate=False)
    ours = cutoffs.false_positive_rate, cutoffs.recall, cutoffs.cutoff
    np.testing.assert_allclose(ours, np.array(roc)[:, 1:])
    (cutoff,), (flagged,), (recall,), (precision,), _ = cutoffs.reaching([0.8])
    assert recall >= 0.8 > metrics.recall_score(y, chance > cutoff, sample_weight=weight)
    assert flagged == pytest.approx(np.average(chance >= cutoff, weights=weight))
    assert precision == pytest.approx(
        metrics.precision_score(y, chance >= cutoff, sample_weight=weight)
    )
    assert (count_confusion(answers, 30)[1] == metrics.confusion_matrix(y, predicted)).all()


def test_calibration_bounds_count_each_entity_once():
    y = np.repeat(np.arange(40) < 10, 5)
    answers = Answers(y, y, np.full(200, 0.3), weight=np.ones(200), unit=np.arange(200) // 5)
    wilson = binomtest(10, 40).proportion_ci(method="wilson")
    np.testing.assert_allclose(
        np.ravel(bin_probabilities(answers, True)), [0.3, 0.25, *wilson], 1e-4
    )


def test_a_real_split_recurs_and_one_of_noise_does_not():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 8))
    y = 5.0 * (X[:, 0] > 0.4) + rng.normal(size=1000)
    tree = RuleTreeRegressor(max_leaf_nodes=3, min_samples_leaf=50).fit(X[:500], y[:500])
    sample = Sample(X, y, None, SamplingUnits.read(X, y, np.arange(1000) // 100))
    stability = measure_stability(tree, sample, 0)
    real, noise = stability.splits
    assert (real.same_split, real.same_column, stability.n_rows) == (1, 1, 500)
    assert noise.same_split <= noise.same_column
    assert noise.same_split < 0.5


def test_the_rivals_are_tested_on_the_recipes_own_folds():
    X, y = risks(400)
    weight = pl.Series(1.0 * (np.arange(400) >= 30))
    recipe = AutoTreeClassifier(n_leaves=2, refine=False).fit(X, y, weight)
    dataset = Dataset("risks", X, pl.Series("y", y), Reading("y"), weight=weight)
    comparison = study_fit(recipe, dataset, y, recipe.evaluation_, None).comparison
    peer = make_pipeline(StandardScaler(), LogisticRegression())
    chances = [
        peer.fit(X[rest], y[rest]).predict_proba(X[rows])[:, 0] for rest, rows in recipe.folds_
    ]
    tested = np.concatenate([rows for _, rows in recipe.folds_])
    assert sorted(tested) == list(range(30, 400))
    auc = metrics.roc_auc_score(y[tested] == "bad", np.concatenate(chances))
    linear = comparison.rivals[0]
    assert linear.score == pytest.approx(auc, abs=0.002)
    assert comparison.tree == pytest.approx(recipe.evaluation_.scores["auc"])
    assert 0 < linear.margin < linear.lead == pytest.approx(linear.score - comparison.tree)


def test_the_report_of_a_fit_answers_a_validator(tmp_path, monkeypatch):
    def run(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    monkeypatch.chdir(tmp_path)
    for name, seed in ("train.csv", 0), ("test.csv", 1):
        X, y = risks(500, seed)
        X.with_columns(y=y).write_csv(tmp_path / name)
    fit = "fit", "train.csv", "--target", "y", "--leaves", "3", "--no-refine", "--cost", "3"
    run(*fit, "-o", "m.json", "--report", "folds.html")
    run(*fit, "--test", "test.csv", "--report", "file.html")
    run("report", "m.json", "train.csv", "-o", "later.html")
    folds, file, later = (
        (tmp_path / f"{n}.html").read_text("utf-8") for n in ("folds", "file", "later")
    )

    for page in folds, file:
        assert re.match(
            r"Score AUC 0\.\d+ ± .* Promises .* Decision .* Price of", part(page, "summary")
        )
        assert "Random forest" in part(page, "comparison")
        assert "%" in part(page, "stability")
        assert all(text in part(page, "rules") for text in ("bad (flag)", "% are bad"))
        assert re.match(r"Seed 0 Fingerprint of the data 500:\w{16} .*cost=3", part(page, "record"))
    assert "not of this very tree" in part(folds, "summary")
    assert "Test" not in part(folds, "rules")
    assert "Test rate" in part(file, "rules")
    assert "they flatter it" in part(later, "summary")
    assert later.count("Not measured: it needs the training rows") == 2


def test_the_verdict_tells_what_went_wrong():
    X, y = risks(2000)
    model = ConformalClassifier(
        RuleTreeClassifier(max_leaf_nodes=16), min_recall=0.7, random_state=0
    ).fit(X, y)
    X, y = risks(2000, 1)
    page = html_report(model, X, y)
    assert 'id="verdict"' not in page
    assert "The certified recall of 70% held" in part(page, "summary")
    page = html_report(model, X, np.where(y == "bad", "good", "bad"))
    assert re.search(r'</h1>\s*<p id="verdict"', page)
    assert part(page, "summary").count("did not hold") == 2
    assert "better than a constant guess" in part(page, "summary")
    assert "There is no ROC curve" in html_report(model, X.filter(y == "good"), y[y == "good"])
