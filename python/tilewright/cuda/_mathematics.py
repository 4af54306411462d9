"""`math`, `cmath` and `operator` in a kernel.

As on Numba's GPU target, a float32 stays one, integers become float64, and `floor` and `ceil` give floats.
"""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from tilewright.cuda import _arithmetic as arithmetic
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import Complex, Value, as_integer, as_number, as_real, convert

Handler = Callable[..., Value]

UNARY = [
    "sqrt",
    "exp",
    "exp2",
    "expm1",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "floor",
    "ceil",
    "trunc",
    "cbrt",
]
INVERSES = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
BINARY = ["hypot", "copysign", "fmod", "nextafter"]
_LARGEST_EXPONENT = 1 << 16  # of 2; beyond it every product is 0 or infinite


def floats(user: str, *numbers: Value) -> list[Expr]:
    """All in the type in which a function of them is computed."""
    reals = [as_real(number, user) for number in numbers]
    dtype = reduce(np.promote_types, (s.DTYPES[real.type] for real in reals))
    return [s.cast(real, s.TYPES[dtype] if dtype.kind == "f" else "f64") for real in reals]


def _on_floats(user: str, compute: Callable[..., Expr], builder: Builder, *numbers: Value) -> Expr:
    return arithmetic.in_single(compute, *(builder.named(real) for real in floats(user, *numbers)))


def unary(name: str, compute: Callable[[Expr], Expr] | None = None) -> Handler:
    return lambda builder, x, /: _on_floats(name, compute or partial(s.call, name), builder, x)


def _binary(name: str) -> Handler:
    return lambda builder, x, y, /: _on_floats(name, partial(s.call, name), builder, x, y)


def _like(model: Expr, value: float) -> Expr:
    return s.constant(value, model.type)


def _is_nan(x: Expr) -> Expr:
    return s.compare("!=", x, x)


def _is_infinite(x: Expr) -> Expr:
    return s.compare("==", s.call("abs", x), _like(x, math.inf))


def _is_finite(x: Expr) -> Expr:
    return s.compare("<", s.call("abs", x), _like(x, math.inf))


def _log(builder: Builder, x: Value, base: Value | None = None, /) -> Value:
    if base is None:
        return unary("log")(builder, x)
    return _on_floats("log", lambda a, b: s.binary("/", s.call("log", a), s.call("log", b)), builder, x, base)


def _pow(builder: Builder, x: Value, y: Value, /) -> Value:
    base, exponent = floats("pow", x)[0], as_real(y, "pow")
    # Only an exponent of up to 32 bits leaves a float32 one.
    is_wide = s.DTYPES[exponent.type].itemsize == 8 or exponent.type == "u32"
    return arithmetic.binary(builder, "**", s.cast(base, "f64") if is_wide else base, exponent)


def _ldexp(builder: Builder, x: Value, i: Value, /) -> Value:
    exponent = s.binary("min", as_integer(i, "the exponent"), s.constant(_LARGEST_EXPONENT))
    exponent = s.binary("max", exponent, s.constant(-_LARGEST_EXPONENT))
    return _on_floats("ldexp", lambda a: s.call("ldexp", a, s.cast(exponent, a.type)), builder, x)


def _frexp(builder: Builder, x: Value, /) -> Value:
    def exponent_of(a: Expr) -> Expr:
        is_ordinary = s.both(_is_finite(a), arithmetic.truth(a))
        return s.cast(s.select(is_ordinary, s.add(s.call("logb", a), _like(a, 1)), _like(a, 0)), "i32")

    exponent = builder.let(_on_floats("frexp", exponent_of, builder, x))
    return _ldexp(builder, x, s.negate(s.cast(exponent, s.INT))), exponent


def _modf(builder: Builder, x: Value, /) -> Value:
    def fraction_of(a: Expr) -> Expr:
        return s.call(
            "copysign", s.select(_is_infinite(a), _like(a, 0), s.subtract(a, s.call("trunc", a))), a
        )

    return _on_floats("modf", fraction_of, builder, x), unary("trunc")(builder, x)


def fma(builder: Builder, x: Value, y: Value, z: Value, /) -> Value:
    return _on_floats("fma", partial(s.call, "fma"), builder, x, y, z)


