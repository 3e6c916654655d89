import csv
import datetime
import gzip
import io
import unicodedata
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from stumpworks.toolkit import Column, Schema
from stumpworks_workbench.files.by_schema import SchemaReader
from stumpworks_workbench.files.formats import delimited, sheet_size
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.output import write_table
from stumpworks_workbench.files.parsing.spellings import read_dates, read_numbers, read_plain_dates
from stumpworks_workbench.files.training import read_training_table

HEADER = ["zip", "joined", "income", "city", "member", "y"]
ROWS = [
    ["01234", datetime.date(2024, 1, 31), 1234.5, "Zürich", True, "a"],
    ["90210", datetime.date(2023, 2, 3), None, "New York, NY", False, "b"],
    ["00501", None, 25000.25, None, None, "a"],
]
EXPECTED = pl.DataFrame(ROWS, HEADER, orient="row").drop("y").cast({"joined": pl.Datetime("us")})
SCHEMA = Schema.learn({"tabular": EXPECTED})[0]


def spell(separator=",", date="%Y-%m-%d", number=str, gap="", header=HEADER, **dialect):
    def cell(value):
        if isinstance(value, datetime.date):
            return value.strftime(date)
        return gap if value is None else number(value) if type(value) is float else value

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", **dialect)
    writer.writerows([header, *(map(cell, row) for row in ROWS)])
    return text.getvalue()


