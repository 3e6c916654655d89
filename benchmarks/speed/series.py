"""Trees for series and images."""

from functools import partial
from pathlib import Path

import numpy as np
from wildboar import tree as wildboar
from wildboar.distance import pairwise_subsequence_distance

from benchmarks.data import make_series
from benchmarks.speed.measuring import OURS, Job
from benchmarks.speed.racing import fit_job, method_job
from stumpworks import RuleTreeClassifier, Stump
from stumpworks_ts import ShapeletTransformer, read_series
from stumpworks_ts.distances.screening import screen
from stumpworks_ts.distances.window import Window, z_normalise

LENGTHS, ROWS = (50, 150, 1500), (20, 100, 1000)
ONE_SPLIT = {"max_depth": 1, "random_state": 0}


def ours(stump):
    return {OURS: partial(RuleTreeClassifier, base_stumps=stump, **ONE_SPLIT)}


def distances(length):
    """Compare 100 shapelets, a third as long, with 30 series."""
    X, shapelets = make_series(30, length)[0], make_series(100, length)[0][:, : length // 3]
    window = Window(shapelets.shape[1:])
    theirs = partial(pairwise_subsequence_distance, list(shapelets), X, metric="mass")
    return {
        OURS: lambda: screen(window, *window.lay_out(X[:, None]), z_normalise(shapelets)),
        "wildboar": theirs,
    }


def make_images(rows):
    X, y = make_series(rows, 256)
    return X.reshape(rows, 1, 16, 16), y


def reading(rows):
    X, y = make_series(rows, 150)
    lines = (",".join(map(str, row)) + f":{label}\n" for row, label in zip(X, y, strict=True))
    header = "@problemName walks\n@univariate true\n@classLabel true 0 1\n@data\n"
    Path("walks.ts").write_text(header + "".join(lines))
    np.savetxt("walks.tsv", np.column_stack([y, X]), "%s", delimiter="\t")
    return {OURS: partial(read_series, "walks.ts"), "NumPy": partial(np.loadtxt, "walks.tsv")}


def jobs():
    by_length, by_rows = partial(make_series, 40), partial(make_series, length=150)
    plain = ShapeletTransformer(dilate=False, normalise=True, polish_steps=0)
    options = {"strategy": "random", "n_shapelets": plain.n_candidates, "metric": "mass"}
    shapelets = {"wildboar": partial(wildboar.ShapeletTreeClassifier, **options, **ONE_SPLIT)}
    yield Job("shapelet distances, by length", LENGTHS, distances)
    yield fit_job(
        "plain shapelet, fit, by length", LENGTHS, ours(Stump(plain)) | shapelets, by_length
    )
    yield fit_job("shapelet, fit, by length", LENGTHS, ours("shapelet") | shapelets, by_length)
    sums = ours("shapelet-sum") | shapelets
    yield fit_job("shapelet-sum, fit, by length", LENGTHS, sums, by_length)
    for stump in "shapelet", "shapelet-sum", "proximity", "exemplar", "interval":
        makers = ours(stump) | (shapelets if "shapelet" in stump else {})
        yield fit_job(f"{stump}, fit", ROWS, makers, by_rows)
        yield method_job(f"{stump}, predict", (1, 1000, 10_000), makers, by_rows, 40)
    yield fit_job("patch, fit", ROWS, ours("patch"), make_images)
    yield method_job("patch, predict", (1, 1000, 10_000), ours("patch"), make_images, 40)
    yield Job("read_series", ROWS, reading)
