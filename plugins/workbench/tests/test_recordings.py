import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks_workbench import read_recordings
from stumpworks_workbench.recordings.resampling import find_windows


def one(times, values=None, **options):
    """Read a single recording of one channel, by default its own times, at 1 Hz."""
    values = np.asarray(times, float) ** 2 if values is None else values
    table = pl.DataFrame({"id": "a", "seconds": np.asarray(times, float), "v": values})
    like = read_recordings(
        pl.DataFrame({"id": "a", "seconds": np.arange(99.0), "v": np.arange(99) % 7}),
        series="id",
        **options,
    ).layout
    return read_recordings(table, like=like)


@pytest.fixture(scope="module")
def long():
    rng, n = np.random.default_rng(0), 6 * 40
    who = np.repeat(np.arange(6), 40)
    return pl.DataFrame(
        {
            "id": [f"r{k}" for k in who],
            "time_ms": np.tile(np.arange(40) * 20, 6) + 5000 * who,
            "x": rng.normal(size=n),
            "y": rng.normal(size=n),
            "age": 20 + who % 4,
            "sample": np.tile(np.arange(40), 6),
            "label": np.where(who % 2, "a", "b"),
        }
    )


def test_roles_and_values_whatever_the_order_of_the_rows(long):
    for table in long, long.sample(fraction=1, shuffle=True, seed=0), long.to_pandas():
        data = read_recordings(table, "label", series="id", time="time_ms")
        series = data.X.parts["ts"]
        assert (series.channels, series.interval) == (("x", "y"), 0.02)
        expected = long.select("x", "y").to_numpy().reshape(6, 40, 2).transpose(0, 2, 1)
        np.testing.assert_array_equal(series.values, expected)
        assert data.X.parts["tabular"]["age"].to_list() == [20, 21, 22, 23, 20, 21]
        assert (data.y.tolist(), data.groups) == (list("bababa"), None)
        assert "'sample' (a clock or counter)" in str(data)


@pytest.mark.parametrize(
    ("name", "stamps", "unit"),
    [
        ("hours", np.arange(10) / 4, " read as hours,"),
        ("when", np.datetime64("2024-01-01", "ms") + np.arange(10) * np.timedelta64(15, "m"), ""),
    ],
)
def test_slow_recordings_are_described_in_minutes_and_hours(name, stamps, unit):
    data = read_recordings(
        pl.DataFrame({"id": 1, name: stamps, "v": np.arange(10) % 3}), series="id"
    )
    assert data.summary[0] == "Recordings: 1 by 'id', of 10 steps (2.5 h)."
    assert data.summary[2] == f"Time: {name!r},{unit} at one step in 15 min."


def test_windows_are_the_slices_of_each_recording(long):
    data = read_recordings(long.drop("age", "sample"), "label", series="id", window=16, step=10)
    x = long["x"].to_numpy().reshape(6, 40)
    expected = [row[start : start + 16] for row in x for start in (0, 10, 20)]
    np.testing.assert_array_equal(data.X.values[:, 0], expected)
    assert data.groups.tolist() == [f"r{k}" for k in range(6) for _ in range(3)]
    assert data.index.row(4) == ("r1", 5200, 5500, "a")
    np.testing.assert_allclose(data.X.starts[:3], [0, 0.2, 0.4])


def test_a_window_takes_its_commonest_label_and_a_recording_needs_one(long):
    labels = [*"aaaabbaaaa", *"aaaabbbbbb", *[None] * 6, *"cccc", *"aaaaaccccc"]
    table = long.with_columns(label=pl.Series(labels * 6))
    data = read_recordings(table, "label", series="id", time="time_ms", window=10)
    assert data.y.tolist() == list("abc") * 6
    assert "Left out 6 window(s) without 'label'" in str(data)
    with pytest.raises(ValueError, match="target 'label' has 'a', 'b', 'c'"):
        read_recordings(table, "label", series="id", time="time_ms")


