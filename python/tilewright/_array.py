"""Arrays that DLPack does not describe: our own, and those that have only __cuda_array_interface__."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from tilewright import _native
from tilewright._names import DTYPE_NAMES, bytes_of, type_name_of

HOST = -1  # in place of a CUDA device's number
_DLPACK_CPU, _DLPACK_CUDA = 1, 2


class Description(NamedTuple):
    """As the native module reads it."""

    address: int
    type_name: str
    shape: Sequence[int]
    strides: Sequence[int]  # in bytes
    device: int | None  # None for the CUDA device that holds the address
    stream: int | None
    is_read_only: bool


def dense_strides(shape: Sequence[int], type_name: str) -> tuple[int, ...]:
    steps = itertools.accumulate(reversed(shape), operator.mul, initial=bytes_of(type_name))
    return tuple(steps)[: len(shape)][::-1]


def describe_cuda_array(array: Any, interface: dict[str, Any]) -> Description:
    """Reads an array's __cuda_array_interface__."""
    if interface.get("mask") is not None:
        raise BufferError("it has a mask")
    dtype = numpy.dtype(interface["typestr"])
    # The interface has no spelling for bf16 but "two bytes".
    named = getattr(array, "dtype", dtype) if dtype == numpy.dtype("V2") else dtype
    type_name = type_name_of(named)
    if not type_name:
        raise BufferError(f"it has type {named}, which kernels do not have")
    shape = [operator.index(length) for length in interface["shape"]]
    strides = [operator.index(step) for step in interface.get("strides") or dense_strides(shape, type_name)]
    if len(strides) != len(shape) or min(shape, default=0) < 0:
        raise BufferError(f"it claims the shape {shape} with the strides {strides}")
    address, is_read_only = interface["data"]
    stream = interface.get("stream")
    stream = None if stream is None else int(stream)
    return Description(int(address or 0), type_name, shape, strides, None, stream, bool(is_read_only))


class Array:
    """A result for a library that cannot make its own. Others take it through DLPack or CUDA's interface."""

    def __init__(
        self,
        storage: _native.Storage,
        type_name: str,
        shape: Sequence[int],
        strides: Sequence[int],
        device: int,
    ) -> None:
        self._storage = storage
        self._type_name = type_name
        self._device = device
        self.shape = tuple(shape)
        self.strides = tuple(strides)

    @staticmethod
    def zeros(shape: Sequence[int], type_name: str, device: int) -> "Array":
        storage = _native.Storage.allocate(shape, type_name, device)
        return Array(storage, type_name, shape, dense_strides(shape, type_name), device)

    def restrided(self, shape: Sequence[int], strides: Sequence[int]) -> "Array":
        return Array(self._storage, self._type_name, shape, strides, self._device)

    def describe(self) -> Description:
        address = self._storage.address
        return Description(address, self._type_name, self.shape, self.strides, self._device, None, False)

    @property
    def dtype(self) -> str:
        return DTYPE_NAMES[self._type_name]

    def __dlpack__(self, **options: Any) -> Any:
        exported = self._storage.export(self._type_name, self.shape, self.strides, self._device)
        return exported.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_DLPACK_CPU, 0) if self._device == HOST else (_DLPACK_CUDA, self._device)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._device == HOST:
            raise AttributeError("the array is on the CPU")
        return {
            "version": 3,
            "typestr": "<V2" if self._type_name == "bf16" else numpy.dtype(self.dtype).str,
            "shape": self.shape,
            "strides": self.strides,
            "data": (self._storage.address if all(self.shape) else 0, False),
            "stream": None,
        }

    def __repr__(self) -> str:
        place = "the CPU" if self._device == HOST else f"CUDA device {self._device}"
        return f"<tilewright array {self._type_name}{list(self.shape)} on {place}>"
