"""Random numbers in kernels: the xoroshiro128+ generator, with the same sequences as `numba.cuda.random`.

Each thread has a state of its own, 2**64 numbers on from its neighbour's.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilewright.cuda._device_array import DeviceNDArray, HostArray
from tilewright.cuda._dispatcher import jit
from tilewright.cuda._memory import device_array
from tilewright.cuda._streams import AnyStream
from tilewright.types import float32, float64, uint64

__all__ = [
    "create_xoroshiro128p_states",
    "init_xoroshiro128p_states",
    "xoroshiro128p_dtype",
    "xoroshiro128p_next",
    "xoroshiro128p_normal_float32",
    "xoroshiro128p_normal_float64",
    "xoroshiro128p_uniform_float32",
    "xoroshiro128p_uniform_float64",
]

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)


def _step(s0: Any, s1: Any) -> tuple[Any, Any]:
    """It serves NumPy's arrays and kernels alike."""
    mixed = s0 ^ s1
    return (s0 << 55 | s0 >> 9) ^ mixed ^ mixed << 14, mixed << 36 | mixed >> 28


_step_in_kernel = jit(_step, device=True)


@jit(device=True)
def xoroshiro128p_next(states: Any, index: int) -> Any:
    """64 random bits."""
    state = states[index]
    s0, s1 = state.s0, state.s1
    state.s0, state.s1 = _step_in_kernel(s0, s1)
    return s0 + s1


@jit(device=True)
def xoroshiro128p_uniform_float64(states: Any, index: int) -> Any:
    """In [0, 1)."""
    return float64(xoroshiro128p_next(states, index) >> uint64(11)) * 2.0**-53


@jit(device=True)
def xoroshiro128p_uniform_float32(states: Any, index: int) -> Any:
    """The float64, rounded."""
    return float32(xoroshiro128p_uniform_float64(states, index))


@jit(device=True)
def _normal(states: Any, index: int, type: Any) -> Any:
    """By the method of Box and Muller."""
    radius = math.sqrt(type(-2) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(type(2 * math.pi) * xoroshiro128p_uniform_float32(states, index))


@jit(device=True)
def xoroshiro128p_normal_float32(states: Any, index: int) -> Any:
    return _normal(states, index, float32)


@jit(device=True)
def xoroshiro128p_normal_float64(states: Any, index: int) -> Any:
    return _normal(states, index, float64)


def _advance(jump: HostArray, states: HostArray) -> HostArray:
    """Any number of steps is linear in a state's bits. `jump` holds what they make of each bit alone."""
    of_bytes = np.zeros((16, 1, 2), np.uint64)
    for bit in range(8):
        of_bytes = np.concatenate([of_bytes, of_bytes ^ jump[bit::8, None]], axis=1)
    advanced = np.zeros_like(states)
    for table, column in zip(of_bytes, states.view(np.uint8).T, strict=True):
        advanced ^= table[column]
    return advanced


def _first_state(seed: int) -> HostArray:
    """Both halves are the seed's SplitMix64 hash."""
    bits = (seed + 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return np.full((1, 2), bits ^ bits >> 31, np.uint64)


def init_xoroshiro128p_states(
    states: DeviceNDArray, seed: int, subsequence_start: int = 0, stream: AnyStream = 0
) -> None:
    single_bits = np.packbits(np.eye(128, dtype=np.uint8), axis=1, bitorder="little").view(np.uint64)
    to_neighbour = np.stack(_step(*single_bits.T), axis=1)
    for _ in range(64):
        to_neighbour = _advance(to_neighbour, to_neighbour)
    made, jump, skipped = _first_state(int(seed)), to_neighbour, int(subsequence_start)
    while skipped > 0:
        made = _advance(jump, made) if skipped % 2 else made
        jump, skipped = _advance(jump, jump), skipped // 2
    jump = to_neighbour
    while len(made) < len(states):
        made = np.concatenate([made, _advance(jump, made[: len(states) - len(made)])])
        jump = _advance(jump, jump)
    states.copy_to_device(made[: len(states)].view(xoroshiro128p_dtype)[:, 0], stream)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: AnyStream = 0
) -> DeviceNDArray:
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
