"""Copies between arrays on the device that do not lie alike."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilewright.cuda._allocations import reach_of
from tilewright.cuda._device_array import DeviceNDArray
from tilewright.cuda._dispatcher import jit
from tilewright.cuda._intrinsics import grid
from tilewright.cuda._streams import AnyStream


@jit
def copy_words(
    target: Any, source: Any, to: int, start: int, count: int, axes: tuple[tuple[int, int, int], ...]
) -> None:
    rest = grid(1)
    if rest < count:
        for length, target_stride, source_stride in axes:
            to += rest % length * target_stride
            start += rest % length * source_stride
            rest //= length
        target[to] = source[start]


def copy_strided(target: DeviceNDArray, source: DeviceNDArray, stream: AnyStream) -> None:
    """They have one shape and dtype, and do not overlap."""
    itemsize = target.dtype.itemsize
    word = math.gcd(target._kind.alignment, source._kind.alignment)

    def words_of(array: DeviceNDArray) -> tuple[DeviceNDArray, int]:
        before, size = reach_of(array.shape, array.strides, itemsize)
        return array._view([size // word], [word], -before, np.dtype(f"u{word}")), before // word

    (target_words, to), (source_words, start) = words_of(target), words_of(source)
    axes = [
        (n, a // word, b // word)
        for n, a, b in zip(target.shape, target.strides, source.strides, strict=True)
    ]
    innermost_first = ((itemsize // word, 1, 1), *reversed(axes))
    count = target.nbytes // word
    copy_words.forall(count, stream=stream)(target_words, source_words, to, start, count, innermost_first)
