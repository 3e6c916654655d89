"""Writing a model as Python, C or ONNX, and running what was written."""

from functools import partial

import numpy as np
from skl2onnx import to_onnx
from sklearn.tree import DecisionTreeRegressor

from benchmarks.peers import OnnxTree, onnx_session
from benchmarks.speed.measuring import OURS, Job
from benchmarks.speed.outputs import LEAVES, frame, trees
from benchmarks.speed.racing import fitted
from stumpworks.toolkit import find_registered


def exporter(name):
    return find_registered("exporter", name).make()


def writing(leaves, name):
    ours, theirs = trees(leaves)
    calls = {OURS: partial(exporter(name).export, ours)}
    example = frame(1)[0].to_numpy(np.float32)
    return calls | ({"skl2onnx": partial(to_onnx, theirs, example)} if name == "onnx" else {})


def running_onnx(rows):
    X, y = frame()
    session, new = onnx_session(exporter("onnx").export(trees(32)[0])), frame(rows)[0]
    columns = {each.name: new[each.name].to_numpy().copy() for each in session.get_inputs()}
    peer = partial(OnnxTree, partial(DecisionTreeRegressor, max_leaf_nodes=32))
    return {
        OURS: partial(session.run, ["prediction"], columns),
        "skl2onnx": partial(fitted(peer, X.to_numpy(), y).predict, new.to_numpy()),
    }


def running_python(rows):
    module = {}
    exec(exporter("python").export(trees(32)[0]), module)
    records = frame(rows)[0].to_dict("records")
    return {OURS: lambda: list(map(module["predict"], records))}


def jobs():
    for name in "python", "c", "onnx":
        yield Job(f"write {name}, by leaves", LEAVES, partial(writing, name=name))
    yield Job("run the ONNX of 32 leaves", (1, 10_000, 100_000), running_onnx)
    yield Job("run the Python of 32 leaves", (1, 1000, 10_000), running_python)
