"""Loopy's expressions as text of the kernel language."""

import math
import re
from collections.abc import Collection, Mapping
from enum import IntEnum, auto
from typing import Any, NoReturn

import numpy

from tilewright import _native


class _Binding(IntEnum):
    """From the loosest."""

    CONDITIONAL = auto()
    LOGICAL = auto()
    COMPARISON = auto()
    BITS = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    ATOM = auto()


_Text = tuple[str, _Binding]

_FUNCTIONS = {
    *("abs", "fabs", "sqrt", "rsqrt", "exp", "exp2", "log", "log2", "log10", "erf", "erfc", "floor", "ceil"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("fmax", "fmin", "pow", "fma", "isnan"),
}
_EXTREMES = {"Max": "maximum", "Min": "minimum", "max": "maximum", "min": "minimum"}
_REDUCTIONS = {
    f"{name.title()}ReductionOperation": name for name in ("sum", "product", "max", "min", "any", "all")
}
_CONSTANTS = {"INFINITY": math.inf, "HUGE_VAL": math.inf, "NAN": math.nan, "M_PI": math.pi}
_CHAINS = {
    "LogicalOr": (" or ", _Binding.LOGICAL),
    "LogicalAnd": (" and ", _Binding.LOGICAL),
    "BitwiseOr": (" | ", _Binding.BITS),
    "BitwiseXor": (" ^ ", _Binding.BITS),
    "BitwiseAnd": (" & ", _Binding.BITS),
}
_QUOTIENTS = {"Quotient": "/", "FloorDiv": "//", "Remainder": "%"}
_SHIFTS = {"LeftShift": "<<", "RightShift": ">>"}
_LACKING = {
    "LinearSubscript": "a linear subscript, `a[[i]]`",
    "Lookup": "a field of a structure",
    "SubArrayRef": "a slice for another kernel",
    "TypeCast": "a `TypeCast`; assign the value to a temporary of that type",
}


def refuse(feature: str, place: str) -> NoReturn:
    raise _native.Error(f"cannot carry over from Loopy, in {place}: {feature}")


def checked_name(name: str, place: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or name == "inf":
        refuse(f"the name {name!r}, which is not free in the kernel language", place)
    return name


def _is_minus_one(expr: Any) -> bool:
    return type(expr) is int and expr == -1


class Printer:
    """Brackets whatever Loopy and Python would group differently, so that the text gets no warning."""

    def __init__(
        self,
        place: str,
        variables: Collection[str],
        functions: Mapping[str, str | None],
        *,
        is_double: bool = False,
    ) -> None:
        """`functions` gives the real name behind a rule's or a resolved one, and None for another kernel.

        In Loopy a bare literal has the precision of what the statement assigns, hence `is_double`.
        """
        self._place = place
        self._variables = variables
        self._functions = functions
        self._suffix = "d" if is_double else ""
        self.names: set[str] = set()
        """Of the variables that it has printed."""

    def __call__(self, expr: Any) -> str:
        return self._print(expr)[0]

    def operand(self, expr: Any, looser_than: _Binding = _Binding.CONDITIONAL) -> str:
        """In brackets, unless it binds more tightly than that."""
        text, binding = self._print(expr)
        return text if binding > looser_than else f"({text})"

    def _list(self, exprs: Any) -> str:
        return ", ".join(self.operand(expr) for expr in exprs)

    def _print(self, expr: Any) -> _Text:
        if isinstance(expr, int | float | complex | numpy.generic):
            return self._number(expr)
        match kind := type(expr).__name__:
            case "Variable" | "TaggedVariable":
                return self._variable(expr.name)
            case "Subscript":
                array = self.operand(expr.aggregate, _Binding.POWER)
                return (
                    f"{array}[{self._list(expr.index_tuple)}]" if expr.index_tuple else array,
                    _Binding.ATOM,
                )
            case "Sum":
                return self._sum(expr.children)
            case "Product":
                return self._product(expr.children)
            case "Power":
                base, exponent = (self.operand(side, _Binding.POWER) for side in (expr.base, expr.exponent))
                return f"{base}**{exponent}", _Binding.POWER
            case "Comparison":
                left, right = (self.operand(side, _Binding.BITS) for side in (expr.left, expr.right))
                return f"{left} {expr.operator} {right}", _Binding.COMPARISON
            case "LogicalNot":
                return f"not {self.operand(expr.child, _Binding.POWER)}", _Binding.LOGICAL
            case "BitwiseNot":
                return f"~{self.operand(expr.child, _Binding.POWER)}", _Binding.SIGN
            case "If":
                then, condition, otherwise = map(self.operand, (expr.then, expr.condition, expr.else_))
                return f"{then} if {condition} else {otherwise}", _Binding.CONDITIONAL
            case "Min" | "Max":
                return self._extreme(_EXTREMES[kind], expr.children), _Binding.ATOM
            case "Call":
                return self._call(expr.function.name, expr.parameters), _Binding.ATOM
            case "Reduction":
                return self._reduction(expr), _Binding.ATOM
            case "CommonSubexpression":
                return self._print(expr.child)
            case "NaN":
                return self._number(math.nan)
        return self._other_operator(kind, expr)

    def _other_operator(self, kind: str, expr: Any) -> _Text:
        if kind in _CHAINS:
            separator, binding = _CHAINS[kind]
            return separator.join(self.operand(child, binding) for child in expr.children), binding
        if kind in _QUOTIENTS:
            left, right = (self.operand(side, _Binding.SIGN) for side in (expr.numerator, expr.denominator))
            return f"{left} {_QUOTIENTS[kind]} {right}", _Binding.PRODUCT
        if kind in _SHIFTS:
            left, right = (self.operand(side, _Binding.SUM) for side in (expr.shiftee, expr.shift))
            return f"{left} {_SHIFTS[kind]} {right}", _Binding.BITS
        refuse(_LACKING.get(kind, f"an expression of the kind `{kind}`"), self._place)

    def _number(self, number: Any) -> _Text:
        if isinstance(number, complex | numpy.complexfloating):
            refuse("a complex number", self._place)
        if isinstance(number, bool | numpy.bool):
            return str(bool(number)), _Binding.ATOM
        if isinstance(number, int | numpy.integer):
            text = str(number)
        elif math.isnan(number):
            return "inf - inf", _Binding.SUM
        elif math.isinf(number):
            text = str(float(number))
        else:
            text = str(number) + {numpy.float32: "f", numpy.float64: "d"}.get(type(number), self._suffix)
        return text, _Binding.SIGN if text.startswith("-") else _Binding.ATOM

    def _variable(self, name: str) -> _Text:
        if name not in self._variables:
            if name not in _CONSTANTS:
                refuse(f"the symbol `{name}`, which only a target or a mangler defines", self._place)
            return self._number(_CONSTANTS[name])
        self.names.add(name)
        return checked_name(name, self._place), _Binding.ATOM

    def _sum(self, terms: Any) -> _Text:
        text = self.operand(terms[0], _Binding.BITS)
        for term in terms[1:]:
            if type(term).__name__ == "Product" and _is_minus_one(term.children[0]):
                rest, binding = self._product(term.children[1:])
                text += f" - {rest}" if binding > _Binding.SUM else f" - ({rest})"
            elif type(term) in (int, float) and term < 0:
                text += f" - {self(-term)}"
            else:
                text += f" + {self.operand(term, _Binding.SUM)}"
        return text, _Binding.SUM

    def _product(self, factors: Any) -> _Text:
        if len(factors) <= 1:
            return self._print(factors[0] if factors else 1)
        if _is_minus_one(factors[0]):
            return "-" + "*".join(
                self.operand(factor, _Binding.SIGN) for factor in factors[1:]
            ), _Binding.PRODUCT
        return "*".join(self.operand(factor, _Binding.PRODUCT) for factor in factors), _Binding.PRODUCT

    def _extreme(self, name: str, operands: Any) -> str:
        text = self.operand(operands[0])
        for operand in operands[1:]:
            text = f"{name}({text}, {self.operand(operand)})"
        return text

    def _call(self, name: Any, operands: Any) -> str:
        real_name = self._functions.get(name, name)
        if real_name is None:
            refuse(
                f"a call to the kernel `{name}`; inline it first, with `inline_callable_kernel`", self._place
            )
        if real_name in self._variables:  # a rule
            return f"{self._variable(real_name)[0]}({self._list(operands)})"
        if real_name in _EXTREMES:
            return self._extreme(_EXTREMES[real_name], operands)
        if real_name not in _FUNCTIONS:
            refuse(f"the function `{real_name}`", self._place)
        return f"{real_name}({self._list(operands)})"

    def _reduction(self, expr: Any) -> str:
        name = _REDUCTIONS.get(type(expr.operation).__name__)
        if name is None:
            refuse(f"the reduction `{expr.operation}`", self._place)
        inames = ", ".join(checked_name(iname, self._place) for iname in expr.inames)
        return f"{name}({inames if len(expr.inames) == 1 else f'({inames})'}, {self.operand(expr.expr)})"
