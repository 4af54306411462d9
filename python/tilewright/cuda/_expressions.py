"""Translates a function's expressions. Each access to memory is emitted at once, in Python's order."""

from __future__ import annotations

import ast
import builtins
import inspect
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType

from tilewright.cuda import _arithmetic as arithmetic
from tilewright.cuda import _indexing as indexing
from tilewright.cuda import _ir as ir
from tilewright.cuda import _scalars as s
from tilewright.cuda._attributes import get_attribute
from tilewright.cuda._builder import Builder
from tilewright.cuda._builtins import BUILTINS
from tilewright.cuda._capture import OPERATORS, capture, dtype_named_by, literal
from tilewright.cuda._errors import CompileError, Refusal, UnboundError
from tilewright.cuda._intrinsics import Intrinsic
from tilewright.cuda._mathematics import FUNCTIONS
from tilewright.cuda._numpy import NUMPY_FUNCTIONS
from tilewright.cuda._source import Node, Source
from tilewright.cuda._values import NONE, Method, Slice, Static, Value, as_integer, convert, describe, select
from tilewright.cuda._variables import Bindings, Conflict, Variables

_COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
_HANDLERS = BUILTINS | FUNCTIONS | NUMPY_FUNCTIONS
_LONGEST_ROW = 32  # of operators in one expression of the IR
_UNSUPPORTED = {
    "List": "a list. Use a tuple, or cuda.local.array",
    "ListComp": "a list comprehension. Use a loop and cuda.local.array",
    "Dict": "a dictionary",
    "DictComp": "a dictionary",
    "Set": "a set",
    "SetComp": "a set",
    "GeneratorExp": "a generator expression. Use a loop",
    "Lambda": "a lambda. Define it outside, with @cuda.jit(device=True)",
    "FunctionDef": "a nested function. Define it outside, with @cuda.jit(device=True)",
    "JoinedStr": "an f-string. Give print several arguments",
    "NamedExpr": "`:=`",
    "BinOp": "`@`. Write the product's loops",
    "Starred": "`*` here",
    "ClassDef": "a class",
    "ImportFrom": "`import`. Move it out of the function",
    "Import": "`import`. Move it out of the function",
    "Delete": "`del`",
    "YieldFrom": "`yield`",
    "AsyncFunctionDef": "`async`",
    "TryStar": "`try`",
}


def unsupported(node: Node) -> Refusal:
    name = type(node).__name__
    return Refusal(f"a kernel cannot have {_UNSUPPORTED.get(name, f'`{name.lower()}`')}")


