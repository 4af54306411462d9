"""Builds expressions whose operands already have one type.

Constants are folded, and each integer carries the range that it lies in. That is what lets `a[i]` skip the
test for a negative index, and `i // 2` the correction for a negative dividend.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tilewright.cuda._ir import Expr

INT = "index"

DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype("bool"),
    **{f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "iu" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
    INT: np.dtype("int64"),
}
TYPES = {dtype: name for name, dtype in DTYPES.items()}
LIMITS = {"bool": (0, 1)} | {
    name: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    for name, dtype in DTYPES.items()
    if dtype.kind in "iu"
}

_KEEP_WHOLE = frozenset(("cast", "neg", "+", "-", "*", "min", "max", "select"))
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": lambda a, b: a // b if b else 0,
    "%": lambda a, b: a % b if b else 0,
    "<<": lambda a, b: a << b if 0 <= b < 64 else 0,
    ">>": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "min": lambda a, b: min(a, b) if isinstance(a, int) else np.fmin(a, b),
    "max": lambda a, b: max(a, b) if isinstance(a, int) else np.fmax(a, b),
}


def is_float(type: str) -> bool:
    return type not in LIMITS


def stored(type: str) -> str:
    """The type as memory holds it."""
    return "i64" if type == INT else type


def node(
    op: str, type: str, *operands: Expr, detail: Any = None, span: tuple[int, int] | None = None
) -> Expr:
    """A `span` that leaves the type says nothing, since the value may have wrapped."""
    low, high = LIMITS.get(type, (0, 0))
    if span is not None and low <= span[0] and span[1] <= high:
        low, high = span
    is_whole = (
        not is_float(type)
        or (op == "call" and detail in ("floor", "ceil", "trunc"))
        or (op in _KEEP_WHOLE and all(operand.is_whole for operand in operands))
    )
    return Expr(op, type, operands, detail, repr(detail), low, high, is_whole)


def constant(value: float, type: str = INT) -> Expr:
    if is_float(type):
        with np.errstate(over="ignore"):
            return node("constant", type, detail=float(DTYPES[type].type(value)))
    low, high = LIMITS[type]
    wrapped = int(value != 0) if type == "bool" else (int(value) - low) % (high - low + 1) + low
    return node("constant", type, detail=wrapped, span=(wrapped, wrapped))


ZERO, ONE = constant(0), constant(1)
FALSE, TRUE = constant(0, "bool"), constant(1, "bool")


def is_constant(expr: Expr, value: float | None = None) -> bool:
    return expr.op == "constant" and (value is None or expr.detail == value)


def is_stable(expr: Expr) -> bool:
    """Whether it means the same everywhere in the kernel, and costs nothing."""
    return expr.op in ("constant", "parameter")


def within(expr: Expr, low: int, high: int) -> Expr:
    """The same value, with what the caller knows of it."""
    return expr if is_constant(expr) else replace(expr, low=low, high=max(low, high))


def standing_for(variable: Expr, value: Expr) -> Expr:
    """The variable, with what is known of the value that it holds."""
    return replace(variable, low=value.low, high=value.high, is_whole=value.is_whole)


def cast(expr: Expr, type: str) -> Expr:
    if expr.type == type:
        return expr
    if is_constant(expr) and (is_float(type) or (math.isfinite(expr.detail) and abs(expr.detail) < 2**63)):
        return replace(constant(expr.detail, type), is_whole=expr.is_whole or not is_float(type))
    keeps_span = not is_float(expr.type) and not is_float(type)
    return node("cast", type, expr, span=(expr.low, expr.high) if keeps_span else None)


def negate(a: Expr) -> Expr:
    if is_constant(a):
        return constant(-a.detail, a.type)
    return node("neg", a.type, a, span=None if is_float(a.type) else (-a.high, -a.low))


def logical_not(a: Expr) -> Expr:
    if is_constant(a):
        return constant(not a.detail, "bool")
    if a.op in ("<", "<=") and not is_float(a.operands[0].type):
        return compare("<=" if a.op == "<" else "<", a.operands[1], a.operands[0])
    return a.operands[0] if a.op == "not" else node("not", "bool", a)


def both(a: Expr, b: Expr) -> Expr:
    return select(a, b, FALSE)


def either(a: Expr, b: Expr) -> Expr:
    return select(a, TRUE, b)


def select(condition: Expr, a: Expr, b: Expr) -> Expr:
    if is_constant(condition):
        return a if condition.detail else b
    if a == b:
        return a
    if b == FALSE:
        return condition if a == TRUE else FALSE if a == FALSE else node("and", "bool", condition, a)
    if a == TRUE:
        return node("or", "bool", condition, b)
    return node("select", a.type, condition, a, b, span=(min(a.low, b.low), max(a.high, b.high)))


def compare(op: str, a: Expr, b: Expr) -> Expr:
    holds = _COMPARISONS[op]
    if is_constant(a) and is_constant(b):
        return constant(holds(a.detail, b.detail), "bool")
    if not is_float(a.type) and op in ("<", "<=") and holds(a.high, b.low) == holds(a.low, b.high):
        return constant(holds(a.high, b.low), "bool")
    return node(op, "bool", a, b)


def call(function: str, *operands: Expr) -> Expr:
    return node("call", operands[0].type, *operands, detail=function)


def binary(op: str, a: Expr, b: Expr) -> Expr:
    if is_float(a.type):
        if not (is_constant(a) and is_constant(b)):
            return node(op, a.type, a, b)
        number = DTYPES[a.type].type
        with np.errstate(all="ignore"):
            return constant(_ARITHMETIC[op](number(a.detail), number(b.detail)), a.type)
    if is_constant(a) and is_constant(b):
        return constant(_ARITHMETIC[op](a.detail, b.detail), a.type)
    if (op in ("+", "-") and is_constant(b, 0)) or (op in ("*", "//") and is_constant(b, 1)):
        return a
    if (op == "+" and is_constant(a, 0)) or (op == "*" and is_constant(a, 1)):
        return b
    span = _span_of(op, a, b)
    if op in ("//", "%") and a.low >= 0 and b.low > 0:
        return node("quotient" if op == "//" else "remainder", a.type, a, b, span=span)
    if op == "*" and a.type == INT and span is not None and max(-span[0], span[1]) >= 2**63:
        # An Index must not overflow. Numba assumes the same of sums, but lets products wrap, as hashes need.
        return cast(node(op, "i64", cast(a, "i64"), cast(b, "i64")), INT)
    return node(op, a.type, a, b, span=span)


def _span_of(op: str, a: Expr, b: Expr) -> tuple[int, int] | None:
    if op in ("+", "-", "*", "min", "max") or (op == "//" and b.low > 0) or (op == ">>" and b.low >= 0):
        corners = [_ARITHMETIC[op](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        return min(corners), max(corners)
    if op == "%" and b.low >= 0:
        return 0, max(b.high - 1, 0)
    if op == "&" and max(a.low, b.low) >= 0:
        return 0, min(side.high for side in (a, b) if side.low >= 0)
    return None


def add(a: Expr, b: Expr) -> Expr:
    return binary("+", a, b)


def subtract(a: Expr, b: Expr) -> Expr:
    return binary("-", a, b)


def multiply(a: Expr, b: Expr) -> Expr:
    if not is_float(a.type) and (is_constant(a, 0) or is_constant(b, 0)):
        return constant(0, a.type)
    return binary("*", a, b)
