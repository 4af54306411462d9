"""Arrays in a device's memory, and copies to and from them."""

from __future__ import annotations

import ctypes
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tilewright._native import Error
from tilewright.cuda import _native
from tilewright.cuda._allocations import Allocation, host_address, reach_of, start_copy
from tilewright.cuda._devices import is_simulated
from tilewright.cuda._kinds import ArrayKind, dense_strides, is_dense, kind_of_array
from tilewright.cuda._streams import AnyStream, address_of, wait_for
from tilewright.cuda._values import DType

HostArray: TypeAlias = np.ndarray[Any, Any]

_KIND_NUMBERS: dict[ArrayKind, int] = defaultdict(itertools.count(1).__next__)


class DeviceNDArray(_native.DeviceArray):
    """Comes from `to_device`, `device_array` or `as_cuda_array`. Slices of it are views."""

    def __init__(
        self,
        shape: Sequence[int],
        strides: Sequence[int],
        dtype: DType,
        address: int,
        owner: object,
        stream: AnyStream = 0,
    ) -> None:
        self._kind = kind_of_array(dtype, address, shape, strides)
        super().__init__(address, shape, strides, _KIND_NUMBERS[self._kind])
        self._shape, self._strides, self._owner = tuple(shape), tuple(strides), owner
        self.stream = stream  # for copies that name none

    @staticmethod
    def allocate(
        shape: Sequence[int], strides: Sequence[int], dtype: DType, stream: AnyStream = 0
    ) -> DeviceNDArray:
        address_of(stream)
        if dtype.hasobject:
            raise TypeError(f"a device cannot hold Python's objects, as an array of {dtype} does")
        before, size = reach_of(shape, strides, dtype.itemsize)
        memory = Allocation(size, "device")
        return DeviceNDArray(shape, strides, dtype, memory.address + before, memory, stream)

    shape = property(operator.attrgetter("_shape"))
    strides = property(operator.attrgetter("_strides"))
    dtype = property(operator.attrgetter("_kind.dtype"))
    itemsize = property(operator.attrgetter("_kind.dtype.itemsize"))
    ndim = property(operator.attrgetter("_kind.ndim"))

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._kind.dtype.itemsize

    @property
    def alloc_size(self) -> int:
        return reach_of(self.shape, self.strides, self.dtype.itemsize)[1]

    @property
    def flags(self) -> dict[str, bool]:
        return {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()}

    def is_c_contiguous(self) -> bool:
        return _is_dense(self, "C")

    def is_f_contiguous(self) -> bool:
        return _is_dense(self, "F")

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._address)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if is_simulated():
            raise AttributeError("the simulator's arrays are not on a GPU")
        return {
            "version": 3,
            "shape": self.shape,
            "strides": None if self.is_c_contiguous() else self.strides,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self._address if self.size else 0, False),
            "stream": address_of(self.stream) or None,
        }

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise Error("an array on the device cannot be read without a copy")
        return np.asarray(self._fetch(self.stream), dtype)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array with no axes has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<DeviceNDArray of {self.dtype}, shape {self.shape}>"

    # Copies.

    def copy_to_host(self, ary: HostArray | np.void | None = None, stream: AnyStream = 0) -> HostArray:
        """With a stream, a pinned array is complete only once that stream is."""
        stream = stream or self.stream
        if ary is None:
            return self._fetch(stream)
        if isinstance(ary, np.void):
            ary = np.asarray(ary)
        if not isinstance(ary, np.ndarray):
            raise TypeError(f"copy_to_host writes to a NumPy array, not to a {type(ary).__name__}")
        _check_alike(ary, self)
        if not ary.flags.writeable:
            raise Error("copy_to_host cannot write to a read-only array")
        if not _lie_alike(ary, self):
            ary[...] = self._fetch(stream).reshape(ary.shape)
            return ary
        start_copy(host_address(ary), self._address, self.nbytes, stream)
        _finish(stream)
        return ary

    def copy_to_device(self, ary: Any, stream: AnyStream = 0) -> None:
        """Copies a host's or a device's array into this one."""
        stream = stream or self.stream
        source = as_array(ary)
        _check_alike(self, source)
        if source.shape != self.shape:
            source = source.squeeze()
            return self.squeeze().copy_to_device(source, stream)
        if isinstance(source, DeviceNDArray):
            self._copy_within_device(source, stream)
        elif self._kind.layout == "A":
            self._copy_within_device(upload(source, stream), stream)
        else:
            source = np.asarray(source, order="C" if self._kind.layout == "C" else "F")
            start_copy(self._address, host_address(source), self.nbytes, stream)
        _finish(stream)

    def _fetch(self, stream: AnyStream) -> HostArray:
        before, size = reach_of(self.shape, self.strides, self.dtype.itemsize)
        if self._kind.layout == "A":
            span = np.empty(size, np.uint8)
            array: HostArray = np.ndarray(self.shape, self.dtype, span, before, self.strides)
        else:
            span = array = np.empty(self.shape, self.dtype, "C" if self._kind.layout == "C" else "F")
        start_copy(host_address(span), self._address - before, size, stream)
        wait_for(stream)
        return array if span is array else array.copy()

    def _copy_within_device(self, source: DeviceNDArray, stream: AnyStream) -> None:
        from tilewright.cuda._strided_copy import copy_strided  # it is a kernel, and those take these arrays

        if source._owner is self._owner:
            staged = DeviceNDArray.allocate(
                self.shape, dense_strides(self.shape, self.dtype.itemsize, "C"), self.dtype
            )
            staged._copy_within_device(source, stream)
            source = staged
        if _lie_alike(self, source):
            start_copy(self._address, source._address, self.nbytes, stream)
        else:
            copy_strided(self, source, stream)

    # Views.

    def _view(
        self, shape: Sequence[int], strides: Sequence[int], offset: int = 0, dtype: DType | None = None
    ) -> DeviceNDArray:
        dtype = self.dtype if dtype is None else dtype
        return DeviceNDArray(shape, strides, dtype, self._address + offset, self._owner, self.stream)

    def _part(self, index: object) -> DeviceNDArray:
        if isinstance(index, str):
            if index not in (self.dtype.names or ()):
                raise Error(f"{self.dtype} has no field `{index}`")
            dtype, offset = self.dtype.fields[index][:2]
            inner = dense_strides(dtype.shape, dtype.base.itemsize, "C")
            return self._view(self.shape + dtype.shape, self.strides + inner, offset, dtype.base)
        indices = list(index) if isinstance(index, tuple) else [index]
        gap = next((place for place, item in enumerate(indices) if item is ...), len(indices))
        del indices[gap : gap + 1]
        if len(indices) > self.ndim:
            raise IndexError(f"an array of {self.ndim} dimensions cannot take {len(indices)} indices")
        indices[gap:gap] = [slice(None)] * (self.ndim - len(indices))
        shape, strides, offset = [], [], 0
        for item, length, stride in zip(indices, self.shape, self.strides, strict=True):
            if isinstance(item, slice):
                chosen = range(length)[item]
                shape.append(len(chosen))
                strides.append(stride * chosen.step)
                offset += stride * chosen.start if chosen else 0
            elif not isinstance(item, int | np.integer):
                raise TypeError(f"an array on the device is indexed by integers and slices, not by {item!r}")
            elif -length <= item < length:
                offset += stride * (int(item) % length)
            else:
                raise IndexError(f"index {item} is outside an axis of length {length}")
        return self._view(shape, strides, offset)

    def __getitem__(self, index: object) -> Any:
        """One number is copied to the host. A record stays, so that its fields can be assigned."""
        part = self._part(index)
        return part if part.ndim or part.dtype.names else part._fetch(self.stream)[()]

    def __setitem__(self, index: object, value: Any) -> None:
        part, source = self._part(index), as_array(value)
        if isinstance(source, np.ndarray):
            source = np.empty(part.shape, part.dtype)
            source[...] = value
        elif source.shape != part.shape:
            ghost = np.broadcast_to(np.empty(source.shape, "V0"), part.shape)
            spare = part.ndim - source.ndim
            kept = (
                stride * (length > 1) for length, stride in zip(source.shape, source.strides, strict=True)
            )
            source = source._view(ghost.shape, (0,) * spare + tuple(kept))
        part.copy_to_device(source)

    def bind(self, stream: AnyStream = 0) -> DeviceNDArray:
        """The same array, whose copies use another stream."""
        return DeviceNDArray(self.shape, self.strides, self.dtype, self._address, self._owner, stream)

    def transpose(self, axes: Sequence[int] | None = None) -> DeviceNDArray:
        order = range(self.ndim)[::-1] if axes is None else axes
        if sorted(order) != list(range(self.ndim)):
            raise Error(f"{axes} is no order of {self.ndim} axes")
        return self._view([self.shape[axis] for axis in order], [self.strides[axis] for axis in order])

    T = property(transpose)

    def reshape(self, *newshape: Any, order: str = "C") -> DeviceNDArray:
        shape = np.empty(self.shape, "V0").reshape(*newshape).shape
        if order == "A":
            order = "F" if self._kind.layout == "F" else "C"
        if order not in ("C", "F") or not _is_dense(self, order):
            raise Error(f"only an array that is contiguous in the order {order!r} is reshaped without a copy")
        return self._view(shape, dense_strides(shape, self.dtype.itemsize, order))

    def ravel(self, order: str = "C") -> DeviceNDArray:
        return self if self.ndim == 1 else self.reshape(-1 if self.size else 0, order=order)

    def squeeze(self) -> DeviceNDArray:
        axes = [axis for axis, length in enumerate(self.shape) if length != 1]
        return self._view([self.shape[axis] for axis in axes], [self.strides[axis] for axis in axes])

    def view(self, dtype: Any) -> DeviceNDArray:
        new, old = np.dtype(dtype), self.dtype
        if new.itemsize == old.itemsize:
            return self._view(self.shape, self.strides, dtype=new)
        if not self.shape or self.strides[-1] != old.itemsize or self.shape[-1] * old.itemsize % new.itemsize:
            raise Error(f"the last axis has to be contiguous, and to divide into elements of {new}")
        length = self.shape[-1] * old.itemsize // new.itemsize
        return self._view((*self.shape[:-1], length), (*self.strides[:-1], new.itemsize), dtype=new)

    def split(self, section: int, stream: AnyStream = 0) -> Iterator[DeviceNDArray]:
        """Views of `section` elements each."""
        return (self[start : start + section].bind(stream) for start in range(0, len(self), section))