class Expressions:
    def __init__(self, builder: Builder, source: Source) -> None:
        self.builder = builder
        self.source = source
        self.variables = Variables(builder)
        self.bindings: Bindings = {}
        self.called_from = builder.origin if builder.site else None

    def inline(self, function: object, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        """Translates a call of a device function."""
        raise NotImplementedError

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """What is emitted or refused meanwhile stems from this node."""
        outer, self.builder.origin = self.builder.origin, self.source.origin(node, self.called_from)
        try:
            yield
        except Refusal as refusal:
            raise CompileError(self.source.describe(node, "error", str(refusal))) from None
        except RecursionError:
            raise CompileError(self.source.describe(node, "error", "this is nested too deeply")) from None
        finally:
            self.builder.origin = outer

    def evaluate(self, node: ast.expr) -> Value:
        with self.at(node):
            number = literal(node)
            return self._evaluate(node) if number is None else capture(self.builder, number, "")

    def condition(self, node: ast.expr) -> ir.Expr:
        """Only the truth of `a and b` matters here, so its operands need no common type."""
        with self.at(node):
            if not isinstance(node, ast.BoolOp):
                return arithmetic.truth(self.evaluate(node))
            return arithmetic.truth(self._connect(node, node.values, self.condition))

    def _evaluate(self, node: ast.expr) -> Value:
        builder = self.builder
        match node:
            case ast.Constant(value):
                return Static(value)
            case ast.Name():
                return self._look_up(node)
            case ast.Attribute(owner, name):
                return get_attribute(builder, self.evaluate(owner), name)
            case ast.Subscript(container, index):
                return indexing.get_item(builder, self.evaluate(container), self.evaluate(index))
            case ast.Slice(start, stop, step):
                return Slice("a slice", *map(self._end_of_slice, (start, stop, step)))
            case ast.Tuple(items):
                return tuple(self._evaluate_all(items))
            case ast.BinOp():
                return self._operate(node)
            case ast.UnaryOp(ast.Not(), operand):
                return s.logical_not(self.condition(operand))
            case ast.UnaryOp(op, operand):
                return arithmetic.unary(OPERATORS[type(op)][0], self.evaluate(operand))
            case ast.BoolOp(_, operands):
                return self._connect(node, operands, self.evaluate)
            case ast.Compare(first):
                return self._compare(node, 0, self.evaluate(first))
            case ast.IfExp(test, body, orelse):
                return self._choose(
                    node, self.condition(test), partial(self.evaluate, body), partial(self.evaluate, orelse)
                )
            case ast.Call():
                return self._call(node)
        raise unsupported(node)

    def _operate(self, last: ast.BinOp) -> Value:
        """Takes `a + b + c` as a row, since a generated sum may be longer than the stack is deep."""
        row = [last]
        while isinstance(row[-1].left, ast.BinOp) and literal(row[-1].left) is None:
            row.append(row[-1].left)
        value = self.evaluate(row[-1].left)
        for count, node in enumerate(reversed(row), 1):
            with self.at(node):
                if type(node.op) not in OPERATORS:
                    raise unsupported(node)
                value = arithmetic.binary(
                    self.builder, OPERATORS[type(node.op)][0], value, self.evaluate(node.right)
                )
                if count % _LONGEST_ROW == 0:
                    value = self.builder.named(value)
        return value

    def evaluate_collection(self, node: ast.expr) -> Value:
        """After `in`, Python's compiler makes a tuple of a list, so Numba takes one there."""
        return tuple(self._evaluate_all(node.elts)) if isinstance(node, ast.List) else self.evaluate(node)

    def _end_of_slice(self, node: ast.expr | None) -> ir.Expr | None:
        end = NONE if node is None else self.evaluate(node)
        return None if end == NONE else as_integer(end, "a slice's end")

    def _evaluate_all(self, nodes: list[ast.expr]) -> Iterator[Value]:
        for node in nodes:
            if not isinstance(node, ast.Starred):
                yield self.evaluate(node)
            elif isinstance(items := self.evaluate(node.value), tuple):
                yield from items
            else:
                raise Refusal(f"`*` takes a tuple, not {describe(items)}")

    def _look_up(self, node: ast.Name) -> Value:
        name, function = node.id, self.source.function
        code = function.__code__
        if name in self.bindings:
            value = self.bindings[name]
            if isinstance(value, Conflict):
                raise Refusal(f"the type of `{name}` depends on the path taken to here, and {value.reason}")
            return value
        if name in code.co_varnames + code.co_cellvars:
            raise UnboundError(self.source.describe(node, "error", f"`{name}` is read before it is assigned"))
        try:
            if name in code.co_freevars:
                content = (function.__closure__ or ())[code.co_freevars.index(name)].cell_contents
            else:
                content = ChainMap(function.__globals__, vars(builtins))[name]
        except (KeyError, ValueError):
            raise Refusal(f"`{name}` is not defined") from None
        return capture(self.builder, content, name)

    def _choose(
        self, key: Hashable, condition: ir.Expr, first: Callable[[], Value], second: Callable[[], Value]
    ) -> Value:
        """Evaluates only the chosen side."""
        if s.is_constant(condition):
            return first() if condition.detail else second()
        blocks, values = [], []
        for side in (first, second):
            with self.builder.nested() as block:
                values.append(side())
            blocks.append(block)
        chosen = select(condition, values[0], values[1])
        if not any(blocks):
            return chosen
        name, edges = f"choice {id(key)}", []
        for block, value in zip(blocks, values, strict=True):
            with self.builder.nested() as ending:
                edges.append(self.variables.leave({name: self.variables.store(name, value)}))
            block += ending
        self.builder.emit(ir.If(condition, *blocks))
        joined = (self.variables.join(edges) or {})[name]
        assert not isinstance(joined, Conflict)
        return joined

    def _connect(
        self, node: ast.BoolOp, operands: list[ast.expr], evaluate: Callable[[ast.expr], Value]
    ) -> Value:
        first = evaluate(operands[0])
        if len(operands) == 1:
            return first
        test, rest = arithmetic.truth(first), partial(self._connect, node, operands[1:], evaluate)
        if isinstance(node.op, ast.And):
            return self._choose(operands[0], test, rest, lambda: s.FALSE if first is test else first)
        return self._choose(operands[0], test, lambda: s.TRUE if first is test else first, rest)

    def _compare(self, node: ast.Compare, place: int, left: Value) -> Value:
        op = _COMPARISONS[type(node.ops[place])]
        right = (self.evaluate_collection if op.endswith("in") else self.evaluate)(node.comparators[place])
        holds = arithmetic.compare(self.builder, op, left, right)
        if place + 1 == len(node.ops):
            return holds
        return self._choose(
            node.comparators[place], holds, lambda: self._compare(node, place + 1, right), lambda: s.FALSE
        )

    def _call(self, node: ast.Call) -> Value:
        callee = self.evaluate(node.func)
        name = ast.unparse(node.func)
        function = callee.content if isinstance(callee, Static) else None
        is_device_function = isinstance(getattr(function, "py_func", None), FunctionType)
        handler = None if is_device_function else _handler_of(callee, name)
        arguments = list(self._evaluate_all(node.args))
        if any(keyword.arg is None for keyword in node.keywords):
            raise Refusal("a kernel cannot have `**` in a call")
        keywords = {str(keyword.arg): self.evaluate(keyword.value) for keyword in node.keywords}
        self.builder.site = (*self.variables.call, (self.source.function, node))
        try:
            if handler is None:
                return self.inline(function, arguments, keywords)
            return _apply(handler, name, [self.builder, *arguments], keywords)
        except CompileError as error:
            raise type(error)(f"{error}\n{self.source.describe(node, 'note', 'called from here')}") from None
        finally:
            self.builder.site = self.variables.call


def _apply(
    handler: Callable[..., Value], name: str, arguments: list[object], keywords: dict[str, Value]
) -> Value:
    try:
        return handler(*arguments, **keywords)
    except TypeError:
        try:
            inspect.signature(handler).bind(*arguments, **keywords)
        except TypeError as mismatch:
            raise Refusal(f"wrong arguments for {name}: {mismatch}") from None
        raise


def _handler_of(callee: Value, name: str) -> Callable[..., Value]:
    if isinstance(callee, Method):
        return lambda builder, /, *arguments: _apply(
            callee.function, name, [builder, callee.receiver, *arguments], {}
        )
    if not isinstance(callee, Static) or not callable(callee.content):
        raise Refusal(f"`{name}` is {describe(callee)}, which cannot be called")
    function = callee.content
    if isinstance(function, Intrinsic):
        return function.handler
    if isinstance(function, Hashable) and function in _HANDLERS:
        return _HANDLERS[function]
    if (dtype := dtype_named_by(function)) is not None and dtype.names is None:
        return lambda _, x=s.ZERO, /: convert(x, dtype)
    module = getattr(function, "__module__", None) or ""
    if module.startswith("numba.cuda"):
        raise Refusal(f"`{name}` is Numba's. Import it from tilewright.cuda instead")
    if isinstance(function, FunctionType) and not module.startswith("numpy"):
        raise Refusal(f"`{name}` is a plain Python function. Decorate it with @cuda.jit(device=True)")
    raise Refusal(f"`{name}` cannot be called in a kernel")
