"""Python's built-in functions in a kernel. Each takes the Builder, and then what Python's own takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from tilewright.cuda import _arithmetic as arithmetic
from tilewright.cuda import _indexing as indexing
from tilewright.cuda import _ir as ir
from tilewright.cuda import _scalars as s
from tilewright.cuda._array_methods import element_type, first_of, fold
from tilewright.cuda._builder import Builder
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import (
    NONE,
    Array,
    Complex,
    Items,
    Range,
    Static,
    Value,
    as_integer,
    as_number,
    as_real,
    convert,
    describe,
    dtype_of,
)


def items_of(builder: Builder, iterable: Value) -> Items:
    """Later assignments do not change what it yields."""
    if isinstance(iterable, Items):
        return iterable
    if isinstance(iterable, Range):
        iterable = builder.frozen(iterable)
        start, step, type = iterable.start, iterable.step, iterable.type
        count = builder.named(indexing.length_of_range(start, iterable.stop, step))
        return Items("a range", count, lambda i: s.cast(s.add(start, s.multiply(i, step)), type))
    if isinstance(iterable, tuple) or (isinstance(iterable, Array) and iterable.ndim > 0):
        kept = builder.frozen(iterable)
        return Items("an iterator", _len(builder, kept), partial(indexing.get_item, builder, kept))
    raise Refusal(f"{describe(iterable)} cannot be iterated over")


def absolute(builder: Builder, x: Value, /) -> Value:
    number = as_number(x, "abs")
    if isinstance(number, Complex):
        return s.call("hypot", number.real, number.imag)
    return (
        s.cast(number, "i8")
        if number.type == "bool"
        else arithmetic.in_single(partial(s.call, "abs"), number)
    )


def extreme(op: str, builder: Builder, /, *arguments: Value) -> Value:
    numbers = arguments[0] if len(arguments) == 1 else arguments
    if isinstance(numbers, Array) and numbers.ndim == 1:
        return fold(builder, numbers, first_of(builder, numbers, op), partial(arithmetic.extreme, op))
    if not isinstance(numbers, tuple) or not numbers:
        raise Refusal(f"{op} takes several numbers, or a tuple or a row of them, not {describe(numbers)}")
    first: Value = as_real(numbers[0], op)
    return reduce(partial(arithmetic.extreme, op), numbers[1:], first)


def _sum(builder: Builder, iterable: Value, /, start: Value = s.ZERO) -> Value:
    add = partial(arithmetic.binary, builder, "+")
    if isinstance(iterable, tuple):
        return reduce(add, iterable, start)
    if not isinstance(iterable, Array) or iterable.ndim != 1:
        raise Refusal(f"sum takes a tuple or a row of numbers, not {describe(iterable)}")
    dtype = arithmetic.result_type("+", dtype_of(as_number(start, "sum")), element_type(iterable))
    return fold(builder, iterable, convert(start, dtype), add)


def _len(builder: Builder, sized: Value, /) -> Expr:
    if isinstance(sized, tuple):
        return s.constant(len(sized))
    if isinstance(sized, Array) and sized.ndim > 0:
        return indexing.shape_of(sized)[0]
    if isinstance(sized, Range):
        return items_of(builder, sized).count
    raise Refusal(f"{describe(sized)} has no length")


def _range(
    builder: Builder, first: Value, second: Value | None = None, step: Value | None = None, /
) -> Value:
    given = [bound for bound in (first, second, step) if bound is not None]
    bounds = [builder.named(as_integer(bound, "a bound of a range")) for bound in given]
    start, stop, stride = (s.ZERO, bounds[0], s.ONE) if second is None else (*bounds, s.ONE)[:3]
    if s.is_constant(stride, 0):
        raise Refusal("the step of a range cannot be 0")
    is_unsigned = all(isinstance(bound, Expr) and bound.type.startswith("u") for bound in given)
    return Range("a range", start, stop, stride, "u64" if is_unsigned else s.INT)


def _enumerate(builder: Builder, iterable: Value, start: Value = s.ZERO) -> Value:
    items, first = items_of(builder, iterable), builder.frozen(as_integer(start, "the start of enumerate"))
    return replace(items, item=lambda i: (s.add(first, i), items.item(i)))


def _zip(builder: Builder, first: Value, /, *others: Value) -> Value:
    parts = [items_of(builder, iterable) for iterable in (first, *others)]
    count = reduce(partial(s.binary, "min"), (part.count for part in parts))
    return Items("an iterator", builder.named(count), lambda i: tuple(part.item(i) for part in parts))


def _reversed(builder: Builder, sequence: Value, /) -> Value:
    items = items_of(builder, sequence)
    last = s.subtract(items.count, s.ONE)
    return replace(items, item=lambda i: items.item(s.within(s.subtract(last, i), 0, last.high)))


def _int(_: Builder, x: Value, /) -> Value:
    number = as_real(x, "int")
    return s.cast(number, s.INT) if s.is_float(number.type) or number.type == "bool" else number


def _float(builder: Builder, x: Value, /) -> Value:
    if isinstance(x, Static) and isinstance(x.content, str):
        try:
            return s.constant(float(x.content), "f64")
        except ValueError as error:
            raise Refusal(str(error)) from None
    number = as_real(x, "float")
    return number if s.is_float(number.type) else s.cast(number, "f64")


def _complex(_: Builder, real: Value = s.ZERO, imag: Value | None = None) -> Value:
    if isinstance(real, Complex) and imag is None:
        return real
    parts = [as_real(part, "complex") for part in (real, imag) if part is not None]
    type = "f32" if all(part.type == "f32" for part in parts) else "f64"
    return Complex(s.cast(parts[0], type), s.cast((*parts, s.ZERO)[1], type))


def _round(builder: Builder, number: Value, ndigits: Value = NONE) -> Value:
    real = as_real(number, "round")
    if ndigits == NONE:
        return s.cast(s.call("rint", s.cast(real, "f64")) if s.is_float(real.type) else real, s.INT)
    digits = builder.named(as_integer(ndigits, "the number of digits"))
    wide = builder.named(s.cast(real, "f64"))
    if s.is_constant(digits) and abs(digits.detail) <= np.finfo(np.float64).maxexp * 0.3:
        scale = s.constant(10.0 ** abs(digits.detail), "f64")
    else:
        scale = builder.let(s.call("pow", s.constant(10, "f64"), s.cast(s.call("abs", digits), "f64")))
    is_coarse = s.compare("<", digits, s.ZERO)
    scaled = builder.let(s.select(is_coarse, s.binary("/", wide, scale), s.multiply(wide, scale)))
    # A product may only have been rounded to a tie, which its error then decides. Nothing is added to it,
    # since a GPU would fuse the two.
    error = s.select(is_coarse, s.constant(0, "f64"), s.call("fma", wide, scale, s.negate(scaled)))
    below, above = builder.named((s.call("floor", scaled), s.call("ceil", scaled)))
    is_tie = s.compare("==", s.add(below, s.constant(0.5, "f64")), scaled)
    nudged = s.select(s.compare("<", error, s.constant(0, "f64")), below, above)
    whole = builder.let(s.select(s.both(is_tie, arithmetic.truth(error)), nudged, s.call("rint", scaled)))
    rounded = s.select(is_coarse, s.multiply(whole, scale), s.binary("/", whole, scale))
    is_finite = s.compare("<", s.call("abs", scaled), s.constant(np.inf, "f64"))
    return convert(s.select(is_finite, rounded, wide), dtype_of(real))


def _divmod(builder: Builder, x: Value, y: Value, /) -> Value:
    return arithmetic.binary(builder, "//", x, y), arithmetic.binary(builder, "%", x, y)


def _print(builder: Builder, /, *items: Value) -> Value:
    pieces, values = [""], []

    def add(item: Value) -> None:
        if isinstance(item, Expr):
            values.append(item)
            pieces.append("")
        elif isinstance(item, Static) and isinstance(item.content, str | None):
            pieces[-1] += str(item.content)
        elif isinstance(item, tuple):
            pieces[-1] += "("
            add_all(item, ", ")
            pieces[-1] += ",)" if len(item) == 1 else ")"
        else:
            raise Refusal(f"print takes text, real numbers and tuples, not {describe(item)}")

    def add_all(several: tuple[Value, ...], separator: str) -> None:
        for place, item in enumerate(several):
            pieces[-1] += separator if place else ""
            add(item)

    add_all(items, " ")
    builder.emit(ir.Message(ir.Message.Kind.PRINT, pieces, values))
    return NONE


BUILTINS: dict[object, Callable[..., Value]] = {
    abs: absolute,
    bool: lambda _, x, /: arithmetic.truth(x),
    complex: _complex,
    divmod: _divmod,
    enumerate: _enumerate,
    float: _float,
    int: _int,
    len: _len,
    max: partial(extreme, "max"),
    min: partial(extreme, "min"),
    pow: lambda builder, base, exp: arithmetic.binary(builder, "**", base, exp),
    print: _print,
    range: _range,
    reversed: _reversed,
    round: _round,
    sum: _sum,
    zip: _zip,
}
