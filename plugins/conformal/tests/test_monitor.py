import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom, binom
from sklearn.linear_model import Ridge

import stumpworks_conformal
from stumpworks import RuleTreeClassifier, RuleTreeRegressor, load
from stumpworks.toolkit import model_digest
from stumpworks_conformal import ConformalClassifier, ConformalRegressor, Monitor
from stumpworks_conformal.drift import repeats
from stumpworks_conformal.drift.evidence import RateTests, accumulate, cusum
from stumpworks_conformal.drift.tally import Tally

JOBS = np.array(["cook", "nurse", "pilot", "secret agent"])
WIDER = 1.2835  # Normal noise of this scale leaves 80% in a 90% interval.


def draw(rng, n, noise=1.0):
    X = pd.DataFrame({"age": rng.normal(40, 10, n), "job": JOBS[rng.integers(4, size=n)]})
    return X, (4 * (X.age > 40) + 8 * (X.job == "cook")).to_numpy() + noise * rng.normal(size=n)


def draw_classes(rng, n):
    X, y = draw(rng, n, noise=3)
    return X, np.where(y > 6, "bad", "good")


@pytest.fixture(scope="module")
def model():
    fitted = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=4))
    return fitted.fit(*draw(np.random.default_rng(1), 8000))


def alarms(monitor):
    return {(f.kind, f.column or f.subject) for f in monitor.findings if f.alarm}


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.floats(-5, 5), min_size=1, max_size=20), st.floats(-5, 5))
def test_evidence_follows_its_recursion(ratios, start):
    for combine in np.logaddexp, np.maximum:
        found, evidence = accumulate(start, np.array(ratios), -1.0, combine), start
        for ratio, each in zip(ratios, found, strict=True):
            evidence = combine(evidence, -1.0) + ratio
            assert each == pytest.approx(evidence, abs=1e-9)


def test_cusum_never_falls_below_zero():
    assert cusum(0.0, np.zeros(9, bool), 0.1) == 0
    assert cusum(0.0, np.array([0, 0, 1, 1, 0], bool), 0.1) == pytest.approx(np.log(9 * 7 / 9))


@pytest.mark.parametrize(("n_calibration", "rate"), [(0, 0.1), (0, 0.03), (19, None)])
def test_the_mean_evidence_over_all_outcomes_is_at_most_one(n_calibration, rate):
    sizes = np.array([30, 1, 20])
    events = np.array(list(itertools.product(*(range(n + 1) for n in sizes)))).T
    trials = np.broadcast_to(sizes[:, None], events.shape)
    if rate is None:  # The miss rate is Beta(2, 18), and each step updates that.
        past, seen = events.cumsum(0) - events, trials.cumsum(0) - trials
        chance = betabinom.pmf(events, trials, 2 + past, 18 + seen - past).prod(axis=0)
    else:
        chance = binom.pmf(events, trials, rate).prod(axis=0)
    tests = RateTests(np.full(len(chance), 0.1), np.full(len(chance), n_calibration))
    assert chance.sum() == pytest.approx(1)
    mean = np.exp(tests.update(events, trials)[-1]) @ chance
    prior = 1 - 0.85 / np.sqrt(1 + 51 / 4000)  # That of a change within these rows.
    assert mean == pytest.approx(prior) if rate == 0.1 else 0 < mean < prior


def test_the_noise_of_a_small_calibration_set_is_allowed_for(rng):
    rates = rng.beta(10, 90, 1000)
    trials = np.full((24, 1000), 2000)
    events = rng.binomial(trials, rates)
    shares = [
        (RateTests(np.full(1000, 0.1), np.full(1000, n)).update(events, trials) > np.log(20))
        .any(axis=0)
        .mean()
        for n in (99, 0)
    ]
    assert shares[0] < 0.05
    assert shares[1] > 0.25


@pytest.mark.parametrize("is_classes", [False, True])
def test_two_years_without_drift_seldom_raise_an_alarm(rng, is_classes):
    sample = draw_classes if is_classes else draw
    tree = (RuleTreeClassifier if is_classes else RuleTreeRegressor)(max_leaf_nodes=4)
    wrapper = (ConformalClassifier if is_classes else ConformalRegressor)(
        tree.fit(*sample(rng, 900))
    )
    month, n_alarms = np.arange(24).repeat(200), 0
    for _ in range(40):
        monitor = Monitor(wrapper.calibrate(*sample(rng, 300)))
        n_alarms += monitor.update(*sample(rng, len(month)), time=month).alarm
    assert n_alarms <= 2


