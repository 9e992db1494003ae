"""Indexing by masks, lists and arrays of integers."""

from typing import Any

import numpy as np

from lockstep._jit import memory, ufuncs, views
from lockstep._jit.nodes import (
    BOOL,
    I32,
    I64,
    U8,
    Index,
    Indices,
    Node,
    Read,
    Reduction,
    Shape,
    compose,
    fixed,
    identity,
)
from lockstep._jit.recording import Recording
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import Array, Scalar, Selection, is_number

Key = tuple[Any, ...]
"""A list is given as a tuple of constants."""

MOST_LISTED = 27
"""Indices that are followed one by one, as the directions of a lattice."""
GATHER_COST = 8
_ALL = slice(None)


def is_advanced(key: Key) -> bool:
    return any(isinstance(item, Array | tuple) for item in key)


def _elements(array: Any, shape: Shape, indices: Indices) -> tuple[Any, ...]:
    return tuple(memory.view_of(array, shape, indices, [0] * len(indices)).tolist())


def listed(recording: Recording, value: Any) -> Any:
    """A short line of integers that Python holds becomes a tuple of constants."""
    if not isinstance(value, Array) or value.dtype.kind not in "iu":
        return value
    node, indices = views.read(value)
    is_given = node.operation == "parameter" and node.shape and not any(i.terms for i in indices)
    if not is_given or len(value.shape) > 1 or value.size > MOST_LISTED:
        return value
    host = recording.hosts[node.detail]
    return recording.tape.pin(recording.tape.apply(_elements, host, value.shape, indices))


def _axes_of(item: Any) -> int:
    """How many of an array's axes it indexes."""
    if isinstance(item, Array) and item.dtype == BOOL:
        return len(item.shape)
    return item is not None and item is not ...


def _split(recording: Recording, array: Array, key: Key) -> tuple[Array, int, list[Any]]:
    """The view that the rest of the key picks, and the advanced indices with their first axis."""
    places = [at for at, item in enumerate(key) if is_advanced((item,))]
    picking = [at for at, item in enumerate(key) if _axes_of(item) and type(item) is not slice]
    if any(run[-1] - run[0] >= len(run) for run in (places, picking)):
        raise UnsupportedError("its key has slices between its integers and arrays")
    indices, before = list(key[places[0] : places[-1] + 1]), key[: places[0]]
    wholes = [_ALL] * sum(map(_axes_of, indices))
    view = views.subscript(recording, array, (*before, *wholes, *key[places[-1] + 1 :]))
    first = sum(item is None or type(item) is slice for item in before)
    if any(item is ... for item in before):
        first += len(array.shape) - sum(map(_axes_of, key))
    is_sparse = view.size >= MOST_LISTED * view.shape[first] and len(indices) == 1
    return view, first, [listed(recording, indices[0])] if is_sparse else indices


def _is_mask(indices: list[Any]) -> bool:
    return len(indices) == 1 and isinstance(indices[0], Array) and indices[0].dtype == BOOL


def _is_list(indices: list[Any]) -> bool:
    first = indices[0]
    is_short = len(indices) == 1 and type(first) is tuple and 0 < len(first) <= MOST_LISTED
    return is_short and all(type(each) is int for each in first)


def _at(recording: Recording, array: Array, axis: int, position: int) -> Array:
    return views.subscript(recording, array, (*[_ALL] * axis, position))


def _chosen_first(rank: int, axes: range) -> list[int]:
    """The order in memory that NumPy gives a result, whose advanced axes are these."""
    return [*axes, *(axis for axis in range(rank) if axis not in axes)]


# ---- Reading ----


def take(recording: Recording, array: Array, key: Key) -> Array | Selection:
    view, first, indices = _split(recording, array, key)
    if _is_mask(indices):
        return _selection(recording, view, first, indices[0])
    if views.order_like(view):
        raise UnsupportedError("it indexes a transposed array by an array or a list")
    if _is_list(indices):
        return _planes(recording, view, first, indices[0])
    return _gathered(recording, view, first, indices)


def _selection(recording: Recording, view: Array, first: int, mask: Array) -> Selection:
    axes = range(first, first + len(mask.shape))
    if view.shape[first : axes.stop] != mask.shape:
        raise IndexError("a mask does not match its array")
    recording.charge(mask.shape, view.dtype, 2, 20)
    return Selection(views.read(mask), views.copied(recording, views.read(view), view.shape), axes)


def part_of_selection(recording: Recording, selection: Selection, key: Key) -> Selection:
    """For a key that takes all of the selected cells, and only some of their components."""
    axes = selection.axes
    if axes.start or len(key) != 2 or type(key[0]) is not slice or key[0] != _ALL:
        raise UnsupportedError("the length of a selection depends on the mask")
    rest = (*[_ALL] * len(axes), key[1])
    if not is_advanced(rest):
        return Selection(selection.mask, views.subscript(recording, selection.array, rest), axes)
    part = take(recording, selection.array, rest)
    if isinstance(part, Selection):
        raise UnsupportedError("it combines selections by different masks")
    return Selection(selection.mask, part, axes)


