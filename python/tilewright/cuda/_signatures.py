"""The signatures that `jit` may be given, and which of them fits a call."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilewright import types
from tilewright._native import Error
from tilewright.cuda._capture import dtype_named_by
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._kinds import ArrayKind, Kind, natural_alignment
from tilewright.cuda._values import Array, Complex, DType, Value, convert, describe, dtype_of
from tilewright.types import ArrayType, NumberType, Signature

_UNKNOWN_LAYOUT = "?"
_NAMES: dict[str, NumberType] = {
    **{name: type for name, type in vars(types).items() if isinstance(type, NumberType)},
    "none": types.void,
    "bool": types.boolean,
}


def parse_signatures(given: object) -> tuple[Signature, ...]:
    """Of text, our types or Numba's; one signature, a tuple of arguments' types, or a list of either."""
    return tuple(map(_parse, given if isinstance(given, list) else [given]))


def _parse(given: Any) -> Signature:
    try:
        found = _evaluate(ast.parse(given.strip(), mode="eval").body) if isinstance(given, str) else given
        arguments = found if isinstance(found, tuple) else getattr(found, "args", (found,))
        result = getattr(found, "return_type", None)
        return Signature(
            tuple(map(_type_of, arguments)), None if str(result) in ("None", "none") else _number_type(result)
        )
    except (SyntaxError, TypeError, KeyError):
        raise Error(f"{given!r} is no signature. One looks like 'void(float32[:, ::1], int64)'") from None


def _evaluate(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Constant(1):
            return 1
        case ast.Name(name):
            return _NAMES[name]
        case ast.Tuple(items):
            return tuple(map(_evaluate, items))
        case ast.Slice(None, None, step):
            return slice(None, None, _evaluate(step))
        case ast.Subscript(element, axes):
            return _evaluate(element)[_evaluate(axes)]
        case ast.Call(result, arguments, []):
            return _evaluate(result)(*map(_evaluate, arguments))
    raise TypeError


def _number_type(given: object) -> NumberType:
    dtype = dtype_named_by(given)
    if dtype is None:
        raise TypeError
    return types.from_dtype(dtype)


def _type_of(given: Any) -> NumberType | ArrayType:
    if isinstance(given, ArrayType):
        return given
    if hasattr(given, "layout"):
        return ArrayType(_number_type(given.dtype), given.ndim, given.layout)
    element = _number_type(given)
    return ArrayType(element, 0, "C") if element.dtype.names else element


def _distance(kind: Kind, declared: NumberType | ArrayType) -> int | None:
    """0 for the same type, more for a worse conversion, and None if there is none."""
    if isinstance(declared, ArrayType):
        if not isinstance(kind, ArrayKind) or (kind.dtype, kind.ndim) != (
            declared.element.dtype,
            declared.ndim,
        ):
            return None
        if kind.alignment < natural_alignment(kind.dtype):
            return None
        suits_all = kind.layout == _UNKNOWN_LAYOUT or (kind.ndim == 1 and kind.layout == "C")
        return 0 if suits_all or declared.layout in ("A", kind.layout) else None
    if not isinstance(kind, np.dtype) or (kind.kind == "c" and declared.dtype.kind != "c"):
        return None
    if np.can_cast(kind, declared.dtype):
        return int(kind != declared.dtype)
    return 10 if np.can_cast(kind, declared.dtype, "same_kind") else 100


def best_signature(signatures: Sequence[Signature], kinds: Sequence[Kind]) -> Signature | None:
    fitting = {}
    for signature in signatures:
        distances = [_distance(kind, declared) for kind, declared in zip(kinds, signature.args, strict=True)]
        if None not in distances:
            fitting[signature] = sum(filter(None, distances))
    return min(fitting, key=fitting.__getitem__, default=None)


def kind_declared_by(declared: NumberType | ArrayType) -> Kind:
    if isinstance(declared, NumberType):
        number: DType = declared.dtype
        return number
    dtype = declared.element.dtype
    return ArrayKind(dtype, declared.ndim, declared.layout, natural_alignment(dtype))


def fit_device_call(
    name: str, signatures: Sequence[Signature], arguments: dict[str, Value]
) -> tuple[dict[str, Value], DType | None]:
    """Converts the numbers, and gives the type of the result. A device function takes any layout."""
    if not signatures:
        return arguments, None
    kinds: list[Any] = [
        ArrayKind(value.dtype, value.ndim, _UNKNOWN_LAYOUT, 8)
        if isinstance(value, Array)
        else dtype_of(value)
        if isinstance(value, Expr | Complex)
        else None
        for value in arguments.values()
    ]
    chosen = best_signature(signatures, kinds)
    if chosen is None:
        found = ", ".join(map(describe, arguments.values()))
        raise Refusal(f"`{name}` is declared as {' or '.join(map(str, signatures))}, but is given ({found})")
    fitted = {
        key: convert(value, declared.dtype) if isinstance(declared, NumberType) else value
        for (key, value), declared in zip(arguments.items(), chosen.args, strict=True)
    }
    return fitted, None if chosen.return_type is None else chosen.return_type.dtype
