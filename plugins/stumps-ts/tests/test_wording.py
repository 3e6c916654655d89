"""Rules in the user's terms say exactly what the model computes."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import Recordings, RuleTreeClassifier, RuleTreeRegressor, Stump, load
from stumpworks.toolkit import SeriesFormat, model_digest
from stumpworks_ts import ExemplarTransformer, IntervalTransformer, ShapeletTransformer

RNG, DT = np.random.default_rng(0), 0.02
VALUES, Y = RNG.normal(size=(40, 2, 60)), RNG.normal(size=40)
X = Recordings(VALUES, ["acc_x", "acc_z"], DT, [f"run-{k}" for k in range(40)], np.arange(40) * 1.2)


def stump_on(transformer, series=X, **arguments):
    tree = RuleTreeRegressor(base_stumps=Stump(transformer), max_depth=1, random_state=0)
    return tree.fit(series, Y, **arguments)


def band_power(values, low, high):
    spectrum = 2 * np.abs(np.fft.rfft(values - values.mean())) ** 2 / len(values) ** 2
    spectrum[-1] /= 2 - len(values) % 2
    hertz = np.fft.rfftfreq(len(values), DT)
    return spectrum[np.abs(hertz - low).argmin() : np.abs(hertz - high).argmin() + 1].sum()


@pytest.mark.parametrize("statistic", ["spread", "slope", "power"])
def test_an_interval_can_be_computed_from_its_text(statistic):
    tree = stump_on(IntervalTransformer(50, statistics=[statistic], changes=False))
    text = tree.root.stump.get_rule()["textual_rule"]
    form = r"\w+(?: at ([\d.-]+) Hz)? of (\w+)( per s)? over ([\d.]+)-([\d.]+) s <= (\S+)"
    band, channel, per, first, last, threshold = re.fullmatch(form, text).groups()
    assert bool(per) == (statistic == "slope")
    times = np.arange(60) * DT
    inside = (float(first) - DT / 2 < times) & (times < float(last) + DT / 2)
    compute = {
        "spread": np.std,
        "slope": lambda values: np.polyfit(times[inside], values, 1)[0],
        "power": lambda v: band_power(v, float(band.split("-")[0]), float(band.split("-")[-1])),
    }[statistic]
    values = np.array([compute(row[inside]) for row in VALUES[:, X.channels.index(channel)]])
    assert tree.root.stump.transformer_.transform(VALUES)[:, 0] == pytest.approx(values)
    assert ((values <= float(threshold)) == (tree.apply(X) == 1)).all()


def test_a_shapelet_cites_its_recording_whatever_rows_are_left_out():
    transformer = ShapeletTransformer(20, normalise=False, dilate=False, polish_steps=0)
    tree = stump_on(transformer, sample_weight=np.arange(40) % 2)
    [pattern] = tree.root.stump.transformer_.patterns(0)
    form = r"shapelet\((\w+), \d+ values over \S+ s, raw, cut from recording run-(\d+) at (.+) s\)"
    channel, row, times = re.fullmatch(form, pattern.name).groups()
    first, last = (round((float(t) - X.starts[int(row)]) / DT) for t in times.split("-"))
    assert (VALUES[int(row), X.channels.index(channel), first : last + 1] == pattern.values).all()


@pytest.mark.parametrize(
    ("transformer", "n_cited"),
    [
        (IntervalTransformer(20), 0),
        (ShapeletTransformer(20, polish_steps=0), 1),
        (ExemplarTransformer(4), 2),
    ],
)
def test_a_saved_model_keeps_its_words_and_only_the_cited_ids(transformer, n_cited, tmp_path):
    tree = stump_on(transformer)
    tree.save(path := tmp_path / "model.json")
    loaded = load(path)
    assert (loaded.format_rules(), model_digest(loaded)) == (
        tree.format_rules(),
        model_digest(tree),
    )
    assert "acc_" in loaded.format_rules()
    assert len(set(re.findall(r"run-\d+", path.read_text()))) == n_cited
    plain = stump_on(transformer, VALUES)
    assert re.search(r"channels? \d", plain.format_rules())
    assert (plain.apply(VALUES) == tree.apply(X)).all()


def test_a_single_sample_is_named_by_its_channel_and_time():
    tree = RuleTreeClassifier(max_depth=1).fit(X, VALUES[:, 1, 25] > 0)
    assert tree.root.conditions[0].feature == "acc_z at 0.5 s"


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-7, 1e7), st.integers(0, 2**22))
def test_a_printed_time_is_nearest_to_its_own_step(interval, step):
    number, unit = SeriesFormat(interval=interval).format_time(step).split()
    seconds = float(number) * {"s": 1, "min": 60, "h": 3600, "d": 86400}[unit]
    assert round(seconds / interval) == step