def _planes(recording: Recording, view: Array, axis: int, positions: tuple[int, ...]) -> Array:
    shape = (*view.shape[:axis], len(positions), *view.shape[axis + 1 :])
    order = _chosen_first(len(shape), range(axis, axis + 1))
    result = views.blank(recording, shape, view.dtype, order)
    for at, position in enumerate(positions):
        plane = _at(recording, view, axis, position)
        ufuncs.assign(recording, _at(recording, result, axis, at), plane)
    return result


def _checked(recording: Recording, index: Any, extent: int) -> Array:
    """An array of indices, as `i32` and counted from the start."""
    if not isinstance(index, Array) or views.order_like(index):
        raise UnsupportedError("it indexes by a long list, or a transposed array")
    views.check_index_type(index.dtype)
    values, dtypes = [index, Scalar(recording.size(extent), np.int64)], [I64, I64]
    faults = views.read(ufuncs.formula(recording, views.IS_OUTSIDE, 1, values, dtypes, U8))
    recording.forbid(recording.node("reduce", U8, (), [faults], Reduction("max", index.shape)))
    place: Array = ufuncs.formula(recording, views.WRAPPED, 1, values, dtypes, I32)
    return place


def _gathered(recording: Recording, view: Array, first: int, indices: list[Any]) -> Array:
    axes, time = range(first, first + len(indices)), recording.numpy_time
    places = [
        _checked(recording, i, view.shape[axis]) for i, axis in zip(indices, axes, strict=True)
    ]
    chosen = np.broadcast_shapes(*(place.shape for place in places))
    before, after = view.shape[:first], view.shape[axes.stop :]
    shape = (*before, *chosen, *after)
    places = [views.reshaped(place, place.shape + (1,) * len(after)) for place in places]
    own = (
        *(Index(axis, 1, 0) for axis in range(first)),
        *[fixed(0)] * len(axes),
        *(Index(axis, 1, 0) for axis in range(len(shape) - len(after), len(shape))),
    )
    source = views.as_node(recording, views.read(view), view.shape)
    reads = [Read(source, compose(own, identity(shape)))]
    reads += [views.read(views.broadcast(place, shape)) for place in places]
    recording.numpy_time = time
    recording.charge(shape, view.dtype, 2, 30 * len(axes))

    def make(stored: Shape, cell: Indices) -> Node:
        moved = [Read(node, compose(each, cell)) for node, each in reads]
        return recording.node("gather", view.dtype, stored, moved, axes, GATHER_COST)

    order = _chosen_first(len(shape), range(first, first + len(chosen)))
    return views.new_array(recording, shape, order, make)


# ---- Storing ----


def store(recording: Recording, array: Array, key: Key, value: Any) -> None:
    if not is_advanced(key):
        ufuncs.assign(recording, views.subscript(recording, array, key), value)
        return
    view, first, indices = _split(recording, array, key)
    if _is_mask(indices):
        _store_under(recording, view, _selection(recording, view, first, indices[0]), value)
    elif _is_list(indices):
        _store_planes(recording, view, first, indices[0], value)
    else:
        raise UnsupportedError("it stores at an array of indices")


def mask_of(recording: Recording, selection: Selection) -> Array:
    """In a shape that broadcasts to its array's."""
    shape, axes = selection.array.shape, selection.axes
    mask = views.copied(recording, selection.mask, shape[axes.start : axes.stop])
    return views.reshaped(mask, mask.shape + (1,) * (len(shape) - axes.stop))


def _store_under(recording: Recording, view: Array, old: Selection, value: Any) -> None:
    is_for_each = isinstance(value, Array) and len(value.shape) <= len(view.shape) - old.axes.stop
    if isinstance(value, Selection) and value.is_like(old):
        value = value.array
    elif not (is_for_each or isinstance(value, Scalar) or is_number(value)):
        raise UnsupportedError("it stores an array under a mask")
    new = ufuncs.select(recording, mask_of(recording, old), value, view, view.dtype)
    ufuncs.assign(recording, view, new)


def _store_planes(
    recording: Recording, view: Array, axis: int, positions: tuple[int, ...], value: Any
) -> None:
    shape = (*view.shape[:axis], len(positions), *view.shape[axis + 1 :])
    if isinstance(value, Array):
        if value.buffer is view.buffer:  # NumPy may or may not see its own stores
            raise UnsupportedError("it stores a view of an array at a list of its indices")
        value = views.broadcast(value, shape)
    elif not is_number(value) and not isinstance(value, Scalar):
        raise UnsupportedError("it stores a list at a list of indices")
    for at, position in enumerate(positions):
        plane = _at(recording, value, axis, at) if isinstance(value, Array) else value
        ufuncs.assign(recording, _at(recording, view, axis, position), plane)