def continental(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = spell()
SPELLINGS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": spell("\t"),
    "bars": spell("|"),
    "quoted": spell(quoting=csv.QUOTE_ALL),
    "decimal comma": spell(";", number=lambda x: str(x).replace(".", ",")),
    "thousands points": spell(";", number=continental),
    "thousands spaces": spell(";", number=lambda x: continental(x).replace(".", "\u202f")),
    "money": spell(number="${:,}".format),
    "exponents": spell(number="{:.6E}".format),
    "day first": spell(date="%d/%m/%Y"),
    "month first": spell(date="%m/%d/%y"),
    "dotted": spell(date="%d.%m.%Y %H:%M"),
    "month name": spell(date="%b %d, %Y"),
    "long month name": spell(date="%d %B %Y"),
    "markers": spell(gap="N/A"),
    "question marks": spell(gap="?"),
    "title": "Quarterly report,,,,,\n,,,,,\n" + CLEAN,
    "notes": '# From: "the shop"\n# Rows: 3, in all\n\n' + CLEAN,
    "separator line": "sep=;\n" + spell(";"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "padding": spell(header=[f" {name} " for name in HEADER]).replace("Zürich", " Zürich "),
    "space before quotes": spell(";", quoting=csv.QUOTE_ALL).replace(";", "; "),
    "spaces": spell(" ", gap="NA"),
    "aligned": spell(" ", gap="NA", quoting=csv.QUOTE_ALL).replace('" "', '"   "'),
    "space after quotes": spell(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "quoted cr": spell(quoting=csv.QUOTE_ALL).replace("\n", "\r"),
    "rows with a trailing separator": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "loose accents": unicodedata.normalize("NFD", CLEAN),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def train(path, **options):
    columns = {key: options.pop(key, ()) for key in ("text", "number", "drop")}
    return read_training_table(path, "y", ReadOptions(**options), **columns)


def by_schema(path, schema=SCHEMA, habits=None, **options):
    reader = SchemaReader(path, schema, ReadOptions(**options), habits or {})
    return pl.concat(batch.X for batch in reader), reader.notes


def one_column(*values, separator=","):
    return "\n".join(
        f'"{value}"{separator}{y}' for value, y in [("x", "y"), *((v, 1) for v in values)]
    )


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_clean_table(saved, spelling):
    path = saved(SPELLINGS[spelling])
    table = train(path)
    assert_frame_equal(table.features, EXPECTED)
    assert table.target.to_list() == ["a", "b", "a"]
    assert_frame_equal(by_schema(path)[0], EXPECTED)


def test_other_containers_give_the_clean_table(saved, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("Read me").write(0, 0, "The data is on the next sheet")
        sheet = book.add_worksheet("Data")
        for position, row in enumerate([["Title"], [], HEADER, *ROWS]):
            sheet.write_row(position + 1, 1, row)
    EXPECTED.with_columns(y=1).write_parquet(tmp_path / "data.parquet")
    packed = saved(gzip.compress(CLEAN.encode()), "DATA.CSV.GZ")
    for path in packed, tmp_path / "data.xlsx", tmp_path / "data.parquet":
        assert_frame_equal(train(path).features, EXPECTED)
        assert_frame_equal(by_schema(path)[0], EXPECTED)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_has_to_be_named(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        train(path)
    assert_frame_equal(train(path, encoding=encoding).features, EXPECTED)


def test_later_columns_are_found_in_any_case_and_order(saved):
    text = "CITY,extra,Member , ZIP,Income,Joined\nZürich,1,TRUE,90210,3,2024-01-02\n"
    row = ("90210", datetime.datetime(2024, 1, 2), 3.0, "Zürich", True)
    assert by_schema(saved(text))[0].row(0) == row


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("x,z\n1,2\n", "no column 'y'"),
        ("x,x,y\n1,2,3\n", "more than one column 'x'"),
        ("x,z,y\n1,2,3\n\n4,5\n", "line 4 has 2 cell"),
        ("x,y\n1,2\n1,000,3\n", "line 3 has 3 cell"),
        ('x,z,y\n1,2,"a\n3,4,b\n5,6,c\n', "quote that is not closed"),
        ("x,y\n12,5,a\n13,7,b\n15,1,b\n", "line 2 has 3 cell"),
        ("5,3,1\n4,2,0\n", "--no-header"),
        (one_column("16-Mar-69", "02-Jan-85"), "line 2.*1969 or 2069. Pass --last-year"),
        (one_column("15/01/68"), "1968 or 2068. Pass --last-year"),
        (one_column("1,349 €"), "two ways.*--decimal"),
        ("x,y\n1,yes\n2,no\n3,NA\n", "line 4.*'NA' may be a class. Pass --na"),
        ("x,y\n1,alt\n2,null\n", "'null' may be a class"),
        ("x,answer\n1,n\n2,y\n3,n\n4,y\n", "no column 'y'"),
        (",x,answer\n0,1,y\n1,2,n\n2,3,y\n", "no column 'y'"),
        ("x,y\n1,2\n3,4\nTotal,6\n", "line 4 has 'Total'"),
        ("x,y\n" + "".join(f"1,{y}\n" for y in [*range(9), 36]), "line 11.*row of totals"),
        ('x,z,y\n1.234,"1,5",a\n', "'1.234' can be read in two ways"),
        ("T\n\nx,y\nkg,m\n1,2\n3,4\n", "line 4, column 'x': 'kg' is not a number"),
        ('x,y\n1,"a\nb"\n\n2,a\nabout 3,b\n', "line 6, column 'x': 'about 3'"),
        (one_column(1, 2, "(3)"), r"'\(3\)' is not a number"),
        (one_column(1, 2, "3:30"), "'3:30' is not a number"),
        (one_column("1:00", "2:00", 3), "'3' is not a time"),
        (one_column(1, "inf"), "line 3, column 'x': 'inf' is not a finite"),
        (one_column("1,234", "2,500"), "'1,234' can be read in two ways.*--decimal"),
        (one_column("1.234", "2.500", separator=";"), "two ways.*--decimal"),
        (one_column("1.5", "2.5", "3,5", "4,5"), "is not a number"),
        (one_column("01/02/2024", "03/04/2024"), "two ways.*--date-order"),
        (one_column("13/02/2024", "14/02/2024", "02/13/2024", "02/14/2024"), "is not a date"),
        (one_column("2024-02-01", "2024-02-30"), "'2024-02-30' is not a date"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(ValueError, match=message):
        train(saved(content))


@pytest.mark.parametrize("name", ["data.parquet", "data.xlsx", "data.csv.gz"])
def test_a_damaged_file_is_named(saved, name):
    with pytest.raises(ValueError, match=name):
        train(saved(gzip.compress(CLEAN.encode())[:-20], name))


def test_options_and_other_columns_settle_a_doubt(saved):
    dates = saved(one_column("01/02/2024"))
    assert train(dates, date_order="dmy").features["x"][0].month == 2
    assert train(dates, date_order="mdy").features["x"][0].month == 1
    assert train(saved(one_column("1,234")), decimal=",").features["x"][0] == 1.234
    assert train(saved("x;z;y\n1.234;0,5;a\n")).features.row(0) == (1234, 0.5)
    assert train(saved("x,y\n1.234,a\n")).features["x"][0] == 1.234


def test_a_later_file_follows_training_only_with_a_note(saved):
    schema, path = Schema((Column("x", "date"),), named=True), saved(one_column("01/02/2024"))
    with pytest.raises(ValueError, match="--date-order"):
        by_schema(path, schema)
    table, notes = by_schema(path, schema, {"date_order": "dmy"})
    assert table["x"][0].month == 2
    assert "like the training file" in notes[0]
    table, notes = by_schema(
        saved(one_column("01/02/2024", "01/13/2024")), schema, {"date_order": "dmy"}
    )
    assert (table["x"][0].month, notes) == (1, [])


def test_a_style_cannot_change_between_batches(saved, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 256)
    path = saved(one_column(*["01/02/2024"] * 100, "01/13/2024"))
    with pytest.raises(ValueError, match=r"line 102.*with the day first"):
        by_schema(path, Schema((Column("x", "date"),), named=True), {"date_order": "dmy"})


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1234", "01234", ["1234", "01234"]),
        ("1", str(2**62 + 1), [1, 2**62 + 1]),
        ("1", "2,5", [1, 2.5]),
        ("1.5", "NA", [1.5, None]),
        ("1,5", "1.234", [1.5, 1234]),
        ("1.5", "1,234", [1.5, 1234]),
    ],
)
def test_a_late_cell_is_judged_like_an_early_one(saved, monkeypatch, early, late, expected):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 256)
    values = train(saved(one_column(*[early] * 300, late, *[early] * 99))).features["x"]
    assert (len(values), values[299:301].to_list()) == (400, expected)


def split(path, size=128):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "MAX_ROW_BYTES", size)
        return pl.concat(delimited.DelimitedReader().read(path, ["y"]).batches).rows()


@settings(derandomize=True, deadline=None, max_examples=120)
@example([["a", "b", "1 Elm St\nFlat 2,Leeds,UK"]], ",", "\n", csv.QUOTE_MINIMAL)
@example([["a", ",a\n3,4,b\n5,", "c"]], ",", "\n", csv.QUOTE_MINIMAL)
@given(
    st.lists(st.lists(st.text('aé ,;"\n\r\t', max_size=6), min_size=3, max_size=3), max_size=25),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator, end, quoting):
    def record(row):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(row)
        return text.getvalue().removesuffix("\r\n") + end

    rows = [["1", "2", "3"], *rows]
    records = list(map(record, [["x", "y", "z"], *rows]))
    path = tmp_path_factory.mktemp("lines") / "data.csv"
    path.write_bytes("".join(records).encode())
    lines = np.cumsum([1 + text.removesuffix(end).count("\n") for text in records]) + 1
    expected = [(*(c or None for c in row), n) for row, n in zip(rows, lines, strict=False)]
    assert split(path) == expected


@pytest.mark.parametrize("place", [0, 13, 99])
@pytest.mark.parametrize(
    ("odd", "count"), [("1,2", 2), ("1,2,3,", 4), (",,,,4", 5), ('"a\n,",b', 2)]
)
def test_a_row_of_another_width_is_refused_wherever_it_is(saved, odd, count, place):
    lines = [f"{i}, é ," for i in range(99)]
    lines.insert(place, odd)
    with pytest.raises(ValueError, match=f"line {place + 3} has {count} cell"):
        split(saved("\r\n".join(["Title", "x,y,z", *lines])))


def test_a_quote_inside_a_cell_is_an_ordinary_character(saved):
    path = saved('x,y\n5" disk,1\n"big" deal,2\n3" nail,3\n"a, b",4\n')
    assert [row[0] for row in split(path)] == ['5" disk', '"big" deal', '3" nail', "a, b"]


@pytest.mark.parametrize("start", ["", '"'])
def test_an_endless_row_is_refused(saved, start):
    with pytest.raises(ValueError, match="not closed" if start else "longer than the limit"):
        split(saved("x,y\n1,2\n" + start + ("a\n" if start else "a") * 500))


@pytest.mark.parametrize("separator", " \t,")
def test_a_header_may_lack_the_name_of_the_row_names(saved, separator):
    rows = ['"x" "y"', '"1" 0.5 "a"', '"2" NA "b"', '"3" 2 "a"']
    table = train(saved("\n".join(rows).replace(" ", separator)))
    assert table.features.to_dict(as_series=False) == {"x": [0.5, None, 2]}
    assert table.target.to_list() == ["a", "b", "a"]


@pytest.mark.parametrize("line", [0, 1, 8])
@pytest.mark.parametrize("target", ["4", "rare"])
def test_a_row_of_data_never_becomes_the_header(saved, line, target):
    rows = [f"{i}.5,{7 * i % 3},{i}.25,{'ab'[i % 2]}" for i in range(12)]
    rows[line] = "9.5,4,1.25,rare" if line or target == "4" else rows[line]
    path = saved("\n".join(rows))
    with pytest.raises(ValueError, match="--no-header"):
        read_training_table(path, target, ReadOptions())
    table = read_training_table(path, "4", ReadOptions(header=False))
    assert (table.features.shape, table.target.name) == ((12, 3), "column 4")


@pytest.mark.parametrize(
    ("names", "header"),
    [("0,1,2", None), ("1990,2000,2005", None), ("a,7,2", None), ("9,4,6", True)],
)
def test_names_may_be_numbers(saved, names, header):
    path, target = saved(names + "\n1,5,3\n2,1,8\n"), names.split(",")[-1]
    assert read_training_table(path, target, ReadOptions(header=header)).target.to_list() == [3, 8]


@pytest.mark.parametrize(
    ("numbers", "is_counter"),
    [
        (range(1, 31), True),
        (range(530, 500, -1), True),
        ([7 * i % 30 for i in range(30)], True),
        ([i for i in range(45) if i % 3], True),
        (range(1990, 2020), False),
        ([i // 2 for i in range(30)], False),
        ([i * i for i in range(30)], False),
    ],
)
def test_a_row_counter_is_left_out_whatever_its_name(saved, numbers, is_counter):
    path = saved("No,x,y\n" + "".join(f"{n},{n % 4},a\n" for n in numbers))
    assert ("No" not in train(path).features.columns) == is_counter


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["NA", "APAC", "EUR"], {}, ["NA", "APAC", "EUR"]),
        (["NA", "yes", "no"], {"text": ["y"]}, ["NA", "yes", "no"]),
        (["NA", "yes", "no"], {"na": ("NA",)}, [None, "yes", "no"]),
        (["NA", "1", "1.0"], {}, [None, 1, 1]),
        (["1.1", "1.10", "1.2"], {}, ["1.1", "1.10", "1.2"]),
        (["+", "-", "+"], {}, ["+", "-", "+"]),
    ],
)
def test_no_class_vanishes(saved, labels, options, expected):
    path = saved("x,y\n" + "".join(f"1,{label}\n" for label in labels))
    assert train(path, **options).target.to_list() == expected


@pytest.mark.parametrize(
    "content",
    [
        "x,y\nBP,7\nShell,9\nTotal,8\n",
        "x,y\n" + "".join(f"1,{y}\n" for y in [-3, 3, -2, 2, 4, -1, 3]),
    ],
)
def test_an_ordinary_last_row_is_not_taken_for_totals(saved, content):
    assert len(train(saved(content)).target) == content.count("\n") - 1


def test_a_point_is_in_doubt_after_training_with_a_comma(saved, tmp_path):
    schema, habits = Schema((Column("x"),), named=True), train(saved("x;y\n1.200,5;a\n")).habits
    with pytest.raises(ValueError, match=r"two ways.*--decimal"):
        by_schema(saved("x,y\n1.200,a\n"), schema, habits)
    for path in saved("x,y\n1.234,a\n2.5,a"), write_sheet(tmp_path / "a.xlsx", [["x"], [1.234]]):
        assert by_schema(path, schema, habits)[0]["x"][0] == 1.234


def test_later_years_of_two_digits_follow_training(saved):
    schema, births = Schema((Column("x", "date"),), named=True), one_column("16-Mar-25")
    habits = train(saved(births), last_year=2010).habits
    assert by_schema(saved(births), schema, habits)[0]["x"][0].year == 1925
    habits = train(saved(one_column("1921-05-01", "1990-01-01"))).habits
    with pytest.raises(ValueError, match="1925 or 2025"):
        by_schema(saved(births), schema, habits)


@pytest.mark.parametrize(("levels", "later"), [(("10", "20"), "10.0"), (("10.0", "20.0"), "10")])
def test_a_code_is_the_same_with_or_without_a_fraction(saved, levels, later):
    schema = Schema((Column("x", "category", levels),), named=True)
    table, notes = by_schema(saved(one_column(later)), schema)
    assert (table["x"].to_list(), notes) == ([levels[0]], [])


def test_durations_of_a_workbook_may_pass_a_day(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 1, ["y", 0, 1, 0])
        sheet.write_column(0, 0, ["x", 0.25, 1, 2.5], book.add_format({"num_format": "[h]:mm:ss"}))
    table = train(tmp_path / "a.xlsx")
    assert (table.features["x"].to_list(), table.columns[0].kind) == ([6, 24, 60], "duration")
    later = by_schema(tmp_path / "a.xlsx", Schema((Column("x", "duration"),), named=True))[0]
    assert later["x"][2] == datetime.timedelta(2.5)


def test_dates_stay_dates_in_a_batch_that_has_none(saved):
    table, _ = by_schema(saved("x,y\n,1\n"), Schema((Column("x", "date"),), named=True))
    assert table["x"].dtype == pl.Datetime


@pytest.mark.parametrize("rows", ["a,u\nb,v\n", "1,n\n2,y\n"])
def test_notes_may_be_as_wide_as_the_table(saved, rows):
    assert len(train(saved("Source,shop\nAuthor,Ann\nx,y\n" + rows)).target) == 2


def test_the_schema_and_not_the_later_file_sets_the_type(saved):
    schema = Schema((Column("x", "category", ("01234", "90210", "NA")),), named=True)
    table, notes = by_schema(saved(one_column("90210", "10001", "NA", "N/A")), schema)
    assert table["x"].to_list() == ["90210", "10001", "NA", None]
    assert "1 row(s), such as '10001'" in notes[0]
    with pytest.raises(ValueError, match="leading zeros"):
        by_schema(saved(one_column("1234")), schema)
    with pytest.raises(ValueError, match="'45322' is not a date"):
        by_schema(saved(one_column("45322")), Schema((Column("x", "date"),), named=True))


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["NA", "EU", "DE"], {}, ["NA", "EU", "DE"]),
        (["NA", "male", "none"], {}, [None, "male", "none"]),
        (["1", "-999.0", "n.a."], {"na": ("-999", "n.a.")}, [1, None, None]),
        (["1,5", "99,9"], {"na": ("99,9",)}, [1.5, None]),
        (
            ["2024-01-02", "1900-01-01"],
            {"na": ("1900-01-01",)},
            [datetime.datetime(2024, 1, 2), None],
        ),
        (["1", "2", "many"], {"text": ["x"]}, ["1", "2", "many"]),
        (["01", "02"], {"number": ["x"]}, [1, 2]),
        (["12.5%", "\u22123%"], {}, [0.125, -0.03]),
        ([2**62 + 1, 2**62 + 2], {}, [2**62 + 1, 2**62 + 2]),
        ([2**62 + 1, "nan"], {}, [2**62 + 1, None]),
        (["01234", "NaN"], {}, ["01234", None]),
        (["$1,200.50", "($3.25)", "(0.5)"], {}, [1200.5, -3.25, -0.5]),
        (["08:30", "9:15:00", "NA"], {}, [8.5, 9.25, None]),
        (["NA", "APAC", "EUR"], {}, ["NA", "APAC", "EUR"]),
        (["NA", "APAC", "EUR"], {"na": ("NA",)}, [None, "APAC", "EUR"]),
        (["NA", "YES", "NO"], {}, [None, "YES", "NO"]),
        (["$67,349", "$1,200"], {}, [67349, 1200]),
        (["10", "10.0", "20"], {"text": ["x"]}, ["10", "10", "20"]),
        (["26:30:00", "1 day, 2:00:00", "0:45"], {}, [26.5, 26, 0.75]),
        (
            ["Dec-2011", "2011-12", "December 2011", "12/2011"],
            {},
            [datetime.datetime(2011, 12, 1)] * 4,
        ),
        (["2010-11", "2011-12", "2012-13"], {}, ["2010-11", "2011-12", "2012-13"]),
        (
            ["16-Mar-39", "15/01/05", "15/01/2039"],
            {"last_year": 2010},
            [datetime.datetime(*day) for day in [(1939, 3, 16), (2005, 1, 15), (2039, 1, 15)]],
        ),
        (["12.50-", "3"], {}, [-12.5, 3]),
        (
            ["St. John's", "St.\xa0John\u2019s", "a\xa0b"],
            {},
            ["St. John's", "St. John's", "a\xa0b"],
        ),
        (["a\1b", "c\0"], {}, ["a\1b", "c\0"]),
        (["2:1", "0:3"], {}, ["2:1", "0:3"]),
        (["1.2.10", "1.3.11"], {}, ["1.2.10", "1.3.11"]),
        (
            ["2024-01-01T01:00:00.5+02:00"],
            {},
            [datetime.datetime(2023, 12, 31, 23, 0, 0, 500000, datetime.UTC)],
        ),
        (["1/31/2024 1:05 PM"], {}, [datetime.datetime(2024, 1, 31, 13, 5)]),
    ],
)
def test_values(saved, values, options, expected):
    assert train(saved(one_column(*values)), **options).features["x"].to_list() == expected


