"""How kernels are compiled and cached."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import intrinsic

from stumpworks.engine.kernels.numba_internals import LinkingCompiler, accepted, guard_cache
from stumpworks.engine.uncompiled import uncompiled


def kernel(function: Any = None, *, allocates: bool = False, **options: Any) -> Any:
    """Compile a function with numba: without the GIL, and cached on disk where that is possible.

    With ``NUMBA_DISABLE_JIT=1`` it runs as Python, and with ``NUMBA_BOUNDSCHECK=1`` it checks
    every index.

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
    is_helper = options.get("no_cpython_wrapper")
    if numba.config.DISABLE_JIT:
        return function if is_helper else uncompiled(function)
    # numba's cache notices neither changes to the kernels that this one calls, nor bounds checks.
    function.__qualname__ += f"_{_fingerprint(Path(inspect.getfile(function)).parent)}"
    function.__qualname__ += "_checked" if numba.config.BOUNDSCHECK else ""
    usual = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    usual["forceinline"] = False  # Or it would inherit that from its first caller.
    options = accepted(usual | options)
    if is_helper and not allocates:
        options["pipeline_class"] = LinkingCompiler
    try:
        compiled = numba.njit(function, cache=not is_helper, **options)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        compiled = numba.njit(function, **options)
    if not is_helper:
        guard_cache(compiled, needs_runtime=options.get("_nrt", True))
    return compiled


# For functions that only kernels call: no Python entry point has to be compiled.
helper = partial(kernel, no_cpython_wrapper=True)
inlined = partial(kernel, no_cpython_wrapper=True, forceinline=True)


def compiled_as(emit: Callable[..., Any]) -> Callable[[Any], Any]:
    """Replace a function by a numba intrinsic, unless compilation is off."""
    return lambda function: function if numba.config.DISABLE_JIT else intrinsic(emit)


@cache
def _fingerprint(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]
