"""The instructions and the system call that numba does not offer."""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def add_to_cell(_: Any, cells: Any, index: Any, terms: Any) -> Any:
    """Add a tuple to one of an array's stretches of as many floats, in a single instruction."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), len(terms))
        addend = vector([0.0] * len(terms))
        for lane, term in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            addend = builder.insert_element(addend, term, cgutils.int32_t(lane))
        data = context.make_array(cells)(context, builder, arguments[0]).data
        place = context.cast(builder, arguments[1], index, types.intp)
        cell = builder.gep(builder.bitcast(data, vector.as_pointer()), [place])
        builder.store(builder.fadd(builder.load(cell, align=8), addend), cell, align=8)

    return types.void(cells, index, terms), build


@intrinsic
def prefetch(_: Any, array: Any) -> Any:
    """Start loading the beginning of an array into the cache. No address can make it fail."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        number, address = cgutils.int32_t, cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep_near, is_data = number(0), number(3), number(1)
        builder.call(function, [builder.bitcast(data, address), read, keep_near, is_data])

    return types.void(array), build


@intrinsic
def read_shared(_: Any, counter: Any) -> Any:
    """Read the first number of an array, and see all that was written before it was raised."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.load_atomic(data, "acquire", align=8)

    return types.int64(counter), build


@intrinsic
def raise_to(_: Any, counter: Any, number: Any) -> Any:
    """Raise the first number of an array to at least this, atomically; return what it was."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("max", data, arguments[1], "acq_rel")

    return types.int64(counter, types.int64), build


@intrinsic
def give_way(_: Any) -> Any:
    """Let another thread have this processor, if any is waiting for it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        name = "SwitchToThread" if os.name == "nt" else "sched_yield"
        kind = ir.FunctionType(cgutils.int32_t, [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), build
