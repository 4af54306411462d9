"""The part of an argument that decides which variant of a kernel serves it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from tilewright.cuda._values import DType, Static

_WIDEST_ACCESS = 8


@dataclass(frozen=True, slots=True)
class ArrayKind:
    dtype: DType
    ndim: int
    layout: str  # "C", "F" or "A", as in a signature
    alignment: int  # of every element

    def __str__(self) -> str:
        dense = {"C": self.ndim - 1, "F": 0}.get(self.layout)
        return f"{self.dtype}[{', '.join('::1' if axis == dense else ':' for axis in range(self.ndim))}]"


@dataclass(frozen=True, slots=True)
class TupleKind:
    python_class: type
    items: tuple[Kind, ...]


# A dtype stands for a number, and a Static for None, a string, a type or a device function.
Kind: TypeAlias = ArrayKind | TupleKind | DType | Static


def dense_strides(shape: Sequence[int], itemsize: int, order: str) -> tuple[int, ...]:
    if order == "F":
        return dense_strides(shape[::-1], itemsize, "C")[::-1]
    return tuple(itemsize * math.prod(max(n, 1) for n in shape[axis + 1 :]) for axis in range(len(shape)))


def is_dense(shape: Sequence[int], strides: Sequence[int], itemsize: int, order: str) -> bool:
    dense = dense_strides(shape, itemsize, order)
    return 0 in shape or all(n == 1 or a == b for n, a, b in zip(shape, strides, dense, strict=True))


def natural_alignment(dtype: DType) -> int:
    """Of the elements of a new array."""
    return math.gcd(_WIDEST_ACCESS, dtype.itemsize)


def kind_of_array(dtype: DType, address: int, shape: Sequence[int], strides: Sequence[int]) -> ArrayKind:
    layout = next((order for order in "CF" if is_dense(shape, strides, dtype.itemsize, order)), "A")
    used_strides = (stride for n, stride in zip(shape, strides, strict=True) if n > 1)
    return ArrayKind(dtype, len(shape), layout, math.gcd(natural_alignment(dtype), address, *used_strides))
