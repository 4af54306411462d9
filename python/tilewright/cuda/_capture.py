"""Python's own objects as values of a kernel: literals, globals, closure variables and types."""

from __future__ import annotations

import ast
import enum
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tilewright.cuda import _roots
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import Complex, DType, Static, Value, is_number_type, tuple_like

OPERATORS: dict[type, tuple[str, Callable[..., Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.USub: ("-", operator.neg),
    ast.UAdd: ("+", operator.pos),
    ast.Invert: ("~", operator.invert),
}
_LARGEST_FOLDED_EXPONENT = 128


def capture(builder: Builder, content: object, name: str) -> Value:
    if isinstance(content, Expr):
        return content
    if isinstance(content, enum.Enum):
        return capture(builder, content.value, name)
    if isinstance(content, tuple):
        return tuple_like(content, (capture(builder, item, name) for item in content))
    if isinstance(content, np.ndarray | np.void):
        return _roots.constant(builder, name, content)
    if isinstance(content, int | float | complex | np.number | np.bool_):
        number = as_numpy_number(content)
        if isinstance(number, np.complexfloating):
            part = s.TYPES[number.real.dtype]
            return Complex(s.constant(float(number.real), part), s.constant(float(number.imag), part))
        return s.constant(number.item(), s.TYPES[number.dtype])
    if isinstance(content, list | dict | set):
        raise Refusal(
            f"`{name}` is a {type(content).__name__}, which kernels do not have. Use a tuple or a NumPy array"
        )
    if not isinstance(content, type) and hasattr(content, "copy_to_host"):
        raise Refusal(f"`{name}` is an array on the device. Pass it as an argument")
    return Static(content)


def as_numpy_number(number: complex | np.generic) -> Any:
    if isinstance(number, np.generic):
        if not is_number_type(number.dtype):
            raise Refusal(f"kernels have no {number.dtype}")
        return number
    if isinstance(number, bool):
        return np.bool_(number)
    if not isinstance(number, int):
        return np.float64(number) if isinstance(number, float) else np.complex128(number)
    if not -(2**63) <= number < 2**64:
        raise Refusal(f"an integer of {number.bit_length()} bits does not fit in 64")
    return np.int64(number) if number < 2**63 else np.uint64(number)


def literal(node: ast.expr) -> complex | None:
    """Arithmetic on literals alone is Python's, as it is before Numba sees it: `2**64 - 1`, `10**-3`."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, int | float | complex) else None
    if not isinstance(node, ast.BinOp | ast.UnaryOp) or type(node.op) not in OPERATORS:
        return None
    last = literal(node.right if isinstance(node, ast.BinOp) else node.operand)
    if last is None or (isinstance(node.op, ast.Pow | ast.LShift) and abs(last) > _LARGEST_FOLDED_EXPONENT):
        return None
    operands = (literal(node.left), last) if isinstance(node, ast.BinOp) else (last,)
    try:
        return None if None in operands else OPERATORS[type(node.op)][1](*operands)
    except (ArithmeticError, TypeError, ValueError):
        return None


def dtype_named_by(content: object) -> DType | None:
    """Takes our types, Numba's, NumPy's and Python's."""
    if type(content).__module__.startswith("numba.") and not hasattr(content, "fields"):
        content = getattr(content, "name", None)
    if content is None or (
        isinstance(content, type) and not issubclass(content, np.generic | int | float | complex)
    ):
        return None
    try:
        dtype: DType = np.dtype(content)  # type: ignore[call-overload]
    except (TypeError, ValueError):
        return None
    return dtype if is_number_type(dtype) or dtype.names is not None else None
