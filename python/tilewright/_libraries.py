"""What DLPack leaves to each array library: its current stream, making arrays, and copying them.

The native module calls these methods. No library is imported before one of its arrays is seen, except NumPy.
"""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy

from tilewright import _native

_HOST = -1  # in place of a CUDA device's number
_DLPACK_CUDA_DEVICES = (2, 13)  # device memory and managed memory
_DLPACK_DEFAULT_STREAM = 1

_DTYPE_NAMES = {
    "bool": "bool",
    "bf16": "bfloat16",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_TYPES = {dtype: type_name for type_name, dtype in _DTYPE_NAMES.items()}


def type_of_number(number: Any) -> str:
    """The kernel type of a NumPy scalar or an array of rank 0, or "" if it has none."""
    return _TYPES.get(str(getattr(number, "dtype", "")).rpartition(".")[2], "")


def _is_on_cuda(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES


class Library:
    """Serves any library that has DLPack or the buffer protocol. Subclasses know one better."""

    def current_stream(self, array: Any) -> int | None:
        """The CUDA stream that the caller's work on `array` goes to, if that is known."""
        return None

    def export(self, array: Any, stream: int | None) -> Any:
        """An array or a DLPack capsule for use on `stream`, which this library supplied."""
        return self.hand_over(array, stream)

    def hand_over(self, array: Any, stream: int | None) -> Any:
        """As `export`, for any stream: the work that produces the array is ordered before it."""
        if not _is_on_cuda(array):
            return array
        stream = stream or _DLPACK_DEFAULT_STREAM
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # the library predates versions
            return array.__dlpack__(stream=stream)

    def dense_copy(self, array: Any) -> Any:
        """A row-major, aligned copy in the machine's byte order."""
        view = self._as_numpy(array)
        return view.astype(view.dtype.newbyteorder("="), order="C")

    def copy_back(self, array: Any, copy: Any) -> None:
        self._as_numpy(array)[...] = copy

    def zeros(self, shape: Sequence[int], type_name: str, device: int) -> Any:
        return _native.allocate(shape, type_name, device)

    def window(self, storage: Any, shape: Sequence[int], order: list[int]) -> Any:
        """The array of this shape whose axes lie in `storage` in this order, with any gaps left out."""
        storage = self._indexable(storage)
        elements = storage[(*(slice(shape[axis]) for axis in order), *[0] * (storage.ndim - len(order)))]
        return self._permute(elements, [order.index(axis) for axis in range(len(order))])

    def adopt(self, result: Any, example: Any) -> Any:
        """Turns what `zeros` made, and the kernel has filled, into an array of the same kind as `example`."""
        if hasattr(example, "__array_namespace__"):
            return example.__array_namespace__().from_dlpack(result)
        try:
            return numpy.from_dlpack(result)
        except (BufferError, RuntimeError):  # NumPy has neither device memory nor bf16
            return result

    def _indexable(self, array: Any) -> Any:
        return self._as_numpy(array)

    def _permute(self, array: Any, axes: list[int]) -> Any:
        return array.transpose(axes)

    def _as_numpy(self, array: Any) -> Any:
        if _is_on_cuda(array):
            raise BufferError("a CUDA array of this library has to be contiguous and row-major")
        return numpy.from_dlpack(array) if hasattr(array, "__dlpack__") else numpy.asarray(array)


class _KnownLibrary(Library):
    """Makes its own results."""

    def adopt(self, result: Any, example: Any) -> Any:
        return result

    def _indexable(self, array: Any) -> Any:
        return array


class _NumPy(_KnownLibrary):
    def export(self, array: Any, stream: int | None) -> Any:
        return array

    def zeros(self, shape: Sequence[int], type_name: str, device: int) -> Any:
        if type_name != "bf16":
            return numpy.zeros(shape, _DTYPE_NAMES[type_name])
        try:
            return numpy.zeros(shape, importlib.import_module("ml_dtypes").bfloat16)
        except ImportError:
            raise _native.Error("NumPy holds a bf16 result only after `pip install ml_dtypes`") from None

    def _as_numpy(self, array: Any) -> Any:
        return array


class _Torch(_KnownLibrary):
    def __init__(self) -> None:
        self._torch = sys.modules["torch"]

    def current_stream(self, array: Any) -> int | None:
        return self._torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else None

    def export(self, array: Any, stream: int | None) -> Any:
        # Unlike __dlpack__, this records no event, and so may be captured in a CUDA graph.
        if array.is_neg():
            raise BufferError("it is a lazily negated view; call resolve_neg() first")
        return self._torch.to_dlpack(array)

    def hand_over(self, array: Any, stream: int | None) -> Any:
        return super().hand_over(array.detach(), stream) if array.is_cuda else self.export(array, stream)

    def dense_copy(self, array: Any) -> Any:
        return array.detach().clone(memory_format=self._torch.contiguous_format)

    def copy_back(self, array: Any, copy: Any) -> None:
        array.detach().copy_(copy)

    def zeros(self, shape: Sequence[int], type_name: str, device: int) -> Any:
        dtype = getattr(self._torch, _DTYPE_NAMES[type_name])
        return self._torch.zeros(shape, dtype=dtype, device="cpu" if device == _HOST else f"cuda:{device}")

    def _permute(self, array: Any, axes: list[int]) -> Any:
        return array.permute(axes)


class _CuPy(_KnownLibrary):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def current_stream(self, array: Any) -> int | None:
        with array.device:
            return int(self._cupy.cuda.get_current_stream().ptr)

    def dense_copy(self, array: Any) -> Any:
        return array.copy(order="C")

    def copy_back(self, array: Any, copy: Any) -> None:
        with array.device:
            array[...] = copy

    def zeros(self, shape: Sequence[int], type_name: str, device: int) -> Any:
        with self._cupy.cuda.Device(device):
            return self._cupy.zeros(shape, _DTYPE_NAMES[type_name])


class _Libraries(dict[type, Library]):
    """From the class of an array to its Library. All the classes of one library share one."""

    def __missing__(self, array_class: type) -> Library:
        packages = [base.__module__.partition(".")[0] for base in array_class.__mro__]
        kind = next((_KNOWN[package] for package in packages if package in _KNOWN), Library)
        library = next((known for known in list(self.values()) if type(known) is kind), None) or kind()
        self[array_class] = library
        return library


_KNOWN: dict[str, type[Library]] = {"numpy": _NumPy, "torch": _Torch, "cupy": _CuPy}

LIBRARIES = _Libraries()
