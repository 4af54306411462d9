"""From a Python function and the kinds of its arguments to a kernel of the thread-level IR."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilewright.cuda import _ir as ir
from tilewright.cuda import _roots
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder, Mode
from tilewright.cuda._kinds import ArrayKind, Kind, TupleKind
from tilewright.cuda._source import Source
from tilewright.cuda._statements import Statements
from tilewright.cuda._tidy import finish
from tilewright.cuda._values import Complex, Static, Value


@dataclass(frozen=True)
class Translation:
    kernel: ir.Kernel
    constants: list[np.ndarray[Any, Any]]  # what each launch passes besides the arguments
    status_place: int | None  # of the one among them in which a GPU reports an exception's number + 1
    exception_messages: list[str]

    @property
    def written_operands(self) -> set[int]:
        return {buffer.source.operand for buffer in self.kernel.buffers if buffer.written and buffer.source}


def translate(source: Source, kinds: Mapping[str, Kind], mode: Mode) -> Translation:
    """A launch's operands are the arguments' arrays and real numbers, from left to right."""
    builder = Builder(source.function.__name__.strip("<>"), mode)
    operands = itertools.count()

    def parameter(name: str, kind: Kind) -> Value:
        if isinstance(kind, Static):
            return kind
        if isinstance(kind, ArrayKind):
            return _roots.argument(builder, name, kind, next(operands))
        if isinstance(kind, TupleKind):
            items = (parameter(f"{name}_{i}", item) for i, item in enumerate(kind.items))
            return tuple.__new__(kind.python_class, items)
        if kind.kind == "c":
            type = f"f{4 * kind.itemsize}"
            return Complex(
                *(builder.scalar(f"{name}_{part}", type, next(operands)) for part in ("real", "imag"))
            )
        return builder.scalar(name, s.TYPES[kind], next(operands))

    Statements(builder, source).translate({name: parameter(name, kind) for name, kind in kinds.items()})
    return Translation(finish(builder), builder.constants, builder.status_place, builder.exception_messages)
