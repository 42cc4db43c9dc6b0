"""Pointers and compiler hints. The kernel uses pointers, since array views count references."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from mc_latent.struct.cpu.lanes import instruction, intrinsic

Pointer = Any

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
compiled = register_jitable(forceinline=False, **_OPTIONS)
inlined = register_jitable(forceinline=True, **_OPTIONS)


@intrinsic
def pointer(_: Any, address: Any, offset: Any, dtype: Any) -> tuple:
    """To entry `offset` of the `dtype` array at `address`; null if that is 0."""
    result = types.CPointer(dtype.instance_type)

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> ir.Value:
        start = builder.inttoptr(values[0], context.get_value_type(result))
        absent = builder.icmp_unsigned("==", values[0], values[0].type(0))
        return builder.select(absent, start, builder.gep(start, [values[1]]))

    return result(types.intp, types.intp, dtype), generate


@intrinsic
def at(_: Any, start: Any, offset: Any) -> tuple:
    """`start`, moved on by `offset` entries."""
    return instruction(start, (start, (offset, types.intp)), lambda b, x, n: b.gep(x, [n]))


@intrinsic
def address(_: Any, start: Any) -> tuple:
    """0 for null."""
    return instruction(types.int64, (start,), lambda b, x: b.ptrtoint(x, ir.IntType(64)))


@intrinsic
def never_inline(_: Any) -> tuple:
    """Keeps the calling function apart. Copies of the long ones would treble the compile time."""
    return instruction(types.none, (), lambda builder: builder.function.attributes.add("noinline"))


@intrinsic
def prefetch(_: Any, start: Any, offset: Any) -> tuple:
    """Ask for the cache line of `start[offset]`, which need not exist."""

    def emit(builder: ir.IRBuilder, start: ir.Value, offset: ir.Value) -> None:
        line = builder.bitcast(builder.gep(start, [offset]), cgutils.voidptr_t)
        values = [line, *map(cgutils.int32_t, (0, 3, 1))]  # to read, into every level, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), values
        )

    return instruction(types.none, (start, (offset, types.intp)), emit)