def as_array(content: Any) -> DeviceNDArray | HostArray:
    if isinstance(content, DeviceNDArray):
        return content
    interface = getattr(content, "__cuda_array_interface__", None)
    return np.asarray(content) if interface is None else from_cuda_array_interface(interface, content)


def from_cuda_array_interface(desc: dict[str, Any], owner: object = None, sync: bool = True) -> DeviceNDArray:
    """A view of another library's array. With `sync`, it waits for the stream that the array names."""
    if is_simulated():
        raise Error("the simulator cannot read another library's array on a GPU")
    if desc.get("mask") is not None:
        raise Error("an array on the device cannot have a mask")
    has_fields = desc["typestr"][1] == "V" and any(field[0] for field in desc.get("descr", ()))
    dtype = np.lib.format.descr_to_dtype(desc["descr"]) if has_fields else np.dtype(desc["typestr"])
    strides = desc.get("strides") or dense_strides(desc["shape"], dtype.itemsize, "C")
    if sync and desc.get("stream") is not None:
        _native.wait_for_stream(desc["stream"])
    return DeviceNDArray(desc["shape"], strides, dtype, desc["data"][0] or 0, owner)


def allocate_like(array: DeviceNDArray | HostArray, stream: AnyStream) -> DeviceNDArray:
    return DeviceNDArray.allocate(array.shape, packed_strides(array), array.dtype, stream)


