"""Brings the arguments of a launch to the device, and the results back."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tilewright._native import Error
from tilewright.cuda import _native
from tilewright.cuda import _scalars as s
from tilewright.cuda._allocations import host_address, is_seen_by_device
from tilewright.cuda._capture import as_numpy_number, dtype_named_by
from tilewright.cuda._device_array import (
    DeviceNDArray,
    HostArray,
    allocate_like,
    from_cuda_array_interface,
    upload,
)
from tilewright.cuda._errors import Refusal
from tilewright.cuda._kinds import Kind, TupleKind
from tilewright.cuda._streams import AnyStream, wait_for
from tilewright.cuda._values import Static

for _code in "?bBhHiIlLqQefd":
    _native.add_number_type(np.dtype(_code).type, s.stored(s.TYPES[np.dtype(_code)]))


@dataclass
class InOut:
    """A NumPy argument. This is what a plain one means: copied in, and back if the kernel writes it."""

    value: Any
    goes_in: ClassVar[bool] = True
    comes_back: ClassVar[bool] = True


class In(InOut):
    """A NumPy argument that is never copied back."""

    comes_back = False


class Out(InOut):
    """A NumPy argument that is not copied in."""

    goes_in = False


class Arguments:
    """Of one launch."""

    def __init__(self, given: dict[str, object], stream: AnyStream) -> None:
        self._stream = stream
        self._copies: dict[object, DeviceNDArray] = {}
        self._originals: dict[int, tuple[str, HostArray]] = {}  # by the id of the copy
        self._prepared = [self._prepare(name, argument) for name, argument in given.items()]
        self.kinds = tuple(map(_kind_of, self._prepared))

    def operands(self, kinds: tuple[Kind, ...]) -> tuple[object, ...]:
        """For a variant of these kinds, which a signature may have chosen."""
        return tuple(_flatten(tuple(self._prepared), TupleKind(tuple, kinds)))

    def check_writable(self, written: list[object]) -> None:
        for name, original in filter(None, map(self._originals.get, map(id, written))):
            if not original.flags.writeable:
                raise Error(f"`{name}` is read-only, but the kernel writes it")

    def copy_back(self, written: list[object]) -> None:
        for copy in self._copies.values():
            if id(copy) in self._originals and any(copy is operand for operand in written):
                copy.copy_to_host(self._originals[id(copy)][1], self._stream)
                wait_for(self._stream)

    def _prepare(self, name: str, argument: Any) -> object:
        hint = argument if isinstance(argument, InOut) else InOut(argument)
        argument = hint.value.value if isinstance(hint.value, enum.Enum) else hint.value
        if isinstance(argument, DeviceNDArray):
            return argument
        if isinstance(argument, np.ndarray | np.void):
            return self._bring(name, np.asarray(argument), hint)
        if isinstance(argument, tuple):
            return tuple.__new__(
                type(argument), (self._prepare(f"{name}[{i}]", x) for i, x in enumerate(argument))
            )
        if isinstance(argument, int | float | complex | np.number | np.bool_):
            try:
                return as_numpy_number(argument)
            except Refusal as refusal:
                raise Error(f"`{name}`: {refusal}") from None
        is_type = (callable(argument) or isinstance(argument, np.dtype)) and dtype_named_by(
            argument
        ) is not None
        if is_type or isinstance(argument, str | None) or hasattr(argument, "py_func"):
            return Static(argument)
        if (interface := getattr(argument, "__cuda_array_interface__", None)) is not None:
            _native.add_array_type(type(argument))
            return from_cuda_array_interface(interface, argument)
        raise TypeError(
            f"`{name}` is a {type(argument).__name__}. A kernel takes arrays, numbers and tuples of them"
        )

    def _bring(self, name: str, array: HostArray, hint: InOut) -> DeviceNDArray:
        if is_seen_by_device(array):
            return DeviceNDArray(array.shape, array.strides, array.dtype, host_address(array), array)
        # An array that is passed twice is one array on the device too.
        key = (host_address(array), array.shape, array.strides, array.dtype)
        if key not in self._copies:
            self._copies[key] = (upload if hint.goes_in else allocate_like)(array, self._stream)
        if hint.comes_back:
            self._originals[id(self._copies[key])] = (name, array)
        return self._copies[key]


def _kind_of(prepared: Any) -> Kind:
    if isinstance(prepared, tuple):
        return TupleKind(type(prepared), tuple(map(_kind_of, prepared)))
    if isinstance(prepared, DeviceNDArray):
        return prepared._kind
    return prepared if isinstance(prepared, Static) else np.dtype(prepared.dtype)


def _flatten(prepared: Any, kind: Kind) -> Iterator[object]:
    if isinstance(kind, TupleKind):
        for item, item_kind in zip(prepared, kind.items, strict=True):
            yield from _flatten(item, item_kind)
    elif isinstance(kind, np.dtype) and kind.kind == "c":
        yield from (prepared.real, prepared.imag)
    elif not isinstance(kind, Static):
        yield prepared