@pytest.mark.parametrize("n_quiet", [0, 6000])
def test_a_fall_to_80_percent_is_caught_within_400_rows(model, rng, n_quiet):
    n_caught = 0
    for _ in range(20):
        X, y = draw(rng, n_quiet + 400, np.append(np.ones(n_quiet), np.full(400, WIDER)))
        found = Monitor(model).update(X, y, time=np.arange(len(y))).findings[0]
        n_caught += found.alarm and found.drift.raised >= n_quiet
    assert n_caught >= 15


def test_it_names_the_rule_that_broke_and_when(model, rng):
    X, y = draw(rng, 9000)
    day = np.datetime64("2024-01-01") + np.arange(9000) // 50
    leaf = model.apply(X)
    y += 2 * (leaf == leaf[0]) * (day >= np.datetime64("2024-05-01"))
    monitor = Monitor(model).update(X, y, time=day)
    assert monitor.broken_rules == [leaf[0]]
    (found,) = (f for f in monitor.findings if f.alarm and f.rules)
    assert "2024-04-28" <= found.drift.start <= "2024-05-03"
    assert "2024-05-01" <= found.drift.raised <= "2024-05-10"
    assert found.observed == pytest.approx(model.covers(X, y)[0][leaf == leaf[0]].mean())
    assert monitor.history().periods == [f"2024-0{month}" for month in range(1, 7)]


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize(
    ("column", "value", "kind"),
    [("age", np.nan, "missing"), ("age", 999.0, "outside range"), ("job", "spy", "new levels")],
)
def test_a_column_that_changes_is_named(model, rng, column, value, kind, loaded):
    X, _ = draw(rng, 2000)
    model = type(model).from_dict(model.to_dict()) if loaded else model
    assert not Monitor(model).update(X).alarm
    X.loc[:79, column] = value
    assert alarms(Monitor(model).update(X)) == {(kind, column)}


def test_shares_and_their_stability_index(model, rng):
    X, _ = draw(rng, 3000)
    monitor = Monitor(model).update(X := X.assign(age=X.age + 5))
    old = np.array([rule.annotations["n_calibration"] for rule in model.list_rules()]) / 2000
    new = np.unique(model.apply(X), return_counts=True)[1] / 3000
    old = old[np.argsort([rule.leaf for rule in model.list_rules()])]
    assert monitor.psi == pytest.approx(((new - old) * np.log(new / old)).sum())
    assert {kind for kind, _ in alarms(monitor)} >= {"share"}
    assert monitor.broken_rules == []


@pytest.mark.parametrize(
    ("asked", "kind"),
    [
        ({"min_recall": 0.8}, "recall"),
        ({"min_precision": 0.7}, "precision"),
        ({"max_error": 0.2}, "error"),
    ],
)
def test_a_decision_and_the_rates_are_held_to_their_promises(rng, asked, kind):
    tree = RuleTreeClassifier(max_leaf_nodes=4)
    model = ConformalClassifier(tree, positive="bad", **asked).fit(*draw_classes(rng, 6000))
    X, y = draw_classes(rng, 2000)
    monitor = Monitor(model).update(X, y)
    assert not monitor.alarm
    (found,) = (f for f in monitor.findings if f.kind == kind)
    assert found.observed == pytest.approx(model.evaluate_decision(X, y)[kind][0])
    X, y = draw_classes(rng, 2000)
    kinds = {kind for kind, _ in alarms(monitor.update(X, rng.permutation(y)))}
    assert kinds == {kind, "rate of bad", "coverage"}


def test_the_order_of_rows_and_batches_plays_no_part(model, rng):
    X, y = draw(rng, 6000)
    month = rng.integers(12, size=6000)
    whole = Monitor(model).update(X, y, time=month)
    parts = np.array_split(np.lexsort((y, model.covers(X, y)[0])), 7)
    ordered = Monitor(model).update_batches((X.iloc[at], y[at], month[at]) for at in parts)
    assert ordered.findings == whole.findings
    assert not whole.alarm


def test_copies_count_once(model, rng):
    X, y = draw(rng, 150)
    rows = np.arange(150).repeat(rng.integers(20, 40, 150))
    monitor = Monitor(model).update(X.iloc[rows], y[rows])
    assert (monitor.n_rows, monitor.n_labelled, monitor.alarm) == (150, 150, False)
    assert "copies" in monitor.notes[0]