def packed_strides(array: DeviceNDArray | HostArray) -> tuple[int, ...]:
    """Column-major only if the array is, apart from any gaps."""
    steps = [abs(stride) for length, stride in zip(array.shape, array.strides, strict=True) if length > 1]
    order = "F" if len(steps) > 1 and all(0 < a < b for a, b in itertools.pairwise(steps)) else "C"
    return dense_strides(array.shape, array.dtype.itemsize, order)


def upload(array: HostArray, stream: AnyStream) -> DeviceNDArray:
    copy = allocate_like(array, stream)
    copy.copy_to_device(array, stream)
    return copy


def _is_dense(array: DeviceNDArray | HostArray, order: str) -> bool:
    return is_dense(array.shape, array.strides, array.dtype.itemsize, order)


def _lie_alike(a: DeviceNDArray | HostArray, b: DeviceNDArray | HostArray) -> bool:
    return any(_is_dense(a, order) and _is_dense(b, order) for order in "CF")


def _check_alike(target: DeviceNDArray | HostArray, source: DeviceNDArray | HostArray) -> None:
    if target.dtype != source.dtype:
        raise TypeError(f"an array of {source.dtype} cannot be copied to one of {target.dtype}")
    if [n for n in target.shape if n != 1] != [n for n in source.shape if n != 1]:
        raise Error(f"an array of shape {source.shape} cannot be copied to one of shape {target.shape}")


def _finish(stream: AnyStream) -> None:
    """A copy with no stream is complete when it returns."""
    if not address_of(stream):
        wait_for(stream)
