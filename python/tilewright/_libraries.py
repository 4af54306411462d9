"""What the native module leaves to each array library: making arrays and copying them.

No library is imported before one of its arrays is seen, except NumPy.
"""

import functools
import importlib
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy

from tilewright import _native
from tilewright._array import HOST, Array, describe_cuda_array
from tilewright._names import DTYPE_NAMES, type_name_of

_DLPACK_CUDA_DEVICES = (2, 13)  # device memory and managed memory
_DLPACK_DEFAULT_STREAM = 1


def type_of_number(number: Any) -> str:
    """The kernel type of a NumPy scalar or an array of rank 0, or "" if it has none."""
    return type_name_of(getattr(number, "dtype", ""))


def type_of_dtype(dtype: numpy.dtype[Any]) -> str:
    """The kernel type whose elements are stored as this NumPy dtype's are, or "" if there is none."""
    return type_name_of(dtype.name) if dtype.isnative else ""


def _is_on_cuda(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES


def _as_numpy(array: Any) -> Any:
    is_foreign = hasattr(array, "__dlpack__") and not isinstance(array, numpy.ndarray)
    return numpy.from_dlpack(array) if is_foreign else numpy.asarray(array)


class Library:
    """Serves any library with DLPack, __cuda_array_interface__ or buffers. Subclasses know one better."""

    name = "unknown"

    def export(self, array: Any, stream: int) -> Any:
        """The array, a DLPack capsule or a Description. A capsule's data are ready for work in `stream`."""
        if isinstance(array, Array):
            return array.describe()
        if not hasattr(array, "__dlpack__"):
            interface = getattr(array, "__cuda_array_interface__", None)
            return array if interface is None else describe_cuda_array(array, interface)
        if not _is_on_cuda(array):
            return array
        stream = stream or _DLPACK_DEFAULT_STREAM
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # the library predates versions
            return array.__dlpack__(stream=stream)

    def dense_copy(self, array: Any) -> Any:
        """A row-major, aligned copy in the machine's byte order."""
        if _is_on_cuda(array):
            return array  # only its type can be at fault, which no copy mends
        view = _as_numpy(array)
        return view.astype(view.dtype.newbyteorder("="), order="C")

    def assign(self, array: Any, values: Any) -> None:
        # What `__array__` gives may be a copy.
        (_as_numpy(array) if hasattr(array, "__dlpack__") else array)[...] = _as_numpy(values)

    def make(self, shape: Sequence[int], type_name: str, device: int, is_zeroed: bool) -> Any:
        return Array.zeros(shape, type_name, device)

    def window(self, storage: Any, shape: Sequence[int], order: list[int]) -> Any:
        """The array of this shape whose axes lie in `storage` in this order, with any gaps left out."""
        return storage.restrided(shape, [storage.strides[order.index(axis)] for axis in range(len(order))])

    def adopt(self, result: Any, example: Any) -> Any:
        """What a call returns for an array that it wrote. One of our own becomes of `example`'s kind."""
        if not isinstance(result, Array):
            return result
        if hasattr(example, "__array_namespace__"):
            return example.__array_namespace__().from_dlpack(result)
        if _is_on_cuda(result) or result.dtype == "bfloat16":
            return result
        return numpy.from_dlpack(result)


class _Jax(Library):
    def adopt(self, result: Any, example: Any) -> Any:
        # A new object, since one that was given may remember its old values on the host.
        return sys.modules["jax"].numpy.from_dlpack(result)


class _KnownLibrary(Library):
    """Makes and copies its own arrays."""

    def window(self, storage: Any, shape: Sequence[int], order: list[int]) -> Any:
        elements = storage[(*(slice(shape[axis]) for axis in order), *[0] * (storage.ndim - len(order)))]
        return self._permute(elements, [order.index(axis) for axis in range(len(order))])

    def _permute(self, array: Any, axes: list[int]) -> Any:
        return array.transpose(axes)


@functools.cache
def _numpy_dtype(type_name: str) -> Any:
    if type_name != "bf16":
        return numpy.dtype(DTYPE_NAMES[type_name])
    try:
        return numpy.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise _native.Error("NumPy and CuPy hold a bf16 result only after `pip install ml_dtypes`") from None


class _NumPy(_KnownLibrary):
    name = "numpy"

    def make(self, shape: Sequence[int], type_name: str, device: int, is_zeroed: bool) -> Any:
        return (numpy.zeros if is_zeroed else numpy.empty)(shape, _numpy_dtype(type_name))


class _Torch(_KnownLibrary):
    name = "torch"

    def __init__(self) -> None:
        self._torch = sys.modules["torch"]

    def refuse_negated_view(self) -> NoReturn:
        raise BufferError("it is a lazily negated view; call resolve_neg() first")

    def export(self, array: Any, stream: int) -> Any:
        """For versions without DLPack's C exchange API, as is `current_stream`."""
        if array.is_neg():
            self.refuse_negated_view()
        # Unlike __dlpack__, this records no event, and so may be captured in a CUDA graph.
        return self._torch.to_dlpack(array)

    def current_stream(self, device: int) -> int:
        return int(self._torch.cuda.current_stream(device).cuda_stream)

    def dense_copy(self, array: Any) -> Any:
        return array.detach().clone(memory_format=self._torch.contiguous_format)

    def assign(self, array: Any, values: Any) -> None:
        array.detach().copy_(values.detach())

    def make(self, shape: Sequence[int], type_name: str, device: int, is_zeroed: bool) -> Any:
        return (self._torch.zeros if is_zeroed else self._torch.empty)(
            size=shape,  # by position, it takes twice as long
            dtype=getattr(self._torch, DTYPE_NAMES[type_name]),
            device="cpu" if device == HOST else f"cuda:{device}",
        )

    def _permute(self, array: Any, axes: list[int]) -> Any:
        return array.permute(axes)


class _CuPy(_KnownLibrary):
    name = "cupy"

    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        self.stream_of_device = self._cupy.cuda.get_current_stream

    def dense_copy(self, array: Any) -> Any:
        with array.device:
            return array.copy(order="C")

    def assign(self, array: Any, values: Any) -> None:
        with array.device:
            array[...] = values

    def make(self, shape: Sequence[int], type_name: str, device: int, is_zeroed: bool) -> Any:
        with self._cupy.cuda.Device(device):
            return (self._cupy.zeros if is_zeroed else self._cupy.empty)(shape, _numpy_dtype(type_name))


def library_for(array_class: type) -> Library:
    """All the classes of one library share one."""
    if _is_subclass(array_class, "numpy.ma", "MaskedArray"):
        raise BufferError(
            "it has a mask, which a kernel would ignore; pass its `filled(value)` or its `data`"
        )
    for module, base, kind in (
        ("numpy", "ndarray", _NumPy),
        ("torch", "Tensor", _Torch),
        ("cupy", "ndarray", _CuPy),
    ):
        # CuPy for AMD's GPUs is left to DLPack, which tells them from NVIDIA's.
        if _is_subclass(array_class, module, base) and not _is_for_hip(module):
            return _instance_of(kind)
    return _instance_of(_Jax if array_class.__module__.startswith("jaxlib") else Library)


def _is_subclass(array_class: type, module: str, base: str) -> bool:
    return issubclass(array_class, getattr(sys.modules.get(module), base, ()))


def _is_for_hip(module: str) -> bool:
    return module == "cupy" and bool(sys.modules["cupy"].cuda.runtime.is_hip)


@functools.cache
def _instance_of(kind: type[Library]) -> Library:
    return kind()
