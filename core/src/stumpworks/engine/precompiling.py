"""The growth kernel's compilation, in two parts that two processes can do at once."""

import gc
from typing import Any

import numba
import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.engine.growth import Growth, kernel_spec
from stumpworks.engine.kernels.layout import Nodes, Record, Rows
from stumpworks.engine.kernels.loop import GROW, run_step
from stumpworks.engine.kernels.partition import open_children
from stumpworks.engine.kernels.queue import dequeue, enqueue
from stumpworks.engine.kernels.search import choose_split
from stumpworks.engine.presorting import Memory, kernel_rows, new_memory


def compile_growth() -> None:
    """Compile the growth kernel. It starts with the search, and may find the rest in the cache."""
    rows, memory, spec, nodes = _example_arguments()
    _compile(run_step, GROW, rows, *memory, spec, nodes, 0, 0, 0)


def compile_callees() -> None:
    """Compile the kernels that the growth kernel calls after the search."""
    rows, (scratch, *_), spec, nodes = _example_arguments()
    _compile(choose_split, scratch.found, 0, nodes.table[0])
    _compile(enqueue, nodes, spec, 0)
    _compile(dequeue, nodes)
    _compile(open_children, rows, scratch.spill, spec, nodes, 0)


def _example_arguments() -> tuple[Rows, Memory, Record, Nodes]:
    target = Target(np.zeros((1, 1)), "squared_error", ())
    rows = kernel_rows(target, np.zeros((1, 1), np.uint32))
    growth = Growth.empty(kernel_spec(target, Limits()), capacity=1)
    return rows, new_memory(target, (1, 1), 0, 1), growth.spec, growth.nodes


def _compile(kernel: Any, *arguments: Any) -> None:
    kernel.compile(tuple(map(numba.typeof, arguments)))


if __name__ == "__main__":
    # Collecting garbage, on the way or at the exit, would keep the other process waiting.
    gc.disable()
    compile_growth()
    gc.freeze()
