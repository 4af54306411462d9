"""Numba's names for types, for `tilewright.cuda`: `float32`, `int32[:, ::1]`, `void(float32[:])`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

__all__ = [
    "b1",
    "bool_",
    "boolean",
    "byte",
    "c8",
    "c16",
    "complex64",
    "complex128",
    "double",
    "f2",
    "f4",
    "f8",
    "float16",
    "float32",
    "float64",
    "from_dtype",
    "i1",
    "i2",
    "i4",
    "i8",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "intp",
    "size_t",
    "u1",
    "u2",
    "u4",
    "u8",
    "uint",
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
    record: Any = None  # a structured dtype, if it stands for one

    @property
    def dtype(self) -> Any:
        """With this, NumPy takes the type wherever it takes a dtype."""
        import numpy

        return numpy.dtype(self.name) if self.record is None else self.record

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


def from_dtype(dtype: Any) -> NumberType:
    """Takes a structured dtype too."""
    import numpy

    dtype = numpy.dtype(dtype)
    return NumberType(dtype.name) if dtype.names is None else NumberType(f"Record({dtype})", dtype)


# The short names count bytes, as NumPy's do.
void = NumberType("void")
boolean = bool_ = b1 = NumberType("bool")
int8 = i1 = NumberType("int8")
int16 = i2 = NumberType("int16")
int32 = intc = i4 = NumberType("int32")
int64 = intp = int_ = i8 = NumberType("int64")
uint8 = byte = u1 = NumberType("uint8")
uint16 = u2 = NumberType("uint16")
uint32 = uintc = u4 = NumberType("uint32")
uint64 = uintp = uint = size_t = u8 = NumberType("uint64")
float16 = f2 = NumberType("float16")
float32 = f4 = NumberType("float32")
float64 = double = f8 = NumberType("float64")
complex64 = c8 = NumberType("complex64")
complex128 = c16 = NumberType("complex128")
