"""What ``stumpworks fit`` prints, against what ``stumpworks predict`` delivers on fresh rows."""

import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from click.testing import CliRunner
from scipy.stats import binom

from benchmarks.accuracy.worlds import DECISIONS, WORLDS
from benchmarks.printing import print_header, print_row
from stumpworks.commands.main import main as command

N_ROWS, N_FRESH, N_SEEDS = 1000, 10_000, 30


def simulate(name, seeds, n_fresh=N_FRESH):
    """Return, for each measure, its value in each fit or for each rule or class of each fit."""
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            rng = np.random.default_rng(seed)
            rows, fresh = WORLDS[name](rng, N_ROWS, False), WORLDS[name](rng, n_fresh, True)
            outcome = _run(Path(folder), rows, fresh, DECISIONS.get(name, ()))
            found["refused"].append(outcome is None)
            for measure, values in _measure(*outcome).items() if outcome else ():
                found[measure] += values
    return {measure: np.array(values, float) for measure, values in found.items()}


def _run(folder, rows, fresh, options):
    data, later, model, answers = (
        str(folder / name) for name in ("rows.csv", "fresh.csv", "model.json", "answers.parquet")
    )
    rows.write_csv(data)
    fresh.write_csv(later)
    entity = ["--entity", "customer"] if "customer" in rows else []
    printed = _invoke("fit", data, "--target", "y", "-o", model, "--json", *entity, *options)
    if printed is None:
        return None
    _invoke("predict", model, later, "-o", answers)
    return json.loads(printed), pl.read_parquet(answers).with_columns(fresh["y"])


def _invoke(*arguments):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    if "cannot be certified" in " ".join(result.output.split()):
        return None
    assert result.exit_code == 0, result.output
    return result.stdout


def _measure(printed, answers):
    y, rules = pl.col("y"), printed["rules"]
    if printed["classes"]:
        members = pl.col("set").str.strip_chars("{}").str.replace_all("[\"']", "").str.split(", ")
        answers = answers.with_columns(
            hit=members.list.contains(y), right=y == pl.col("prediction")
        )
    else:
        answers = answers.with_columns(hit=y.is_between("lower", "upper"))
    promise = re.search(r"at least ([\d.]+)% that", printed["guarantee"])
    stated, coverage = float(promise[1]) / 100 if promise else np.nan, answers["hit"].mean()
    test, by_rule = printed["test"]["overall"], answers.partition_by("rule", as_dict=True)
    found = {
        "stated": [stated],
        "coverage": [coverage],
        "test holds": [test["low"] <= coverage <= test["high"]],
        "broken": [printed["broken_promise"] is not None],
    }
    reached = [
        (rule["annotations"], by_rule[rule["rule"],])
        for rule in rules
        if (rule["rule"],) in by_rule
    ]
    if not printed["classes"]:
        pools = defaultdict(list)
        for k, (notes, rows) in enumerate(reached):
            pools[tuple(notes["pooled_with"] or ()) or k].append(rows)
        return found | {"within": [pl.concat(pool)["hit"].mean() for pool in pools.values()]}
    # A bound is false if the fresh rows contradict it, beyond their own noise.
    false = [
        binom.cdf(r["right"].sum(), len(r), notes["precision_bound"]) < 0.05 for notes, r in reached
    ]
    by_class = answers.group_by("y").agg(pl.col("hit").mean(), pl.len()).sort("y")
    common = by_class.filter(pl.col("len") > 0.02 * len(answers))
    if printed["decision"]:
        found["false decision"] = [_is_false_decision(printed, answers)]
    found["false rate"] = [_has_false_rate(rules, answers)]
    return found | {"false bound": [any(false)], "least class": [common["hit"].to_list()]}


def _is_outside(hits, low, high, risk=0.05):
    """Tell whether fresh rows contradict bounds on their rate, beyond their own noise."""
    count, n_rows = hits.sum(), len(hits)
    return min(binom.cdf(count, n_rows, low), binom.sf(count - 1, n_rows, high)) < risk


def _has_false_rate(rules, answers):
    pools = {
        tuple(r["annotations"]["rate_pooled_with"] or [r["leaf"]]): r["annotations"] for r in rules
    }
    return any(
        _is_outside(
            answers.filter(pl.col("leaf").is_in(pool))["y"] == notes["rate_of"],
            *notes["rate_bounds"],
        )
        for pool, notes in pools.items()
    )


def _is_false_decision(printed, answers):
    kind, level = printed["decision"]["kind"], printed["decision"]["level"]
    among = {
        "min_recall": pl.col("y") == printed["positive"],
        "min_precision": pl.col("decision") == "flag",
        "max_error": pl.col("decision") == "automatic",
    }[kind]
    return _is_outside(
        answers.filter(among)["right"], 1 - level if kind == "max_error" else level, 1
    )


def worst_stratum(found):
    """Return the mean coverage of a regression's rules, or of the class that gets least."""
    return found["within"].mean() if "within" in found else found["least class"].mean(axis=0).min()


def main(folder):
    print_header(
        "World",
        "Stated",
        "Fresh rows",
        "Within rules, or the worst class",
        "A precision bound is false",
        "A rate's bound is false",
        "The certified level is false",
        "The test's bounds hold",
        "Broken promise stated",
    )
    for name in WORLDS:
        found = simulate(name, range(N_SEEDS))
        shares = [found.get(key, np.array(np.nan)).mean() for key in ("stated", "coverage")]
        shares += [worst_stratum(found)]
        shares += [
            found.get(k, np.array(np.nan)).mean()
            for k in ("false bound", "false rate", "false decision", "test holds", "broken")
        ]
        print_row([name.replace("_", " "), *("" if np.isnan(s) else f"{s:.1%}" for s in shares)])
