"""Files as the commands read them: for training, and later for a fitted model."""

import polars as pl
import pytest

from stumpworks import RuleTreeClassifier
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
