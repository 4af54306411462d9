"""Translates a function's statements. Each call of a device function is translated anew, in place."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tilewright.cuda import _arithmetic as arithmetic
from tilewright.cuda import _indexing as indexing
from tilewright.cuda import _ir as ir
from tilewright.cuda import _roots
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._builtins import items_of
from tilewright.cuda._capture import OPERATORS, capture
from tilewright.cuda._errors import Refusal, UnboundError
from tilewright.cuda._expressions import Expressions, unsupported
from tilewright.cuda._signatures import fit_device_call
from tilewright.cuda._source import Source
from tilewright.cuda._values import NONE, Array, Range, Static, Value, convert, describe
from tilewright.cuda._variables import Bindings, Conflict, Edge

_RESULT = "result of the function"  # no Python name has spaces


@dataclass
class _Loop:
    """One pass over a loop's body."""

    label: str
    end_label: str  # after the `else`
    restarts: list[Edge] = field(default_factory=list)
    breaks: list[Edge] = field(default_factory=list)
    ends: list[Edge] = field(default_factory=list)  # where its test fails
    returns: list[Edge] = field(default_factory=list)
    unbound: list[UnboundError] = field(default_factory=list)


class Statements(Expressions):
    def __init__(self, builder: Builder, source: Source, callers: tuple[Source, ...] = ()) -> None:
        super().__init__(builder, source)
        self.callers = callers
        self.label = builder.fresh(f"end_of_{source.function.__name__}") if callers else builder.exit_label
        self.is_reachable = True
        self.loops: list[_Loop] = []
        self.returns: list[Edge] = []

    def translate(self, arguments: dict[str, Value]) -> Value:
        """Emits the function's body, and gives its result."""
        definition = self.source.definition()
        with self.at(definition):
            if isinstance(definition, ast.AsyncFunctionDef):
                raise unsupported(definition)
            self.bindings = {name: self.variables.store(name, value) for name, value in arguments.items()}
            with self.builder.nested() as body:
                if isinstance(definition, ast.Lambda):
                    self._return(self.evaluate(definition.body))
                else:
                    self._run(definition.body)
                if self.is_reachable:
                    self._return(NONE)
            self.builder.block += [ir.Scope(self.label, False, body)] if self.callers else body
            result = (self.variables.join(self.returns) or {}).get(_RESULT, NONE)
            if isinstance(result, Conflict):
                raise Refusal(f"the function's results differ, and {result.reason}")
        return result

    def inline(self, function: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        source: Source = getattr(function, "_source", None) or self.builder.once(
            function.py_func, lambda: Source.of(function.py_func)
        )
        name, callers = source.function.__name__, (*self.callers, self.source)
        if any(caller.function is source.function for caller in callers):
            raise Refusal(f"`{name}` calls itself, and kernels have no recursion. Use a loop")
        signature = inspect.signature(source.function, follow_wrapped=False)
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as mismatch:
            raise Refusal(f"wrong arguments for {name}: {mismatch}") from None
        values: dict[str, Value] = {}
        for key, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                raise Refusal(f"`{name}` takes `**{key}`, which a kernel cannot have")
            default = () if parameter.kind is parameter.VAR_POSITIONAL else parameter.default
            values[key] = given[key] if key in given else capture(self.builder, default, key)
        values, result_type = fit_device_call(name, getattr(function, "_declared", ()), values)
        result = Statements(self.builder, source, callers).translate(values)
        return result if result_type is None else convert(result, result_type)

    def _run(self, body: list[ast.stmt]) -> None:
        for statement in body:
            if not self.is_reachable:
                return
            with self.at(statement):
                try:
                    self._execute(statement)
                except UnboundError as error:
                    self._postpone(error)

    def _postpone(self, error: UnboundError) -> None:
        if not self.loops:
            raise error
        self.loops[-1].unbound.append(error)

    def _execute(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.AnnAssign(value=None) | ast.Global() | ast.Nonlocal():
                pass
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign(targets, value):
                self._assign_all(targets, value)
            case ast.AnnAssign(target, value=ast.expr() as value):
                self._assign_all([target], value)
            case ast.AugAssign(target, op, value) if type(op) in OPERATORS:
                self._update(target, OPERATORS[type(op)][0], value)
            case ast.If(test, body, orelse):
                self._branch(self._test(test), lambda: self._run(body), lambda: self._run(orelse))
            case ast.While(test):
                self._loop(node, lambda: self._end_loop_unless(self._test(test)))
            case ast.For():
                self._for(node)
            case ast.Break():
                self._jump(self.loops[-1].breaks, ir.Jump(self.loops[-1].end_label))
            case ast.Continue():
                self._jump(self.loops[-1].restarts, ir.Jump(self.loops[-1].label, restarts=True))
            case ast.Return(value):
                self._return(self.evaluate(value) if value else NONE)
            case ast.Assert(test, message):
                self._assert(test, message)
            case ast.Raise(ast.Call(exception, arguments, []), None):
                self._raise(self.evaluate(exception), arguments)
            case ast.Raise(ast.expr() as exception, None):
                self._raise(self.evaluate(exception), [])
            case ast.Raise():
                raise Refusal("a kernel raises like this: raise ValueError('text')")
            case _:
                raise unsupported(
                    ast.BinOp(node.target, node.op, node.value) if isinstance(node, ast.AugAssign) else node
                )

    # Assignments.

    def _assign_all(self, targets: list[ast.expr], node: ast.expr) -> None:
        self.builder.name_hint = targets[0].id if isinstance(targets[0], ast.Name) else "array"
        value = self.evaluate(node)
        if len(targets) > 1:
            value = self.builder.frozen(value)
        for target in targets:
            self._assign(target, value)

    def _assign(self, target: ast.expr, value: Value) -> None:
        with self.at(target):
            if isinstance(target, ast.Name):
                code = self.source.function.__code__
                if target.id not in code.co_varnames + code.co_cellvars:
                    raise Refusal(f"`{target.id}` belongs to the host, and a kernel cannot assign it")
                self.bindings[target.id] = self.variables.store(target.id, value)
            elif isinstance(target, ast.Tuple | ast.List):
                if starred := [inner for inner in target.elts if isinstance(inner, ast.Starred)]:
                    raise unsupported(starred[0])
                for inner, item in zip(target.elts, self._unpack(value, len(target.elts)), strict=True):
                    self._assign(inner, item)
            else:
                indexing.set_item(self.builder, *self._place(target), value)

    def _place(self, target: ast.expr) -> tuple[Value, Value]:
        if isinstance(target, ast.Subscript):
            return self.evaluate(target.value), self.evaluate(target.slice)
        if isinstance(target, ast.Attribute):
            return self.evaluate(target.value), Static(target.attr)
        raise unsupported(target)

    def _unpack(self, value: Value, count: int) -> tuple[Value, ...]:
        if isinstance(value, Array) and value.ndim > 0:
            length = indexing.shape_of(value)[0]
            differs = s.compare("!=", length, s.constant(count))
            indexing.report_out_of_bounds(self.builder, differs, f"unpacks {{}} items into {count}", length)
            value = tuple(indexing.get_item(self.builder, value, s.constant(i)) for i in range(count))
        if not isinstance(value, tuple) or len(value) != count:
            raise Refusal(f"{describe(value)} cannot be unpacked into {count}")
        return self.builder.frozen(value)

    def _update(self, target: ast.expr, op: str, operand: ast.expr) -> None:
        builder = self.builder
        place = None if isinstance(target, ast.Name) else self._place(target)
        old = self.evaluate(target) if place is None else indexing.get_item(builder, *place)
        new = arithmetic.binary(builder, op, old, self.evaluate(operand))
        if place is None:
            self._assign(target, new)
        else:
            indexing.set_item(builder, *place, new)

    # Control flow.

    def _test(self, node: ast.expr) -> ir.Expr:
        try:
            return self.condition(node)
        except UnboundError as error:
            self._postpone(error)
            return s.node("variable", "bool", detail="unknown")

    def _leave(self, edges: list[Edge]) -> None:
        if self.is_reachable:
            edges.append(self.variables.leave(self.bindings))
        self.is_reachable = False

    def _jump(self, edges: list[Edge], jump: ir.Jump) -> None:
        self._leave(edges)
        self.builder.emit(jump)

    def _resume(self, bindings: Bindings | None) -> None:
        self.is_reachable = bindings is not None
        self.bindings = dict(bindings or {})

    def _branch(self, condition: ir.Expr, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        if s.is_constant(condition):
            return then() if condition.detail else otherwise()
        before, blocks = self.bindings, []
        edges: list[Edge] = []
        for side in (then, otherwise):
            self._resume(before)
            with self.builder.nested() as block:
                side()
                self._leave(edges)
            blocks.append(block)
        self.builder.emit(ir.If(condition, *blocks))
        self._resume(self.variables.join(edges))

    def _return(self, value: Value) -> None:
        if not self.callers and value != NONE:
            raise Refusal("a kernel returns nothing. Write its results to an array")
        # As in Numba, a function that returns numbers may have a path that returns nothing.
        self.bindings = {} if value == NONE else {_RESULT: self.variables.store(_RESULT, value)}
        self._jump(self.loops[-1].returns if self.loops else self.returns, ir.Jump(self.label))

    def _end_loop_unless(self, condition: ir.Expr) -> None:
        loop = self.loops[-1]
        self._branch(
            s.logical_not(condition), lambda: self._jump(loop.ends, ir.Jump(loop.label)), lambda: None
        )

    def _for(self, node: ast.For) -> None:
        builder, iterable = self.builder, self.evaluate_collection(node.iter)
        if isinstance(iterable, Range):
            iterable = builder.frozen(iterable)
            start, stop, step, type = iterable.start, iterable.stop, iterable.step, iterable.type
            item: Callable[[ir.Expr], Value] = lambda i: s.cast(i, type)  # noqa: E731
        else:
            items = items_of(builder, iterable)
            start, stop, step, item = s.ZERO, items.count, s.ONE, items.item
        name = node.target.id if isinstance(node.target, ast.Name) else "item"
        counter = builder.once(
            (self.variables.call, node), lambda: builder.variable(builder.fresh(f"next_{name}"), s.INT)
        )
        rises, falls = s.compare("<", s.ZERO, step), s.compare("<", step, s.ZERO)
        low = start.low if falls == s.FALSE else min(start.low, stop.low + 1)
        high = stop.high - 1 if falls == s.FALSE else max(start.high, stop.high - 1)

        def advance() -> None:
            goes_on = s.either(
                s.both(rises, s.compare("<", counter, stop)), s.both(falls, s.compare("<", stop, counter))
            )
            self._end_loop_unless(goes_on if iterable != () else s.FALSE)
            if self.is_reachable:
                self._assign(node.target, item(s.within(counter, low, high)))
                builder.assign(counter, s.add(counter, step))

        builder.assign(counter, start)
        self._loop(node, advance)

    def _loop(self, node: ast.While | ast.For, advance: Callable[[], None]) -> None:
        """Translates the body until the variables come round with the types and ranges they began with."""
        builder, variables = self.builder, self.variables
        label, end_label = builder.fresh("loop"), builder.fresh("after_loop")
        entry = variables.leave(self.bindings)
        # An outer loop's earlier passes have found most of these already.
        carried: Bindings = builder.once((variables.call, node, "carried"), dict)
        while True:
            head = variables.unify([entry.bindings, carried])
            loop = _Loop(label, end_label if node.orelse else label)
            self._resume(head)
            self.loops.append(loop)
            with builder.nested() as body:
                advance()
                self._run(node.body)
                self._leave(loop.restarts)
            self.loops.pop()
            wider = variables.unify([head, *(edge.bindings for edge in loop.restarts)], widens=True)
            changed = {name: value for name, value in wider.items() if head.get(name) != value}
            if not changed:
                break
            carried.update(changed)
        for error in loop.unbound:
            self._postpone(error)
        (self.loops[-1].returns if self.loops else self.returns).extend(loop.returns)
        variables.connect([entry, *loop.restarts], head)
        with builder.nested() as whole:
            builder.emit(ir.Scope(label, True, body))
            if node.orelse:
                self._resume(variables.join(loop.ends))
                self._run(node.orelse)
                self._leave(loop.breaks)
        builder.block.append(ir.Scope(end_label, False, whole))
        self._resume(variables.join(loop.breaks + ([] if node.orelse else loop.ends)))

    # Exceptions.

    def _assert(self, test: ast.expr, message: ast.expr | None) -> None:
        with self.builder.nested() as check:
            before = dict(self.bindings)
            arguments = [message] if message else []
            self._branch(
                self._test(test), lambda: None, lambda: self._raise(Static(AssertionError), arguments)
            )
        if self.builder.mode.is_simulated or self.builder.mode.reports_exceptions:
            self.builder.block += check
        else:
            self._resume(before)

    def _raise(self, exception: Value, arguments: list[ast.expr]) -> None:
        builder = self.builder
        python_class = exception.content if isinstance(exception, Static) else None
        texts = [self.evaluate(argument) for argument in arguments]
        if not (isinstance(python_class, type) and issubclass(python_class, BaseException)):
            raise Refusal(f"{describe(exception)} is no class of exceptions")
        if not all(isinstance(text, Static) and isinstance(text.content, str) for text in texts):
            raise Refusal("the message of an exception in a kernel is constant text")
        message = " ".join(text.content for text in texts if isinstance(text, Static))
        number = len(builder.kernel.exceptions)
        builder.kernel.exceptions.append(python_class)
        place = f"raised in {builder.origin.file}, line {builder.origin.line} (`{builder.origin.text}`)"
        builder.exception_messages.append(f"{message}: {place}" if message else place)
        if builder.mode.is_simulated:
            builder.emit(ir.Message(ir.Message.Kind.EXCEPTION, [message], [], number))
        elif builder.mode.reports_exceptions:
            status = _roots.constant(builder, "raised", builder.status)
            indexing.set_item(builder, status, s.ZERO, s.constant(number + 1))
        self._jump([], ir.Jump(builder.exit_label))
