"""Subscripts: of arrays, to read, write and take views, and of tuples."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import reduce

import numpy as np

from tilewright.cuda import _ir as ir
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder
from tilewright.cuda._errors import Refusal
from tilewright.cuda._ir import Expr
from tilewright.cuda._kinds import dense_strides
from tilewright.cuda._values import (
    Array,
    Complex,
    InnerAxis,
    Slice,
    Static,
    Value,
    View,
    as_integer,
    as_known_integer,
    convert,
    describe,
    select,
)

_ELLIPSIS = Static(...)
_WHOLE = Slice("a slice")


def get_item(builder: Builder, container: Value, index: Value) -> Value:
    if isinstance(container, tuple):
        return _item_of_tuple(builder, container, index)
    if not isinstance(container, Array):
        raise Refusal(f"{describe(container)} cannot be indexed")
    part = subarray(builder, container, index)
    return load(builder, part) if part.ndim == 0 else part


def set_item(builder: Builder, container: Value, index: Value, value: Value) -> None:
    if not isinstance(container, Array):
        raise Refusal(f"{describe(container)} has no items that can be assigned")
    fill(builder, subarray(builder, container, index), lambda item: item, value)


def shape_of(array: Array) -> tuple[Expr, ...]:
    return tuple(of_present_view(array, [view.shape[i] for view in array.views]) for i in range(array.ndim))


def of_present_view(array: Array, of_each_view: list[Expr]) -> Expr:
    result = of_each_view[-1]
    for view, value in zip(array.views, of_each_view[:-1], strict=False):
        result = s.select(_is_present(array, view), value, result)
    return result


def field_of(array: Array, name: str) -> Array:
    """Also the `real` and `imag` of complex numbers."""
    if array.dtype.kind == "c" and name in ("real", "imag"):
        dtype = np.dtype(f"f{array.dtype.itemsize // 2}")
        offset = dtype.itemsize * (name == "imag")
    elif array.dtype.fields is not None and name in array.dtype.fields:
        dtype, offset = array.dtype.fields[name][:2]
    else:
        raise Refusal(f"{array.dtype} has no field `{name}`")
    field = replace(array, dtype=dtype.base, offset=array.offset + offset, field=f"{array.field}.{name}")
    strides = dense_strides(dtype.shape, dtype.base.itemsize, "C")
    return reduce(_with_inner_axis, map(InnerAxis, dtype.shape, strides), field)


def _with_inner_axis(array: Array, axis: InnerAxis) -> Array:
    def extend(view: View) -> View:
        steps = (*((*step, s.ZERO) for step in view.steps), (*(s.ZERO for _ in view.starts), s.ONE))
        return View(view.root, (*view.starts, s.ZERO), steps, (*view.shape, s.constant(axis.length)))

    return replace(array, views=tuple(map(extend, array.views)), inner_axes=(*array.inner_axes, axis))


def subarray(builder: Builder, array: Array, index: Value) -> Array:
    if isinstance(index, Static) and isinstance(index.content, str):
        return field_of(array, index.content)
    indices = list(index) if isinstance(index, tuple) else [index]
    gap = indices.index(_ELLIPSIS) if _ELLIPSIS in indices else len(indices)
    del indices[gap : gap + 1]
    if len(indices) > array.ndim:
        raise Refusal(
            f"{describe(array)} cannot take {len(indices)} {'index' if len(indices) == 1 else 'indices'}"
        )
    indices[gap:gap] = [_WHOLE] * (array.ndim - len(indices))
    checked = [item if isinstance(item, Slice) else _as_index(builder, item) for item in indices]
    return replace(array, views=tuple(_subview(builder, array, view, checked) for view in array.views))


def load(builder: Builder, element: Array) -> Value:
    """A record stays where it is, as in Numba."""
    if element.dtype.names is not None:
        return element
    if element.dtype.kind == "c":
        real, imag = (load(builder, field_of(element, part)) for part in ("real", "imag"))
        assert isinstance(real, Expr) and isinstance(imag, Expr)
        return Complex(real, imag)
    return with_cell(builder, element, lambda cell: builder.let(cell, f"{cell.detail}_item"))


def with_cell(builder: Builder, element: Array, action: Callable[[Expr], Expr]) -> Expr:
    """Does something to the cell that `element` is now, and gives the result."""
    if len(element.views) == 1:
        return s.cast(action(_cell(element, element.views[0])), s.TYPES[element.dtype])
    result = builder.variable(builder.fresh("item"), _type_of(element))
    for view in element.views:
        with builder.only_if(_is_present(element, view)):
            builder.assign(result, s.cast(action(_cell(element, view)), result.type))
    return result


def check_writable(array: Array) -> None:
    for view in array.views:
        if view.root.space == "constant":
            raise Refusal(
                f"`{view.root.name}` is a constant of the kernel. To write it, pass it as an argument"
            )


def fill(builder: Builder, target: Array, compute: Callable[..., Value], *sources: Value) -> None:
    """Sets each element from the sources' elements at the same place. A number stands for all of them."""
    check_writable(target)
    shape = shape_of(target)
    if shape:
        sources = builder.named(sources)
    with each_index(builder, shape) as index:
        items = [_broadcast(builder, source, shape, index) for source in sources]
        _store(builder, subarray(builder, target, index), compute(*items))


