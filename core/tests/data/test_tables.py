"""Tables as they come."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from stumpworks import RuleTreeClassifier, RuleTreeRegressor

rng = np.random.default_rng(0)


def with_gaps(values):
    return [None if rng.random() < 0.1 else value for value in values]


COLUMNS = {
    "number": with_gaps(rng.normal(size=200).tolist()),
    "count": with_gaps(rng.integers(9, size=200).tolist()),
    "huge": with_gaps((2**62 + rng.integers(9, size=200)).tolist()),
    "text": with_gaps(rng.choice(["a", "b", "c", "d"], 200).tolist()),
    "flag": with_gaps((rng.random(200) < 0.5).tolist()),
    "day": with_gaps([dt.date(2020, 1, 1) + dt.timedelta(i % 37) for i in range(200)]),
    "moment": with_gaps([dt.datetime(2021, 5, 1) + dt.timedelta(hours=i % 53) for i in range(200)]),
    "wait": with_gaps([dt.timedelta(seconds=i % 11) for i in range(200)]),
    "empty": [None] * 200,
}
TARGET = rng.normal(size=200)
FORMS = {
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categories": lambda: pl.DataFrame(COLUMNS).cast({"text": pl.Categorical}),
    "arrow": lambda: pa.table(COLUMNS),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame({name: pd.array(v) for name, v in COLUMNS.items()}),
    "pandas arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda: pd.DataFrame(COLUMNS, dtype=object).astype({"text": "category"}),
}


def first_rule(X, y, **params):
    return RuleTreeClassifier(**params).fit(X, y).get_rules()["textual_rule"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("few_rows", [0, 1000], ids=["by query", "by object"])
def test_every_library_gives_the_same_tree(form, few_rows, monkeypatch):
    monkeypatch.setattr("stumpworks.data.cells._FEW_ROWS", few_rows)
    expected = RuleTreeRegressor().fit(pl.DataFrame(COLUMNS), TARGET)
    assert expected.tree_.used_columns == list(range(8))
    model = RuleTreeRegressor().fit(FORMS[form](), TARGET)
    assert model.schema_ == expected.schema_
    assert model.list_rules() == expected.list_rules()
    assert np.array_equal(expected.predict(FORMS[form]()), TARGET)
    for row in range(0, 200, 25):  # Alone, a missing value has no type.
        assert expected.predict(FORMS[form]()[row : row + 1]) == TARGET[row]


def test_rows_of_mixed_objects_are_typed_by_column():
    rows = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
    for X in rows, np.array(rows, dtype=object):
        model = RuleTreeRegressor().fit(X, TARGET)
        kinds = "number number number category category date datetime duration empty"
        assert [column.kind for column in model.schema_.columns] == kinds.split()
        assert np.array_equal(model.predict(X), TARGET)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(rng.normal(size=(50, 3)), columns=["a-b", "a b", 'R&D <"x">'])
    y = frame["a b"] > 0
    model = RuleTreeClassifier().fit(frame, y)
    assert model.feature_names_in_.tolist() == list(frame.columns)
    assert model.score(frame.assign(extra="x").iloc[:, ::-1], y) == 1
    assert model.score(frame.drop(columns="a-b"), y) == 1  # No rule reads it.
    with pytest.raises(ValueError, match=r"lacks.*'a b'"):
        model.predict(frame.drop(columns="a b"))
    with pytest.raises(ValueError, match="repeat: 'a b'"):
        model.predict(frame.iloc[:, [0, 1, 1, 2]])
    with pytest.warns(UserWarning, match="by position"):
        assert model.score(frame.to_numpy(), y) == 1


def test_numbered_columns_keep_their_numbers():
    frame = pd.DataFrame(rng.normal(size=(50, 3)))
    model = RuleTreeClassifier().fit(frame, frame[0] > 0)
    assert model.score(frame[[2, 1, 0]], frame[0] > 0) == 1


def test_every_spelling_of_missing_is_one_value():
    frame = pd.DataFrame({"x": pd.Series(["a", "b", None, np.nan, pd.NA, pd.NaT], dtype=object)})
    model = RuleTreeClassifier().fit(frame, [0, 0, 1, 1, 1, 1])
    assert model.schema_.columns[0].levels == ("a", "b")
    assert model.get_rules()["textual_rule"] == "x is missing"
    assert model.predict(pd.DataFrame({"x": [None, "a", "new"]})).tolist() == [1, 0, 0]


def test_unseen_levels_and_unseen_gaps_follow_the_heavier_side():
    frame = pd.DataFrame({"x": list("aabbccddd"), "n": range(9)})
    y = frame.x.isin(["a", "c"])
    model = RuleTreeClassifier().fit(frame[["x"]], y)
    assert model.get_rules()["textual_rule"] == "x in {a, c}"
    assert model.predict(pd.DataFrame({"x": ["z", None, "c"]})).tolist() == [False, False, True]
    for cut in 2, 7:
        model = RuleTreeClassifier().fit(frame[["n"]], frame.n >= cut)
        assert model.predict(pd.DataFrame({"n": [np.nan]})) == (cut == 2)


@pytest.mark.parametrize("n_levels", [60, 250, 10**9])
@pytest.mark.parametrize("classes", [2, 6])
def test_a_column_of_many_levels_does_not_win_by_chance(n_levels, classes):
    x = rng.normal(size=600)
    noisy = x + 2 * rng.normal(size=600)
    y = np.searchsorted(np.quantile(noisy, np.arange(1, classes) / classes), noisy)
    frame = pd.DataFrame({"code": rng.integers(n_levels, size=600).astype(str), "x": x})
    assert first_rule(frame, y, max_depth=1).startswith("x <=")
    assert first_rule(frame, y, max_depth=1, class_weight={0: 7}).startswith("x <=")
    assert RuleTreeRegressor(max_depth=1).fit(frame, noisy).tree_.used_columns == [1]


def test_a_column_of_many_levels_wins_when_it_matters():
    code = rng.integers(100, size=1000)
    y = (code % 2 == 0) ^ (rng.random(1000) < 0.1)
    frame = pd.DataFrame({"x": y + rng.normal(size=1000), "code": code})
    assert first_rule(frame, y, max_depth=1, categorical_features=["code"]).startswith("code in {")


def test_dates_are_split_at_round_moments():
    days = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-03-01"])})
    assert first_rule(days, [0, 1, 1]) == "day <= 2020-01-01"
    assert first_rule(days, [0, 0, 1]) == "day <= 2020-01-31"
    times = pd.DataFrame({"at": pd.to_datetime(["2020-01-01 09:10", "2020-01-01 10:40"])})
    assert first_rule(times, [0, 1]) == "at <= 2020-01-01 10:00:00"
    zoned = times.assign(at=times["at"].dt.tz_localize("Europe/Rome"))
    model = RuleTreeClassifier().fit(zoned, [0, 1])
    assert model.get_rules()["textual_rule"] == "at <= 2020-01-01 09:00:00"
    assert model.predict(zoned.assign(at=zoned["at"].dt.tz_convert("Asia/Tokyo"))).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize("base", [2**53, 2**63 - 2, -(2**63), 2**64 - 2, 10**30])
def test_large_integers_stay_exact(base):
    X = np.array([[base], [base + 1]])
    model = RuleTreeClassifier().fit(X, [0, 1])
    assert model.predict(X).tolist() == [0, 1]
    assert model.list_rules()[0].conditions[0].at_most - base == Decimal("0.5")


def test_floats_are_compared_exactly_with_a_threshold_between_large_integers():
    model = RuleTreeClassifier().fit(np.array([[2**62 - 3], [2**62 - 2]]), [0, 1])
    assert model.predict(np.array([[2.0**62]])) == 1


def test_a_sparse_matrix_is_read_as_its_dense_form_up_to_a_limit():
    X = sparse.random(60, 5, density=0.4, format="csr", random_state=0)
    dense, thin = (RuleTreeRegressor().fit(form, TARGET[:60]) for form in (X.toarray(), X))
    assert thin.list_rules() == dense.list_rules()
    with pytest.raises(ValueError, match="past the limit"):
        thin.fit(sparse.csr_matrix((60, 10**8)), TARGET[:60])


@pytest.mark.parametrize(
    ("training", "later", "cause"),
    [
        ([1.0, np.inf], None, "'x' holds infinity"),
        ([1.5, "?"], None, "'x' mixes numbers"),
        ([0, 2**62, 2**62 + 1, 2**62 + 2], None, "too wide a range"),
        ([1.0, 2.0], ["1.0"], "'x' held numbers.*'1.0'"),
        (["1", "2"], [1], "'x' had levels such as '1'"),
        ([dt.date(2020, 1, 1), dt.date(2020, 1, 5)], ["2020-01-03"], "'x' held dates"),
    ],
)
def test_values_of_the_wrong_kind_are_named(training, later, cause):
    y = np.arange(len(training))
    with pytest.raises(ValueError, match=cause):
        RuleTreeClassifier().fit(pd.DataFrame({"x": training}), y).predict(
            pd.DataFrame({"x": later})
        )


def test_numbered_columns_are_matched_by_their_labels():
    X = pd.DataFrame(rng.normal(size=(40, 3)), columns=[2, 1, 0])
    tree = RuleTreeRegressor().fit(X, X[2])
    assert tree.predict(X[[0, 1, 2]]).tolist() == X[2].tolist()


DAYS = [dt.date(2020, 1, day) for day in (1, 2, 3)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "forms",
    [
        (pd.DataFrame({"x": DAYS}), pl.DataFrame({"x": DAYS})),
        (np.array([[0.1], [0.2], [0.3]]), np.array([[0.1], [0.2], [0.3]], np.float32)),
    ],
)
def test_a_level_is_recognised_in_another_type(forms, order):
    first, later = forms[::order]
    tree = RuleTreeRegressor(categorical_features=[0]).fit(first, [1, 2, 3])
    assert tree.predict(later).tolist() == [1, 2, 3]
    assert len(tree.partial_fit(later, [1, 2, 3]).schema_.columns[0].levels) == 3


def test_a_wide_frame_is_asked_for_its_names_only_a_few_times(monkeypatch):
    X, calls, columns = pl.DataFrame(rng.integers(9, size=(5, 200))), [], pl.DataFrame.columns
    counting = property(lambda frame: calls.append(1) or columns.fget(frame))
    monkeypatch.setattr(pl.DataFrame, "columns", counting)
    RuleTreeRegressor().fit(X, range(5))
    assert 0 < len(calls) < 20


@pytest.mark.parametrize("X", [{"x": [1, 2]}, pl.LazyFrame({"x": [1, 2]})])
def test_what_is_no_table_is_named(X):
    with pytest.raises(ValueError, match=f"A {type(X).__name__} is not a table"):
        RuleTreeRegressor().fit(X, [1, 2])


def test_targets_in_other_containers():
    X = [[0], [1]]
    assert RuleTreeClassifier().fit(X, pd.Index(["a", "b"])).predict(X).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="NaN"):
        RuleTreeRegressor().fit(X, np.ma.masked_equal([1, -999], -999))
    with pytest.raises(ValueError, match="sparse"):
        RuleTreeRegressor().fit(X, sparse.csr_array([[1], [2]]))
    with pytest.raises(ValueError, match=r"shape \(\)"):
        RuleTreeRegressor().fit(X, 1.0)