@pytest.mark.parametrize(
    ("value", "detail"),
    [
        ("2024-01-01 08:00-05:00", "converted to UTC"),
        ("8:30", "8:30 as 8.5 hours"),
        ("2024-01-01", ""),
    ],
)
def test_a_conversion_of_times_is_announced(saved, value, detail):
    assert train(saved(one_column(value))).columns[0].detail == detail


def test_later_times_are_hours_only_if_training_had_times(saved):
    schema, path = Schema((Column("x"),), named=True), saved(one_column("8:30"))
    assert by_schema(path, schema, train(path).habits)[0]["x"].to_list() == [8.5]
    with pytest.raises(ValueError, match="'8:30' is not a number"):
        by_schema(path, schema)


def test_identifiers_and_empty_columns_are_left_out_openly(saved):
    rows = "".join(f"{i},{i + 7},p{i},,{i * i},{i % 2}\n" for i in range(30))
    path = saved(",PassengerId,name,void,paid,y\n" + rows)
    table = train(path)
    assert table.features.columns == ["paid"]
    assert [c.role.startswith("left out") for c in table.columns] == [True] * 4 + [False] * 2
    assert train(path, number=["passengerid"], drop=["paid"]).features.columns == ["PassengerId"]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.floats(-1e15, 1e15), min_size=1),
    st.lists(st.dates(datetime.date(1000, 1, 1)), min_size=1),
)
def test_any_number_and_date_is_read_back_exactly(numbers, dates):
    for mark, write in (".", repr), (".", "{:,}".format), (",", continental):
        assert read_numbers(pl.Series(map(write, numbers)), [mark])[mark].to_list() == numbers
    for order, layout in ("dmy", "%d/%m/%Y"), ("mdy", "%m-%d-%Y"), ("dmy", "%B %d, %Y"):
        text = pl.Series([date.strftime(layout) for date in dates])
        assert read_dates(text, [order])[order].dt.date().to_list() == dates


