import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from stumpworks import BaseTransformer, Modalities, Recordings, RuleTreeClassifier, Stump, load

Y = np.arange(20) % 2
VALUES = (np.random.default_rng(0).random((20, 2, 6)) + 9 * Y[:, None, None]) * [[0], [1]]
X = Recordings(VALUES, ["a", "b"], 0.5, [f"r{k}" for k in range(20)], np.arange(20) * 3)
FRAMES = [pd.DataFrame(row.T, columns=["a", "b"]) for row in VALUES]


class Citing(BaseTransformer):
    supported_data_types = ("ts",)

    def fit(self, X, y, idx=None, context=None):
        self.seen_ = context.series.channels, context.series.interval, context.series.origin(X[0])
        return self

    def transform(self, X):
        return X[:, 1, :1]


def test_a_transformer_learns_the_names_and_origins_whatever_rows_were_left_out():
    tree = RuleTreeClassifier(base_stumps=Stump(Citing()))
    tree.fit(Modalities(ts=X)[2:], Y[2:], np.arange(18) > 2)
    assert tree.root.stump.transformer_.seen_ == (("a", "b"), 0.5, ("r5", 15))
    assert b"r17" not in pickle.dumps(tree)


def test_a_saved_model_finds_channels_by_name_and_refuses_another_rate(tmp_path):
    RuleTreeClassifier().fit(X, Y).save(tmp_path / "m.json")
    tree = load(tmp_path / "m.json")
    assert "r17" not in (tmp_path / "m.json").read_text()
    assert tree.score(Recordings(VALUES[:, ::-1], ["b", "a"], 0.501), Y) == 1
    assert tree.score(VALUES, Y) == 1
    with pytest.raises(ValueError, match="at 2 Hz, but these are at 4 Hz"):
        tree.predict(Recordings(VALUES, ["a", "b"], 0.25))
    with pytest.raises(ValueError, match="lack the channel 'b'"):
        tree.predict(Recordings(VALUES, ["a", "c"]))


def test_a_frame_has_a_row_for_each_step():
    tree = RuleTreeClassifier().fit(FRAMES, Y)
    assert (tree.schema_.shapes, tree.schema_.series.channels) == ({"ts": (2, 6)}, ("a", "b"))
    assert tree.score([frame[["b", "a"]] for frame in FRAMES], Y) == 1
    assert tree.was_fitted_on(FRAMES, Y)
    mixed = Recordings([FRAMES[0], FRAMES[1][["b", "a"]][:4]])
    np.testing.assert_array_equal(mixed.values[1, :, :4], VALUES[1, :, :4])
    with pytest.raises(ValueError, match="numbers for the channel 'label'"):
        tree.fit([frame.assign(label="x") for frame in FRAMES], Y)


def test_an_index_of_times_gives_the_interval():
    times = pd.date_range("2020-01-01", periods=7, freq="20ms", tz="UTC")
    assert Recordings([frame.set_index(times[:6]) for frame in FRAMES]).interval == 0.02
    with pytest.raises(ValueError, match="not evenly spaced"):
        Recordings([frame.set_index(times.delete(3)) for frame in FRAMES])


@pytest.mark.parametrize("series", [X, FRAMES], ids=["recordings", "frames"])
def test_cross_validation(series):
    assert cross_val_score(RuleTreeClassifier(), series, Y, cv=2).min() == 1


def test_a_time_or_a_static_column_is_not_taken_for_part_of_the_series():
    tree = RuleTreeClassifier().fit(FRAMES, Y)
    with pytest.raises(ValueError, match="'t' seems to be the time"):
        tree.predict([frame.assign(t=np.arange(6) / 2) for frame in FRAMES])
    wide = pd.DataFrame(VALUES[:, 1]).add_prefix("t")
    assert tree.fit(X_ts=wide, y=Y).score(wide, Y) == 1
    with pytest.raises(ValueError, match="do not look like steps"):
        tree.fit(X_ts=wide.assign(age=Y), y=Y)
