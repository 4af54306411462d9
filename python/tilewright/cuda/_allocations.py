"""Blocks of memory, and copies of bytes between them. The simulator's device memory is the host's."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tilewright.cuda import _native
from tilewright.cuda._devices import is_simulated
from tilewright.cuda._streams import AnyStream, address_of, release_with

Place = Literal["device", "pinned", "mapped", "managed"]


class Allocation:
    def __init__(self, size: int, place: Place) -> None:
        self.size = max(size, 1)
        self.place = place
        if is_simulated():
            self._bytes = np.zeros(self.size, np.uint8)
            self.address = host_address(self._bytes)
        elif place in ("pinned", "mapped"):
            self.address = _native.allocate_pinned(self.size)
            release_with(self, _native.release_pinned, self.address)
        else:
            self.address = (_native.allocate if place == "device" else _native.allocate_managed)(self.size)
            release_with(self, _native.release, self.address)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self.place == "device":
            raise AttributeError("the host cannot read device memory")
        return {"version": 3, "shape": (self.size,), "typestr": "|u1", "data": (self.address, False)}


def host_address(array: np.ndarray[Any, Any]) -> int:
    return int(array.__array_interface__["data"][0])


def is_seen_by_device(array: np.ndarray[Any, Any]) -> bool:
    """Whether it is, or is a view of, a mapped or a managed array."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, Allocation) and owner.place != "pinned"


def reach_of(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> tuple[int, int]:
    """How many bytes lie before an array's first element, and how many it spans."""
    if 0 in shape:
        return 0, 0
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + itemsize


def start_copy(target: int, source: int, size: int, stream: AnyStream) -> None:
    """Either address may be the host's or the device's. Only pinned memory has to outlive the call."""
    address = address_of(stream)
    if is_simulated():
        ctypes.memmove(target, source, size)
    elif size:
        _native.copy(target, source, size, address)
