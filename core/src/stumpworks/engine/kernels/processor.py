"""Two processor instructions that numba does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from stumpworks.engine.kernels.layout import CELL


@intrinsic
def add_to_cell(_: Any, cells: Any, index: Any, terms: Any) -> Any:
    """Add a tuple to the start of one of the contiguous cells, in a single instruction."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), CELL)
        addend = vector([0.0] * CELL)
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
