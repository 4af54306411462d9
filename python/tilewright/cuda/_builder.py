"""The kernel under construction: its names, parameters and instructions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tilewright.cuda import _ir as ir
from tilewright.cuda import _scalars as s
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import Value, map_leaves

Made = TypeVar("Made")
AnyValue = TypeVar("AnyValue", bound=Value)


@dataclass(frozen=True)
class Mode:
    is_simulated: bool
    reports_exceptions: bool = False  # on a GPU; the simulator always does


class Builder:
    def __init__(self, name: str, mode: Mode) -> None:
        self.kernel = ir.Kernel(name)
        self.mode = mode
        self.block: ir.Block = []
        self.origin = ir.Origin("", 0, "")
        # The calls that led here, and this one. A loop's body is translated until its types settle, and this
        # lets each pass find the arrays and variables that the first one made.
        self.site: tuple[Hashable, ...] = ()
        self.name_hint = "array"  # for an array that is being made
        self.variables: dict[str, str] = {}  # the mutable ones, with their types
        self.constants: list[np.ndarray[Any, Any]] = []
        self.status_place: int | None = None  # among those
        self.exception_messages: list[str] = []  # by number, as the kernel's `exceptions` are
        # Stands for the array in which a GPU reports one, as its number + 1.
        self.status = np.zeros(1, np.int32)
        self.roots = 0
        self._counts: dict[str, int] = {}
        self._made: dict[Hashable, Any] = {}
        self.exit_label = self.fresh("done")

    def fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._counts[name] = 0
        return name

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made

    def emit(self, instruction: ir.Instruction) -> None:
        self.block += [self.origin, instruction]

    @contextmanager
    def nested(self) -> Iterator[ir.Block]:
        """Collects what is emitted meanwhile."""
        outer, self.block = self.block, []
        try:
            yield self.block
        finally:
            self.block = outer

    @contextmanager
    def only_if(self, condition: Expr) -> Iterator[None]:
        with self.nested() as block:
            yield
        if condition == s.TRUE:
            self.block += block
        elif condition != s.FALSE:
            self.emit(ir.If(condition, block))

    @contextmanager
    def counting(self, count: Expr) -> Iterator[Expr]:
        """Repeats what is emitted meanwhile, which assigns none of the user's variables."""
        counter = self.variable(self.fresh("each"), s.INT)
        label = self.fresh("loop")
        self.assign(counter, s.ZERO)
        with self.nested() as body:
            self.emit(ir.If(s.compare("<=", count, counter), [ir.Jump(label)]))
            yield s.within(counter, 0, count.high - 1)
            self.assign(counter, s.add(counter, s.ONE))
        self.emit(ir.Scope(label, True, body))

    def variable(self, name: str, type: str) -> Expr:
        self.variables[name] = type
        return s.node("variable", type, detail=name)

    def assign(self, variable: Expr, value: Expr) -> None:
        if value.op != "variable" or value.detail != variable.detail:
            self.emit(ir.Assign(variable.detail, value))

    def let(self, value: Expr, name: str = "t") -> Expr:
        name = self.fresh(name)
        self.emit(ir.Let(name, value))
        return s.standing_for(s.node("variable", value.type, detail=name), value)

    def named(self, value: AnyValue) -> AnyValue:
        """The same value, cheap to use several times."""
        return map_leaves(value, lambda _, leaf: self.let(leaf) if leaf.operands else leaf)  # type: ignore[return-value]

    def frozen(self, value: AnyValue) -> AnyValue:
        """The same value, safe from later assignments."""

        def may_change(expr: Expr) -> bool:
            return (expr.op == "variable" and expr.detail in self.variables) or any(
                map(may_change, expr.operands)
            )

        return map_leaves(value, lambda _, leaf: self.let(leaf) if may_change(leaf) else leaf)  # type: ignore[return-value]

    def size(self, name: str, source: ir.Source, low: int, high: int) -> Expr:
        def make() -> Expr:
            self.kernel.sizes.append(ir.Parameter(self.fresh(name), s.INT, source))
            return s.node("parameter", s.INT, detail=self.kernel.sizes[-1].name, span=(low, high))

        return self.once(source, make)

    def scalar(self, name: str, type: str, operand: int) -> Expr:
        self.kernel.scalars.append(
            ir.Parameter(self.fresh(name), type, ir.Source(ir.Source.Part.NUMBER, operand))
        )
        return s.node("parameter", type, detail=self.kernel.scalars[-1].name)
