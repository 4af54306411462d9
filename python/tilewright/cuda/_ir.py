"""The thread-level IR as Python objects. src/ir/module.h and src/ir/simt.h say what they mean."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeAlias


@dataclass(frozen=True, slots=True)
class Expr:
    """An operator, "constant", "parameter", "variable", "coordinate", "load" or "call". It has no effects."""

    op: str
    type: str  # as the IR names it. Python's int64 is "index", and "i64" only where it meets memory.
    operands: tuple[Expr, ...] = ()
    detail: Any = field(default=None, compare=False)  # a constant's value, or a name
    spelling: str = ""  # of the detail, by which NaN equals NaN and -0.0 differs from 0.0
    low: int = 0  # an integer's value is known to lie between these two
    high: int = 0
    is_whole: bool = True  # it would be an integer in Python, as `floor(x) + 1` is, and so may be an index


@dataclass(slots=True)
class Let:
    name: str
    value: Expr


@dataclass(slots=True)
class Variable:
    name: str
    value: Expr


@dataclass(slots=True)
class Assign:
    name: str
    value: Expr


@dataclass(slots=True)
class Declare:
    buffer: str


@dataclass(slots=True)
class Store:
    cell: Expr
    value: Expr


@dataclass(slots=True)
class If:
    condition: Expr
    then: Block
    otherwise: Block = field(default_factory=list)


@dataclass(slots=True)
class Scope:
    label: str
    repeats: bool
    body: Block


@dataclass(slots=True)
class Jump:
    label: str
    restarts: bool = False


@dataclass(frozen=True, slots=True)
class Origin:
    file: str
    line: int
    text: str


@dataclass(slots=True)
class Barrier:
    pass


@dataclass(slots=True)
class MemoryFence:
    class Reach(IntEnum):
        BLOCK = 0
        DEVICE = 1
        SYSTEM = 2

    reach: Reach


@dataclass(slots=True)
class Atomic:
    name: str
    kind: str
    cell: Expr
    value: Expr
    expected: Expr | None = None


@dataclass(slots=True)
class Collective:
    name: str
    kind: str
    mask: Expr | None = None
    value: Expr | None = None
    lane: Expr | None = None


@dataclass(slots=True)
class Message:
    class Kind(IntEnum):
        PRINT = 0
        OUT_OF_BOUNDS = 1
        EXCEPTION = 2

    kind: Kind
    pieces: list[str]
    values: list[Expr] = field(default_factory=list)
    exception: int = 0


Instruction: TypeAlias = (
    Let
    | Variable
    | Assign
    | Declare
    | Store
    | If
    | Scope
    | Jump
    | Origin
    | Barrier
    | MemoryFence
    | Atomic
    | Collective
    | Message
)
Block: TypeAlias = list[Instruction]


@dataclass(frozen=True, slots=True)
class Source:
    """Where a launch finds the value of a parameter."""

    class Part(IntEnum):
        ADDRESS = 0
        NUMBER = 1
        LENGTH = 2
        STRIDE = 3
        SHARED_LENGTH = 4

    part: Part
    operand: int = 0  # the kernel's constants count from -1 downwards
    axis: int = 0
    bytes: int = 0  # to add to an address, or to divide a stride or the dynamic shared memory by


@dataclass(slots=True)
class Parameter:
    name: str
    type: str
    source: Source


@dataclass(slots=True)
class Buffer:
    name: str
    type: str
    space: str  # "global", "shared" or "local"
    shape: tuple[Expr, ...]
    strides: tuple[Expr, ...] = ()
    source: Source | None = None
    offset: int = 0
    written: bool = False


@dataclass(slots=True)
class Kernel:
    name: str
    buffers: list[Buffer] = field(default_factory=list)
    scalars: list[Parameter] = field(default_factory=list)
    sizes: list[Parameter] = field(default_factory=list)
    body: Block = field(default_factory=list)
    shared_bytes: int = 0
    exceptions: list[type[BaseException]] = field(default_factory=list)  # by the numbers in Messages
