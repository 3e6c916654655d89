"""Percent signs, zones and markers mean the same in training and later, or the reader objects."""

import datetime

import polars as pl
import pytest

from stumpworks.toolkit import Schema
from stumpworks_workbench.files.by_schema import SchemaReader
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.training import read_training_table

LOCAL, UTC, ZONED = (f"2024-01-06 00:30:00{zone}" for zone in ("", "Z", "+01:00"))
MOMENT = datetime.datetime(2024, 1, 6, 0, 30)
IN_UTC = MOMENT.replace(tzinfo=datetime.UTC)
IN_ROME = pl.Series([MOMENT]).dt.replace_time_zone("Europe/Rome")


@pytest.fixture
def read(tmp_path):
    """Read one column for training, and then another by its schema. A series goes to Parquet."""

    def write(values):
        table = pl.DataFrame({"x": values}).with_columns(y=1)
        path = tmp_path / ("t.parquet" if isinstance(values, pl.Series) else "t.csv")
        getattr(table, f"write_{path.suffix[1:]}")(path)
        return path

    def read(first, later=None, **options):
        table = read_training_table(write(first), "y", options := ReadOptions(**options))
        if later is None:
            return table.features["x"].to_list(), table.columns[0].detail
        schema = Schema.learn({"tabular": table.features})[0]
        reader = SchemaReader(write(later), schema, options, table.habits)
        return [value for batch in reader for value in batch.X["x"]], " ".join(reader.notes)

    return read


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [
        (["12%", "45%"], ["0", "12"], r"line 3.*'12' has no % sign, unlike training"),
        (["12%", "45%"], pl.Series([12.0]), "has no % sign"),
        (["12%", "45%", "12"], None, "line 4.*unlike other rows"),
        ([LOCAL], [LOCAL, ZONED], "line 3.*has a time zone"),
        (["2024-01-06"], IN_ROME, "has a time zone"),
        ([ZONED], [LOCAL], "has no time zone"),
        (IN_ROME, pl.Series([MOMENT]), "has no time zone"),
        ([ZONED, UTC, LOCAL], None, "line 4.*unlike other rows"),
    ],
)
def test_a_change_of_unit_is_refused(read, first, later, cause):
    with pytest.raises(ValueError, match=cause):
        read(first, later)


@pytest.mark.parametrize(
    ("first", "later", "values", "remark"),
    [
        (["12%", "0", "45 %"], None, [0.12, 0, 0.45], "12% as 0.12"),
        (["12%", "45%"], ["300%", "0", None], [3, 0, None], ""),
        (["12%", "145%"], pl.Series([1.5]), [1.5], ""),
        (["12%", "45%"], ["0.5"], [0.5], "lacks the % signs"),
        (["0.1", "0.4"], ["12%"], [0.12], "12% was read as 0.12"),
        ([LOCAL], [UTC, LOCAL + "+00:00"], [MOMENT] * 2, ""),
        ([UTC], [LOCAL], [IN_UTC], ""),
        (IN_ROME, ["2024-01-06 02:30+02:00", None], [IN_UTC, None], ""),
    ],
)
def test_values_in_one_unit_are_read(read, first, later, values, remark):
    found, said = read(first, later)
    assert found == values
    assert remark in said if remark else not said


def test_a_date_may_have_a_weekday_or_a_longer_september(read):
    found, _ = read(["6 Sept 2024", "Sat, 6 Jan 2024", "Saturday, April 06, 2024"])
    assert found == [datetime.datetime(2024, month, 6) for month in (9, 1, 4)]


def test_dates_in_an_unknown_spelling_are_pointed_out(read):
    assert "not read as dates" in read([f"2023-01-0{day} 22:00:00 EST" for day in (1, 2)])[1]


@pytest.mark.parametrize("form", [list, pl.Series])
def test_a_date_that_marks_a_gap_does_so_in_every_format(read, form):
    days = form([datetime.date(1900, 1, 1), datetime.date(2024, 1, 6)])
    for later in None, days:
        found, _ = read(days, later, na=("-", "1900-01-01"))
        assert [day is None for day in found] == [True, False]
