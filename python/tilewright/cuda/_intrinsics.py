"""What only a kernel can use of `cuda`: its place in the grid, memory spaces, barriers, atomics and warps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

from tilewright._native import Error
from tilewright.cuda import _indexing as indexing
from tilewright.cuda import _ir as ir
from tilewright.cuda import _mathematics as mathematics
from tilewright.cuda import _roots
from tilewright.cuda import _scalars as s
from tilewright.cuda._arithmetic import truth
from tilewright.cuda._builder import Builder
from tilewright.cuda._capture import dtype_named_by
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._values import (
    NONE,
    Static,
    Value,
    as_array,
    as_integer,
    as_known_integer,
    as_real,
    describe,
    select,
)


class Intrinsic:
    """`handler` takes the Builder, and then the arguments of a call."""

    def __init__(self, name: str, handler: Callable[..., Value]) -> None:
        self.__name__ = f"cuda.{name}"
        self.handler = handler

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise Error(f"{self.__name__} can be called only in a kernel")

    def __repr__(self) -> str:
        return self.__name__


def _namespace(name: str, **members: object) -> Any:
    return SimpleNamespace(__name__=f"cuda.{name}", **members)


# Places.


@dataclass(frozen=True, repr=False)
class Coordinates:
    """In a kernel, each is an int32."""

    x: Any
    y: Any
    z: Any


def _coordinates(quantity: int, first: int, limits: tuple[int, int, int]) -> Coordinates:
    return Coordinates(
        *(
            s.node("coordinate", "i32", detail=3 * quantity + axis, span=(first, first + limit - 1))
            for axis, limit in enumerate(limits)
        )
    )


_MOST_THREADS, _MOST_BLOCKS = (1024, 1024, 64), (2**31 - 1, 65535, 65535)
threadIdx = _coordinates(0, 0, _MOST_THREADS)
blockIdx = _coordinates(1, 0, _MOST_BLOCKS)
blockDim = _coordinates(2, 1, _MOST_THREADS)
gridDim = _coordinates(3, 1, _MOST_BLOCKS)
warpsize = 32


def _wide(coordinates: Coordinates, axis: str) -> Expr:
    return s.cast(getattr(coordinates, axis), s.INT)


def _lane() -> Expr:
    row = s.add(_wide(threadIdx, "y"), s.multiply(_wide(blockDim, "y"), _wide(threadIdx, "z")))
    thread = s.add(_wide(threadIdx, "x"), s.multiply(_wide(blockDim, "x"), row))
    return s.cast(s.binary("%", thread, s.constant(warpsize)), "i32")


def _along_axes(compute: Callable[[str], Expr], _: Builder, ndim: Value) -> Value:
    count = as_known_integer(ndim, "the number of dimensions")
    if not 1 <= count <= 3:
        raise Refusal(f"a grid has 1 to 3 dimensions, not {count}")
    return compute("x") if count == 1 else tuple(map(compute, "xyz"[:count]))


def _position(axis: str) -> Expr:
    return s.add(s.multiply(_wide(blockIdx, axis), _wide(blockDim, axis)), _wide(threadIdx, axis))


laneid: Any = _lane()
grid = Intrinsic("grid", partial(_along_axes, _position))
gridsize = Intrinsic(
    "gridsize", partial(_along_axes, lambda axis: s.multiply(_wide(gridDim, axis), _wide(blockDim, axis)))
)

# Memory.


def _allocate(space: str, builder: Builder, shape: Value, dtype: Value, alignment: Value = NONE) -> Value:
    """No address shows in a kernel, so the alignment changes nothing."""
    lengths = shape if isinstance(shape, tuple) else (shape,)
    known = tuple(as_known_integer(length, f"the length of a {space} array") for length in lengths)
    element = dtype_named_by(dtype.content) if isinstance(dtype, Static) else None
    if element is None:
        raise Refusal(f"the dtype of a {space} array is a type such as float32, not {describe(dtype)}")
    return _roots.allocate(builder, space, known, element)


def _constant_like(_: Builder, ndarray: Value) -> Value:
    array = as_array(ndarray, "cuda.const.array_like")
    if any(view.root.space != "constant" for view in array.views):
        raise Refusal("cuda.const.array_like takes a NumPy array that is a global or a closure variable")
    return array


shared = _namespace("shared", array=Intrinsic("shared.array", partial(_allocate, "shared")))
local = _namespace("local", array=Intrinsic("local.array", partial(_allocate, "local")))
const = _namespace("const", array_like=Intrinsic("const.array_like", _constant_like))

# Atomics.

_UNSIGNED = ("u32", "u64")
_INTEGERS = ("i32", s.INT, *_UNSIGNED)
_NUMBERS = (*_INTEGERS, "f32", "f64")


def _update(
    kind: str,
    types: tuple[str, ...],
    builder: Builder,
    ary: Value,
    idx: Value,
    val: Value,
    old: Value | None = None,
) -> Value:
    array = as_array(ary, "an atomic operation")
    indexing.check_writable(array)
    if any(view.root.space == "local" for view in array.views):
        raise Refusal("a local array belongs to one thread, and has no atomic operations")
    type = s.TYPES.get(array.dtype, "")
    if type not in types:
        names = ", ".join(str(s.DTYPES[name]) for name in types)
        raise Refusal(f"this atomic operation takes an array of one of {names}, not of {array.dtype}")
    element = indexing.subarray(builder, array, idx)
    if element.ndim > 0:
        raise Refusal(f"an atomic operation on {describe(array)} needs {array.ndim} indices")
    value, expected = (
        operand and s.cast(s.cast(as_real(operand, "an atomic operation"), type), s.stored(type))
        for operand in (val, old)
    )
    assert isinstance(value, Expr)
    if kind == "sub":
        kind, value = "add", s.negate(value)
    if not s.is_float(type):
        kind = kind.removeprefix("nan_")

    def emit(cell: Expr) -> Expr:
        name = builder.fresh("old")
        builder.emit(ir.Atomic(name, kind, cell, value, expected or None))
        return s.node("variable", cell.type, detail=name)

    return indexing.with_cell(builder, element, emit)


def _atomic(name: str, kind: str, types: tuple[str, ...]) -> Intrinsic:
    return Intrinsic(
        f"atomic.{name}", lambda builder, ary, idx, val: _update(kind, types, builder, ary, idx, val)
    )


def _compare_exchange(builder: Builder, ary: Value, idx: Value, old: Value, val: Value) -> Value:
    return _update("compare_exchange", _INTEGERS, builder, ary, idx, val, old)


atomic = _namespace(
    "atomic",
    **{name: _atomic(name, name, _NUMBERS) for name in ("add", "sub", "min", "max")},
    nanmin=_atomic("nanmin", "nan_min", _NUMBERS),
    nanmax=_atomic("nanmax", "nan_max", _NUMBERS),
    and_=_atomic("and_", "and", _INTEGERS),
    or_=_atomic("or_", "or", _INTEGERS),
    xor=_atomic("xor", "xor", _INTEGERS),
    inc=_atomic("inc", "increment", _UNSIGNED),
    dec=_atomic("dec", "decrement", _UNSIGNED),
    exch=_atomic("exch", "exchange", _NUMBERS),
    cas=Intrinsic("atomic.cas", _compare_exchange),
    compare_and_swap=Intrinsic(
        "atomic.compare_and_swap",
        lambda builder, ary, old, val: _compare_exchange(builder, ary, s.ZERO, old, val),
    ),
)

# Barriers and fences.

_WHOLE_WARP = s.constant(-1, "u32")


def _statement(name: str, instruction: ir.Instruction) -> Intrinsic:
    def handler(builder: Builder) -> Value:
        builder.emit(instruction)
        return NONE

    return Intrinsic(name, handler)


def _collective(builder: Builder, kind: str, type: str, *operands: Expr | None) -> Expr:
    name = builder.fresh(kind)
    builder.emit(ir.Collective(name, kind, *operands))
    return s.node("variable", type, detail=name)


def _count(builder: Builder, predicate: Value) -> Expr:
    return _collective(builder, "count_block", "i32", None, truth(predicate))


def _mask(mask: Value) -> Expr:
    return as_integer(mask, "a mask", "u32")


def _sync_warp(builder: Builder, mask: Value = _WHOLE_WARP) -> Value:
    builder.emit(ir.Collective("", "sync_warp", _mask(mask)))
    return NONE


syncthreads = _statement("syncthreads", ir.Barrier())
syncthreads_count = Intrinsic("syncthreads_count", _count)
syncthreads_or = Intrinsic(
    "syncthreads_or", lambda builder, predicate: s.cast(truth(_count(builder, predicate)), "i32")
)
syncthreads_and = Intrinsic(
    "syncthreads_and",
    lambda builder, predicate: s.cast(
        s.logical_not(truth(_count(builder, s.logical_not(truth(predicate))))), "i32"
    ),
)
syncwarp = Intrinsic("syncwarp", _sync_warp)
threadfence = _statement("threadfence", ir.MemoryFence(ir.MemoryFence.Reach.DEVICE))
threadfence_block = _statement("threadfence_block", ir.MemoryFence(ir.MemoryFence.Reach.BLOCK))
threadfence_system = _statement("threadfence_system", ir.MemoryFence(ir.MemoryFence.Reach.SYSTEM))
nanosleep = Intrinsic("nanosleep", lambda _, ns: NONE)  # CUDA lets any sleep last no time
_GRID = _namespace("cg.this_grid()", sync=_statement("cg.this_grid().sync", ir.Collective("", "sync_grid")))
cg = _namespace("cg", this_grid=Intrinsic("cg.this_grid", lambda _: Static(_GRID)))

# Warps.


def _shuffle(kind: str, builder: Builder, mask: Value, value: Value, lane: Value) -> Value:
    number = as_real(value, "a shuffle")
    is_narrow = s.DTYPES[number.type].itemsize < 4
    word = s.cast(number, "f32" if number.type == "f16" else "i32") if is_narrow else number
    shuffled = _collective(builder, kind, word.type, _mask(mask), word, as_integer(lane, "a lane", "i32"))
    return s.cast(shuffled, number.type)


def _ballot(builder: Builder, mask: Value, predicate: Value) -> Expr:
    return _collective(builder, "ballot", "u32", _mask(mask), truth(predicate))


def _any(builder: Builder, mask: Value, predicate: Value) -> Expr:
    return truth(_ballot(builder, mask, predicate))


def _all(builder: Builder, mask: Value, predicate: Value) -> Expr:
    return s.logical_not(_any(builder, mask, s.logical_not(truth(predicate))))


def _match_any(builder: Builder, mask: Value, value: Value) -> Expr:
    number = as_real(value, "a match")
    bits = (
        s.node("reinterpret", "u64", s.cast(number, "f64"))
        if s.is_float(number.type)
        else s.cast(number, "u64")
    )
    return _collective(builder, "match", "u32", _mask(mask), bits)


def _match_all(builder: Builder, mask: Value, value: Value) -> tuple[Expr, Expr]:
    matching = _match_any(builder, mask, value)
    are_equal = builder.let(s.compare("==", matching, _ballot(builder, mask, s.TRUE)))
    return s.cast(s.select(are_equal, matching, s.constant(0, "u32")), "i32"), are_equal


shfl_sync = Intrinsic(
    "shfl_sync",
    lambda builder, mask, value, src_lane: _shuffle("shuffle_from", builder, mask, value, src_lane),
)
shfl_up_sync = Intrinsic(
    "shfl_up_sync", lambda builder, mask, value, delta: _shuffle("shuffle_up", builder, mask, value, delta)
)
shfl_down_sync = Intrinsic(
    "shfl_down_sync",
    lambda builder, mask, value, delta: _shuffle("shuffle_down", builder, mask, value, delta),
)
shfl_xor_sync = Intrinsic(
    "shfl_xor_sync",
    lambda builder, mask, value, lane_mask: _shuffle("shuffle_xor", builder, mask, value, lane_mask),
)
ballot_sync = Intrinsic(
    "ballot_sync", lambda builder, mask, predicate: s.cast(_ballot(builder, mask, predicate), "i32")
)
any_sync = Intrinsic("any_sync", _any)
all_sync = Intrinsic("all_sync", _all)
eq_sync = Intrinsic(
    "eq_sync", lambda builder, mask, predicate: _match_all(builder, mask, truth(predicate))[1]
)
match_any_sync = Intrinsic(
    "match_any_sync", lambda builder, mask, value: s.cast(_match_any(builder, mask, value), "i32")
)
match_all_sync = Intrinsic("match_all_sync", _match_all)
activemask = Intrinsic("activemask", lambda builder: _collective(builder, "active", "u32"))
lanemask_lt = Intrinsic(
    "lanemask_lt", lambda _: s.cast(s.subtract(s.binary("<<", s.ONE, s.cast(laneid, s.INT)), s.ONE), "u32")
)

# Bits and arithmetic.


def _on_bits(function: str, _: Builder, x: Value) -> Expr:
    as_integer(x, "the operand")
    assert isinstance(x, Expr)
    bits = 8 * s.DTYPES[x.type].itemsize
    word = f"u{max(bits, 32)}"
    result = s.call(function, s.cast(s.cast(x, f"u{bits}"), word))
    spare = s.constant(max(32 - bits, 0), word)
    if function != "pop_count" and bits < 32:
        result = s.binary("-" if function == "leading_zeros" else ">>", result, spare)
    return s.cast(result, f"u{bits}" if function == "reverse_bits" else x.type)


def _first_set(builder: Builder, x: Value) -> Value:
    bits = builder.named(as_integer(x, "the operand", "u64"))
    lowest = s.binary("&", bits, s.negate(bits))
    return s.cast(s.subtract(s.constant(64, "u64"), s.call("leading_zeros", lowest)), "u32")


popc = Intrinsic("popc", partial(_on_bits, "pop_count"))
clz = Intrinsic("clz", partial(_on_bits, "leading_zeros"))
brev = Intrinsic("brev", partial(_on_bits, "reverse_bits"))
ffs = Intrinsic("ffs", _first_set)
fma = Intrinsic("fma", mathematics.fma)
cbrt = Intrinsic("cbrt", mathematics.unary("cbrt"))
selp = Intrinsic("selp", lambda _, test, a, b: select(truth(test), a, b))
