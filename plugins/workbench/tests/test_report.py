import json
import os
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import polars as pl
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import format_premise
from stumpworks_conformal import ConformalClassifier, ConformalRegressor
from stumpworks_workbench import html_report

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
    injected: page.querySelectorAll("img, i, td b b, svg script").length,
    scripts: page.scripts.length,
    requests: frames[0].performance.getEntriesByType("resource").length,
    premises: column(2),
    predictions: column(3),
    picture: [...page.querySelectorAll("#tree text")].map(text => text.textContent).join(" "),
    width: page.querySelector("#tree svg").getBoundingClientRect().width,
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
