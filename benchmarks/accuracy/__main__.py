"""Measure accuracy on real data: ``python -m benchmarks.accuracy FOLDER [TOPIC]...``.

The folder's ``index.json`` lists each data set's name, kind, path, task and target. Its
``peer_tabular.csv`` holds scikit-learn's scores on the same splits.
"""

import importlib
import sys
import warnings
from pathlib import Path

TOPICS = (
    "refinement",
    "optimal",
    "linear",
    "lookahead",
    "conformal",
    "decisions",
    "series",
    "recordings",
    "few_series",
    "geometric",
    "fair",
    "ensembles",
    "cluster",
    "workbench",
    "guarantees",
    "written_rules",
    "monitoring",
)

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(TOPICS):
        sys.exit(f"{__doc__}\nThe topics are {', '.join(TOPICS)}.")
    warnings.simplefilter("ignore")  # RuleTree warns at every node.
    for topic in sys.argv[2:] or TOPICS:
        print(f"\n## {topic}")
        importlib.import_module(f"benchmarks.accuracy.{topic}").main(Path(sys.argv[1]))
