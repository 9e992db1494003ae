"""Views of arrays, and reads and stores through them."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lockstep._jit.nodes import (
    I32,
    I64,
    U8,
    Components,
    DType,
    Index,
    Indices,
    Node,
    Part,
    Read,
    Shape,
    components_in,
    compose,
    fixed,
    identity,
    is_patch,
    is_whole,
    span,
    within_part,
)
from lockstep._jit.recording import Recording
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import Array, Buffer, Scalar, is_integer

FURTHEST_BACK = 64
"""Stores that a read looks through for the one that made its elements."""
# Of an index and an extent.
IS_OUTSIDE, WRAPPED = "u8({0} < -{1} || {0} >= {1})", "i32({0} < 0 ? {0} + {1} : {0})"


def view(array: Array, shape: Shape, cell: Sequence[Index]) -> Array:
    """`cell` says which element of the array each cell of `shape` is."""
    indices = compose(compose(array.indices, tuple(cell)), identity(shape))
    return Array(array.buffer, shape, indices, array.is_writable)


def transposed(array: Array, axes: Sequence[int]) -> Array:
    cell = [Index(list(axes).index(axis), 1, 0) for axis in range(len(axes))]
    return view(array, tuple(array.shape[axis] for axis in axes), cell)


def squeezed(shape: Shape) -> Shape:
    return tuple(extent for extent in shape if extent != 1)


def reshaped(array: Array, shape: Shape) -> Array:
    """With axes of length one added or dropped."""
    axes = [axis for axis, extent in enumerate(shape) if extent != 1]
    if squeezed(shape) != squeezed(array.shape):
        raise UnsupportedError("it reshapes an array")
    return view(
        array, shape, [Index(axes.pop(0), 1, 0) if n > 1 else fixed(0) for n in array.shape]
    )


def broadcast(array: Array, shape: Shape) -> Array:
    if array.shape == shape:
        return array
    if np.broadcast_shapes(array.shape, shape) != shape:
        raise ValueError(f"shape {array.shape} does not broadcast to {shape}")
    added = len(shape) - len(array.shape)
    return view(array, shape, [Index(added + axis, 1, 0) for axis in range(len(array.shape))])


def subscript(recording: Recording, array: Array, key: tuple[Any, ...]) -> Array:
    """Basic indexing. An element is an array with no axes."""
    ellipses = [at for at, item in enumerate(key) if item is ...]
    missing = len(array.shape) - sum(item is not None and item is not ... for item in key)
    if missing < 0 or len(ellipses) > 1:
        raise IndexError("too many indices")
    at = ellipses[0] if ellipses else len(key)
    shape: list[int] = []
    cell: list[Index] = []
    for item in (*key[:at], *[slice(None)] * missing, *key[at + 1 :]):
        if item is None:
            shape.append(1)
        elif type(item) is slice:
            count, index = _slice(recording, item, array.shape[len(cell)])
            cell.append(index._replace(axis=len(shape)))
            shape.append(count)
        else:
            cell.append(_position(recording, item, array.shape[len(cell)]))
    if 0 in shape:
        raise UnsupportedError("it has an empty slice")
    recording.charge((), array.dtype, 0)
    return view(array, tuple(shape), cell)


def _lies_in(low: int, high: int, least: int, limit: int) -> bool:
    return least <= low and high < limit


def check_index_type(dtype: DType) -> None:
    if dtype.kind not in "iu" or not np.can_cast(dtype, I64):
        raise UnsupportedError(f"it indexes by numbers of type {dtype}")


def _position(recording: Recording, item: Any, extent: int) -> Index:
    tape = recording.tape
    if not is_integer(item):
        raise UnsupportedError("it has an index that is no integer")
    if isinstance(item, Scalar):
        base, times, offset, low, high = item.bounds or (item.node, 0, 0, 0, 0)
        for shift in (0, extent) if times else ():
            if tape.test(_lies_in, low, high, -shift, extent - shift):
                return Index(None, 0, offset + shift, ((base, times),))
        check_index_type(item.node.dtype)
        operands = recording.scalar("i64({0})", I64, item.node), recording.size(extent)
        recording.forbid(recording.scalar(IS_OUTSIDE, U8, *operands))
        return Index(None, 0, 0, ((recording.scalar(WRAPPED, I32, *operands), 1),))
    if type(item) is Host and item.varies:
        place = tape.apply(operator.getitem, range(extent), item)
        return Index(None, 0, 0, ((recording.parameter(place, I64), 1),))
    return fixed(range(extent)[tape.pin(item)])


def _slice(recording: Recording, item: slice, extent: int) -> tuple[int, Index]:
    given = item.start, item.stop, item.step
    recording.has_moving_slice |= any(type(each) is Host and each.varies for each in given)
    start, stop, step = map(recording.tape.pin, given)
    if not any(isinstance(each, Scalar) for each in (start, stop, step)):
        taken = range(extent)[start:stop:step]
        return len(taken), Index(None, taken.step, taken.start)
    first, end = (each.bounds if isinstance(each, Scalar) else None for each in (start, stop))
    is_window = first and end and first[:2] == end[:2] and step in (None, 1)
    if not (first and end and is_window):
        raise UnsupportedError("the length of a slice changes during the loop")
    if not recording.tape.test(_lies_in, first.low, end.high, 0, extent + 1):
        raise UnsupportedError("a slice leaves its array during the loop")
    return max(end.offset - first.offset, 0), Index(
        None, 1, first.offset, ((first.base, first.times),)
    )


def read(array: Array) -> Read:
    """The array's present elements: from the patch that made them all, if there is one."""
    if (mirrors := array.buffer.mirrors) and mirrors[0].contents.value is not mirrors[1]:
        raise UnsupportedError("it changes an array while it holds its reshaped or real view")
    latest = _in_component(Read(array.buffer.contents.value, array.indices))
    node, part = latest.node, Part(array.shape, latest.indices)
    for _ in range(FURTHEST_BACK):
        if node.operation != "store" or not node.detail.is_in_place:
            break
        before, value = node.operands
        if (cell := _cell_inside(node.detail, part)) is not None:
            return Read(value.node, compose(value.indices, cell))
        if not are_apart(node.detail, part):
            break
        node = before.node
    return latest


