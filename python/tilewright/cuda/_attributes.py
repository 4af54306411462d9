"""Attributes and methods of arrays, numbers and the objects that a kernel captures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import reduce

from tilewright.cuda import _indexing as indexing
from tilewright.cuda import _scalars as s
from tilewright.cuda._array_methods import METHODS, size_of
from tilewright.cuda._builder import Builder
from tilewright.cuda._capture import capture, dtype_named_by
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import Array, Complex, Method, Static, Value, View, as_real, describe


def get_attribute(builder: Builder, owner: Value, name: str) -> Value:
    if isinstance(owner, Static):
        if hasattr(owner.content, name):
            return capture(builder, getattr(owner.content, name), name)
        close = get_close_matches(name, dir(owner.content), 1)
        raise Refusal(
            f"{describe(owner)} has no `{name}`" + (f". Did you mean `{close[0]}`?" if close else "")
        )
    if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
        item: Value = getattr(owner, name)
        return item
    if isinstance(owner, Array):
        is_field = name in (owner.dtype.names or ()) or (owner.dtype.kind == "c" and name in ("real", "imag"))
        if is_field and not (owner.ndim > 0 and name in _OF_ARRAYS):
            return indexing.get_item(builder, owner, Static(name))
        if name in _OF_ARRAYS:
            return _OF_ARRAYS[name](owner)
        if name in METHODS:
            return Method(f"the method `{name}`", METHODS[name], owner)
    if isinstance(owner, Expr | Complex):
        real, imag = (
            (owner.real, owner.imag) if isinstance(owner, Complex) else (owner, s.constant(0, owner.type))
        )
        if name in ("real", "imag"):
            return real if name == "real" else imag
        if name == "value":  # of a member of an enumeration, which stands for it
            return owner
        if name in _OF_NUMBERS:
            return Method(f"the method `{name}`", _OF_NUMBERS[name], owner)
    raise Refusal(f"{describe(owner)} has no `{name}` in a kernel")


def _strides(array: Array) -> Value:
    def stride(view: View, axis: int) -> Expr:
        outer = map(view.root.stride_of, range(len(view.root.shape)))
        strides = (*outer, *(s.constant(inner.stride) for inner in array.inner_axes))
        return reduce(s.add, map(s.multiply, view.steps[axis], strides), s.ZERO)

    axes = range(array.ndim)
    return tuple(
        indexing.of_present_view(array, [stride(view, axis) for view in array.views]) for axis in axes
    )


def _transposed(array: Array) -> Array:
    return replace(
        array, views=tuple(replace(v, steps=v.steps[::-1], shape=v.shape[::-1]) for v in array.views)
    )


def conjugate(_: Builder, number: Value) -> Value:
    return Complex(number.real, s.negate(number.imag)) if isinstance(number, Complex) else number


def _view(_: Builder, number: Value, type: Value) -> Value:
    real = as_real(number, "view")
    dtype = dtype_named_by(type.content) if isinstance(type, Static) else None
    if dtype is None or dtype not in s.TYPES or not dtype.itemsize == s.DTYPES[real.type].itemsize >= 4:
        raise Refusal("view turns a number of 4 or 8 bytes into another type of the same size")
    return s.node("reinterpret", s.TYPES[dtype], real)


_OF_ARRAYS: dict[str, Callable[[Array], Value]] = {
    "shape": indexing.shape_of,
    "size": size_of,
    "ndim": lambda array: s.constant(array.ndim),
    "dtype": lambda array: Static(array.dtype),
    "itemsize": lambda array: s.constant(array.dtype.itemsize),
    "nbytes": lambda array: s.multiply(size_of(array), s.constant(array.dtype.itemsize)),
    "strides": _strides,
    "T": _transposed,
}
_OF_NUMBERS: dict[str, Callable[..., Value]] = {"conjugate": conjugate, "view": _view}
