"""Model files."""

import copy
import datetime as dt
import json
import os
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import (
    BaseTransformer,
    ClassificationSplitter,
    ModelFileError,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
    load,
)

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": np.where(rng.random(80) < 0.2, np.nan, rng.normal(size=80)),
        "g": rng.choice(["a", "$b", "é"], 80),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=80), "D"),
        "huge": 2**62 + rng.integers(9, size=80),
    }
)
CODES = rng.integers(3, size=80)


class Shifted(BaseTransformer):
    def fit(self, X, y):
        self.shift_ = np.nansum(X[:, 0]) / len(X)

    def transform(self, X):
        return X[:, :1] - self.shift_


class SavedShifted(Shifted):
    def get_state(self):
        return {"shift": self.shift_}

    def set_state(self, state):
        self.shift_ = state["shift"]
        return self


class RoundedShifted(SavedShifted):
    def get_state(self):
        return {"shift": round(self.shift_, 2)}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RuleTreeClassifier(class_weight={0: 2.5}, monotonic_cst={"x": 1}), CODES % 2),
        (
            RuleTreeClassifier(categorical_features=FRAME.columns[3:]),
            np.array(["u", "v", "w"])[CODES],
        ),
        (RuleTreeClassifier(), [dt.date(2020, 1, 1 + code) for code in CODES]),
        (RuleTreeClassifier(), pd.DataFrame({"a": CODES > 0, "b": CODES.astype(str)})),
        (RuleTreeRegressor(random_state=np.random.RandomState(0)), rng.normal(size=(80, 2))),
        (
            RuleTreeRegressor(
                base_stumps=[(1, "axis"), (2, Stump(SavedShifted()))], stump_selection="random"
            ),
            CODES,
        ),
        (RuleTreeRegressor(base_stumps=Stump(SavedShifted()), max_depth=3), CODES),
    ],
)
def test_a_model_comes_back_whole(model, y, tmp_path):
    model.fit(FRAME, y).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json", trusted=[SavedShifted])
    assert loaded.to_dict() == model.to_dict() == json.loads((tmp_path / "model.json").read_text())
    assert loaded.list_rules() == model.list_rules()
    np.testing.assert_array_equal(loaded.predict(FRAME), model.predict(FRAME), strict=True)


