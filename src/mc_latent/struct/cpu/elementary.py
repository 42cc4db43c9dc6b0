"""exp and log on lanes, to about an ulp. The C library's take one number at a time."""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from mc_latent.struct.cpu.lanes import add, instruction, intrinsic, multiply

# ln 2 in two parts, the first so short that its products with exponents are exact (Cody and Waite).
_LN2_HIGH, _LN2_LOW = 355 / 512, -2.1219444005469058e-4
# Terms of each series until the next is below the rounding error, by the bits of the float.
_EXP_TERMS, _LOG_TERMS = {32: 8, 64: 14}, {32: 5, 64: 11}


@intrinsic
def exp(_: Any, lanes: Any) -> tuple:
    """For x <= 0, as 2^n exp(r) with |r| <= ln 2 / 2. What would be subnormal is 0."""
    info = np.finfo(lanes.dtype.name)

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        # Adding this rounds to an integer, and leaves the biased exponent in the lowest bits.
        rounder = 1.5 * 2.0**info.nmant + info.maxexp - 1
        rounded = _polynomial(builder, x, [rounder, math.log2(math.e)])
        n = builder.fsub(rounded, _all(x.type, rounder))
        r = x
        for part in (_LN2_HIGH, _LN2_LOW):
            r = add(builder, r, multiply(builder, n, _all(x.type, -part)))
        series = [1 / math.factorial(term) for term in range(_EXP_TERMS[info.bits])]
        bits = builder.bitcast(rounded, _integers(x, info))
        power = builder.bitcast(builder.shl(bits, _all(bits.type, info.nmant)), x.type)
        normal = builder.fcmp_ordered(">", x, _all(x.type, math.log(info.tiny)))
        result = builder.fmul(_polynomial(builder, r, series), power)
        return builder.select(normal, result, _all(x.type, 0.0))

    return instruction(lanes, (lanes,), emit)


@intrinsic
def log(_: Any, lanes: Any) -> tuple:
    """For 0 and normal x = 2^n m, as n ln 2 + 2 artanh((m - 1) / (m + 1)) with 1/√2 <= m < √2."""
    info = np.finfo(lanes.dtype.name)
    lowest_m = np.array(math.sqrt(0.5), info.dtype).view(f"int{info.bits}").item()

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        bits = builder.bitcast(x, _integers(x, info))
        mantissa = _all(bits.type, info.nmant)
        n = builder.ashr(builder.sub(bits, _all(bits.type, lowest_m)), mantissa)
        m = builder.bitcast(builder.sub(bits, builder.shl(n, mantissa)), x.type)
        one = _all(x.type, 1.0)
        s = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
        series = [2 / (2 * term + 1) for term in range(_LOG_TERMS[info.bits])]
        log_m = multiply(builder, s, _polynomial(builder, builder.fmul(s, s), series))
        log_power = multiply(builder, builder.sitofp(n, x.type), _all(x.type, math.log(2)))
        positive = builder.fcmp_ordered(">", x, _all(x.type, 0.0))
        return builder.select(positive, add(builder, log_m, log_power), _all(x.type, -math.inf))

    return instruction(lanes, (lanes,), emit)


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: list[float]) -> ir.Value:
    value = _all(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = add(builder, multiply(builder, value, x), _all(x.type, coefficient))
    return value


def _all(vector: ir.VectorType, value: float) -> ir.Constant:
    return vector([value] * vector.count)


def _integers(x: ir.Value, info: np.finfo) -> ir.VectorType:
    return ir.VectorType(ir.IntType(info.bits), x.type.count)