@contextmanager
def each_index(builder: Builder, shape: tuple[Expr, ...]) -> Iterator[tuple[Expr, ...]]:
    with ExitStack() as loops:
        yield tuple(loops.enter_context(builder.counting(length)) for length in shape)


def length_of_range(start: Expr, stop: Expr, step: Expr) -> Expr:
    towards_zero = s.select(s.compare("<", step, s.ZERO), s.ONE, s.constant(-1))
    reach = s.add(s.subtract(stop, start), s.add(step, towards_zero))
    return s.binary("max", s.binary("//", reach, step), s.ZERO)


def report_out_of_bounds(builder: Builder, condition: Expr, text: str, *values: Expr) -> None:
    """For what the simulator cannot see by itself. `text` has a {} for each value."""
    if builder.mode.is_simulated:
        with builder.only_if(condition):
            builder.emit(ir.Message(ir.Message.Kind.OUT_OF_BOUNDS, text.split("{}"), list(values)))


def _type_of(element: Array) -> str:
    if element.dtype not in s.TYPES:
        raise Refusal(f"a kernel cannot compute with elements of {element.dtype}")
    return s.TYPES[element.dtype]


def _cell(element: Array, view: View) -> Expr:
    type = s.stored(_type_of(element))
    buffer = view.root.buffer_of(element.offset, type, element.field, element.inner_axes)
    return s.node("load", type, *view.starts, detail=buffer.name)


def _is_present(array: Array, view: View) -> Expr:
    return s.TRUE if len(array.views) == 1 else s.compare("==", array.selector, s.constant(view.root.number))


def _store(builder: Builder, element: Array, value: Value) -> None:
    if element.dtype.names is not None:
        if not isinstance(value, Array) or value.dtype != element.dtype:
            raise Refusal(f"a record can only be assigned one of its own dtype, not {describe(value)}")
        for name in element.dtype.names:
            set_item(builder, element, Static(name), get_item(builder, value, Static(name)))
        return
    number = convert(value, element.dtype if element.dtype.kind == "c" else s.DTYPES[_type_of(element)])
    if isinstance(number, Complex):
        _store(builder, field_of(element, "real"), number.real)
        _store(builder, field_of(element, "imag"), number.imag)
        return
    for view in element.views:
        with builder.only_if(_is_present(element, view)):
            cell = _cell(element, view)
            builder.emit(ir.Store(cell, s.cast(number, cell.type)))


def _broadcast(builder: Builder, source: Value, shape: tuple[Expr, ...], index: tuple[Expr, ...]) -> Value:
    if not isinstance(source, Array | tuple):
        return source
    lengths = shape_of(source) if isinstance(source, Array) else (s.constant(len(source)),)
    spare = len(shape) - len(lengths)
    if spare < 0:
        raise Refusal(
            f"{describe(source)} does not fit in {f'{len(shape)} dimensions' if shape else 'one element'}"
        )
    subscripts = []
    for given, wanted, subscript in zip(lengths, shape[spare:], index[spare:], strict=True):
        is_single = s.compare("==", given, s.ONE)
        differs = s.logical_not(s.either(is_single, s.compare("==", given, wanted)))
        report_out_of_bounds(
            builder, differs, "assigns an axis of length {} to one of length {}", given, wanted
        )
        subscripts.append(s.select(is_single, s.ZERO, subscript))
    return get_item(builder, source, tuple(subscripts) if isinstance(source, Array) else subscripts[0])


