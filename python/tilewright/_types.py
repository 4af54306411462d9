"""Numba's names for types, for `tilewright.cuda`: `float32`, `int32[:, ::1]`, `void(float32[:])`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

__all__ = [
    "bool_",
    "boolean",
    "complex64",
    "complex128",
    "double",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "intp",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintc",
    "uintp",
    "void",
]


@dataclass(frozen=True)
class NumberType:
    """It converts a number, makes a signature of types, and with a subscript is an array's type."""

    name: str

    @property
    def dtype(self) -> Any:
        """With this, NumPy takes the type wherever it takes a dtype."""
        import numpy

        return numpy.dtype(self.name)

    def __call__(self, *arguments: Any) -> Any:
        if all(isinstance(argument, NumberType | ArrayType) for argument in arguments):
            return Signature(arguments, None if self is void else self)
        return self.dtype.type(*arguments)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> ArrayType:
        axes = axes if isinstance(axes, tuple) else (axes,)
        if not all(isinstance(axis, slice) for axis in axes):
            raise TypeError(f"an array's type is written like {self}[:] or {self}[:, ::1]")
        layout = "C" if axes[-1].step == 1 else "F" if axes[0].step == 1 else "A"
        return ArrayType(self, len(axes), layout)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ArrayType:
    element: NumberType
    ndim: int
    layout: str  # "C" for row-major, "F" for column-major, "A" for any strides

    def __repr__(self) -> str:
        dense = {"C": self.ndim - 1, "F": 0}.get(self.layout)
        return f"{self.element}[{', '.join('::1' if axis == dense else ':' for axis in range(self.ndim))}]"


@dataclass(frozen=True)
class Signature:
    args: tuple[NumberType | ArrayType, ...]
    return_type: NumberType | None = None

    def __repr__(self) -> str:
        return f"{self.return_type or void}({', '.join(map(str, self.args))})"


void = NumberType("void")
boolean = bool_ = NumberType("bool")
int8 = NumberType("int8")
int16 = NumberType("int16")
int32 = intc = NumberType("int32")
int64 = intp = int_ = NumberType("int64")
uint8 = NumberType("uint8")
uint16 = NumberType("uint16")
uint32 = uintc = NumberType("uint32")
uint64 = uintp = NumberType("uint64")
float16 = NumberType("float16")
float32 = NumberType("float32")
float64 = double = NumberType("float64")
complex64 = NumberType("complex64")
complex128 = NumberType("complex128")
