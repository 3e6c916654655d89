"""All that leans on numba's internals. Private options and methods are used only if present."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import caching, cgutils, codegen, compiler, event

# They only save time: reference counting, and entry points that nothing would call.
_PRIVATE_OPTIONS = ("_nrt", "no_cfunc_wrapper", "no_cpython_wrapper")


def accepted(options: dict[str, Any]) -> dict[str, Any]:
    """Leave out the private options that this release of numba does not know."""
    return {k: v for k, v in options.items() if k not in _PRIVATE_OPTIONS or _is_option(k)}


@cache
def _is_option(name: str) -> bool:
    try:
        return hasattr(numba.njit(lambda: None).targetdescr.options, name)
    except AttributeError:
        return False


class LinkingCompiler(compiler.Compiler):
    """Compiles a function only as far as its callers need, since each links in a copy of its own.

    numba would generate machine code that nothing runs, and optimise what each caller does again.
    """

    def define_pipelines(self) -> Any:
        """Choose the library that receives the function's code."""
        state = self.state
        state.library = _LinkedLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()


class _LinkedLibrary(codegen.JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        # Without machine code there is no place for an environment, which only objects need.
        return SimpleNamespace(set_env=lambda *_: None)

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def _optimize_final_module(self) -> None:
        pass


def guard_cache(compiled: Any, needs_runtime: bool) -> None:
    """Wrap a function's disk cache in a `_GuardedCache`, or leave it to serve as it is."""
    own = getattr(compiled, "_cache", None)
    if all(hasattr(own, name) for name in ("load_overload", "save_overload", "flush")):
        compiled._cache = _GuardedCache(own, compiled.py_func, needs_runtime)


class _ReadOnlyCache(caching.FunctionCache):
    """What was compiled ahead, as in an image. numba passes over a folder that it cannot write."""

    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes: Any = [  # noqa: RUF012
            type(kind.__name__, (kind,), {"ensure_cache_path": lambda _: None})
            for kind in getattr(caching.CompileResultCacheImpl, "_locator_classes", ())
        ]


class _GuardedCache:
    """A disk cache in which an unreadable entry is a miss, and a failed write only a warning."""

    def __init__(self, own: Any, function: Any, needs_runtime: bool) -> None:
        self._own, self._function, self._needs_runtime = own, function, needs_runtime

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            if found := self._load(self._own, *arguments):
                return found
        except Exception:  # Unpickling a broken file can raise anything.
            self._reset_index()
        with suppress(Exception):
            return self._load(_ReadOnlyCache(self._function), *arguments)

    def _load(self, cache: Any, signature: Any, context: Any) -> Any:
        # The private method skips setting up numba's compiler and runtime, which takes 0.4 s.
        name = "load_overload" if self._needs_runtime else "_load_overload"
        found = getattr(cache, name, cache.load_overload)(signature, context)
        # Two processes that save at once can take one file name for different argument types.
        return found if found and found.signature.args == tuple(signature) else None

    def save_overload(self, *arguments: Any) -> None:
        try:
            self._own.save_overload(*arguments)
        except Exception as error:
            self._reset_index()  # It may now name a file that holds other code.
            warnings.warn(
                f"Compiled code cannot be cached: {getattr(error, 'strerror', error)}. Each run "
                "will compile it again. NUMBA_CACHE_DIR names another folder for it.",
                stacklevel=1,
            )

    def _reset_index(self) -> None:
        with suppress(OSError):
            self._own.flush()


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


# The machine code of the functions in intrinsics.py.


def add_to_cell(_: Any, cells: Any, index: Any, terms: Any) -> Any:
    """Emit one vector addition."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(context.get_value_type(terms[0]), len(terms))
        addend, add = vector(None), builder.fadd if terms[0] == types.float64 else builder.add
        for lane, term in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            addend = builder.insert_element(addend, term, cgutils.int32_t(lane))
        array = context.make_array(cells)(context, builder, arguments[0])
        place = context.cast(builder, arguments[1], index, types.intp)
        if numba.config.BOUNDSCHECK:
            size = builder.mul(array.nitems, array.itemsize)
            n_places = builder.udiv(size, size.type(8 * len(terms)))
            cgutils.do_boundscheck(context, builder, place, n_places)
        cell = builder.gep(builder.bitcast(array.data, vector.as_pointer()), [place])
        builder.store(add(builder.load(cell, align=8), addend), cell, align=8)

    return types.void(cells, index, terms), build


def prefetch(_: Any, array: Any) -> Any:
    """Emit a prefetch."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        number, address = cgutils.int32_t, cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep_near, is_data = number(0), number(3), number(1)
        builder.call(function, [builder.bitcast(data, address), read, keep_near, is_data])

    return types.void(array), build


def read_shared(_: Any, counter: Any) -> Any:
    """Emit an atomic load."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.load_atomic(data, "acquire", align=8)

    return types.int64(counter), build


def raise_to(_: Any, counter: Any, number: Any) -> Any:
    """Emit an atomic maximum."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("max", data, arguments[1], "acq_rel")

    return types.int64(counter, types.int64), build


def give_way(_: Any) -> Any:
    """Emit the system call that yields the processor."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        name = "SwitchToThread" if os.name == "nt" else "sched_yield"
        kind = ir.FunctionType(cgutils.int32_t, [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), build