def _as_index(builder: Builder, value: Value) -> Expr:
    """An unsigned number that has wrapped below 0 does not count from the end."""
    index = as_integer(value, "an index")
    if not isinstance(value, Expr) or value.type != "u64" or index.low >= 0:
        return index
    index = builder.named(index)
    report_out_of_bounds(builder, s.compare("<", index, s.ZERO), "uses the unsigned index {}", value)
    return s.within(index, 0, index.high)


def _from_start(builder: Builder, index: Expr, length: Expr) -> Expr:
    """A negative index counts from the end."""
    if index.low >= 0:
        return index
    index = builder.named(index)
    is_negative = s.compare("<", index, s.ZERO)
    if builder.mode.is_simulated:  # so that a report shows the index as it was written
        is_negative = s.both(is_negative, s.compare("<=", s.negate(length), index))
    return s.select(is_negative, s.add(index, length), index)


def _is_outside(index: Expr, length: Expr) -> Expr:
    return s.either(s.compare("<", index, s.ZERO), s.compare("<=", length, index))


def _subview(builder: Builder, array: Array, view: View, indices: list[Expr | Slice]) -> View:
    starts = view.starts
    steps, shape = [], []
    for index, step, length in zip(indices, view.steps, view.shape, strict=True):
        if isinstance(index, Slice):
            first, stride, count = _resolve(builder, index, length)
            steps.append(tuple(s.multiply(part, stride) for part in step))
            shape.append(count)
        else:
            first = _from_start(builder, index, length)
            if builder.mode.is_simulated and not _is_whole_axis(array, view, step, length):
                first = builder.named(first)
                text = f"uses index {{}} on an axis of length {{}} of a view of {view.root.name}"
                is_wrong = s.both(_is_present(array, view), _is_outside(first, length))
                report_out_of_bounds(builder, is_wrong, text, first, length)
        starts = tuple(
            s.add(start, s.multiply(part, first)) for start, part in zip(starts, step, strict=True)
        )
    return View(view.root, starts, tuple(steps), tuple(shape))


def _is_whole_axis(array: Array, view: View, step: tuple[Expr, ...], length: Expr) -> bool:
    if step.count(s.ZERO) != len(step) - 1 or s.ONE not in step:
        return False
    axis = step.index(s.ONE)
    shape = (*view.root.shape, *(s.constant(inner.length) for inner in array.inner_axes))
    return view.starts[axis] == s.ZERO and shape[axis] == length


def _resolve(builder: Builder, part: Slice, length: Expr) -> tuple[Expr, Expr, Expr]:
    """The first index, the step and the count. Ends are clipped, as Python's are."""
    if part == _WHOLE:
        return s.ZERO, s.ONE, length
    step = builder.named(part.step or s.ONE)
    if s.is_constant(step, 0):
        raise Refusal("the step of a slice cannot be 0")
    is_backward = s.compare("<", step, s.ZERO)
    lowest = s.select(is_backward, s.constant(-1), s.ZERO)
    highest = s.add(length, lowest)

    def end(given: Expr | None, backward: Expr, forward: Expr) -> Expr:
        if given is None:
            return builder.named(s.select(is_backward, backward, forward))
        return builder.named(
            s.binary("max", lowest, s.binary("min", _from_start(builder, given, length), highest))
        )

    start, stop = end(part.start, highest, lowest), end(part.stop, lowest, highest)
    return start, step, s.within(builder.named(length_of_range(start, stop, step)), 0, length.high)


def _item_of_tuple(builder: Builder, items: tuple[Value, ...], index: Value) -> Value:
    if isinstance(index, Slice):
        parts = (index.start, index.stop, index.step)
        start, stop, step = (
            None if part is None else as_known_integer(part, "a slice's end") for part in parts
        )
        if step == 0:
            raise Refusal("the step of a slice cannot be 0")
        return items[start:stop:step]
    place, count = _as_index(builder, index), s.constant(len(items))
    if not items or (s.is_constant(place) and not -len(items) <= place.detail < len(items)):
        raise Refusal(f"the index is outside {describe(items)}")
    if s.is_constant(place):
        return items[int(place.detail)]
    place = builder.named(_from_start(builder, place, count))
    report_out_of_bounds(builder, _is_outside(place, count), "uses index {} of a tuple of {}", place, count)
    return reduce(
        lambda rest, i: builder.named(select(s.compare("==", place, s.constant(i)), items[i], rest)),
        range(1, len(items)),
        items[0],
    )
