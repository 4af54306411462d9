"""Makes the arrays that views are taken of: arguments, constants, and shared and local arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tilewright.cuda import _ir as ir
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._errors import Refusal
from tilewright.cuda._kinds import ArrayKind, kind_of_array
from tilewright.cuda._values import Array, DType, InnerAxis, Root, View

Part = ir.Source.Part

_LONGEST_AXIS = 1 << 48
# CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
_MOST_BYTES = {"shared": 227 << 10, "local": 512 << 10}


def argument(builder: Builder, name: str, kind: ArrayKind, operand: int) -> Array:
    shape = tuple(
        builder.size(f"{name}_shape{axis}", ir.Source(Part.LENGTH, operand, axis), 0, _LONGEST_AXIS)
        for axis in range(kind.ndim)
    )
    return _global_array(builder, name, kind, operand, "global", shape)


def constant(builder: Builder, name: str, array: np.ndarray[Any, Any] | np.void) -> Array:
    """A copy of a host's array, made now, that each launch passes along with the arguments."""

    def make() -> tuple[Array, object]:
        copy = np.array(array, order="C")
        if array is builder.status:
            builder.status_place = len(builder.constants)
        builder.constants.append(copy)
        kind = kind_of_array(copy.dtype, 0, copy.shape, copy.strides)
        shape = tuple(map(s.constant, copy.shape))
        space = "global" if array is builder.status else "constant"
        # Keeping `array` keeps its id from being used again.
        return _global_array(builder, name, kind, -len(builder.constants), space, shape), array

    return builder.once(id(array), make)[0]


def allocate(builder: Builder, space: str, lengths: tuple[int, ...], dtype: DType) -> Array:
    size = math.prod(lengths) * dtype.itemsize
    if space == "shared" and lengths == (0,):
        return builder.once(("dynamic", dtype), lambda: _dynamic_shared(builder, dtype))
    if min(lengths, default=0) <= 0:
        raise Refusal(f"a {space} array needs lengths of at least 1, not {lengths}")
    if size > _MOST_BYTES[space]:
        raise Refusal(f"a {space} array has at most {_MOST_BYTES[space]} bytes, and this has {size}")
    shape = tuple(map(s.constant, lengths))
    # As in CUDA, all calls of a device function use one shared array.
    site = builder.site[-1] if space == "shared" else builder.site
    return builder.once((site, lengths, dtype), lambda: _own_array(builder, space, shape, dtype))


def _dynamic_shared(builder: Builder, dtype: DType) -> Array:
    if dtype not in s.TYPES:
        raise Refusal(f"dynamic shared memory holds real numbers, not {dtype}")
    source = ir.Source(Part.SHARED_LENGTH, bytes=dtype.itemsize)
    length = builder.size(f"{builder.name_hint}_length", source, 0, _LONGEST_AXIS)
    return _own_array(builder, "shared", (length,), dtype)


def _own_array(builder: Builder, space: str, shape: tuple[ir.Expr, ...], dtype: DType) -> Array:
    def stride_of(axis: int) -> ir.Expr:
        return s.constant(dtype.itemsize * math.prod(length.detail for length in shape[axis + 1 :]))

    def make_buffer(name: str, _: int, type: str, inner: tuple[InnerAxis, ...]) -> ir.Buffer:
        return ir.Buffer(name, type, space, shape + _lengths(inner))

    return _whole(builder, builder.name_hint, dtype, space, shape, make_buffer, stride_of)


def _lengths(axes: tuple[InnerAxis, ...]) -> tuple[ir.Expr, ...]:
    return tuple(s.constant(axis.length) for axis in axes)


def _global_array(
    builder: Builder, name: str, kind: ArrayKind, operand: int, space: str, shape: tuple[ir.Expr, ...]
) -> Array:
    def stride_of(axis: int, unit: int = 1) -> ir.Expr:
        if axis == {"C": kind.ndim - 1, "F": 0}.get(kind.layout):
            return s.constant(kind.dtype.itemsize // unit)
        source = ir.Source(Part.STRIDE, operand, axis, unit)
        return builder.size(f"{name}_stride{axis}", source, -_LONGEST_AXIS, _LONGEST_AXIS)

    def make_buffer(buffer_name: str, offset: int, type: str, inner: tuple[InnerAxis, ...]) -> ir.Buffer:
        size = s.DTYPES[type].itemsize
        if math.gcd(offset, kind.alignment, *(axis.stride for axis in inner)) % size:
            remedy = ". Make its dtype with align=True" if kind.dtype.names else ""
            raise Refusal(
                f"the elements of `{buffer_name}` do not all lie at multiples of their {size} bytes{remedy}"
            )
        strides: tuple[ir.Expr, ...] = ()
        if kind.layout != "C" or size != kind.dtype.itemsize:
            strides += tuple(stride_of(axis, size) for axis in range(kind.ndim))
            strides += tuple(s.constant(axis.stride // size) for axis in inner)
        source = ir.Source(Part.ADDRESS, operand, bytes=offset)
        return ir.Buffer(buffer_name, type, "global", shape + _lengths(inner), strides, source)

    return _whole(builder, name, kind.dtype, space, shape, make_buffer, stride_of)


def _whole(
    builder: Builder,
    name: str,
    dtype: DType,
    space: str,
    shape: tuple[ir.Expr, ...],
    make_buffer: Callable[[str, int, str, tuple[InnerAxis, ...]], ir.Buffer],
    stride_of: Callable[[int], ir.Expr],
) -> Array:
    name = builder.fresh(name)

    @cache
    def buffer_of(offset: int, type: str, field: str, inner: tuple[InnerAxis, ...]) -> ir.Buffer:
        builder.kernel.buffers.append(make_buffer(name + field, offset, type, inner))
        return builder.kernel.buffers[-1]

    builder.roots += 1
    root = Root(name, builder.roots, space, shape, buffer_of, stride_of)
    axes = range(len(shape))
    steps = tuple(tuple(s.ONE if other == axis else s.ZERO for other in axes) for axis in axes)
    return Array(dtype, (View(root, (s.ZERO,) * len(shape), steps, shape),), s.constant(root.number))
