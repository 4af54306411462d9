"""What a Python expression stands for while a kernel is translated.

Only an Expr exists when the kernel runs. The rest are ways to group Exprs, which are then their *leaves*, or
things that the translation uses up: modules, functions, types and text.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from tilewright.cuda import _scalars as s
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Buffer, Expr

DType: TypeAlias = np.dtype[Any]


@dataclass(frozen=True, slots=True)
class Complex:
    real: Expr
    imag: Expr


@dataclass(frozen=True, slots=True)
class InnerAxis:
    """Of a field that is itself an array."""

    length: int
    stride: int  # in bytes


@dataclass(eq=False, slots=True)
class Root:
    """An argument, or a shared, local or constant array."""

    name: str
    number: int
    space: str  # "global", "constant", "shared" or "local"
    shape: tuple[Expr, ...]
    # The IR has no records or complex numbers, so each field is a buffer: by offset, type, name and axes.
    buffer_of: Callable[[int, str, str, tuple[InnerAxis, ...]], Buffer]
    stride_of: Callable[[int], Expr]  # an axis, in bytes


@dataclass(frozen=True, slots=True)
class View:
    """Element `i` is the root's at `starts + sum(i[axis] * steps[axis])`. Each step has the root's rank."""

    root: Root
    starts: tuple[Expr, ...]
    steps: tuple[tuple[Expr, ...], ...]
    shape: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Array:
    """A view of one of several roots, as after `a = b if even else c`. With no axes, it may be a record."""

    dtype: DType
    views: tuple[View, ...]
    selector: Expr  # the number of the present root
    offset: int = 0  # of this field in the roots' elements
    field: str = ""  # and how reports name it: ".x.real"
    inner_axes: tuple[InnerAxis, ...] = ()  # in the views, they count as further axes of the roots

    @property
    def ndim(self) -> int:
        return len(self.views[0].shape)


@dataclass(frozen=True, slots=True)
class Static:
    content: Any


@dataclass(frozen=True, slots=True)
class Transient:
    """Something that has to be used where it is made, unless it is a Range."""

    name: str


@dataclass(frozen=True, slots=True)
class Range(Transient):
    start: Expr
    stop: Expr
    step: Expr
    type: str = s.INT  # of its items


@dataclass(frozen=True, slots=True)
class Items(Transient):
    """Any other iterable."""

    count: Expr
    item: Callable[[Expr], Value] = field(compare=False)


@dataclass(frozen=True, slots=True)
class Method(Transient):
    function: Callable[..., Value]  # takes a Builder, the receiver and the arguments
    receiver: Value


@dataclass(frozen=True, slots=True)
class Slice(Transient):
    start: Expr | None = None
    stop: Expr | None = None
    step: Expr | None = None


Number: TypeAlias = Expr | Complex
Value: TypeAlias = Expr | Complex | Array | Static | Transient | tuple["Value", ...]
Path: TypeAlias = tuple[str, ...]

NONE = Static(None)


def describe(value: Value) -> str:
    if isinstance(value, Expr | Complex):
        return str(dtype_of(value))
    if isinstance(value, Array):
        if value.dtype.names is not None and value.ndim == 0:
            return "a record"
        return f"a {value.ndim}-dimensional array of {value.dtype}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if isinstance(value, Transient):
        return value.name
    name = getattr(value.content, "__name__", None)
    return "None" if value == NONE else f"`{name}`" if name else f"a {type(value.content).__name__}"


def dtype_of(number: Number) -> DType:
    if isinstance(number, Expr):
        return s.DTYPES[number.type]
    return np.dtype(np.complex64 if number.real.type == "f32" else np.complex128)


def is_number_type(dtype: DType) -> bool:
    return dtype in s.TYPES or dtype in (np.complex64, np.complex128)


def as_number(value: Value, user: str) -> Number:
    if not isinstance(value, Expr | Complex):
        hint = ". Work on one element at a time" if isinstance(value, Array) else ""
        raise Refusal(f"{user} takes a number, not {describe(value)}{hint}")
    return value


def as_real(value: Value, user: str) -> Expr:
    number = as_number(value, user)
    if isinstance(number, Complex):
        raise Refusal(f"{user} takes a real number, not {describe(value)}")
    return number


def as_integer(value: Value, user: str, type: str = s.INT) -> Expr:
    if not isinstance(value, Expr) or not value.is_whole:
        hint = ". Convert it with int(), or divide with //" if isinstance(value, Expr) else ""
        raise Refusal(f"{user} must be an integer, not {describe(value)}{hint}")
    return s.cast(value, type)


def as_known_integer(value: Value, user: str) -> int:
    integer = as_integer(value, user)
    if not s.is_constant(integer):
        raise Refusal(f"{user} must be a constant, which is known when the kernel is compiled")
    return int(integer.detail)


def as_array(value: Value, user: str) -> Array:
    if not isinstance(value, Array):
        raise Refusal(f"{user} takes an array, not {describe(value)}")
    return value


def convert(value: Value, dtype: DType) -> Number:
    if dtype.kind != "c":
        return s.cast(value if isinstance(value, Expr) else as_real(value, str(dtype)), s.TYPES[dtype])
    number = value if isinstance(value, Expr | Complex) else as_number(value, str(dtype))
    part = "f32" if dtype == np.complex64 else "f64"
    real, imag = (number.real, number.imag) if isinstance(number, Complex) else (number, s.ZERO)
    return Complex(s.cast(real, part), s.cast(imag, part))


def tuple_like(model: tuple[Any, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    """Keeps the class of a named tuple."""
    return tuple(items) if type(model) is tuple else tuple.__new__(type(model), items)


def blend(a: Value, b: Value, leaf: Callable[[Path, Expr, Expr], Expr], path: Path = ()) -> Value:
    """Unifies the types of two values, and makes one of that type from each pair of leaves."""

    def each(first: tuple[Expr, ...], second: tuple[Expr, ...], *part: str) -> tuple[Expr, ...]:
        return tuple(
            leaf((*path, *part, str(i)), x, y) for i, (x, y) in enumerate(zip(first, second, strict=True))
        )

    def blend_views(first: View, second: View) -> View:
        name = first.root.name
        steps = zip(first.steps, second.steps, strict=True)
        return View(
            first.root,
            each(first.starts, second.starts, name, "start"),
            tuple(each(x, y, name, f"step{axis}") for axis, (x, y) in enumerate(steps)),
            each(first.shape, second.shape, name, "length"),
        )

    if isinstance(a, Expr | Complex) and isinstance(b, Expr | Complex):
        dtype = np.promote_types(dtype_of(a), dtype_of(b))
        a, b = convert(a, dtype), convert(b, dtype)
    if isinstance(a, Expr) and isinstance(b, Expr):
        return leaf(path, a, b)
    if isinstance(a, Complex) and isinstance(b, Complex):
        return Complex(leaf((*path, "real"), a.real, b.real), leaf((*path, "imag"), a.imag, b.imag))
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple_like(a, (blend(a[i], b[i], leaf, (*path, str(i))) for i in range(len(a))))
    if isinstance(a, Array) and isinstance(b, Array) and (a.dtype, a.ndim) == (b.dtype, b.ndim):
        if (a.offset, a.inner_axes) != (b.offset, b.inner_axes):
            raise Refusal("it is one field of records here and another there")
        first, second = ({view.root.number: view for view in side.views} for side in (a, b))
        views = (blend_views((second | first)[n], (first | second)[n]) for n in sorted(first | second))
        return replace(a, views=tuple(views), selector=leaf((*path, "root"), a.selector, b.selector))
    if isinstance(a, Range) and isinstance(b, Range) and a.type == b.type:
        start, stop, step = each((a.start, a.stop, a.step), (b.start, b.stop, b.step))
        return replace(a, start=start, stop=stop, step=step)
    if isinstance(a, Static) and a == b:
        return a
    if isinstance(a, Transient):
        raise Refusal(f"{a.name} cannot be kept in a variable: use it where it is made")
    raise Refusal(f"no one type holds both {describe(a)} and {describe(b)}")


def map_leaves(value: Value, leaf: Callable[[Path, Expr], Expr]) -> Value:
    return blend(value, value, lambda path, expr, _: leaf(path, expr))


def select(condition: Expr, a: Value, b: Value) -> Value:
    return blend(a, b, lambda _, x, y: s.select(condition, x, y))
