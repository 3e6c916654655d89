"""How kernels are compiled and cached."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event


def kernel(function: Any = None, *, allocates: bool = False, **options: Any) -> Any:
    """Compile a function with numba: without the GIL, and cached on disk where that is possible.

    Parameters
    ----------
    function : callable
        The function. The kernels that it calls belong in the same folder.
    allocates : bool
        Whether it creates or returns arrays. Without that, it runs free of reference counting.
    **options
        Passed to ``numba.njit``.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    # numba notices changes to a kernel's own file only, not to the kernels that it calls.
    function.__qualname__ += f"_{_fingerprint(Path(inspect.getfile(function)).parent)}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    compiled = numba.njit(function, _nrt=allocates, **options)
    if not (numba.config.DISABLE_JIT or options.get("no_cpython_wrapper")):
        with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
            compiled._cache = (caching.FunctionCache if allocates else _BareCache)(function)
    return compiled


# For functions that only kernels call: no Python entry point has to be compiled.
helper = partial(kernel, no_cpython_wrapper=True)
inlined = partial(kernel, no_cpython_wrapper=True, forceinline=True)


@contextmanager
def on_compile(notify: Callable[[], object]) -> Iterator[None]:
    """Call ``notify`` once if the block has to compile a kernel that is not yet cached."""
    notify_once = cache(notify)

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            notify_once()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


class _BareCache(caching.FunctionCache):
    """Loads machine code without setting up numba's compiler and runtime, which takes 0.4 s."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _fingerprint(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]
