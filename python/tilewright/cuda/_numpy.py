"""NumPy's functions in a kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from tilewright.cuda import _arithmetic as arithmetic
from tilewright.cuda import _builtins as builtins
from tilewright.cuda import _indexing as indexing
from tilewright.cuda import _scalars as s
from tilewright.cuda._array_methods import REDUCTIONS
from tilewright.cuda._attributes import conjugate, get_attribute
from tilewright.cuda._builder import Builder
from tilewright.cuda._capture import dtype_named_by
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._mathematics import BINARY, CMATH, INVERSES, MATH, UNARY, Handler, operation, unary
from tilewright.cuda._values import Complex, DType, Static, Value, as_array, as_real, convert, describe


def _real_or_complex(name: str, builder: Builder, *numbers: Value) -> Value:
    is_complex = name in CMATH and isinstance(numbers[0], Complex)
    return (CMATH if is_complex else MATH)[name](builder, *numbers)


def _ufunc(ufunc: np.ufunc, compute: Handler) -> Handler:
    """Takes numbers, or arrays and one more array for the results."""

    def on_numbers(builder: Builder, *numbers: Value) -> Value:
        """In Numba's ufuncs an integer leaves a float32 one, as in `np.maximum(x, 0)`."""
        types = [number.type for number in numbers if isinstance(number, Expr)]
        if len(types) == len(numbers) and set(filter(s.is_float, types)) == {"f32"}:
            numbers = tuple(convert(number, np.dtype(np.float32)) for number in numbers)
        return compute(builder, *numbers)

    def handler(builder: Builder, /, *arguments: Value) -> Value:
        if len(arguments) == ufunc.nin:
            return on_numbers(builder, *arguments)
        if len(arguments) != ufunc.nin + 1:
            raise Refusal(f"{ufunc.__name__} takes {ufunc.nin} arguments, or one more for its results")
        results = as_array(arguments[-1], f"for its results, {ufunc.__name__}")
        indexing.fill(builder, results, partial(on_numbers, builder), *arguments[:-1])
        return results

    return handler


def _reduction(name: str) -> Handler:
    return lambda builder, a, /: REDUCTIONS[name](builder, as_array(a, name))


def _comparison(op: str) -> Handler:
    return lambda builder, a, b: arithmetic.compare(builder, op, a, b)


def _logical(op: str) -> Handler:
    return lambda builder, a, b: arithmetic.binary(builder, op, arithmetic.truth(a), arithmetic.truth(b))


def _sign(builder: Builder, x: Value) -> Value:
    number = builder.named(as_real(x, "sign"))
    is_positive, is_negative = (arithmetic.compare(builder, op, number, s.ZERO) for op in "><")
    one, minus_one = s.constant(1, number.type), s.constant(-1, number.type)
    return s.select(is_positive, one, s.select(is_negative, minus_one, number))


def _of_type(function: Callable[[DType], object]) -> Handler:
    """It is called at once."""

    def handler(_: Builder, type: Value, /) -> Value:
        dtype = dtype_named_by(type.content) if isinstance(type, Static) else None
        if dtype is None:
            raise Refusal(f"{function.__name__} takes a type such as float32, not {describe(type)}")
        try:
            return Static(function(dtype))
        except ValueError as error:
            raise Refusal(str(error)) from None

    return handler


_OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "power": "**",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "left_shift": "<<",
    "right_shift": ">>",
}
_COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_SAME_IN_NUMPY = (*UNARY, *BINARY, "log", "fabs", "degrees", "radians", "isnan", "isinf", "isfinite")
_UFUNCS: dict[str, Handler] = {
    **{name: partial(_real_or_complex, name) for name in _SAME_IN_NUMPY},
    **{f"arc{name}": MATH[f"a{name}"] for name in (*INVERSES, "tan2")},
    **{name: operation(op) for name, op in _OPERATORS.items()},
    **{name: _comparison(op) for name, op in _COMPARISONS.items()},
    **{f"logical_{name}": _logical(op) for name, op in (("and", "&"), ("or", "|"), ("xor", "^"))},
    "deg2rad": MATH["radians"],
    "rad2deg": MATH["degrees"],
    "rint": unary("rint"),
    "absolute": builtins.absolute,
    "sign": _sign,
    "square": lambda builder, x: arithmetic.binary(builder, "**", x, s.constant(2)),
    "negative": lambda _, x: arithmetic.unary("-", x),
    "invert": lambda _, x: arithmetic.unary("~", x),
    "logical_not": lambda _, x: s.logical_not(arithmetic.truth(x)),
    "conjugate": conjugate,
    "fmin": builtins.BUILTINS[min],
    "fmax": builtins.BUILTINS[max],
    "minimum": partial(arithmetic.extreme_or_nan, "min"),
    "maximum": partial(arithmetic.extreme_or_nan, "max"),
}

NUMPY_FUNCTIONS: dict[object, Handler] = {
    **{getattr(np, name): _ufunc(getattr(np, name), handler) for name, handler in _UFUNCS.items()},
    **{getattr(np, name): _reduction(name) for name in REDUCTIONS},
    **{function: _of_type(function) for function in (np.dtype, np.finfo, np.iinfo)},
    np.real: lambda builder, val, /: get_attribute(builder, val, "real"),
    np.imag: lambda builder, val, /: get_attribute(builder, val, "imag"),
}
