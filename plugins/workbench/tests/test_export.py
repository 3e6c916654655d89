import datetime
import io

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import RuleTreeRegressor
from stumpworks.commands.main import main


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(tmp_path):
    RuleTreeRegressor().fit(pl.DataFrame({"x": [0.0, 2.0, None]}), [0.0, 1.0, 1.0]).save("m.json")
    return tmp_path / "m.json"


DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(k) for k in range(20)]


@pytest.mark.parametrize(
    ("values", "marker", "written"),
    [
        (list(range(20)), -999, "-999"),
        ([k + 0.25 for k in range(20)], -999.0, "-999"),
        (DAYS, datetime.date(1900, 1, 31), "31/01/1900"),
        (["low"] * 5 + ["high"] * 15, "not known", "not known"),
    ],
)
def test_the_query_applies_the_saved_markers(database, values, marker, written):
    # Missing values belong with the high ones, and the marker is not high.
    picks = np.random.default_rng(0).integers(0, 22, 400)
    x = pl.Series([*values, marker, marker]).gather(picks)
    is_good = picks >= 5
    table = pl.DataFrame({"x": x, "y": np.where(is_good, "good", "bad")})
    table.write_csv("data.csv", date_format="%d/%m/%Y")
    run("fit", "data.csv", "--target", "y", "--na", written, "-o", "m.json")
    expected = pl.read_csv(io.StringIO(run("predict", "m.json", "data.csv").stdout))
    assert expected["prediction"].to_list() == table["y"].to_list()
    found = database.run(run("export", "m.json", "--dialect", database.dialect).stdout, table)
    assert found["prediction"] == expected["prediction"].to_list()
    assert found["set"] == expected["set"].to_list()
    assert list(map(str, found["x"])) == list(map(str, x))


def test_further_markers_can_be_given(database, model):
    query = run("export", model, "--dialect", database.dialect, "--na", "-1").stdout
    assert database.run(query, pl.DataFrame({"x": [-1, -2]}))["prediction"] == [1, 0]


@pytest.mark.parametrize("name", ["m.java", "m.txt", "m.JPG", "m.sql.gz"])
def test_an_unknown_format_is_refused(model, name, tmp_path):
    assert "The formats are sql" in run("export", model, "-o", name, status=2).stderr
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize("arguments", [["m.SQL"], ["query"], ["m.txt", "--format", "sql"]])
def test_sql_is_written_where_it_is_asked_for(model, arguments, tmp_path):
    run("export", model, "-o", *arguments)
    assert (tmp_path / arguments[0]).read_text().startswith("SELECT")
