"""Python's operators, with Numba's types.

Integers are computed in 64 bits, unsigned only if both are. A float and an integer meet in float64, unless
the integer is a byte or an int16. A literal is an int64 or a float64, so `x * 0.5` is always a float64.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import (
    NONE,
    Complex,
    DType,
    Number,
    Static,
    Value,
    as_number,
    as_real,
    blend,
    convert,
    describe,
    dtype_of,
    select,
)

_BITWISE = ("&", "|", "^")
_SHIFTS = ("<<", ">>")
_LONGEST_UNROLLED_POWER = 1 << 16


def result_type(op: str, a: DType, b: DType) -> DType:
    are_whole = a.kind in "biu" and b.kind in "biu"
    if op in _BITWISE + _SHIFTS and not are_whole:
        raise Refusal(f"`{op}` takes integers, not {a} and {b}")
    if op in ("//", "%") and "c" in (a.kind, b.kind):
        raise Refusal(f"`{op}` takes real numbers, not {a} and {b}")
    if not are_whole:
        if op == "**" and a.kind == "f" and b.kind in "biu":
            return a
        return np.promote_types(*(np.uint32 if side == np.uint16 else side for side in (a, b)))
    if op == "/":
        return np.dtype(np.float64)
    if op in _BITWISE and a.kind == b.kind == "b":
        return a
    is_unsigned = a.kind == "u" and (b.kind == "u" or op in _SHIFTS)
    return np.dtype(np.uint64 if is_unsigned else np.int64)


def in_single(function: Callable[..., Expr], *operands: Expr) -> Expr:
    """The IR only stores float16, so this computes in float32 and rounds."""
    if operands[0].type != "f16":
        return function(*operands)
    result = function(*(s.cast(operand, "f32") for operand in operands))
    return s.cast(result, "f16") if result.type == "f32" else result


def binary(builder: Builder, op: str, first: Value, second: Value) -> Value:
    if op == "+" and isinstance(first, tuple) and isinstance(second, tuple):
        return first + second
    a, b = as_number(first, f"`{op}`"), as_number(second, f"`{op}`")
    dtype = result_type(op, dtype_of(a), dtype_of(b))
    if op == "**" and isinstance(b, Expr) and s.is_constant(b) and _is_small_whole(b.detail, dtype):
        return _unrolled_power(builder, convert(a, dtype), int(b.detail))
    a, b = convert(a, dtype), convert(b, dtype)
    if isinstance(a, Complex) and isinstance(b, Complex):
        return _complex_binary(builder, op, builder.named(a), builder.named(b))
    assert isinstance(a, Expr) and isinstance(b, Expr)
    if op == "**":
        return in_single(lambda x, y: s.call("pow", x, y), a, b)
    if op in ("//", "%") and dtype.kind == "f":
        return in_single(lambda x, y: _divide_floats(builder, x, y)[op == "%"], a, b)
    return in_single(lambda x, y: s.binary(op, x, y), a, b)


def unary(op: str, value: Value) -> Value:
    number = as_number(value, f"unary `{op}`")
    dtype = dtype_of(number)
    if op == "~" and dtype.kind in "fc":
        raise Refusal(f"`~` takes an integer, not {dtype}")
    if isinstance(number, Complex):
        return number if op == "+" else Complex(s.negate(number.real), s.negate(number.imag))
    if op == "~" and dtype.kind == "b":
        return s.logical_not(number)
    wide = s.cast(number, s.TYPES[result_type("+", dtype, dtype)])
    if op == "+":
        return wide
    result = s.binary("^", wide, s.constant(-1, wide.type)) if op == "~" else in_single(s.negate, wide)
    # An integer wraps at its own width, and is widened only then.
    return result if dtype.kind == "b" else s.cast(s.cast(result, number.type), wide.type)


def compare(builder: Builder, op: str, first: Value, second: Value) -> Expr:
    if op in (">", ">="):
        return compare(builder, op.replace(">", "<"), second, first)
    if op in ("!=", "is not", "not in"):
        return s.logical_not(
            compare(builder, {"!=": "==", "is not": "is", "not in": "in"}[op], first, second)
        )
    if op == "in":
        if not isinstance(second, tuple):
            raise Refusal(f"`in` takes a tuple, not {describe(second)}")
        found, first = s.FALSE, builder.named(first)
        for item in second:
            found = s.either(found, compare(builder, "==", first, item))
        return found
    if op in ("is", "==") and (isinstance(first, Static) or isinstance(second, Static)):
        return s.constant(first == second, "bool")
    if op == "is" and not all(
        isinstance(side, Expr) and not s.is_float(side.type) for side in (first, second)
    ):
        raise Refusal("`is` compares only None, True, False and members of enumerations. Use `==`")
    if op == "==" and isinstance(first, tuple) and isinstance(second, tuple):
        same = s.constant(len(first) == len(second), "bool")
        for x, y in zip(first, second, strict=False):
            same = s.both(same, compare(builder, op, x, y))
        return same
    return _compare_numbers(
        "==" if op == "is" else op, as_number(first, "a comparison"), as_number(second, "a comparison")
    )


def extreme(op: str, first: Value, second: Value) -> Value:
    """The "min" or the "max". A number wins over a NaN."""
    a, b = as_real(first, op), as_real(second, op)
    return blend(a, b, lambda _, x, y: in_single(partial(s.binary, op), x, y))


def extreme_or_nan(op: str, builder: Builder, first: Value, second: Value) -> Value:
    a, b = builder.named((as_real(first, op), as_real(second, op)))
    result = extreme(op, a, b)
    for side in (a, b):
        if s.is_float(side.type):
            result = select(compare(builder, "!=", side, side), side, result)
    return result


def truth(value: Value) -> Expr:
    if isinstance(value, Expr):
        return s.cast(value, "bool")
    if isinstance(value, Complex):
        return s.either(truth(value.real), truth(value.imag))
    if isinstance(value, tuple):
        return s.constant(len(value), "bool")
    if value == NONE:
        return s.FALSE
    raise Refusal(f"{describe(value)} is neither true nor false")


def _compare_numbers(op: str, a: Number, b: Number) -> Expr:
    dtype = np.promote_types(dtype_of(a), dtype_of(b))
    if (
        dtype.kind == "f"
        and isinstance(a, Expr)
        and isinstance(b, Expr)
        and not any(s.is_float(x.type) for x in (a, b))
    ):
        # A uint64 and a signed integer, which a float64 would round.
        is_negative = s.compare("<", s.cast(b if a.type == "u64" else a, s.INT), s.ZERO)
        if_negative = s.constant(op != "==" and b.type == "u64", "bool")
        return s.select(is_negative, if_negative, s.compare(op, s.cast(a, "u64"), s.cast(b, "u64")))
    a, b = convert(a, dtype), convert(b, dtype)
    if isinstance(a, Expr) and isinstance(b, Expr):
        return in_single(lambda x, y: s.compare(op, x, y), a, b)
    assert isinstance(a, Complex) and isinstance(b, Complex)
    if op != "==":
        raise Refusal("complex numbers have no order")
    return s.both(s.compare(op, a.real, b.real), s.compare(op, a.imag, b.imag))


def _divide_floats(builder: Builder, a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """The quotient rounds down, and the remainder takes the divisor's sign."""
    a, b = builder.named((a, b))
    zero = s.constant(0, a.type)
    rest = builder.let(s.call("fmod", a, b))
    is_exact = s.compare("==", rest, zero)
    signs_differ = s.compare("!=", s.compare("<", rest, zero), s.compare("<", b, zero))
    overshoots = builder.let(s.both(s.logical_not(is_exact), signs_differ))
    quotient = s.call("rint", s.subtract(s.binary("/", s.subtract(a, rest), b), s.cast(overshoots, a.type)))
    ratio = builder.let(s.binary("/", a, b))
    return (
        s.select(s.compare("==", b, zero), ratio, s.call("copysign", quotient, ratio)),
        s.select(overshoots, s.add(rest, b), s.select(is_exact, s.call("copysign", zero, b), rest)),
    )


