"""Seeded damage to every reference model: it is refused, or it works, or it says what is wrong.

Kernels check no bounds, so the models run in another process, which a bad index may kill.
For a longer run: ``python -m tests.test_damaged_models ROUNDS SEED``.
"""

import copy
import faulthandler
import random
import subprocess
import sys
import traceback
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

from stumpworks import ModelFileError
from stumpworks.io.reading import from_document
from stumpworks.testing.reference.checks import references_of
from tests.reference import plugins_with_cases

ODD_VALUES = (None, True, -1, 0, 1, 7, 10**6, 2**40, 10**30, 0.5, -1e300, "", "x", [], [0], {})
ODD_VALUES += ({"$float": "nan"}, {"$float": "inf"})
PATIENCE = 120  # Seconds for one model, with time to compile its kernels on a busy machine.


def places(value, path=(), field=()):
    """Yield the path to each value, and its field: its keys from the nearest object down."""
    if isinstance(value, dict) and "$object" in value:
        field = (value["$object"],)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key in ("$array", "shape") and "$array" in value:
                continue  # `damaged_array` changes these together with the data.
            own = (*field, key if isinstance(key, str) else "*")
            yield (*path, key), own
            yield from places(item, (*path, key), own)


def damaged_array(array, rng):
    """Change an array's size, shape or type, and keep it well formed."""
    data, shape = array["data"], array["shape"] or [1]
    row = len(data) // max(shape[0], 1)
    changes = [
        {"data": data[row:], "shape": [shape[0] - 1, *shape[1:]]},
        {"data": data * 2, "shape": [shape[0] * 2, *shape[1:]]},
        {"data": data * 2, "shape": [*shape[:-1], shape[-1] * 2]},
        {"data": data[: shape[0]], "shape": [shape[0], 1][: len(shape)]},
        {"data": [], "shape": [0, *shape[1:]]},
        {"data": data[:1], "shape": []},
        {"data": data[::-1]},
        {"shape": [*shape, 1]},
        {"$array": rng.choice(["float64", "int8", "uint64", "object"])},
    ]
    return array | rng.choice(changes)


def damaged(value, rng):
    if rng.random() < 0.7:
        if isinstance(value, dict) and "$array" in value:
            return damaged_array(value, rng)
        if isinstance(value, dict) and "state" in value:
            return {key: item for key, item in value.items() if key != "state"}
        if isinstance(value, list):
            return rng.choice([value[1:], value[:-1], value * 2, value[::-1]])
        if type(value) in (int, float):
            return rng.choice([value + 1, value - 1, -value, value + 50, value + 10**8, 0 * value])
    return rng.choice(ODD_VALUES)


def damage(document, path, rng):
    """Return a copy of a document with one value changed or removed."""
    holder = document = copy.copy(document)
    for key in path[:-1]:
        holder[key] = copy.copy(holder[key])
        holder = holder[key]
    if rng.random() < 0.05:
        del holder[path[-1]]
    else:
        holder[path[-1]] = damaged(holder[path[-1]], rng)
    return document


def try_out(document, case):
    try:
        model = from_document(document)
    except ModelFileError:
        return "refused"
    try:
        for method in case.methods:
            getattr(model, method)(case.queries)
        if hasattr(model, "format_rules"):
            model.format_rules()
    except ValueError as error:
        # The message is clear if we wrote it, and not if NumPy or Python ran into something.
        if not traceback.extract_tb(error.__traceback__)[-1].line.startswith("raise "):
            raise
        return "explained"
    return "worked"


def main(rounds, seed):
    warnings.simplefilter("ignore")
    fields, outcomes = defaultdict(list), set()
    for reference in (each for plugin in plugins_with_cases() for each in references_of(plugin)):
        saved = reference.read()
        case = saved.restore(reference.case)
        for path, field in places(saved.model):
            fields[field].append((reference.name, saved.model, case, path))
    for field, turn in product(sorted(fields), range(rounds)):
        rng = random.Random(f"{seed} {turn} {field}")  # A new model leaves other fields' draws be.
        name, document, case, path = rng.choice(fields[field])
        print("trying", name, path, flush=True)
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        try:
            outcomes.add(try_out(damage(document, path, rng), case))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            print("unclear", name, field, repr(error)[:200], f"{frame.filename}:{frame.lineno}")
    print(*sorted(outcomes))


def test_damaged_models_are_refused_or_work():
    command = [sys.executable, "-m", "tests.test_damaged_models", "1", "0"]
    run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert run.returncode == 0, (lines[-1:], run.stderr)
    assert [line for line in lines if line.startswith("unclear")] == []
    assert {"refused", "worked"} <= set(lines[-1].split())


if __name__ == "__main__":
    faulthandler.enable()
    main(*map(int, sys.argv[1:]))
