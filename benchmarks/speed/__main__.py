"""Time every feature beside its fastest peer: ``python -m benchmarks.speed [PATTERN]``.

Given a regular expression, only the jobs whose "section: name" matches it are run.
"""

import contextlib
import gc
import re
import sys
import tempfile
import warnings

from threadpoolctl import threadpool_limits

from benchmarks.printing import duration, print_header, print_row
from benchmarks.speed import (
    commands,
    conformal,
    ensembles,
    exports,
    linear,
    lookahead,
    optimal,
    outputs,
    recipe,
    recordings,
    series,
    stumps,
    trees,
)
from benchmarks.speed.measuring import OURS, measure

# Each section's jobs, and the threads that every library may use.
SECTIONS = {
    "Fitting one tree": (trees.fitting, 2),
    "Awkward shapes": (trees.shapes, 1),
    "Using one tree": (trees.using, 1),
    "Other stumps and trees": (stumps.jobs, 1),
    "Optimal trees": (optimal.jobs, 1),
    "Linear leaves": (linear.jobs, 1),
    "Lookahead search": (lookahead.jobs, 1),
    "Series and images": (series.jobs, 1),
    "Conformal prediction": (conformal.jobs, 1),
    "Ensembles": (ensembles.jobs, 2),
    "Saving, pictures and SQL": (outputs.jobs, 1),
    "Python, C and ONNX": (exports.jobs, 1),
    "The default recipe": (recipe.jobs, 2),
    "Files and commands": (commands.jobs, 2),
    "Recordings": (recordings.jobs, 2),
}
HEADINGS = "Job", "Size", "Small", "Usual", "Ten times", "Fastest peer", "Growth", "MB"


def fastest_peer(costs):
    return min(costs.keys() - {OURS}, key=lambda name: costs[name].seconds, default=None)


def ratio(costs):
    peer = fastest_peer(costs)
    return peer and round(costs[peer].seconds / costs[OURS].seconds, 2)


def time_cell(costs):
    time, times = duration(costs[OURS].seconds), ratio(costs)
    if times is None:
        return time
    text = f"{times:,.{2 if times < 1 else 1 if times < 10 else 0}f}x"
    return f"{time} ({text if times >= 1 else f'**{text}**'})"


def cells(job, by_size):
    usual, largest = by_size[-2:]
    peers = dict.fromkeys(filter(None, map(fastest_peer, by_size)))
    sides = filter(None, (OURS, fastest_peer(largest)))
    return [
        job.name,
        " / ".join(f"{size:,}".replace(",000,000", "M").replace(",000", "k") for size in job.sizes),
        *map(time_cell, by_size),
        ", ".join(peers),
        f"{largest[OURS].seconds / usual[OURS].seconds:.0f}",
        " / ".join(f"{largest[name].memory / 1e6:,.0f}" for name in sides),
    ]


def main(pattern=""):
    gc.freeze()  # So that no library pays for scanning the others' modules.
    ratios = []
    for title, (make_jobs, threads) in SECTIONS.items():
        jobs = [job for job in make_jobs() if re.search(pattern, f"{title}: {job.name}")]
        if jobs:
            print(f"\n## {title}")
            print_header(*HEADINGS)
        for job in jobs:
            with threadpool_limits(threads):
                by_size = measure(job)
            print_row(cells(job, by_size))
            ratios += filter(None, map(ratio, by_size))
    ahead, twice = (sum(each >= least for each in ratios) for least in (1, 2))
    print(f"\nOf {len(ratios)} ratios, {ahead} are at least 1, and {twice} at least 2.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # RuleTree warns at every node.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main(*sys.argv[1:])