MATH: dict[str, Handler] = {
    **{name: unary(name) for name in (*UNARY, "erf", "erfc", "lgamma")},
    **{f"a{name}": unary(f"a{name}") for name in INVERSES},
    **{name: _binary(name) for name in (*BINARY, "atan2", "remainder")},
    "fabs": unary("abs"),
    "gamma": unary("tgamma"),
    "degrees": unary("degrees", lambda x: s.multiply(x, _like(x, 180 / math.pi))),
    "radians": unary("radians", lambda x: s.multiply(x, _like(x, math.pi / 180))),
    "isnan": unary("isnan", _is_nan),
    "isinf": unary("isinf", _is_infinite),
    "isfinite": unary("isfinite", _is_finite),
    "log": _log,
    "pow": _pow,
    "ldexp": _ldexp,
    "frexp": _frexp,
    "modf": _modf,
    "fma": fma,
}


def _of_complex(compute: Callable[[Expr, Expr], Value]) -> Handler:
    def handler(builder: Builder, z: Value, /) -> Value:
        number = as_number(z, "cmath")
        number = builder.named(number if isinstance(number, Complex) else convert(number, np.dtype(complex)))
        assert isinstance(number, Complex)
        return compute(number.real, number.imag)

    return handler


def _rect(length: Expr, angle: Expr) -> Complex:
    return Complex(s.multiply(length, s.call("cos", angle)), s.multiply(length, s.call("sin", angle)))


def _complex_root(x: Expr, y: Expr) -> Complex:
    larger = s.call("sqrt", s.multiply(s.add(s.call("hypot", x, y), s.call("abs", x)), _like(x, 0.5)))
    smaller = s.binary("/", s.call("abs", y), s.add(larger, larger))
    smaller = s.select(arithmetic.truth(larger), smaller, larger)
    is_left = s.compare("<", x, _like(x, 0))
    return Complex(
        s.select(is_left, smaller, larger), s.call("copysign", s.select(is_left, larger, smaller), y)
    )


def _product(first: str, x: Expr, second: str, y: Expr) -> Expr:
    return s.multiply(s.call(first, x), s.call(second, y))


CMATH: dict[str, Handler] = {
    "exp": _of_complex(lambda x, y: _rect(s.call("exp", x), y)),
    "log": _of_complex(lambda x, y: Complex(s.call("log", s.call("hypot", x, y)), s.call("atan2", y, x))),
    "sqrt": _of_complex(_complex_root),
    "sin": _of_complex(lambda x, y: Complex(_product("sin", x, "cosh", y), _product("cos", x, "sinh", y))),
    "cos": _of_complex(
        lambda x, y: Complex(_product("cos", x, "cosh", y), s.negate(_product("sin", x, "sinh", y)))
    ),
    "sinh": _of_complex(lambda x, y: Complex(_product("sinh", x, "cos", y), _product("cosh", x, "sin", y))),
    "cosh": _of_complex(lambda x, y: Complex(_product("cosh", x, "cos", y), _product("sinh", x, "sin", y))),
    "phase": _of_complex(lambda x, y: s.call("atan2", y, x)),
    "polar": _of_complex(lambda x, y: (s.call("hypot", x, y), s.call("atan2", y, x))),
    "isnan": _of_complex(lambda x, y: s.either(_is_nan(x), _is_nan(y))),
    "isinf": _of_complex(lambda x, y: s.either(_is_infinite(x), _is_infinite(y))),
    "isfinite": _of_complex(lambda x, y: s.both(_is_finite(x), _is_finite(y))),
    "rect": lambda builder, r, phi, /: _rect(*floats("rect", r, phi)),
}


def operation(op: str) -> Handler:
    return lambda builder, a, b, /: arithmetic.binary(builder, op, a, b)


_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}

FUNCTIONS: dict[object, Handler] = {
    **{getattr(math, name): handler for name, handler in MATH.items() if hasattr(math, name)},
    **{getattr(cmath, name): handler for name, handler in CMATH.items()},
    **{getattr(operator, name): operation(op) for name, op in _OPERATORS.items()},
}
