import gzip
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from stumpworks_ts import read_series
from stumpworks_ts.reading import files

NAN = np.nan
CLASSES = (
    "# A note\n@problemName p\n@CLASSLABEL True Up down\n@Data\n1,2,3:4,?,6:Up\n7,8:9,10:down\n"
)
TIMED = (
    "@timeStamps true\n@classLabel true a b\n@data\n"
    "(2020-01-01 10:00:00,1.5),(2020-01-01 10:00:01,?):(0,3), (1,4):a\n"
)
TARGETS = "@targetLabel true\n@univariate true\n@seriesLength 2\n@data\n1,2:3\n4,5:-0.5\n"
TSV = "1\t0.5\t1.5\t2\n-1\t3\t4\tNaN\n"
HEADER = "@classLabel true a\n@data\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="a.ts", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_series(folder / name, **options)

    return read


def test_tags_match_in_any_case_and_labels_keep_theirs(read):
    X, y = read(CLASSES)
    assert_array_equal(X, [[[1, 2, 3], [4, NAN, 6]], [[7, 8, NAN], [9, 10, NAN]]])
    assert y.tolist() == ["Up", "down"]


def test_timestamps_with_colons(read):
    X, y = read(TIMED)
    assert_array_equal(X, [[[1.5, NAN], [3, 4]]])
    assert y.tolist() == ["a"]


def test_unlabelled_files(read):
    X, y = read("@classLabel false\n@data\n1,2:3,4\n")
    assert (X.tolist(), y) == ([[[1, 2], [3, 4]]], None)
    X, y = read("1\t2\n", "a.tsv", labelled=False)
    assert (X.tolist(), y) == ([[[1, 2]]], None)


@pytest.mark.parametrize("count", ["", "@dimension 2\n"])
def test_an_unlabelled_line_may_end_in_a_colon(read, count):
    X, y = read(f"{count}@targetlabel false\n@data\n1,2:3,4:\n")
    assert (X.tolist(), y) == ([[[1, 2], [3, 4]]], None)


def test_labels_may_hold_spaces_and_take_the_case_of_the_header(read):
    header = "@classLabel true Walking up Sit ab AB\n@data\n"
    y = read(header + "1:walking UP\n1:Walking up\n1:sit\n1:ab\n1:AB\n")[1]
    assert y.tolist() == ["Walking up", "Walking up", "Sit", "ab", "AB"]
    for label in "Ab", "Walk", "":
        with pytest.raises(ValueError, match="is not among"):
            read(f"{header}1:{label}\n")


def test_regression_targets_are_floats(read):
    y = read(TARGETS)[1]
    assert (y.dtype, y.tolist()) == (np.float64, [3, -0.5])


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1.0e+00", "-1"], [1, -1]),
        (["1", "2.5"], [1.0, 2.5]),
        (["1", "b"], ["1", "b"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
    ],
)
def test_tsv_labels_get_their_plainest_type(read, labels, expected):
    y = read("".join(f"{label}\t1\t2\n" for label in labels), "a.tsv")[1]
    assert repr(y.tolist()) == repr(expected)


