"""Series, images and text reach the stumps that support them."""

import numpy as np
import pandas as pd
import pytest

from stumpworks import BaseTransformer, Modalities, RuleTreeClassifier, Stump

rng = np.random.default_rng(0)
Y = np.arange(12) % 2
SERIES = rng.normal(size=(12, 1, 20)) + 9 * Y[:, None, None]
TEXTS = ["long text" if label else "short" for label in Y]


class Mean(BaseTransformer):
    def __init__(self, data_type="ts", rank=3):
        self.data_type = data_type
        self.rank = rank

    @property
    def supported_data_types(self):
        return (self.data_type,)

    def transform(self, X):
        assert X.ndim == self.rank
        if X.dtype == object:
            return np.array([[len(item)] for item in X])
        return np.nanmean(X.reshape(len(X), -1), axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("data_type", "rank", "X"),
    [
        ("ts", 3, SERIES),
        ("ts", 3, SERIES[:, 0]),
        ("ts", 3, [row[0, : 5 + i].tolist() for i, row in enumerate(SERIES)]),
        ("image", 4, SERIES.reshape(12, 4, 5)),
        ("image", 4, SERIES.reshape(12, 2, 2, 5)),
        ("text", 1, TEXTS),
    ],
)
def test_a_bare_input_is_read_as_the_stump_needs(data_type, rank, X):
    model = RuleTreeClassifier(base_stumps=Stump(Mean(data_type, rank))).fit(X, Y)
    keyword = {"ts": "X_ts", "image": "X_img", "text": "X_txt"}[data_type]
    assert model.predict(X).tolist() == model.predict(**{keyword: X}).tolist() == Y.tolist()


def test_a_plugin_can_add_a_data_type():
    graphs = Modalities(graph=[set(range(2 + 3 * label)) for label in Y])
    assert (
        RuleTreeClassifier(base_stumps=Stump(Mean("graph", 1))).fit(graphs, Y).score(graphs, Y) == 1
    )


def test_inputs_mix_in_one_tree():
    table, y = (np.arange(12) // 6)[:, None], Y + 2 * (np.arange(12) // 6)
    model = RuleTreeClassifier(base_stumps=["axis", Stump(Mean("text", 1))])
    model.fit(table, y, X_txt=TEXTS)
    assert model.predict(Modalities(text=TEXTS, tabular=table)).tolist() == y.tolist()
    with pytest.raises(ValueError, match="fitted on tabular and text data, but was given tabular"):
        model.predict(table)


def test_one_channel_is_the_same_with_or_without_its_axis():
    model = RuleTreeClassifier().fit(X_ts=SERIES[:, 0], y=Y)
    assert model.list_rules() == RuleTreeClassifier().fit(SERIES, Y).list_rules()


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"X": SERIES.transpose(0, 2, 1)}, r"axis order \(rows, channels, length\)"),
        ({"X_img": np.ones((12, 8, 8, 3))}, r"axis order \(rows, channels, height, width\)"),
        ({"X": np.ones((12, 2)), "X_txt": TEXTS}, "No stump.*text"),
        ({"X_txt": TEXTS}, "takes tabular or ts or image data"),
        ({"X": np.ones((5, 2)), "X_ts": SERIES}, "same number of rows"),
        ({}, "No data"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(inputs, cause):
    with pytest.raises(ValueError, match=cause):
        RuleTreeClassifier().fit(y=Y, **inputs)


def test_later_series_must_match_the_training_ones():
    model = RuleTreeClassifier().fit(SERIES, Y)
    with pytest.raises(ValueError, match="1 channel"):
        model.predict(SERIES.reshape(12, 2, 10))
    with pytest.raises(ValueError, match="fixed positions"):
        model.predict(SERIES[:, :, :10])


def test_a_series_of_one_time_point_is_routed_alone_as_in_a_batch():
    series = [np.full((2, 1 + label), label) for label in Y]
    model = RuleTreeClassifier().fit(series, Y)
    assert model.predict(series[:1]) == model.predict(series)[0]


def test_a_table_of_text_is_no_series():
    with pytest.raises(ValueError, match=r"take series.*table with other columns"):
        RuleTreeClassifier(base_stumps=Stump(Mean())).fit(pd.DataFrame({"a": TEXTS}), Y)
