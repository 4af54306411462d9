"""The methods of an array in a kernel. Each takes the Builder, the array, and then what NumPy's takes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from tilewright.cuda import _arithmetic as arithmetic
from tilewright.cuda import _indexing as indexing
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import (
    NONE,
    Array,
    DType,
    Number,
    Path,
    Value,
    View,
    as_integer,
    as_number,
    blend,
    convert,
    describe,
    dtype_of,
    is_number_type,
    map_leaves,
)


def size_of(array: Array) -> Expr:
    return reduce(s.multiply, indexing.shape_of(array), s.ONE)


def fold(builder: Builder, array: Array, start: Number, combine: Callable[[Value, Value], Value]) -> Value:
    """Combines the elements in the order of their indices. The result has the type of `start`."""

    def assign(_: Path, variable: Expr, leaf: Expr) -> Expr:
        builder.assign(variable, leaf)
        return variable

    total = map_leaves(start, lambda _, leaf: builder.variable(builder.fresh("total"), leaf.type))
    blend(total, start, assign)
    with indexing.each_index(builder, indexing.shape_of(array)) as index:
        combined = combine(total, indexing.get_item(builder, array, index))
        blend(total, builder.frozen(convert(combined, dtype_of(start))), assign)
    return total


def first_of(builder: Builder, array: Array, user: str) -> Number:
    return as_number(indexing.get_item(builder, array, (s.ZERO,) * array.ndim), user)


def element_type(array: Array) -> DType:
    if not is_number_type(array.dtype):
        raise Refusal(f"a kernel cannot compute with elements of {array.dtype}")
    return array.dtype


def _total(op: str, builder: Builder, array: Array) -> Value:
    dtype = arithmetic.result_type(op, element_type(array), array.dtype)
    start = convert(s.ONE if op == "*" else s.ZERO, dtype)
    return fold(builder, array, start, partial(arithmetic.binary, builder, op))


def _mean(builder: Builder, array: Array) -> Value:
    dtype = array.dtype if element_type(array).kind in "fc" else np.dtype(np.float64)
    total = fold(builder, array, convert(s.ZERO, dtype), partial(arithmetic.binary, builder, "+"))
    return convert(arithmetic.binary(builder, "/", total, size_of(array)), dtype)


def _extreme(op: str, builder: Builder, array: Array) -> Value:
    return fold(builder, array, first_of(builder, array, op), partial(arithmetic.extreme_or_nan, op, builder))


def _quantify(op: str, builder: Builder, array: Array) -> Value:
    start = s.constant(op == "&", "bool")
    return fold(builder, array, start, lambda a, b: arithmetic.binary(builder, op, a, arithmetic.truth(b)))


def _fill(builder: Builder, array: Array, value: Value) -> Value:
    indexing.fill(builder, array, lambda item: item, value)
    return NONE


def _reshape(builder: Builder, array: Array, first: Value, *others: Value) -> Value:
    if array.ndim != 1:
        raise Refusal(f"a kernel reshapes only arrays of one dimension, not {describe(array)}")
    given = first if isinstance(first, tuple) and not others else (first, *others)
    lengths = [builder.named(as_integer(length, "a length")) for length in given]
    size = size_of(array)
    for axis, length in enumerate(lengths):
        if s.is_constant(length, -1):
            known = reduce(s.multiply, lengths[:axis] + lengths[axis + 1 :], s.ONE)
            lengths[axis] = builder.named(s.binary("//", size, known))
    count = reduce(s.multiply, lengths, s.ONE)
    differs = s.compare("!=", size, count)
    indexing.report_out_of_bounds(builder, differs, "reshapes {} elements into {}", size, count)
    strides = [reduce(s.multiply, lengths[axis + 1 :], s.ONE) for axis in range(len(lengths))]

    def reshaped(view: View) -> View:
        steps = tuple(tuple(s.multiply(part, stride) for part in view.steps[0]) for stride in strides)
        return replace(view, steps=steps, shape=tuple(lengths))

    return replace(array, views=tuple(map(reshaped, array.views)))


REDUCTIONS: dict[str, Callable[[Builder, Array], Value]] = {
    "sum": partial(_total, "+"),
    "prod": partial(_total, "*"),
    "mean": _mean,
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
    "any": partial(_quantify, "|"),
    "all": partial(_quantify, "&"),
}
METHODS: dict[str, Callable[..., Value]] = {**REDUCTIONS, "fill": _fill, "reshape": _reshape}
