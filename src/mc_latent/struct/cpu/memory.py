"""What the kernel reads and writes. It holds pointers: views of arrays would count references."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from mc_latent.struct.cpu.lanes import instruction

Pointer = Any

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
compiled = register_jitable(forceinline=False, **_OPTIONS)
inlined = register_jitable(forceinline=True, **_OPTIONS)


class Tree(NamedTuple):
    """The inputs for one tree of the batch."""

    slots: int  # N, with padding
    size: int  # real nodes
    order: Pointer  # real nodes, children before their heads
    heads: Pointer
    node: Pointer
    edge: Pointer  # null if nodes are independent
    edge_stride: int  # 0 if they share a matrix
    labels: Pointer  # [samples, N]
    samples: int


class Edge(NamedTuple):
    """The matrix between a node and its head."""

    scores: Pointer
    offset: int  # from `Tree.edge`
    ahead: Pointer  # what to prefetch meanwhile: the processor cannot guess the next node


class Results(NamedTuple):
    """Where one tree's results go. Those not asked for are null."""

    totals: Pointer  # one, or one for each sample
    states: Pointer  # [N]
    weights: Pointer  # the gradients of `totals`; with them, the next three get gradients too
    nodes: Pointer  # [N, K]
    edges: Pointer  # [N, K, K], zeroed
    shared_edges: Pointer  # float64, zeroed, and laid out like `Tree.edge`


class Chart(NamedTuple):
    """Working memory, reused from tree to tree. A row has `width` entries: K, then padding."""

    states: int  # K
    width: int
    beliefs: Pointer  # a row per node
    messages: Pointer  # a row per node
    marginals: Pointer  # a row per node
    row: Pointer
    best: Pointer  # a state per node
    # The Log step alone needs the rest.
    weights: Pointer  # a row per node
    node_peaks: Pointer  # one per node
    edge_peaks: Pointer  # one per node
    by_rows: Pointer  # a flag per node
    row_peaks: Pointer  # a row
    matrix: Pointer  # [K, K]
    joint: Pointer  # [K, K]
    source: Pointer  # the address of the scores that `matrix` was made from
    source_peak: Pointer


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
