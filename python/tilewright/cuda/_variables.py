"""Python's variables, whose types may change, as the IR's, whose types do not.

As in Numba, an assignment gives a variable the type of its value, and where paths meet, their types are
unified. Each name has one IR variable for each type that it ever has, and a path converts as it joins:

    total = 0                    total = 0.0                       (f64: the int64 meets a float32)
    for x in a:                  loop
        total += x                   total = total + f64(x)

A leaf that is a constant or a parameter stays one until it meets another, so `n = 16` may size an array.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from tilewright.cuda import _ir as ir
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import Path, Value, blend, map_leaves


@dataclass(frozen=True)
class Conflict:
    """Stands for values that have no common type. That is an error only if the variable is read."""

    reason: str


Bindings: TypeAlias = dict[str, Value | Conflict]


@dataclass
class Edge:
    """A path that is about to meet others."""

    bindings: Bindings
    conversions: ir.Block = field(default_factory=list)  # already in its place, and filled in when they meet


class Variables:
    """Those of one call of one function."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.call = builder.site

    def store(self, name: str, value: Value) -> Value:
        """Emits an assignment, and returns what the name stands for after it."""

        def assign(path: Path, leaf: Expr) -> Expr:
            if s.is_stable(leaf):
                return leaf
            variable = self._variable(name, path, leaf.type)
            self.builder.assign(variable, leaf)
            return s.standing_for(variable, leaf)

        return map_leaves(value if isinstance(value, Expr) else self.builder.frozen(value), assign)

    def leave(self, bindings: Bindings) -> Edge:
        edge = Edge(dict(bindings))
        self.builder.block.append(ir.Scope("", False, edge.conversions))
        return edge

    def join(self, edges: list[Edge]) -> Bindings | None:
        """None if no path arrives."""
        if not edges:
            return None
        joined = self.unify([edge.bindings for edge in edges])
        self.connect(edges, joined)
        return joined

    def unify(self, paths: list[Bindings], *, widens: bool = False) -> Bindings:
        """With `widens`, a range that grows goes straight to its limit, so that loops settle."""
        unified = dict(paths[0])
        for bindings in paths[1:]:
            for name, value in bindings.items():
                before = unified.setdefault(name, value)
                if before is value or isinstance(before, Conflict):
                    continue
                if isinstance(value, Conflict):
                    unified[name] = value
                    continue
                try:
                    unified[name] = blend(before, value, partial(self._meet, name, widens))
                except Refusal as refusal:
                    unified[name] = Conflict(str(refusal))
        return unified

    def connect(self, edges: list[Edge], unified: Bindings) -> None:
        def convert(edge: Edge, _: Path, variable: Expr, leaf: Expr) -> Expr:
            if not s.is_stable(variable) and (leaf.op, leaf.detail) != (variable.op, variable.detail):
                edge.conversions.append(ir.Assign(variable.detail, leaf))
            return variable

        for edge in edges:
            for name, value in edge.bindings.items():
                target = unified[name]
                if (
                    target is not value
                    and not isinstance(target, Conflict)
                    and not isinstance(value, Conflict)
                ):
                    blend(target, value, partial(convert, edge))

    def _meet(self, name: str, widens: bool, path: Path, a: Expr, b: Expr) -> Expr:
        if a == b and s.is_stable(a):
            return a
        variable = self._variable(name, path, a.type)
        low, high = min(a.low, b.low), max(a.high, b.high)
        if widens:
            low = low if low == a.low else 0 if low >= 0 else variable.low
            high = high if high == a.high else variable.high
        return replace(variable, low=low, high=high, is_whole=a.is_whole and b.is_whole)

    def _variable(self, name: str, path: Path, type: str) -> Expr:
        builder = self.builder
        wanted = "_".join((name.partition(" ")[0], *path))
        return builder.once(
            (self.call, name, path, type), lambda: builder.variable(builder.fresh(wanted), type)
        )