def test_rows_that_come_again_count_once_and_labels_may_come_late(model, rng):
    X, y = draw(rng, 900)
    monitor = Monitor(model).update(X[:600], np.where(np.arange(600) < 200, y[:600], np.nan))
    assert (monitor.n_rows, monitor.n_labelled, monitor.notes) == (600, 200, [])
    rows = rng.permutation(900)
    monitor.update(X.iloc[rows], y[rows])
    assert (monitor.n_rows, monitor.n_labelled) == (900, 900)
    assert monitor.notes == ["Left out 600 row(s) and 200 label(s) that were counted before."]
    assert monitor.update(X[:2], y[:2]).n_labelled == 900
    assert monitor.update(X[:1], y[:1]).notes[0].startswith("Counted 1 row(s) that equal earlier")


def test_revised_labels_do_not_count_as_new_rows(model, rng):
    X, y = draw(rng, 2000)
    monitor = Monitor(model).update(X, y - 9 * (rng.random(2000) < 0.01))
    monitor.update(X, y + 9 * (rng.random(2000) < 0.01))
    assert (monitor.n_labelled, monitor.alarm) == (2000, False)


def test_a_small_rise_in_every_rule_shows_in_the_overall_rate(rng):
    def sample(n, rise=0.0):
        X = rng.normal(size=(n, 2))
        return X, X.sum(axis=1) + rise + rng.logistic(size=n) > 1.7

    model = ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=12)).fit(*sample(6000))
    assert ("rate of True", "all rows") in alarms(Monitor(model).update(*sample(3000, 0.6)))
    crossed = ConformalClassifier(cv=3).fit(*sample(300))
    assert "guarantees less" in Monitor(crossed).update(*sample(50)).notes[0]


def test_rows_that_are_equal_by_chance_all_count(rng):
    def sample(n):
        X = rng.integers(3, size=(n, 2))
        return X, X[:, 0] + rng.integers(2, size=n) > 1

    monitor = Monitor(ConformalClassifier().fit(*sample(2000)))
    X, y = sample(3000)
    month = np.arange(3000) // 1000
    assert monitor.update(X[:2000], y[:2000], time=month[:2000]).n_rows == 2000
    assert monitor.update(X, y, time=month).n_labelled == 3000
    for size in 1, 5, 500:
        monitor.update(*sample(size), time=np.full(size, 3))
    assert (monitor.n_rows, monitor.n_labelled, monitor.alarm) == (3506, 3506, False)
    assert "equal by chance" in monitor.notes[-1]
    grown = Monitor(monitor.model).update(X[:2000], y[:2000]).update(X, y)
    assert grown.n_labelled == 3000
    singly = Monitor(monitor.model)
    for row in range(30):
        singly.update(X[[row]], y[[row]])
    assert singly.n_labelled == 30


def test_memory_is_bounded_and_a_long_file_is_still_recognised(model, rng, monkeypatch):
    monkeypatch.setattr(repeats, "MOST_KEYS", 100)
    batches = [draw(rng, 300) for _ in range(4)]
    assert Monitor(model).update_batches(batches).update_batches(batches).n_labelled == 1200
    tally = Tally.empty(2)
    for _ in range(5):
        tally = tally.with_rows(rng.normal(size=1000), rng.integers(2, size=(1000, 1)), 64)
    assert (32 <= len(tally.times) <= 64, tally.counts.sum()) == (True, 5000)


def test_a_panel_of_entities_raises_no_alarm_until_it_drifts(rng):
    def panel(n_entities, n_months):
        X, y = draw(rng, n_entities)
        entity = np.tile(np.arange(n_entities), 3 * n_months)
        X = X.iloc[entity].assign(age=X.age.to_numpy()[entity] + 0.01 * rng.random(len(entity)))
        month = np.arange(n_months).repeat(3 * n_entities)
        return X, y[entity] + 0.1 * rng.normal(size=len(entity)), entity, month

    X, y, entity, _ = panel(3000, 1)
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=4)).fit(X, y, cv_groups=entity)
    n_alarms = np.zeros(2)
    for X, y, entity, month in (panel(60, 24) for _ in range(5)):
        monitor = Monitor(model).update(X, y, time=month, cv_groups=entity)
        n_alarms += monitor.alarm, Monitor(model).update(X, y, time=month, cv_groups=False).alarm
    assert n_alarms[0] == 0 < n_alarms[1]
    assert monitor.n_labelled == 60 * 24
    assert monitor.update(X[:180], y[:180] + 2, time=month[:180] + 24, cv_groups=entity[:180]).alarm
    with pytest.raises(ValueError, match="calibrated by entity"):
        Monitor(model).update(X, y)
    assert not any("few entities" in note for note in monitor.notes)
    X, y, entity, _ = panel(6, 1)
    assert "So few entities" in Monitor(model).update(X, y, cv_groups=entity).notes[-1]


