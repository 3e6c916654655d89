import html
import re

import numpy as np
import pytest
from click.testing import CliRunner

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.commands.main import main

workbench = pytest.importorskip("stumpworks_workbench")
conformal = pytest.importorskip("stumpworks_conformal")
pl = pytest.importorskip("polars")

rng = np.random.default_rng(0)
X = pl.DataFrame({"a": rng.normal(size=900), "b": rng.normal(size=900), "c": list("xyz") * 300})
Y = (
    np.where(X["a"] > 0, 3 * X["b"], 2 * (X["c"] == "x").to_numpy() - X["b"].to_numpy())
    + rng.normal(size=900) / 3
)


@pytest.fixture(scope="module")
def model():
    tree = RuleTreeRegressor(max_leaf_nodes=2, leaf_model="linear")
    return conformal.ConformalRegressor(tree).fit(X, Y)


def run(folder, model, command, output):
    model.save(folder / "model.json")
    X.write_csv(folder / "rows.csv")
    paths = ["model.json", *(["rows.csv"] * (command == "predict")), output]
    *inputs, output = (str(folder / path) for path in paths)
    result = CliRunner().invoke(main, [command, *inputs, "-o", output])
    assert result.exit_code == 0, result.output
    return output


def test_predict_evaluates_the_formulas(model, tmp_path):
    table = pl.read_csv(run(tmp_path, model, "predict", "out.csv"))
    np.testing.assert_array_equal(table["prediction"], model.predict(X))
    np.testing.assert_array_equal(table["lower", "upper"], model.predict_interval(X))
    np.testing.assert_array_equal(table["leaf"], model.estimator_.apply(X))


def test_predict_gives_each_row_its_own_probability(tmp_path):
    model = RuleTreeClassifier(max_leaf_nodes=2, leaf_model="linear").fit(X, Y > 1)
    table = pl.read_csv(run(tmp_path, model, "predict", "out.csv"))
    np.testing.assert_array_equal(table["prediction"], model.predict(X))
    np.testing.assert_array_equal(table["probability"], model.predict_proba(X)[:, 1])


def test_pictures_and_the_report_show_every_term_and_the_offsets(model, tmp_path):
    with open(run(tmp_path, model, "report", "report.html"), encoding="utf-8") as file:
        report = re.sub(r"<svg.*?</svg>", "", file.read(), flags=re.DOTALL)
    for text in workbench.tree_svg(model), workbench.export_graphviz(model), report:
        for rule in model.list_rules():
            assert all(term.factor in html.unescape(text) for term in rule.formula.terms)
            assert f"prediction - {-rule.annotations['offsets'][0]:.6g}" in text
