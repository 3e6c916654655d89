"""Long arrays in model files."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from stumpworks import ModelFileError, RuleTreeRegressor
from stumpworks.io.values import decode, encode

TYPES = ["?", "i1", "u2", ">i4", "i8", "u8", "f2", "f4", "f8", ">f8"]
X, Y = np.arange(600)[:, None], np.arange(600) ** 0.5
LARGE = RuleTreeRegressor().fit(X, Y)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.sampled_from(TYPES).flatmap(lambda t: arrays.arrays(t, [(1024,), (37, 29)][t == "f8"])))
def test_a_packed_array_comes_back_bit_for_bit(array):
    entry = json.loads(json.dumps(encode(array.T, None), allow_nan=False))
    found = decode(entry, None).T
    assert "data" not in entry
    assert (found.dtype.name, found.shape) == (array.dtype.name, array.shape)
    assert found.astype(array.dtype).tobytes() == array.tobytes()


def test_every_model_is_written_in_the_current_format():
    small = RuleTreeRegressor(max_leaf_nodes=100).fit(X, Y)
    assert [model.to_dict()["format_version"] for model in (small, LARGE)] == [3, 3]


def test_long_arrays_in_digits_load_as_version_1_wrote_them(monkeypatch):
    monkeypatch.setattr("stumpworks.io.packing.LEAST_PACKED", np.inf)
    document = LARGE.to_dict() | {"format_version": 1}
    assert "data" in document["model"]["state"]["tree"]["weight"]
    assert RuleTreeRegressor.from_dict(document).list_rules() == LARGE.list_rules()


@pytest.mark.parametrize("field", ["mask", "bytes", "shape", "$array"])
@pytest.mark.parametrize("change", ["", "!", "AAAA", "str", "object", [2**40], [-1], [1.5], None])
def test_a_damaged_packed_array_is_refused(field, change):
    document = LARGE.to_dict()
    document["model"]["state"]["tree"]["weight"][field] = change
    with pytest.raises(ModelFileError, match="damaged"):
        RuleTreeRegressor.from_dict(document)


def test_too_many_packed_numbers_are_neither_loaded_nor_saved(monkeypatch):
    document = LARGE.to_dict()
    monkeypatch.setattr("stumpworks.io.document.MAX_PACKED", 5000)
    for attempt in LARGE.to_dict, lambda: RuleTreeRegressor.from_dict(document):
        with pytest.raises(ModelFileError, match="larger than the limit"):
            attempt()
