"""A column of times may not gain or lose its time zone."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stumpworks import RuleTreeClassifier

NAIVE = pd.DataFrame({"at": pd.date_range("2024-05-01 09:00", periods=4, freq="h")})
ZONED = NAIVE.assign(at=NAIVE["at"].dt.tz_localize("Asia/Tokyo"))
FORMS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, lambda X: X.astype(object)]
Y = [0, 0, 1, 1]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("first", "later"), [(NAIVE, ZONED), (ZONED, NAIVE)])
def test_a_change_is_refused(form, first, later):
    tree = RuleTreeClassifier().fit(form(first), Y)
    for model in tree, RuleTreeClassifier.from_dict(tree.to_dict()):
        assert model.predict(first).tolist() == Y
        with pytest.raises(ValueError, match=r"'at' has times with(out)? a time zone"):
            model.predict(form(later))
        with pytest.raises(ValueError, match="time zone"):
            model.partial_fit(form(later), Y)


def test_another_zone_is_the_same_moment():
    elsewhere = ZONED.assign(at=ZONED["at"].dt.tz_convert("Europe/Rome"))
    assert RuleTreeClassifier().fit(ZONED, Y).predict(elsewhere).tolist() == Y


def test_a_mixture_is_refused():
    with pytest.raises(ValueError, match="time zone"):
        RuleTreeClassifier().fit([[NAIVE["at"][0]], [ZONED["at"][1]]], [0, 1])


def test_a_file_that_does_not_say_takes_both():
    document = RuleTreeClassifier().fit(ZONED, Y).to_dict()
    del document["model"]["state"]["schema"]["columns"][0]["zoned"]
    tree = RuleTreeClassifier.from_dict(document)
    assert tree.predict(ZONED).tolist() == Y
    assert tree.predict(NAIVE).tolist() == [1] * 4
