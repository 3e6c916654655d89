import numpy as np
import pyarrow as pa
import pytest

from stumpworks import RuleTreeRegressor
from stumpworks.toolkit import take_rows

COLUMNS = {"a": [1.0, 2, 3, 4], "b": [9.0, 9, 0, 9]}


@pytest.mark.parametrize("make", [pa.table, pa.record_batch])
def test_columns_are_matched_by_name(make):
    tree = RuleTreeRegressor().fit(make(COLUMNS), [0, 0, 1, 1])
    assert tree.feature_names_in_.tolist() == ["a", "b"]
    assert tree.predict(pa.record_batch(dict(reversed(COLUMNS.items())))).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("make", [pa.table, pa.record_batch])
@pytest.mark.parametrize("rows", [[1, -1], np.array([False, True] * 2), slice(1, None, 2)])
def test_rows_are_picked(make, rows):
    assert take_rows(make(COLUMNS), rows)["a"].to_pylist() == [2, 4]
    assert take_rows(make(COLUMNS)["a"], rows).to_pylist() == [2, 4]