def test_a_label_written_once_holds_for_its_recording(long):
    table = long.with_columns(pl.when(pl.col("sample") == 0).then(pl.col("label", "age")))
    data = read_recordings(table, "label", series="id", time="time_ms", window=20)
    assert data.y.tolist() == list("bbaabbaabbaa")
    assert not data.X.parts["tabular"]["age"].has_nulls()


def test_uneven_stamps_follow_the_signal_and_rounded_ones_change_nothing():
    times = np.cumsum(np.random.default_rng(0).uniform(0.3, 1.5, 200))
    data = one(times, np.sin(times / 20))
    expected = np.sin((times[0] + np.arange(data.X.shape[2])) / 20)
    np.testing.assert_allclose(data.X.values[0, 0], expected, atol=0.02)
    noise = np.random.default_rng(1).normal(size=500)
    drifting = (np.arange(500) * 1.01).round(1)
    np.testing.assert_array_equal(one(drifting, noise, window=50).X.values.ravel(), noise)


def test_a_short_dropout_is_bridged_a_longer_one_is_missing_and_a_long_one_ends_a_window():
    times = np.delete(np.arange(40), [5, 6, 7, 8, *range(20, 25)])
    expected = np.where((np.arange(40) >= 20) & (np.arange(40) < 25), np.nan, np.arange(40))
    np.testing.assert_array_equal(one(times, times * 1.0).X.values[0, 0], expected)
    data = one([*range(30), *range(1000, 1045)], window=20)
    assert data.index["start"].to_list() == [0, 1000, 1020]
    with pytest.raises(ValueError, match="Correct any stray time"):
        one([0, *range(10**8, 10**8 + 50)])


def test_a_few_repeated_stamps_are_averaged_and_many_are_refused():
    data = one([0, 1, 1, 2, 3], [0.0, 1.0, 3.0, 4.0, 5.0])
    assert data.X.values.tolist() == [[[0, 2, 4, 5]]]
    assert "1 row(s) repeat" in str(data)
    assert one([*range(30)] * 2).X.shape[2] == 30
    with pytest.raises(ValueError, match="30 of 60 rows repeat a 'seconds'"):
        one([*range(30)] * 2, np.arange(60.0))
    with pytest.raises(ValueError, match="coarser than the sampling"):
        one(np.arange(100) // 50, np.arange(100.0))


def test_a_faster_rate_is_resampled_and_a_slower_one_refused():
    data = one(np.arange(80) / 2, window=10)
    np.testing.assert_array_equal(data.X.values.ravel(), np.arange(40) ** 2)
    assert "come at 2 Hz, and were resampled to 1 Hz" in str(data)
    with pytest.raises(ValueError, match="cannot restore the detail"):
        one(np.arange(40) * 2)
    with pytest.raises(ValueError, match="Convert the stamps"):
        one(np.arange(40) / 86400)


def test_recordings_of_two_rates_are_learned_at_the_slower(long):
    slow = long.filter((pl.col("id") > "r1") | (pl.col("sample") % 2 == 0)).drop("age")
    data = read_recordings(slow, "label", series="id", time="time_ms")
    assert data.X.interval == 0.04
    np.testing.assert_array_equal(data.X.values[:, 0, :20].ravel(), long["x"][::2])


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("t", np.arange(9) / 50),
        ("Zeit (ms)", np.arange(9) * 20),
        ("time", 45300 + np.arange(9) / 50 / 86400),
        ("timestamp", 1_700_000_000_000_000_001 + np.arange(9) * 20_000_000),
        ("when", np.datetime64("2024-01-01") + np.arange(9) * np.timedelta64(20, "ms")),
        ("lag", [datetime.timedelta(milliseconds=20 * k) for k in range(9)]),
    ],
)
def test_the_time_and_its_unit_are_found(name, stamps):
    table = pl.DataFrame({"id": 1, name: stamps, "v": np.arange(9) % 4})[::-1]
    data = read_recordings(table, series="id")
    assert (data.X.interval, data.X.values[0, 0].tolist()) == (0.02, [0, 1, 2, 3] * 2 + [0])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([1, 1, 1, 1, 0.4, 1.1, 2, 7, 30]), min_size=1, max_size=60),
    st.integers(2, 12),
    st.integers(1, 15),
)
def test_windows_lie_within_the_samples_and_resume_anywhere(steps, window, step):
    times = np.cumsum(steps, dtype=float)
    found = list(find_windows(times, window, step))
    for k, (span, resume) in enumerate(found):
        assert span.start < resume
        assert np.diff(times[span.start : span.stop]).max(initial=0) <= 5.5
        assert times[span.stop - 1] - times[span.start] >= window - 1.5 - 1e-9
        later = [
            (s.start + resume, s.stop + resume)
            for s, _ in find_windows(times[resume:], window, step)
        ]
        assert later == [(s.start, s.stop) for s, _ in found[k + 1 :]]


