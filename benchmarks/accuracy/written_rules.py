"""Whether what is printed of written rules holds on fresh rows, and how long they take."""

import time

import numpy as np
import polars as pl

from benchmarks.printing import duration, print_header, print_row
from stumpworks import RuleTreeRegressor
from stumpworks_workbench import AutoTreeClassifier, AutoTreeRegressor, PolicyTreeRegressor

N_RUNS, N_ROWS, N_FRESH = 200, 1500, 50_000
PREMISES = (
    "age > 60 and job in {cook, nurse}",
    "debt > 0.9 or age is missing",
    "debt < 0.02",
    "job = clerk and not age <= 40",
)
# The second class is wrong for most of its rows, and the first for exactly half.
CLASSES, NUMBERS = ("yes", "no", "?", "no"), (10, 0, "?", 2)


def _draw(rng, n_rows):
    age = np.where(rng.random(n_rows) < 0.05, np.nan, rng.integers(18, 80, n_rows))
    job, debt = rng.choice(["clerk", "cook", "nurse"], n_rows), rng.random(n_rows)
    cases = [(age > 60) & (job != "clerk"), (debt > 0.9) | np.isnan(age)]
    chance = np.select(cases, [0.5, 0.8], 0.05 + 0.4 * debt)
    X = pl.DataFrame({"age": age, "job": job, "debt": debt})
    return X, np.where(rng.random(n_rows) < chance, "yes", "no"), rng.exponential(20 * chance)


def _rules(outcomes):
    lines = [f"if {p} then {outcome}" for p, outcome in zip(PREMISES, outcomes, strict=True)]
    return "\n".join([*lines, "else grow 2"])


def _classes(recipe, X, y):
    leaves, predicted, rules = recipe.apply(X), recipe.predict(X), recipe.list_rules()
    rates = precisions = True
    for rule in rules:
        found, own = rule.annotations, y[leaves == rule.leaf]
        low, high = found["rate_bounds"]
        rates &= low <= np.mean(own == found["rate_of"]) <= high
        precisions &= found["precision_bound"] <= np.mean(own == rule.prediction)
    covered = recipe.model_.covers(X, y)[0]
    flagged = {each.line for each in recipe.review_.findings if each.kind == "contradicted"}
    return {
        "The written class is predicted for every row (100%)": all(
            (predicted[leaves == rules[k].leaf] == CLASSES[k]).all() for k in (0, 1, 3)
        ),
        "All bounds on rates hold (95%)": rates,
        "All bounds on the predicted class's precision hold (95%)": precisions,
        "Coverage of the class yes (90%)": covered[y == "yes"].mean(),
        "Coverage of the class no (90%)": covered[y == "no"].mean(),
        "The wrong rule is called contradicted": 2 in flagged,
        "No sound rule is (95%)": flagged <= {2},
    }


def _numbers(recipe, X, y):
    leaves, covered, rules = recipe.apply(X), recipe.model_.covers(X, y)[0], recipe.list_rules()
    return {
        "Intervals: coverage (90%)": covered.mean(),
        "Within a rule whose number is right (90%)": covered[leaves == rules[0].leaf].mean(),
        "Within a rule whose number is wrong (90%)": covered[leaves == rules[1].leaf].mean(),
    }


def promises():
    rng, found = np.random.default_rng(0), []
    fresh, labels, values = _draw(rng, N_FRESH)
    for seed in range(N_RUNS):
        X, y, numbers = _draw(rng, N_ROWS)
        options = {"test": False, "refine": False, "random_state": seed, "n_jobs": 1}
        classifier = AutoTreeClassifier(rules=_rules(CLASSES), **options).fit(X, y)
        regressor = AutoTreeRegressor(rules=_rules(NUMBERS), **options).fit(X, numbers)
        found.append(_classes(classifier, fresh, labels) | _numbers(regressor, fresh, values))
    print_header("Claim (what is promised)", "Measured", "Standard error")
    for claim in found[0]:
        runs = np.array([each[claim] for each in found], float)
        print_row([claim, f"{runs.mean():.1%}", f"{runs.std() / N_RUNS**0.5:.1%}"])


def times():
    print_header("Rules", "Rows", "fit", "predict")
    rng = np.random.default_rng(0)
    for kind, n_rules, n_rows in (
        ("written", 10, 1000),
        ("written", 10, 1_000_000),
        ("written", 100, 100_000),
        ("written", 2000, 10_000),
        ("printed", 1000, 100_000),
    ):
        X = rng.random((n_rows, 20))
        y, low = X[:, :5].sum(axis=1), 1 - n_rules**-0.5
        rules = "\n".join(
            f"if X_{a} > {low:.3f} and X_{b} >= {rng.uniform(low, 1):.3f} then ?"
            for a, b in rng.integers(20, size=(n_rules, 2))
        )
        if kind == "printed":
            rules = RuleTreeRegressor(max_leaf_nodes=n_rules).fit(X, y).format_rules(style="list")
        PolicyTreeRegressor("if X_0 > 0.5 then 1").fit(X[:99], y[:99]).predict(X[:9])
        start = time.process_time()
        tree = PolicyTreeRegressor(rules).fit(X, y)
        fitted = time.process_time()
        tree.predict(X)
        spent = fitted - start, time.process_time() - fitted
        print_row([f"{n_rules:,} {kind}", f"{n_rows:,}", *map(duration, spent)])


def main(folder):
    promises()
    times()
