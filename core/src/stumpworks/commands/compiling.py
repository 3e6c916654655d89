"""A command's first compilation of the engine, shared with a second process."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from stumpworks.engine import precompiling
from stumpworks.engine.kernels.loop import run_step
from stumpworks.engine.kernels.numba_internals import on_compile
from stumpworks.engine.presorting import select_keys, sort_columns
from stumpworks.engine.threads import count_processors

# -P keeps the files of the working folder from being imported.
_SECOND_PROCESS = [sys.executable, "-P", "-m", precompiling.__name__]


@contextmanager
def compiling_engine(notify: Callable[[], object]) -> Iterator[None]:
    """If the engine is not yet compiled, compile it on two processors around a block.

    A second process compiles the growth kernel into numba's cache. This one compiles the smaller
    kernels and runs the block, and then waits. With a warm cache, it only runs the block.

    Parameters
    ----------
    notify : callable
        Called once if there is anything to compile.

    Notes
    -----
    The block is for slow work that grows no tree, such as imports. Enter it before those.
    """
    started: list[subprocess.Popen] = []
    with ExitStack() as stack:

        def start() -> None:
            notify()
            if count_processors() > 1 and run_step.stats.cache_path:
                # If it fails, the kernel is compiled here when needed, and the cause shows then.
                quiet = subprocess.DEVNULL
                process = subprocess.Popen(_SECOND_PROCESS, stdin=quiet, stdout=quiet, stderr=quiet)
                started.append(stack.enter_context(process))
                stack.callback(process.kill)

        with on_compile(start):
            sort_columns(np.zeros((2, 1)))  # Every fit starts with this.
        if started:
            precompiling.compile_callees()
        yield
        for process in started:
            for job in _small_jobs():
                if process.poll() is None:  # The command may not need it, so it must cost no time.
                    job()
            process.wait()


def _small_jobs() -> Iterator[Callable[[], object]]:
    """Yield calls of the kernels around growth. A constant target's tree needs no search."""
    from stumpworks.estimators.regressor import RuleTreeRegressor
    from stumpworks.sampling.hashing import hash_rows

    X, tree = np.zeros((2, 2)), RuleTreeRegressor()
    yield lambda: tree.fit(X, np.zeros(2))
    yield lambda: hash_rows([X])
    yield lambda: select_keys(sort_columns(X), np.ones(2, bool))
    yield lambda: tree.decision_path(X)
    yield lambda: tree.predict(np.asfortranarray(X))