@pytest.mark.parametrize(("text", "name"), [(CLASSES, "a.TS"), (TSV, "a.tsv")])
def test_files_as_people_save_them(read, text, name):
    saved = "\ufeff" + text.replace("\n", " \r\n\r\n").replace(",", ", ")
    for variant in read(saved, name), read(gzip.compress(text.encode()), name + ".gz"):
        np.testing.assert_equal(variant, read(text, name))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (HEADER + "1,2:a\n\n1,x:a\n", "a.ts", "line 5: 'x' is not a finite number"),
        (HEADER + "1,inf:a\n", "a.ts", "line 3: 'inf'"),
        (HEADER + "1,1_0:a\n", "a.ts", "line 3: '1_0'"),
        (HEADER + "1,2:b\n", "a.ts", "line 3: the label 'b'"),
        (HEADER + "1,2\n", "a.ts", "line 3: the header promises a label"),
        (HEADER + "1:a\n1:2:a\n", "a.ts", "line 4: 2 channel"),
        (HEADER, "a.ts", "no series"),
        (TARGETS + "1:2\n", "a.ts", "line 7: 1 value"),
        (TARGETS + "1,2:?\n", "a.ts", "line 7: '?'"),
        (TIMED + "(0,1),2:a\n", "a.ts", "line 5: '2' is not a (time, value) pair"),
        ("@classLabel maybe\n", "a.ts", "line 1: @classLabel must be true or false"),
        ("@classLabel false\n1,2\n", "a.ts", "line 2: expected a tag"),
        ("@data\n1,2:3\n", "a.ts", "needs @classLabel or @targetLabel"),
        (CLASSES.encode("utf-16"), "a.ts", "line 1: the text is not UTF-8"),
        (gzip.compress(CLASSES.encode())[:-12], "a.ts.gz", "ended before"),
        (CLASSES, "a.ts.gz", "Not a gzipped file"),
        ("1,2,3\n", "a.tsv", "line 1: expected fields with tabs"),
        (TSV + "\t1\t2\n", "a.tsv", "line 3: the label is missing"),
        (TSV, "a.csv", "must end in"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_errors_name_the_line_and_the_cause(read, content, name, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(content, name)


@pytest.mark.parametrize("limit", ["MAX_VALUES", "MAX_LINE_CHARACTERS", "MAX_LABEL_CHARACTERS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 3)
    with pytest.raises(ValueError, match="over 3 "):
        read(CLASSES)


channels = st.lists(st.floats(allow_infinity=False), min_size=1, max_size=5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(channels, channels), min_size=1, max_size=4), st.booleans())
def test_any_numbers_come_back_exactly(read, rows, timed):
    def write(values):
        return ",".join(f"(0:{t},{x!r})" if timed else repr(x) for t, x in enumerate(values))

    lines = [":".join(map(write, row)) + f":{i}" for i, row in enumerate(rows)]
    X, y = read(f"@timestamps {timed}\n@targetlabel true\n@data\n" + "\n".join(lines))
    assert y.tolist() == list(range(len(rows)))
    for found, row in zip(X, rows, strict=True):
        for padded, values in zip(found, row, strict=True):
            assert_array_equal(padded, values + [NAN] * (len(padded) - len(values)))


def test_damaged_files_are_read_or_refused_with_their_line(read):
    rng, outcomes = random.Random(0), set()
    pieces = [*b", : ( ) @ ? . - e9999 nan true @data \xff \x00".split(), b"\n", b"\t", b" ", b""]
    for _ in range(1500):
        text = rng.choice([CLASSES, TIMED, TARGETS, TSV])
        zipped, name = rng.random() < 0.1, "a.tsv" if text is TSV else "a.ts"
        content = bytearray(gzip.compress(text.encode(), mtime=0) if zipped else text.encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 1, 8])] = rng.choice(pieces)
        try:
            X, y = read(content, name + ".gz" * zipped)
        except ValueError as error:
            outcomes.add("refused" if re.search(r", line \d+: \w*", str(error)) else str(error))
        else:
            assert X.ndim == 3
            assert not np.isinf(X).any()
            assert y is None or len(y) == len(X)
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(("corner", "first"), [("label", 0), ("label", 1), ("0", 1), ("", 0)])
def test_a_header_of_numbered_steps_is_not_taken_for_a_series(read, corner, first):
    header = "\t".join([corner, *map(str, range(first, first + 10))]) + "\n"
    row = "a" + "\t0.5" * 10 + "\n"
    with pytest.raises(ValueError, match=r"line 1: .*header"):
        read(header + row, "a.tsv")
    assert len(read(row + "b" + header.removeprefix(corner), "a.tsv")[0]) == 2