@pytest.mark.parametrize("date", ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d-%m-%y"])
@pytest.mark.parametrize(
    "time", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S.%fZ", " %H:%M:%S+05:30", "T%H:%M-0800"]
)
def test_the_quick_reading_of_dates_agrees_with_the_general_one(date, time):
    rng, start = np.random.default_rng(0), datetime.datetime(1990, 1, 1)
    for days in 12, 10_000:  # The first days of January can be read in either order.
        moments = [start + datetime.timedelta(each) for each in rng.random(50) * days]
        text = pl.Series([moment.strftime(date + time) for moment in moments])
        general = read_dates("Mon " + text, ["dmy", "mdy"])
        whole = {order: v.to_list() for order, v in general.items() if not v.has_nulls()}
        quick = read_plain_dates(text, ["dmy", "mdy"])
        assert whole
        assert {order: values.to_list() for order, values in quick.items()} == whole


def test_a_wide_file_is_gathered_into_few_batches(saved, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 256)
    table = pl.DataFrame({f"c{j}": [float(i * j) for i in range(100)] for j in range(20)})
    reader = SchemaReader(
        saved(table.write_csv()), Schema.learn({"tabular": table})[0], ReadOptions(), {}
    )
    batches = [batch.X for batch in reader]
    assert len(batches) == 2
    assert_frame_equal(pl.concat(batches), table)


def test_written_text_cannot_be_a_formula(tmp_path):
    texts = ["=1+1", "@x", "+a", "-1 < x", "\t=1", "-1.5", "<=50K", "+", "-", None]
    write_table([pl.DataFrame({"=name": texts, "n": -1.0})], tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=name", "n"]
    assert [row[0] for row in rows] == [f"'{t}" for t in texts[:5]] + [
        "-1.5",
        "<=50K",
        "+",
        "-",
        "",
    ]
    assert rows[0][1] == "-1.0"


def test_addresses_of_several_lines_are_not_taken_for_swallowed_rows(saved):
    table = train(saved('x,z,y\n1,"1 Elm St, Flat 2\nLeeds, UK",a\n2,b,c\n'))
    assert table.features["z"].to_list() == ["1 Elm St, Flat 2\nLeeds, UK", "b"]


def write_sheet(path, rows, far_cell=None):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for position, row in enumerate(rows):
            sheet.write_row(position, 0, row)
        if far_cell is not None:
            sheet.write("XFD1048576", far_cell, book.add_format({"bold": True}))
    return path


def test_a_decimal_comma_never_changes_a_cell_that_holds_a_number(tmp_path):
    path = write_sheet(tmp_path / "a.xlsx", [["x", "y"], [1.234, 0], [2.125, 1], ["3,5", 1]])
    assert train(path, decimal=",").features["x"].to_list() == [1.234, 2.125, 3.5]
    with pytest.raises(ValueError, match="'3,5' is not a number"):
        train(path)


def test_an_oversized_workbook_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    rows = [["x", "y"], [1, 2]]
    with pytest.raises(ValueError, match="row 1,048,576 and column 16,384"):
        train(write_sheet(tmp_path / "stray.xlsx", rows, far_cell="note"))
    formatted = write_sheet(tmp_path / "formatted.xlsx", rows, far_cell="")
    assert train(formatted).features["x"].to_list() == [1]
    monkeypatch.setattr(sheet_size, "MAX_WORKBOOK_BYTES", 100)
    with pytest.raises(ValueError, match="unpacks to more than"):
        train(formatted)


def test_an_oversized_ods_file_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    def write(last_cell):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        rows = [cell.format(a) + cell.format(b) for a, b in ("xy", "12")]
        far = (
            '<table:table-cell table:number-columns-repeated="70"/>' + cell.format("z") * last_cell
        )
        content = (
            '<table:table table:name="S">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + '<table:table-row table:number-rows-repeated="999997"><table:table-cell/>'
            + f"</table:table-row><table:table-row>{far}</table:table-row></table:table>"
        )
        with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr("content.xml", content)
        return tmp_path / "a.ods"

    assert train(write(last_cell=False)).features["x"].to_list() == [1]
    monkeypatch.setattr("stumpworks_workbench.files.formats.workbook.CalamineWorkbook", None)
    with pytest.raises(ValueError, match="row 1,000,000 and column 71"):
        train(write(last_cell=True))


def test_damage_inside_a_parquet_file_is_named(saved):
    content = io.BytesIO()
    EXPECTED.with_columns(y=1).write_parquet(content)
    whole = content.getvalue()
    with pytest.raises(ValueError, match=r"a\.parquet .* damaged"):
        train(saved(whole[:4] + b"\xff" * 40 + whole[44:], "a.parquet"))
