"""The monitor's false alarms, its delay beside MAPIE's online tests, and a real drift."""

import numpy as np
import polars as pl
from mapie.exchangeability_testing import OnlineMartingaleTest, RiskMonitoring
from mapie.regression import SplitConformalRegressor
from scipy.stats import norm

from benchmarks.printing import print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import ConformalClassifier, ConformalRegressor, Monitor
from stumpworks_workbench import AutoTreeRegressor

RUNS, DRIFTED = 200, 1000
# Each leaves 80% of normal noise in its 90% interval.
DRIFTS = {"wider noise": (norm.ppf(0.95) / norm.ppf(0.9), 0.0), "shifted target": (1.0, 0.7752)}


def draw(rng, n, scale=1.0, shift=0.0):
    X = rng.normal(size=(n, 4))
    X[rng.random(n) < 0.05, 2] = np.nan
    signal = 4 * (X[:, 0] > 0) + 3 * (X[:, 1] > 0.5) + 2 * (X[:, 2] > -0.5)
    return X, signal + scale * rng.normal(size=n) + shift, None


def classes(rng, n):
    X, y, _ = draw(rng, n, scale=3)
    return X, y > 6, None


def counts(rng, n):
    X = rng.integers(3, size=(n, 3))
    return X, rng.poisson(1 + X.sum(axis=1)), None


def copied(rng, n):
    X, y, _ = draw(rng, n // 4)
    rows = rng.integers(len(y), size=n)
    return X[rows], y[rows], None


def panel(rng, n):
    """Give 150 entities for every 12,000 rows (in calibration, one for each) lasting traits."""
    X, y, _ = draw(rng, size := n if n < 3000 else 150 * n // 12_000)
    entity = rng.integers(size, size=n) if size < n else np.arange(n)
    return X[entity] + 0.01 * rng.normal(size=(n, 4)), y[entity] + 0.2 * rng.normal(size=n), entity


WORLDS = {
    "numbers": (draw, 1000, 500, {}),
    "numbers, few calibration rows": (draw, 200, 2000, {"groups": None}),
    "counts, with ties and equal rows": (counts, 1000, 500, {}),
    "classes, with a certified recall": (classes, 1000, 500, {"min_recall": 0.8}),
    "copied rows": (copied, 2000, 500, {}),
    "the same 150 entities every month": (panel, 1000, 500, {}),
}


def false_alarms():
    print_header("Rows", "Calibration rows", "Rows a month", "Runs with an alarm")
    for name, (sample, n_held, n_monthly, options) in WORLDS.items():
        rng, n_alarms, month = np.random.default_rng(0), 0, np.arange(24).repeat(n_monthly)
        is_classes = sample is classes
        tree = (RuleTreeClassifier if is_classes else RuleTreeRegressor)(max_leaf_nodes=8)
        tree.fit(*sample(rng, 2900)[:2])
        model = (ConformalClassifier if is_classes else ConformalRegressor)(tree, **options)
        for _ in range(RUNS):
            X, y, entity = sample(rng, n_held)
            monitor = Monitor(model.calibrate(X, y, cv_groups=entity))
            X, y, entity = sample(rng, len(month))
            n_alarms += monitor.update(X, y, time=month, cv_groups=entity).alarm
        print_row([name, f"{n_held:,}", f"{n_monthly:,}", f"{n_alarms} of {RUNS}"])


def our_alarm(model, held, X, y):
    findings = Monitor(model).update(X, y, time=np.arange(len(y))).findings
    return min((found.drift.raised for found in findings if found.alarm), default=np.inf)


def martingale_alarm(method):
    def alarm(model, held, X, y):
        estimator = SplitConformalRegressor(model.estimator_, prefit=True)
        test = OnlineMartingaleTest(estimator, "regression", method, warn=False, random_state=0)
        test.update(*held)
        for start in range(0, len(y), 200):
            if test.update(X[start : start + 200], y[start : start + 200]).is_exchangeable is False:
                over = np.array(test.martingale_value_history) > test.reject_threshold
                return over.argmax() - len(held[1])
        return np.inf

    return alarm


def risk_alarm(model, held, X, y):
    test = RiskMonitoring("accuracy", tolerance=0.0, warn=False)
    test.compute_threshold(np.ones(len(held[1]), int), 1 * model.covers(*held)[0])
    test.update(np.ones(len(y), int), 1 * model.covers(X, y)[0])
    over = test.online_risk_lower_bound_sequence_history > test.threshold
    return over.argmax() if over.any() else np.inf


TESTS = {
    "stumpworks": our_alarm,
    "MAPIE, jumper martingale": martingale_alarm("jumper_martingale"),
    "MAPIE, plug-in martingale": martingale_alarm("plugin_martingale"),
    "MAPIE, risk monitoring": risk_alarm,
}


def delays(drift, n_held, n_quiet, test, runs):
    """Return the drifted rows until each run's alarm: at most 0 if it was false."""
    tree = RuleTreeRegressor(max_leaf_nodes=8).fit(*draw(np.random.default_rng(0), 20_000)[:2])
    found = []
    for seed in range(1, runs + 1):
        rng = np.random.default_rng(seed)
        held, quiet, late = (
            draw(rng, n_held),
            draw(rng, n_quiet),
            draw(rng, DRIFTED, *DRIFTS[drift]),
        )
        X, y = (np.concatenate([quiet[k], late[k]]) for k in (0, 1))
        model = ConformalRegressor(tree, groups=None).calibrate(*held[:2])
        found.append(TESTS[test](model, held[:2], X, y) - n_quiet + 1)
    return np.array(found)


def print_delays(cases):
    print_header("Drift", "Calibration rows", "Quiet rows", "Test", "Runs", "Median", "Within 400")
    for drift, n_held, n_quiet, test, runs in cases:
        found = delays(drift, n_held, n_quiet, test, runs)
        median, caught = np.median(found[found > 0]), np.mean(found[found > 0] <= 400)
        median = f"{median:.0f}" if median <= DRIFTED else f"over {DRIFTED:,}"
        early = f" ({np.sum(found <= 0)} false)" * bool(np.any(found <= 0))
        sizes = f"{n_held:,}", f"{n_quiet:,}"
        print_row([drift, *sizes, test, f"{runs}{early}", median, f"{caught:.0%}"])


def bike_sharing(folder):
    table = pl.read_csv(folder / "tabular" / "bike_sharing.csv.gz", try_parse_dates=True)
    old, new = (table.filter(pl.col("datetime").dt.year() == year) for year in (2011, 2012))
    model = AutoTreeRegressor(test=False).fit(old.drop("count"), old["count"], time=old["datetime"])
    found = Monitor(model).update(new.drop("count"), new["count"], time=new["datetime"]).findings[0]
    print(f"\nbike_sharing, fitted on 2011: the coverage of 2012 has {found.drift}")


def main(folder):
    false_alarms()
    sizes = (2500, 0), (250, 0), (1000, 10_000), (1000, 50_000)
    print_delays((drift, *size, "stumpworks", RUNS // 2) for drift in DRIFTS for size in sizes)
    print_delays(
        # The plug-in martingale takes seconds a run.
        (drift, 1000, n_quiet, test, 6 if "plug-in" in test else RUNS // 2)
        for drift in DRIFTS
        for n_quiet in (0, 2000)
        for test in TESTS
        if not (n_quiet and "plug-in" in test)
    )
    bike_sharing(folder)
