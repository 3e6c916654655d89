"""Files as the commands read them: for training, and later for a fitted model."""

import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import RuleTreeClassifier
from stumpworks.commands.main import main
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.training import read_training_table
from stumpworks_workbench.modelling.inputs import ModelInput
from stumpworks_workbench.modelling.saved import Reading, load_model, save_model


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def classifier(classes):
    return RuleTreeClassifier().fit(pl.DataFrame({"x": range(len(classes))}), classes)


def test_columns_that_are_no_features_come_through(write):
    path = write("who,day,note,x,y\n1.1,2024-01-02,?,1,a\n1.10,2024-01-03,7,2,b\n")
    table = read_training_table(path, "y", ReadOptions(), drop=["note"], aside=["WHO", "day"])
    assert table.features.columns == ["x"]
    assert [c.role for c in table.columns] == ["set aside", "set aside", "feature", "target"]
    assert table.others["who"].to_list() == ["1.1", "1.10"]
    assert table.others["day"].dtype.is_temporal()
    assert table.others["note"].to_list() == [None, "7"]


def test_the_entity_and_the_time_are_saved(tmp_path):
    reading = Reading("y", entity="who", time="day")
    save_model(classifier(["a", "b"]), reading, tmp_path / "m.json")
    assert load_model(tmp_path / "m.json")[1] == reading


@pytest.mark.parametrize(
    ("classes", "new", "kind"), [(["a", "b"], "c", "O"), ([1, 2], 7, "i"), ([1, 2], "2.5", "O")]
)
def test_a_class_that_the_model_lacks_passes_through(write, classes, new, kind):
    path = write(f"x,who,y\n1,p,{new}\n2,q,{classes[1]}\n")
    source = ModelInput(path, classifier(classes), Reading("y"), ReadOptions())
    _, y, copied = source.labelled(None, optional=["who", "day"])
    assert (y.tolist(), y.dtype.kind, copied.columns) == ([new, classes[1]], kind, ["who"])


@pytest.mark.parametrize(("rows", "cause"), [("1,A\n2,b", "spelt 'a'"), ("1,c", "none of the")])
def test_labels_that_are_misspelt_or_all_unknown_are_refused(write, rows, cause):
    source = ModelInput(
        write(f"x,y\n{rows}\n"), classifier(["a", "b"]), Reading("y"), ReadOptions()
    )
    with pytest.raises(ValueError, match=cause):
        source.labelled(None)


def test_a_class_with_a_fraction_is_known_in_any_spelling(write):
    path = write("x,y\n1,0.50\n2,1.0\n")
    source = ModelInput(path, classifier(["0.5", "1"]), Reading("y"), ReadOptions())
    assert source.labelled(None).y.tolist() == ["0.5", "1"]


@pytest.fixture
def predict(write, tmp_path):
    """Predict with a tree that reads ``rate`` and not ``age``. Neither had gaps in training."""
    table = pl.DataFrame({"rate": [1.0, 2.0, 8.0, 9.0], "age": [1, 2, 1, 2]})
    RuleTreeClassifier().fit(table, ["+", "+", "-", "-"]).save(tmp_path / "m.json")

    def predict(rows, *options):
        files = map(str, [tmp_path / "m.json", write("rate,age\n" + rows)])
        return CliRunner().invoke(main, ["predict", *files, *options])

    return predict


def test_predict_counts_the_gaps_that_training_lacked(predict):
    result = predict("1,\n,2\nNA,1\n9,\n")
    assert "2 row(s) have a missing value in 'rate', which" in result.stderr
    assert result.stdout.splitlines()[1].startswith("+,")
    assert "1 row(s) have a missing value" in predict(",2\n").stderr
    result = predict("1,\n9,\n")
    assert (result.exit_code, result.stderr) == (0, "")


def test_predict_refuses_a_used_column_that_is_empty(predict):
    result = predict(",1\n,2\n")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "--allow-empty 'rate'" in result.stderr
    assert predict(",1\n,2\n", "--allow-empty", "rate").exit_code == 0
