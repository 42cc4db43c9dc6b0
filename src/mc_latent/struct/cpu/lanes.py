"""Several floats as one Numba value, which LLVM maps to the processor's vector registers.

LLVM's own vectoriser gives up on a maximum over floats and on rows as short as a tag set.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8  # along a row, where more lanes would often be empty
WIDE = 16  # along a whole matrix
_INDEX = ir.IntType(32)
_FUSED = ("contract",)  # a product and a sum may become one instruction; nothing is reordered

# Numba's stubs count the typing context among the arguments of a call.
intrinsic: Callable[[Callable], Any] = extending.intrinsic

Emit = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]


class Lanes(types.Type):
    def __init__(self, dtype: types.Float, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def instruction(result: Any, arguments: tuple, emit: Callable[..., Any]) -> tuple:
    """What an `intrinsic` returns, for code that `emit(builder, *values)` writes.

    Each argument is its Numba type, or a pair of that and the type to convert it to.
    """
    pairs = [each if isinstance(each, tuple) else (each, each) for each in arguments]

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: tuple) -> ir.Value:
        converted = (_convert(context, builder, x, *p) for x, p in zip(values, pairs, strict=True))
        value = emit(builder, *converted)
        return context.get_dummy_value() if result is types.none else value

    return result(*(given for given, _ in pairs)), generate


def _convert(context: Any, builder: ir.IRBuilder, value: ir.Value, given: Any, to: Any) -> ir.Value:
    if given == to:
        return value
    if not isinstance(to, Lanes):
        return context.cast(builder, value, given, to)
    if not isinstance(given, Lanes):
        return _repeat(builder, context.cast(builder, value, given, to.dtype), to.width)
    resize = builder.fpext if to.dtype > given.dtype else builder.fptrunc
    return resize(value, context.get_value_type(to))


def _indices(values: Iterable[int]) -> ir.Constant:
    values = list(values)
    return ir.VectorType(_INDEX, len(values))(values)


def _repeat(builder: ir.IRBuilder, scalar: ir.Value, width: int) -> ir.Value:
    vector = builder.insert_element(ir.VectorType(scalar.type, width)(None), scalar, _INDEX(0))
    return builder.shuffle_vector(vector, vector, _indices([0] * width))


def _below(builder: ir.IRBuilder, count: ir.Value, width: int) -> ir.Value:
    limit = _repeat(builder, builder.trunc(count, _INDEX), width)
    return builder.icmp_signed("<", _indices(range(width)), limit)


def _bits(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def _address(builder: ir.IRBuilder, row: ir.Value, start: ir.Value, vector: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(row, [start]), vector.as_pointer())


@intrinsic
def like(_: Any, value: Any, row: Any) -> tuple:
    """A number in every lane, or lanes, in the precision of `row`."""
    lanes = Lanes(row.dtype)
    return instruction(lanes, ((value, lanes), row), lambda _, value, row: value)


@intrinsic
def load(_: Any, row: Any, start: Any) -> tuple:
    """`row[start : start + WIDTH]`."""
    vector = ir.VectorType(ir.FloatType() if row.dtype.bitwidth == 32 else ir.DoubleType(), WIDTH)

    def emit(builder: ir.IRBuilder, row: ir.Value, start: ir.Value) -> ir.Value:
        return builder.load(_address(builder, row, start, vector), align=4)

    return instruction(Lanes(row.dtype), (row, (start, types.intp)), emit)


def _load_within(width: int) -> Any:
    """`load`, with `fill` in place of whatever lies at `size` and beyond, which is not touched."""

    def emit(builder: ir.IRBuilder, row: Any, start: Any, size: Any, fill: Any) -> ir.Value:
        address, left = _address(builder, row, start, fill.type), builder.sub(size, start)
        result = cgutils.alloca_once(builder, fill.type)
        # Processors without masked loads emulate them lane by lane, so only the tail has one.
        with builder.if_else(builder.icmp_signed(">=", left, left.type(width))) as (whole, tail):
            with whole:
                builder.store(builder.load(address, align=4), result)
            with tail:
                values = [address, _INDEX(4), _below(builder, left, width), fill]
                kind = ir.FunctionType(fill.type, [value.type for value in values])
                name = f"llvm.masked.load.v{width}{fill.type.element.intrinsic_name}.p0"
                masked_load = cgutils.get_or_insert_function(builder.module, kind, name)
                builder.store(builder.call(masked_load, values), result)
        return builder.load(result)

    def typed(_: Any, row: Any, start: Any, size: Any, fill: Any) -> tuple:
        lanes, index = Lanes(row.dtype, width), types.intp
        return instruction(lanes, (row, (start, index), (size, index), (fill, lanes)), emit)

    return intrinsic(typed)


load_within, load_wide = _load_within(WIDTH), _load_within(WIDE)


@intrinsic
def store(_: Any, row: Any, start: Any, value: Any) -> tuple:
    """Write lanes to `row`, from `start` on."""

    def emit(builder: ir.IRBuilder, row: ir.Value, start: ir.Value, value: ir.Value) -> None:
        builder.store(value, _address(builder, row, start, value.type), align=4)

    lanes = Lanes(row.dtype, getattr(value, "width", WIDTH))
    return instruction(types.none, (row, (start, types.intp), (value, lanes)), emit)


@intrinsic
def keep(_: Any, lanes: Any, count: Any, fill: Any) -> tuple:
    """The first `count` lanes, then `fill`."""
    arguments = lanes, (count, types.intp), (fill, lanes)
    return instruction(
        lanes, arguments, lambda b, x, n, fill: b.select(_below(b, n, WIDTH), x, fill)
    )


@intrinsic
def find(_: Any, lanes: Any, value: Any) -> tuple:
    """The first lane that equals `value`, or a number past the last."""

    def emit(builder: ir.IRBuilder, lanes: ir.Value, value: ir.Value) -> ir.Value:
        equal = _bits(builder, builder.fcmp_ordered("==", lanes, value))
        return builder.cttz(equal, cgutils.false_bit)

    return instruction(types.int64, (lanes, (value, lanes)), emit)


@intrinsic
def nan_lanes(_: Any, left: Any, right: Any) -> tuple:
    """A bit for each lane in which either is NaN."""
    return instruction(
        types.int64, (left, right), lambda b, x, y: _bits(b, b.fcmp_unordered("uno", x, y))
    )


def maximum(left: Any, right: Any) -> Any:
    """Lane by lane, in one instruction that may drop a NaN: look for those with `nan_lanes`."""
    raise NotImplementedError("only compiled code has lanes")


def _define(function: Callable, emit: Emit) -> None:
    """Lanes with lanes, in the higher precision, or with a number, in their own."""

    def result(left: Any, right: Any) -> Lanes | None:
        if not isinstance(left, Lanes):
            return None
        return right if isinstance(right, Lanes) and right.dtype > left.dtype else left

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: tuple) -> ir.Value:
        pairs = zip(values, signature.args, strict=True)
        return emit(
            builder, *(_convert(context, builder, *p, signature.return_type) for p in pairs)
        )

    type_callable(function)(lambda _: result)
    lower_builtin(function, Lanes, types.Any)(generate)


def _shuffle(*picks: int) -> Any:
    def typed(_: Any, left: Any, right: Any) -> tuple:
        order = _indices(picks)
        return instruction(left, (left, right), lambda b, x, y: b.shuffle_vector(x, y, order))

    return intrinsic(typed)


def _reduction(combine: Emit) -> Any:
    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        width = lanes.type.count
        for bit in range(1, width.bit_length()):
            partners = _indices(lane ^ (width >> bit) for lane in range(width))
            lanes = combine(builder, lanes, builder.shuffle_vector(lanes, lanes, partners))
        return builder.extract_element(lanes, _INDEX(0))

    return intrinsic(lambda _, lanes: instruction(lanes.dtype, (lanes,), emit))


def add(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(left, right, flags=_FUSED)


def multiply(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fmul(left, right, flags=_FUSED)


def _larger(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


_define(operator.add, add)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, multiply)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(maximum, _larger)

largest, summed = _reduction(_larger), _reduction(add)
# The first two stay within 128-bit halves, where shuffles are cheapest.
evens, odds = _shuffle(0, 2, 8, 10, 4, 6, 12, 14), _shuffle(1, 3, 9, 11, 5, 7, 13, 15)
lows, highs = _shuffle(0, 1, 2, 3, 8, 9, 10, 11), _shuffle(4, 5, 6, 7, 12, 13, 14, 15)