def _in_component(source: Read) -> Read:
    while source.node.operation == "stack":
        at, rest = source.node.detail.split(source.indices)
        if at is None:
            break
        plane = source.node.operands[at]
        source = Read(plane.node, compose(plane.indices, rest))
    return source


def planes_of(source: Read, components: Components) -> list[Read]:
    moved = (Read(source.node, compose(source.indices, cell)) for cell in components.cells())
    return list(map(_in_component, moved))


def are_apart(first: Part, second: Part) -> bool:
    for one, other in zip(first.indices, second.indices, strict=True):
        (low, high), (least, most) = span(one, first.shape), span(other, second.shape)
        if one.terms == other.terms and (high < least or most < low):
            return True
    return False


def is_copied_in_order(target: Array, source: Array) -> bool:
    """Whether NumPy may read elements that the same store has changed, as it does in a line."""
    if target.buffer is not source.buffer or len(target.shape) != 1 or source.size == 1:
        return False
    steps = [[index.step for index in each.indices] for each in (target, source)]
    is_apart = are_apart(Part(target.shape, target.indices), Part(source.shape, source.indices))
    return steps[0] != steps[1] and sum(steps[0]) * sum(steps[1]) > 0 and not is_apart


def _cell_inside(outer: Part, inner: Part) -> Indices | None:
    """The cell of `outer` that each one of `inner` is, if they all are."""
    indices = []
    for one, other in zip(outer.indices, inner.indices, strict=True):
        (low, high), (least, most) = span(one, outer.shape), span(other, inner.shape)
        is_in_step = not one.step or not (other.step % one.step or (least - low) % one.step)
        if one.terms != other.terms or least < low or most > high or not is_in_step:
            return None
        indices.append(other._replace(terms=()))
    cell = within_part(outer, tuple(indices))
    return tuple(Index(each.axis, int(each.step), int(each.start)) for each in cell)


def as_node(recording: Recording, source: Read, shape: Shape) -> Node:
    if is_whole(source, shape):
        return source.node
    return recording.node("apply", source.node.dtype, shape, [source], "{0}")


def write(recording: Recording, target: Array, source: Read) -> None:
    """`source` is over the target's cells, and has its type."""
    if not target.is_writable:
        raise UnsupportedError("it stores to an array that is read-only or overlaps itself")
    if target.buffer.is_frozen:
        raise UnsupportedError("it changes an array that it iterates over")
    if source == read(target):
        return
    if order := order_like(target):
        cell = tuple(Index(order.index(axis), 1, 0) for axis in range(len(order)))
        target = transposed(target, order)
        source = Read(source.node, compose(compose(source.indices, cell), identity(target.shape)))
    buffer, part = target.buffer, Part(target.shape, target.indices)
    buffer.written.add(part)
    recording.put(buffer.contents, stored(recording, buffer.contents.value, part, source))


def stored(recording: Recording, before: Node, part: Part, source: Read) -> Node:
    """The array, with `source` in one part of it."""
    whole = Read(before, identity(before.shape))
    return as_node(recording, _stored(recording, whole, before.shape, part, source), before.shape)


