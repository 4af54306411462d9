"""The functions that make arrays: on the device, pinned, mapped and managed."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import numpy as np

from tilewright._native import Error
from tilewright.cuda import _native
from tilewright.cuda._allocations import Allocation, Place, host_address, reach_of
from tilewright.cuda._capture import dtype_named_by
from tilewright.cuda._device_array import (
    DeviceNDArray,
    HostArray,
    allocate_like,
    as_array,
    from_cuda_array_interface,
    packed_strides,
    upload,
)
from tilewright.cuda._devices import is_simulated
from tilewright.cuda._kinds import dense_strides
from tilewright.cuda._streams import AnyStream
from tilewright.cuda._values import DType

Shape: TypeAlias = int | Sequence[int]


def to_device(
    obj: Any, stream: AnyStream = 0, copy: bool = True, to: DeviceNDArray | None = None
) -> DeviceNDArray:
    """Copies an array to new memory, or into `to`. With `copy=False` it only allocates."""
    if to is not None:
        if not isinstance(to, DeviceNDArray):
            raise TypeError(f"`to` is an array on the device, not a {type(to).__name__}")
        if copy:
            to.copy_to_device(obj, stream)
        return to
    array = as_array(obj)
    if isinstance(array, DeviceNDArray):
        return array
    return upload(array, stream) if copy else allocate_like(array, stream)


def device_array(
    shape: Shape,
    dtype: Any = np.float64,
    strides: Shape | None = None,
    order: str = "C",
    stream: AnyStream = 0,
) -> DeviceNDArray:
    """Uninitialised, as `numpy.empty` is."""
    return DeviceNDArray.allocate(*_layout(shape, dtype, strides, order), stream)


def device_array_like(ary: Any, stream: AnyStream = 0) -> DeviceNDArray:
    return allocate_like(as_array(ary), stream)


def pinned_array(
    shape: Shape, dtype: Any = np.float64, strides: Shape | None = None, order: str = "C"
) -> HostArray:
    """A NumPy array that a stream copies to and from while the host goes on."""
    return _host_array("pinned", *_layout(shape, dtype, strides, order))


def pinned_array_like(ary: Any) -> HostArray:
    return _host_array("pinned", ary.shape, packed_strides(ary), ary.dtype)


def mapped_array(
    shape: Shape,
    dtype: Any = np.float64,
    strides: Shape | None = None,
    order: str = "C",
    stream: AnyStream = 0,
    portable: bool = False,
    wc: bool = False,
) -> HostArray:
    """A pinned array that kernels use where it is. Synchronise before reading what they wrote."""
    return _host_array("mapped", *_layout(shape, dtype, strides, order))


def mapped_array_like(ary: Any, stream: AnyStream = 0, portable: bool = False, wc: bool = False) -> HostArray:
    return _host_array("mapped", ary.shape, packed_strides(ary), ary.dtype)


def managed_array(
    shape: Shape,
    dtype: Any = np.float64,
    strides: Shape | None = None,
    order: str = "C",
    stream: AnyStream = 0,
    attach_global: bool = True,
) -> HostArray:
    """A NumPy array that the driver moves to whoever uses it. Synchronise before reading results."""
    return _host_array("managed", *_layout(shape, dtype, strides, order))


@contextmanager
def pinned(*arylist: HostArray) -> Iterator[None]:
    """Pins NumPy arrays for a while."""
    with ExitStack() as pins:
        for array in arylist:
            before, size = reach_of(array.shape, array.strides, array.itemsize)
            if size and not is_simulated():
                _native.pin(host_address(array) - before, size)
                pins.callback(_native.unpin, host_address(array) - before)
        yield


def is_cuda_array(obj: object) -> bool:
    return isinstance(obj, DeviceNDArray) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """A view of another library's array on the GPU."""
    if not is_cuda_array(obj):
        raise TypeError(f"a {type(obj).__name__} has no __cuda_array_interface__")
    return (
        obj
        if isinstance(obj, DeviceNDArray)
        else from_cuda_array_interface(obj.__cuda_array_interface__, obj, sync)
    )


def _integers(given: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, given if np.iterable(given) else [given]))


def _layout(
    shape: Shape, dtype: Any, strides: Shape | None, order: str
) -> tuple[tuple[int, ...], tuple[int, ...], DType]:
    lengths, named = _integers(shape), dtype_named_by(dtype)
    element = np.dtype(dtype) if named is None else named
    if min(lengths, default=0) < 0:
        raise Error(f"the shape {lengths} has a negative length")
    if order not in ("C", "F"):
        raise Error(f"the order is 'C' or 'F', not {order!r}")
    steps = dense_strides(lengths, element.itemsize, order) if strides is None else _integers(strides)
    if len(steps) != len(lengths):
        raise Error(f"the shape {lengths} needs {len(lengths)} strides, not {steps}")
    if reach_of(lengths, steps, element.itemsize)[1] >= 2**63:
        raise Error(f"no memory holds an array of {element} of shape {lengths}")
    return lengths, steps, element


def _host_array(place: Place, shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType) -> HostArray:
    if dtype.hasobject:
        raise TypeError(f"a {place} array cannot hold Python's objects, as {dtype} does")
    before, size = reach_of(shape, strides, dtype.itemsize)
    return np.ndarray(shape, dtype, np.asarray(Allocation(size, place)), before, strides)