def test_a_tree_of_any_depth(tmp_path):
    X, y = np.arange(3000)[:, None], np.arange(3000) % 2
    model = RuleTreeClassifier().fit(X, y)
    assert model.get_depth() == 2999
    model.save(tmp_path / "deep.json")
    for twin in load(tmp_path / "deep.json"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(twin.predict(X), y)
    assert model.format_rules().count("output") == len(model.list_rules()) == 3000


def test_a_fitted_model_holds_no_training_rows():
    X = rng.normal(size=(20_000, 4))
    model = RuleTreeClassifier(max_depth=2, base_stumps=["axis", Stump()]).fit(X, X[:, 0] > X[:, 1])
    assert len(pickle.dumps(model)) < 5000


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("disk full")

    path = tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        RuleTreeClassifier().fit(FRAME, CODES).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_extra_fields_are_kept_but_replace_none_of_the_models_own(tmp_path):
    model, path = RuleTreeClassifier().fit(FRAME, CODES), tmp_path / "model.json"
    model.save(path, extra={"note": [1]})
    assert json.loads(path.read_text())["note"] == [1]
    assert load(path).list_rules() == model.list_rules()
    with pytest.raises(ValueError, match="own fields"):
        model.save(path, extra={"model": 1})


@pytest.mark.parametrize("transformer", [Shifted, RoundedShifted])
def test_saving_refuses_to_lose_state(transformer):
    model = RuleTreeClassifier(base_stumps=Stump(transformer()), max_depth=1).fit(FRAME, CODES)
    with pytest.raises(ModelFileError, match=f"lose shift_ of {transformer.__name__}"):
        model.to_dict()


def test_an_unregistered_class_must_be_trusted_and_is_never_imported():
    model = RuleTreeClassifier(base_stumps=Stump(SavedShifted()), max_depth=1).fit(FRAME, CODES)
    with pytest.raises(ModelFileError, match=r"trusted=\[SavedShifted\]"):
        RuleTreeClassifier.from_dict(model.to_dict())
    text = json.dumps(model.to_dict()).replace(f"{__name__}:SavedShifted", "colorsys:rgb_to_hls")
    sys.modules.pop("colorsys", None)
    with pytest.raises(ModelFileError, match="colorsys"):
        RuleTreeClassifier.from_dict(json.loads(text), trusted=[SavedShifted])
    assert "colorsys" not in sys.modules


def test_every_absent_plugin_is_listed_at_once():
    model = RuleTreeClassifier(base_stumps=Stump(SavedShifted()), max_depth=1).fit(FRAME, CODES)
    text = json.dumps(model.to_dict() | {"requires": {"one": "dist-one", "two": "dist-two"}})
    text = text.replace("splitter/core:", "splitter/one:").replace("stump/core:", "stump/two:")
    with pytest.raises(ModelFileError) as caught:
        RuleTreeClassifier.from_dict(json.loads(text))
    assert all(name in str(caught.value) for name in ("dist-one", "dist-two", "SavedShifted"))


def test_newer_versions_are_refused_and_older_state_is_migrated():
    class Versioned(SavedShifted):
        pass

    model = RuleTreeClassifier(base_stumps=Stump(Versioned()), max_depth=2).fit(FRAME, CODES)
    first = model.to_dict()
    with pytest.raises(ModelFileError, match=r"format version 99.*newer"):
        RuleTreeClassifier.from_dict(first | {"format_version": 99})
    Versioned.state_version = 2
    Versioned.get_state = lambda self: {"negated": -self.shift_}
    Versioned.set_state = lambda self, state: setattr(self, "shift_", -state["negated"])
    Versioned.migrate_state = lambda self, state, version: {"negated": -state["shift"]}
    migrated = RuleTreeClassifier.from_dict(first, trusted=[Versioned])
    assert np.array_equal(migrated.apply(FRAME), model.apply(FRAME))
    second = migrated.to_dict()
    Versioned.state_version = 1
    with pytest.raises(ModelFileError, match="newer release of its plugin"):
        RuleTreeClassifier.from_dict(second, trusted=[Versioned])


DOCUMENT = RuleTreeClassifier(max_leaf_nodes=8).fit(FRAME, CODES).to_dict()


@pytest.mark.parametrize(
    ("name", "position", "value"),
    [("left", 1, 0), ("left", 0, 99), ("column", 0, 4), ("n_levels", 0, 9), ("value", 0, "nan")],
)
def test_an_unsound_tree_is_refused(name, position, value):
    document = copy.deepcopy(DOCUMENT)
    document["model"]["state"]["tree"][name]["data"][position] = value
    with pytest.raises(ModelFileError, match="damaged: its tree"):
        RuleTreeClassifier.from_dict(document)


@pytest.mark.parametrize(
    "text", ["", json.dumps(DOCUMENT)[:-9], "[" * 100_000, "[]", '{"format": NaN}', "\0\xff"]
)
def test_a_file_that_is_no_model_is_refused(text, tmp_path):
    (tmp_path / "file").write_bytes(text.encode("latin-1"))
    with pytest.raises(ModelFileError):
        load(tmp_path / "file")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "file").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(ModelFileError, match="1 GiB"):
        load(tmp_path / "file")


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


JUNK = [None, True, -1, 0, 3, 2**31, 10**30, 0.5, 1e308, "", "nan", "date", [], [[]], {}, {"$x": 1}]


@settings(derandomize=True, deadline=None, max_examples=600, database=None)
@given(st.randoms(use_true_random=True))
def test_a_corrupted_model_is_refused_or_still_safe_to_use(random):
    document = copy.deepcopy(DOCUMENT)
    container, key = random.choice(list(places(document)))
    container[key] = random.choice(JUNK)
    try:
        model = RuleTreeClassifier.from_dict(document)
    except ModelFileError:
        return
    assert model.format_rules().count("output") == model.get_n_leaves()
    try:
        leaves = model.apply(FRAME)
    except ValueError:  # The corruption renamed or retyped a column.
        return
    assert model.tree_.is_leaf[leaves].all()


def test_a_stump_that_is_unfitted_or_reads_an_absent_column_is_refused():
    stump = Stump(splitter=ClassificationSplitter(min_samples_leaf=2))
    document = RuleTreeClassifier(base_stumps=stump, max_depth=1).fit(FRAME, CODES).to_dict()
    entry = document["model"]["state"]["tree"]["stumps"][0]["stump"]
    entry["state"]["splitter"]["state"]["feature_"] = 4
    with pytest.raises(ModelFileError, match="absent columns"):
        RuleTreeClassifier.from_dict(document)
    del entry["state"]
    with pytest.raises(ModelFileError, match="not fitted"):
        RuleTreeClassifier.from_dict(document)


def test_a_category_without_levels_is_refused():
    document = RuleTreeRegressor().fit(FRAME, np.ones(80)).to_dict()
    del document["model"]["state"]["schema"]["columns"][1]["unread_types"]
    with pytest.raises(ModelFileError, match="schema"):
        RuleTreeRegressor.from_dict(document)


def test_the_file_behind_a_stream_is_not_replaced(tmp_path):
    (tmp_path / "log").write_text("kept")
    with (tmp_path / "log").open("a") as log, pytest.raises(OSError, match="stream"):
        RuleTreeClassifier.from_dict(DOCUMENT).save(f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text() == "kept"