def _stored(recording: Recording, whole: Read, shape: Shape, part: Part, source: Read) -> Read:
    cell, dtype = identity(shape), whole.node.dtype
    if math.prod(part.shape) == math.prod(shape) and not any(each.terms for each in part.indices):
        return Read(source.node, compose(source.indices, within_part(part, cell)))
    before = as_node(recording, whole, shape)
    components = before.detail if before.operation == "stack" else components_in(part, shape)
    at, rest = components.split(part.indices) if components else (None, ())
    if components and at is not None and not any(index.terms for index in rest):
        planes = planes_of(Read(before, cell), components)
        planes[at] = _stored(
            recording, planes[at], components.plane, Part(part.shape, rest), source
        )
        return Read(recording.node("stack", dtype, shape, planes, components), cell)
    if source.node is before:
        source = Read(
            recording.node("apply", dtype, part.shape, [source], "{0}"), identity(part.shape)
        )
    while before.operation == "store" and _cell_inside(part, before.detail) is not None:
        before = before.operands[0].node
    part = part._replace(is_in_place=is_patch(part, shape))
    return Read(recording.node("store", dtype, shape, [Read(before, cell), source], part, 1), cell)


def holding(recording: Recording, node: Node) -> Array:
    """A new array in C order."""
    buffer = Buffer(node.shape, node.dtype, recording.box(node))
    return Array(buffer, node.shape, identity(node.shape), is_view=False)


def builtin(
    recording: Recording, text: str, array: Array, shape: Shape, dtype: DType, *sizes: int
) -> Node:
    """A call of one of the language's functions of whole arrays."""
    operands = [as_node(recording, read(array), array.shape), *map(recording.size, sizes)]
    return recording.node("builtin", dtype, shape, [Read(each) for each in operands], text)


def as_mirror(copy: Array, original: Array) -> Array:
    """Has a copy stand for a view of the original. It holds until either is changed."""
    copy.is_writable = False
    copy.buffer.mirrors = original.buffer.mirrors or (
        original.buffer,
        original.buffer.contents.value,
    )
    return copy


def regrouped(recording: Recording, array: Array, shape: Shape) -> Array:
    """A copy of its elements in C order, with other extents."""
    if math.prod(shape) != array.size or order_like(array):
        raise UnsupportedError("it reshapes a transposed array, or to another size")
    text = "reshape({0}" + "".join(f", i32({{{at + 1}}})" for at in range(len(shape))) + ")"
    return holding(recording, builtin(recording, text, array, shape, array.dtype, *shape))


def ungrouped(recording: Recording, array: Array) -> Array:
    """The array that this one was reshaped from, or else itself."""
    node = array.buffer.contents.value
    is_reshaped = node.operation == "builtin" and node.detail.startswith("reshape")
    if is_reshaped and is_whole(read(array), array.shape):
        return holding(recording, node.operands[0].node)
    return array


def new_array(
    recording: Recording, shape: Shape, order: Sequence[int], make: Callable[[Shape, Indices], Node]
) -> Array:
    """An array whose axes lie in memory in this order.

    `make` gives its contents, from their shape and the array's cell for each of theirs.
    """
    if list(order) == sorted(order):
        return holding(recording, make(shape, identity(shape)))
    laid_out = tuple(shape[axis] for axis in order)
    back = [list(order).index(axis) for axis in range(len(shape))]
    cell = compose(tuple(Index(along, 1, 0) for along in back), identity(laid_out))
    array = transposed(holding(recording, make(laid_out, cell)), back)
    array.is_view = False
    return array


def blank(recording: Recording, shape: Shape, dtype: DType, order: Sequence[int] = ()) -> Array:
    """A new array, whose elements are arbitrary."""
    return new_array(
        recording, shape, order, lambda laid_out, _: recording.node("empty", dtype, laid_out)
    )


def copied(recording: Recording, source: Read, shape: Shape, order: Sequence[int] = ()) -> Array:
    def make(laid_out: Shape, cell: Indices) -> Node:
        return as_node(recording, Read(source.node, compose(source.indices, cell)), laid_out)

    return new_array(recording, shape, order, make)


def _is_in_order(array: Array) -> bool:
    axes = [index.axis for index in array.indices if index.axis is not None]
    return axes == sorted(axes)


def _miniature(array: Array) -> Any:
    """A small real array whose strides are in the same order."""
    strides = [0] * len(array.shape)
    for along, index in enumerate(reversed(array.indices)):
        if index.axis is not None:
            strides[index.axis] = 2**along
    shape = [min(extent, 2) for extent in array.shape]
    return np.ndarray(shape, np.uint8, bytes(2 ** len(array.indices)), 0, strides)


def _order_of(array: Any) -> list[int]:
    return sorted(range(array.ndim), key=lambda axis: -array.strides[axis])


def result_order(arrays: Sequence[Array]) -> list[int]:
    """The order that NumPy gives the axes of a ufunc's result. C order may be left empty."""
    if all(map(_is_in_order, arrays)):
        return []
    return _order_of(np.nditer([*map(_miniature, arrays), None]).operands[-1])


def order_from(function: Callable[..., Any], arrays: Sequence[Array]) -> list[int]:
    """The order of the axes that one of NumPy's functions gives for these arrays."""
    return _order_of(function(*map(_miniature, arrays)))


def order_like(array: Array) -> list[int]:
    return [] if _is_in_order(array) else order_from(np.empty_like, [array])
