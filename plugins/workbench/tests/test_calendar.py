import datetime
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import ModelFileError, RuleTreeClassifier, RuleTreeRegressor, load
from stumpworks.testing import check_component
from stumpworks.toolkit import format_premise
from stumpworks_workbench import CalendarTransformer, calendar_stump
from stumpworks_workbench.calendar.parts import PARTS

HOURS = pl.datetime_range(datetime.date(2022, 1, 1), datetime.date(2024, 3, 1), "7h", eager=True)


def fit(moments, y, stumps=("axis", "calendar"), leaves=2):
    tree = RuleTreeClassifier(base_stumps=list(stumps), max_leaf_nodes=leaves)
    return tree.fit(pl.DataFrame({"at": moments}), y)


def premises(tree):
    return [format_premise(rule) for rule in tree.list_rules()]


@settings(derandomize=True, deadline=None)
@given(st.datetimes())
def test_parts_are_those_of_the_standard_library(moment):
    seconds = np.array([moment], "M8[s]").view(np.int64)
    expected = [moment.hour, moment.isoweekday(), moment.day, moment.month]
    assert [part.of(seconds)[0] for part in PARTS.values()] == expected


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (HOURS.dt.hour() > 6, ["hour of at <= 6", "hour of at > 6"]),
        (HOURS.dt.day() > 25, ["day of at <= 25", "day of at > 25"]),
        (HOURS.dt.weekday() > 5, [f"weekday of at {s} {{Sat, Sun}}" for s in ("in", "not in")]),
        (HOURS.dt.month() % 11 == 1, [f"month of at {s} {{Jan, Dec}}" for s in ("in", "not in")]),
    ],
)
def test_each_pattern_is_found_and_worded(y, expected):
    tree = fit(HOURS, y)
    assert premises(tree) == expected
    assert tree.score(pl.DataFrame({"at": HOURS}), y) == 1


def test_conditions_on_one_part_merge():
    tree = fit(HOURS, HOURS.dt.hour().is_between(9, 16), leaves=3)
    assert "8 < hour of at <= 16" in premises(tree)


def test_a_missing_date_has_a_side_of_its_own_choosing():
    moments, y = (
        HOURS.clone().scatter(range(50), None),
        (HOURS.dt.hour() <= 6).scatter(range(50), True),
    )
    tree = fit(moments, y)
    assert premises(tree) == ["hour of at <= 6 (or missing)", "hour of at > 6 (not missing)"]
    assert tree.score(pl.DataFrame({"at": moments}), y) == 1


def test_a_time_with_a_zone_is_taken_in_utc():
    zoned = HOURS.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York")
    tree = fit(zoned, HOURS.dt.hour() > 6)
    assert premises(tree)[0] == "hour of at <= 6"
    elsewhere = pl.DataFrame({"at": zoned.dt.convert_time_zone("Asia/Kolkata")})
    assert tree.score(elsewhere, HOURS.dt.hour() > 6) == 1


def test_a_part_that_has_not_recurred_is_used_only_on_request():
    year = HOURS.filter(HOURS.dt.year() == 2022)
    y = year.dt.month().is_in([6, 7])
    assert "month" not in fit(year, y, leaves=3).format_rules()
    assert premises(fit(year, y, [calendar_stump("month")]))[0] == "month of at in {Jun, Jul}"


def test_numbers_are_dates_only_if_named():
    seconds, y = HOURS.dt.epoch("s"), HOURS.dt.hour() > 6
    assert fit(seconds, y, ["calendar"]).get_n_leaves() == 1
    stump = calendar_stump(unix_seconds="at")
    assert premises(fit(seconds, y, [stump]))[0] == "hour of at <= 6"
    with pytest.raises(ValueError, match="smaller unit"):
        fit(seconds * 1000, y, [stump])
    with pytest.raises(ValueError, match="no such column of numbers"):
        fit(HOURS, y, [stump])
    with pytest.raises(ValueError, match="got 'year'"):
        fit(HOURS, y, [calendar_stump(["year"])])


def test_the_date_gets_the_credit():
    X = pl.DataFrame({"noise": np.random.default_rng(0).random(len(HOURS)), "at": HOURS})
    tree = RuleTreeRegressor(base_stumps=["axis", "calendar"], max_depth=2).fit(X, HOURS.dt.hour())
    assert tree.feature_importances_.tolist() == [0, 1]


def test_the_kit_passes_on_real_dates():
    moments = HOURS.gather_every(45)
    y = (moments.dt.hour() // 8 + (moments.dt.weekday() > 5)).to_numpy()
    check_component(CalendarTransformer(), moments.to_numpy()[:, None], y)


@pytest.mark.parametrize(
    "feature", [["week", 0], ["hour", -1], ["hour", 0.5], ["hour", 1], ["hour"]]
)
def test_a_damaged_state_is_refused(tmp_path, feature):
    text = json.dumps(fit(HOURS, HOURS.dt.hour() > 6).to_dict())
    assert '["hour", 0,' in text
    (tmp_path / "m.json").write_text(text.replace('["hour", 0,', json.dumps(feature)[:-1] + ","))
    with pytest.raises(ModelFileError):
        load(tmp_path / "m.json")
