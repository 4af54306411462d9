"""The GPUs of this machine, or the simulator that stands in for one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tilewright._native import Error
from tilewright.cuda import _native

# The number in CUDA's CUdevice_attribute, and what the simulator answers.
_ATTRIBUTES = {
    "MAX_THREADS_PER_BLOCK": (1, 1024),
    "MAX_BLOCK_DIM_X": (2, 1024),
    "MAX_BLOCK_DIM_Y": (3, 1024),
    "MAX_BLOCK_DIM_Z": (4, 64),
    "MAX_GRID_DIM_X": (5, 2**31 - 1),
    "MAX_GRID_DIM_Y": (6, 65535),
    "MAX_GRID_DIM_Z": (7, 65535),
    "MAX_SHARED_MEMORY_PER_BLOCK": (8, 48 << 10),
    "TOTAL_CONSTANT_MEMORY": (9, 64 << 10),
    "WARP_SIZE": (10, 32),
    "MAX_REGISTERS_PER_BLOCK": (12, 64 << 10),
    "CLOCK_RATE": (13, 1_000_000),
    "MULTIPROCESSOR_COUNT": (16, 1),
    "CAN_MAP_HOST_MEMORY": (19, 1),
    "PCI_BUS_ID": (33, 0),
    "PCI_DEVICE_ID": (34, 0),
    "L2_CACHE_SIZE": (38, 0),
    "MAX_THREADS_PER_MULTIPROCESSOR": (39, 2048),
    "MAX_THREADS_PER_MULTI_PROCESSOR": (39, 2048),
    "ASYNC_ENGINE_COUNT": (40, 0),
    "COMPUTE_CAPABILITY_MAJOR": (75, 9),
    "COMPUTE_CAPABILITY_MINOR": (76, 0),
    "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": (81, 228 << 10),
    "MAX_REGISTERS_PER_MULTIPROCESSOR": (82, 64 << 10),
    "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": (97, 227 << 10),
}


@cache
def is_simulated() -> bool:
    """Whether kernels run in the simulator, as they do when there is no GPU."""
    return _native.unavailability() is not None


def is_available() -> bool:
    """Always true, as under Numba's simulator: kernels run with or without a GPU. See `is_simulated`."""
    return True


class MemoryInfo(NamedTuple):
    free: int
    total: int


@dataclass
class Device:
    """In a `with` statement, it is this thread's device."""

    id: int

    def __post_init__(self) -> None:
        self._before: list[int] = []

    @property
    def name(self) -> bytes:
        return b"Tilewright simulator" if is_simulated() else _native.device_name(self.id).encode()

    @property
    def compute_capability(self) -> tuple[int, int]:
        return self.COMPUTE_CAPABILITY_MAJOR, self.COMPUTE_CAPABILITY_MINOR

    def reset(self) -> None:
        """Only waits, as `close` does."""
        with self:
            close()

    def __getattr__(self, name: str) -> int:
        if name not in _ATTRIBUTES:
            raise AttributeError(f"a device has no attribute {name}")
        number, simulated = _ATTRIBUTES[name]
        return simulated if is_simulated() else _native.device_attribute(self.id, number)

    def __enter__(self) -> Device:
        self._before.append(get_current_device().id)
        return select_device(self.id)

    def __exit__(self, *_: object) -> None:
        select_device(self._before.pop())


class _Devices:
    def __len__(self) -> int:
        return 1 if is_simulated() else _native.device_count()

    def __getitem__(self, number: int) -> Device:
        return Device(range(len(self))[number])

    def __iter__(self) -> Iterator[Device]:
        return map(Device, range(len(self)))

    def __repr__(self) -> str:
        return repr(list(self))

    @property
    def current(self) -> Device:
        return get_current_device()


gpus = _Devices()


class Context:
    @property
    def device(self) -> Device:
        return get_current_device()

    def get_memory_info(self) -> MemoryInfo:
        if not is_simulated():
            return MemoryInfo(*_native.memory_info())
        return MemoryInfo(
            *(os.sysconf("SC_PAGE_SIZE") * os.sysconf(f"SC_{pages}_PAGES") for pages in ("AVPHYS", "PHYS"))
        )

    def synchronize(self) -> None:
        synchronize()


def current_context() -> Context:
    return Context()


def list_devices() -> _Devices:
    return gpus


def get_current_device() -> Device:
    return Device(0 if is_simulated() else _native.current_device())


def select_device(device_id: int) -> Device:
    if not 0 <= device_id < len(gpus):
        raise Error(f"there is no device {device_id}: they number from 0 to {len(gpus) - 1}")
    if not is_simulated():
        _native.select_device(device_id)
    return Device(device_id)


def synchronize() -> None:
    """Waits for all the work on this thread's device."""
    if not is_simulated():
        _native.synchronize()


def close() -> None:
    """Only waits. The device's context is shared with other libraries, so it stays open."""
    synchronize()


def detect() -> bool:
    """Prints the devices."""
    for device in gpus:
        print(
            "id {}: {}, compute capability {}.{}".format(
                device.id, device.name.decode(), *device.compute_capability
            )
        )
    return True