def test_a_clock_may_pass_midnight():
    clock = [
        datetime.time(23, 59, 58),
        datetime.time(23, 59, 59),
        datetime.time(0),
        datetime.time(0, 0, 1),
    ]
    data = read_recordings(
        pl.DataFrame({"id": 1, "at": clock, "v": [3, 1, 4, 1]}), series="id", time="at"
    )
    assert (data.X.interval, data.X.values.tolist()) == (1, [[[3, 1, 4, 1]]])


def test_a_list_of_frames_keeps_its_order_and_its_empty_ones():
    index = pd.date_range("2024-01-01", periods=8, freq="100ms", tz="Europe/Paris")
    frames = [
        pd.DataFrame({"v": np.arange(8) % 3 + k, "site": "AB"[k % 2]}, index) for k in range(12)
    ]
    frames[3] = frames[3][:0]
    data = read_recordings(frames)
    series = data.X.parts["ts"]
    assert (series.interval, data.layout.static) == (0.1, ("site",))
    np.testing.assert_array_equal(series.values[:, 0, 0], [0, 1, 2, np.nan, *range(4, 12)])


@pytest.mark.parametrize("pattern", ["{c}_{t}", "{c}{t}", "{c}_t{t:03}", "t{t}_{c}", "{c}[{t}]"])
def test_a_wide_table_has_channels_and_static_columns(pattern):
    values = np.random.default_rng(0).normal(size=(5, 2, 12))
    columns = {
        pattern.format(c=c, t=t): values[:, k, t]
        for t in reversed(range(12))
        for k, c in enumerate("uv")
    }
    table = pl.DataFrame({"age": range(5), "q1": 1.5, "q2": 2.5, **columns, "y": list("ababa")})
    data = read_recordings(table, "y")
    assert (data.layout.channels, data.layout.static) == (("u", "v"), ("age", "q1", "q2"))
    np.testing.assert_array_equal(data.X.parts["ts"].values, values)
    cut = read_recordings(table.with_row_index("id", 1), "y", series="id", window=6)
    np.testing.assert_array_equal(cut.X.parts["ts"].values[3], values[1, :, 6:])
    assert cut.groups.tolist() == list("1122334455")


def test_layouts_in_doubt_are_refused(long):
    names = [*(f"a{t}" for t in range(30)), *(f"b{t}" for t in range(10))]
    with pytest.raises(ValueError, match="do not have the same steps"):
        read_recordings(pl.DataFrame(np.zeros((3, 40)), names))
    with pytest.raises(ValueError, match="Pass --series 'id' --time 'time_ms'"):
        read_recordings(long, "label")
    polled = long.with_columns(sensor=pl.Series(["ax", "az"] * 120))
    with pytest.raises(ValueError, match="as if each row held one sensor"):
        read_recordings(polled, series="id", time="time_ms")
    with pytest.raises(ValueError, match="have no 'id'"):
        read_recordings(long.with_columns(pl.col("id").shift()), series="id", time=False)
    shuffled = long.drop("sample").rename({"time_ms": "Zeit"}).sample(240, shuffle=True, seed=0)
    with pytest.raises(ValueError, match="not in the order of 'Zeit'"):
        read_recordings(shuffled, series="id")
    with pytest.raises(ValueError, match="No columns are numbered"):
        read_recordings(long.select("x", "y", "label"), "label")
