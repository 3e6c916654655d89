"""Eight rules beside a forest on new people's recordings, and the guarantee from few people."""

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.printing import print_header, print_row
from stumpworks import Recordings
from stumpworks.toolkit import SamplingUnits
from stumpworks_workbench import AutoTreeClassifier, read_recordings

RULES, SEEDS, FITS = 8, 1, 60
PEOPLE, WINDOWS, LENGTH = 15, 24, 16


def statistics(X):
    changes = np.abs(np.diff(X.values))
    return np.hstack([X.values.mean(2), X.values.std(2), np.ptp(X.values, axis=2), changes.mean(2)])


def measure(data, training, test):
    """Return the accuracy of the recipe, a forest and a tree, and the recipe's sets."""
    (X, new), (y, truth) = ((each[training], each[test]) for each in (data.X, data.y))
    ours = AutoTreeClassifier(n_leaves=RULES, test=False).fit(X, y, cv_groups=data.groups[training])
    peers = RandomForestClassifier(), DecisionTreeClassifier(max_leaf_nodes=RULES)
    fitted = (peer.set_params(random_state=0).fit(statistics(X), y) for peer in peers)
    scores = [peer.score(statistics(new), truth) for peer in fitted]
    return ours.score(new, truth), *scores, *np.mean(ours.model_.covers(new, truth), axis=1)


def chest(folder, seeds=SEEDS):
    table = pl.read_csv(folder / "recordings" / "chest.csv.gz")
    data = read_recordings(table, "activity", series="person", time="seconds", window=208)
    people = SamplingUnits.read(data.X, data.y, data.groups)
    splits = {f"Five folds by person, seed {s}": people.folds(5, s) for s in range(seeds)}
    splits["p01 to p10, then the rest"] = [(data.groups <= "p10", data.groups > "p10")]
    print_header("Split", "Eight rules", "Forest", "CART, 8 leaves", "Coverage", "Set size")
    for name, folds in splits.items():
        means = np.mean([measure(data, *fold) for fold in folds], axis=0)
        print_row([name, *(f"{mean:.3f}" for mean in means)])


def draw(n_people, rng):
    """Draw windows whose spread tells the class, on a scale that differs from person to person."""
    person, y = np.repeat(np.arange(n_people), WINDOWS), np.tile(np.arange(WINDOWS) % 3, n_people)
    spread = np.exp(y + rng.normal(0, 0.35, (n_people, 3))[person, y])
    level = rng.normal(0, 10, (n_people, 3))[person, y]
    values = level[:, None] + spread[:, None] * rng.normal(size=(len(y), LENGTH))
    return Recordings(values, ids=person, starts=np.arange(len(y)) % WINDOWS * LENGTH), y, person


def guarantee(fits=FITS):
    print_header("Unit", "Mean coverage", "Worst tenth", "Set size", "Printed bounds hold")
    for name, by_person in ("Person", True), ("Window, as if independent", False):
        found = []
        for seed in range(fits):
            X, y, person = draw(PEOPLE, rng := np.random.default_rng(seed))
            tree = AutoTreeClassifier(stumps="interval", n_leaves=RULES, random_state=seed)
            tree.fit(X, y, cv_groups=person if by_person else None)
            coverage, size = np.mean(tree.model_.covers(*draw(500, rng)[:2]), axis=1)
            bounds = tree.evaluation_.overall
            found.append((coverage, size, bounds.low <= coverage <= bounds.high))
        (coverage, size, holds), worst = np.mean(found, axis=0), np.quantile(found, 0.1, axis=0)[0]
        print_row([name, f"{coverage:.1%}", f"{worst:.1%}", f"{size:.2f}", f"{holds:.0%}"])


def main(folder):
    chest(folder)
    guarantee()