def _is_small_whole(exponent: float, dtype: DType) -> bool:
    if isinstance(exponent, float):
        return exponent == 2
    return abs(exponent) <= _LONGEST_UNROLLED_POWER and (exponent >= 0 or dtype.kind in "fc")


def _unrolled_power(builder: Builder, base: Number, exponent: int) -> Value:
    one = convert(s.ONE, dtype_of(base))
    if exponent <= 0:
        return binary(builder, "/", one, _unrolled_power(builder, base, -exponent)) if exponent else one
    power: Value | None = None
    square: Value = base
    for bit in range(exponent.bit_length()):
        square = builder.named(binary(builder, "*", square, square) if bit else square)
        if exponent >> bit & 1:
            power = square if power is None else binary(builder, "*", power, square)
    assert power is not None
    return power


def _complex_binary(builder: Builder, op: str, a: Complex, b: Complex) -> Complex:
    if op == "*":
        return Complex(
            s.subtract(s.multiply(a.real, b.real), s.multiply(a.imag, b.imag)),
            s.add(s.multiply(a.real, b.imag), s.multiply(a.imag, b.real)),
        )
    if op == "/":
        return _complex_quotient(builder, a, b)
    if op == "**":
        return _complex_power(builder, a, b)
    return Complex(s.binary(op, a.real, b.real), s.binary(op, a.imag, b.imag))


def _complex_quotient(builder: Builder, a: Complex, b: Complex) -> Complex:
    """Scales by the divisor's larger part, so that its square cannot overflow."""
    scale = builder.let(s.binary("max", s.call("abs", b.real), s.call("abs", b.imag)))
    unit = builder.named(Complex(s.binary("/", b.real, scale), s.negate(s.binary("/", b.imag, scale))))
    numerator = _complex_binary(builder, "*", a, unit)
    denominator = builder.let(_complex_binary(builder, "*", b, unit).real)
    return Complex(s.binary("/", numerator.real, denominator), s.binary("/", numerator.imag, denominator))


def _complex_power(builder: Builder, a: Complex, b: Complex) -> Complex:
    logarithm = Complex(s.call("log", s.call("hypot", a.real, a.imag)), s.call("atan2", a.imag, a.real))
    exponent = builder.named(_complex_binary(builder, "*", builder.named(logarithm), b))
    length = builder.let(s.call("exp", exponent.real))
    is_zero = builder.let(s.logical_not(truth(a)))
    return Complex(
        s.select(
            is_zero,
            s.cast(s.logical_not(truth(b)), length.type),
            s.multiply(length, s.call("cos", exponent.imag)),
        ),
        s.select(is_zero, s.constant(0, length.type), s.multiply(length, s.call("sin", exponent.imag))),
    )