def test_the_state_goes_on_from_a_file(model, rng, tmp_path):
    path, monitor = tmp_path / "state.json", Monitor(model, 0.01)
    monitor.update(*draw(rng, 500)).save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    X, y = draw(rng, 500, noise=2)
    resumed = Monitor.load(path, type(model).from_dict(model.to_dict())).update(X, y)
    assert resumed.findings == monitor.update(X, y).findings
    assert resumed.findings[0].drift.raised == 2
    resumed.save(path)
    assert Monitor.load(path, model).findings == resumed.findings


def test_a_state_that_is_foreign_or_damaged_is_refused(model, rng, tmp_path):
    path = tmp_path / "state.json"
    Monitor(model).update(*draw(rng, 100)).save(path)
    copy = type(model).from_dict(model.to_dict())
    with pytest.raises(ValueError, match="another model"):
        Monitor.load(path, copy.set_params(alpha=0.2))
    with pytest.raises(ValueError, match="another model"):
        Monitor.load(path, copy.set_params(alpha=0.1).calibrate(*draw(rng, 900)))
    text = path.read_text()
    for key in json.loads(text)["streams"][0]:
        state = json.loads(text)
        state["streams"][0][key] = [[float("nan"), -1]]
        path.write_text(json.dumps(state))
        with pytest.raises(ValueError, match="damaged"):
            Monitor.load(path, model)
    path.write_text(text[:-20])
    with pytest.raises(ValueError, match="not a monitor's state"):
        Monitor.load(path, model)


def test_a_run_that_fails_counts_nothing(model, rng):
    X, y = draw(rng, 100)
    monitor = Monitor(model)
    with pytest.raises(ValueError, match="Earlier rows had no time"):
        monitor.update_batches([(X, y), (X, y, np.arange(100))])
    with pytest.raises(ValueError, match="date or a number, not 'May'"):
        monitor.update(X, y, time=["May"] * 100)
    assert monitor.update(X, y).n_labelled == 100


def test_the_saved_profile_shows_no_row_and_no_unread_level(rng):
    X, y = draw(rng, 4000)
    X["unread"] = rng.normal(size=4000)
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=4)).fit(X, y)
    document = model.to_dict()
    (age, _, _, *numbers, _), (job, *counts) = document["model"]["state"]["profile"]["columns"]
    assert (age, job, counts[:2]) == ("age", "job", [0, 0])
    assert numbers == np.round(numbers).tolist()
    assert "secret agent" not in json.dumps(document)
    assert model_digest(type(model).from_dict(document)) == model_digest(model)


@pytest.mark.parametrize("name", ["per-leaf@1", "per-leaf@2", "lac@1", "lac@2"])
def test_older_models_are_monitored_as_far_as_they_can_be(name, tmp_path, rng):
    case = Path(stumpworks_conformal.__file__).with_name("references") / f"{name}.json"
    (path := tmp_path / "model.json").write_text(json.dumps(json.loads(case.read_text())["model"]))
    monitor = Monitor(model := load(path))
    assert "profile" not in model.get_state()
    assert {"coverage", "share"} <= {finding.kind for finding in monitor.findings}
    assert any(line.startswith("The range of") for line in monitor.not_watched)


def test_other_models_say_what_is_not_watched(rng):
    X = rng.normal(size=(3000, 2))
    y = X[:, 0] + rng.normal(size=3000)
    ridge = Monitor(ConformalRegressor(Ridge()).fit(X[:2000], y[:2000]))
    assert alarms(ridge.update(X[2000:], y[2000:] + 2)) == {("coverage", "all rows")}
    assert len(ridge.not_watched) == 2
    bare = Monitor(RuleTreeRegressor(max_depth=2).fit(X[:2000], y[:2000]))
    assert not bare.update(X[2000:], y[2000:]).alarm
    assert bare.update(X[2000:] + 1).alarm
    assert "not calibrated" in bare.not_watched[0]
    with pytest.raises(TypeError, match="cannot be monitored"):
        Monitor(Ridge().fit(X, y))
