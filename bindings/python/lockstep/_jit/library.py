"""The functions of NumPy that are recorded, other than ufuncs, and the methods of arrays.

Each has NumPy's signature, less the parameters that it cannot honour. A call with one of those
raises a TypeError here, and so NumPy runs it.
"""

import ast
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lockstep._jit import composites, indexing, products, reductions, ufuncs, views
from lockstep._jit.memory import layout
from lockstep._jit.nodes import F64, DType, Index, Node, Read, Shape, fixed, identity, is_whole
from lockstep._jit.objects import Objects
from lockstep._jit.operators import operate
from lockstep._jit.outside import refuse
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import Array, Scalar, is_integer, is_number, type_of

Function = Callable[..., Any]
_OF_NUMBERS = {"shape": (), "size": 1, "ndim": 0}
MOST_REPEATS = 4
_PAD_MODES = {"edge": "clamp", "wrap": "wrap", "reflect": "mirror", "symmetric": "symmetric"}


def _array(value: Any) -> Array:
    if not isinstance(value, Array):
        raise refuse("needs an array, and has", value)
    return value


def _integers(objects: Objects, value: Any) -> tuple[int, ...]:
    numbers = objects.constant(indexing.listed(objects.recording, value))
    return tuple(map(operator.index, numbers if type(numbers) is tuple else (numbers,)))


def _axis(objects: Objects, axis: Any, rank: int) -> int:
    return range(rank)[operator.index(objects.constant(axis))]


def _order(objects: Objects, order: Any, rank: int, like: Array | None = None) -> list[int]:
    if like and order == "K":
        return views.order_like(like)
    return {"C": [], "F": list(range(rank))[::-1]}[objects.constant(order)]


# ---- New arrays ----


def _filled(objects: Objects, shape: Shape, value: Any, dtype: DType, order: list[int]) -> Array:
    """With no value, the elements are arbitrary."""
    recording = objects.recording
    if not shape:
        raise UnsupportedError("it makes an array with no axes")
    array = views.blank(recording, shape, dtype, order)
    if value is not None:
        ufuncs.assign(recording, array, value)
    return array


def _new(value: Any, objects: Objects, shape: Any, dtype: Any = None, order: Any = "C") -> Array:
    shape, dtype = _integers(objects, shape), np.dtype(objects.constant(dtype))
    return _filled(objects, shape, value, dtype, _order(objects, order, len(shape)))


def _ndarray(objects: Objects, shape: Any, dtype: Any = None, *, order: Any = "C") -> Array:
    return _new(None, objects, shape, dtype, order)


def _full(
    objects: Objects, shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C"
) -> Any:
    natural = np.dtype(ufuncs.promotion_type(fill_value))
    return _new(fill_value, objects, shape, natural if dtype is None else dtype, order)


def _like(value: Any, objects: Objects, a: Any, dtype: Any = None, order: Any = "K") -> Array:
    like = _array(a)
    dtype = like.dtype if dtype is None else np.dtype(objects.constant(dtype))
    return _filled(objects, like.shape, value, dtype, _order(objects, order, len(like.shape), like))


def _full_like(objects: Objects, a: Any, fill_value: Any, dtype: Any = None) -> Array:
    ufuncs.promotion_type(fill_value)
    return _like(fill_value, objects, a, dtype)


def _copy(objects: Objects, a: Any, order: Any = "K") -> Any:
    return _like(a, objects, a, None, order)


def _copy_method(objects: Objects, a: Any, order: Any = "C") -> Any:
    return a if isinstance(a, Scalar) else _copy(objects, a, order)


def _astype(objects: Objects, a: Any, dtype: Any, *, copy: Any = True) -> Any:
    is_same = np.dtype(objects.constant(dtype)) == _array(a).dtype
    return a if is_same and not objects.is_true(copy) else _like(a, objects, a, dtype or F64)


def _as_array(objects: Objects, a: Any, dtype: Any = None) -> Any:
    if type_of(a) in (list, tuple):
        return _new_from(objects, a, dtype)
    return _array(a) if dtype is None else _astype(objects, a, dtype, copy=False)


def _of_arrays(function: Function, count: int = 1, start: int = 0) -> Function:
    """For a function whose arguments from `start` on may be lists that stand for arrays."""

    def call(objects: Objects, *values: Any, **keywords: Any) -> Any:
        arrays = [_as_array(objects, value) for value in values[start : start + count]]
        return function(objects, *values[:start], *arrays, *values[start + count :], **keywords)

    return call


def _reduction(function: Function) -> Function:
    def call(objects: Objects, a: Any, *values: Any, **keywords: Any) -> Any:
        array = _as_array(objects, a) if type_of(a) in (list, tuple) else a
        return function(objects, array, *values, **keywords)

    return call


def _table(objects: Objects, function: Function, *numbers: Any) -> Array:
    """A new array that the tape has NumPy make from numbers."""
    host = objects.tape.apply(function, *numbers)
    objects.tape.pin(objects.tape.apply(layout, host))
    if not host.value.ndim or not host.value.flags.c_contiguous:
        raise UnsupportedError("it makes an array with no axes")
    node = objects.recording.parameter(host, host.value.dtype, host.value.shape)
    return views.holding(objects.recording, node)


def _nested(objects: Objects, value: Any) -> Any:
    if type_of(value) in (list, tuple):
        return objects.tape.apply(
            _tuple_of, *(_nested(objects, v) for v in objects.items_of(value))
        )
    if not is_number(value):
        raise UnsupportedError("it makes an array from what the plan computes")
    return value


def _tuple_of(*items: Any) -> tuple[Any, ...]:
    return items


def _linspace(
    objects: Objects,
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: Any = True,
    *,
    dtype: Any = None,
) -> Array:
    ends = _nested(objects, start), _nested(objects, stop)
    return _table(objects, np.linspace, *ends, *objects.constant((num, endpoint, False, dtype)))


def _meshgrid(objects: Objects, *xi: Any, indexing: Any = "xy") -> tuple[Array, ...]:
    axes = list(range(len(xi)))
    if {"xy": len(xi) > 1, "ij": False}[indexing]:
        axes[:2] = 1, 0
    shape = tuple(_array(xi[axis]).size for axis in axes)
    lines = (
        views.reshaped(x, tuple(n if at == axis else 1 for at, n in enumerate(shape)))
        for x, axis in zip(xi, axes, strict=True)
    )
    return tuple(_filled(objects, shape, line, line.dtype, []) for line in lines)


def _is_computed(objects: Objects, value: Any) -> bool:
    if type_of(value) in (list, tuple):
        return any(_is_computed(objects, item) for item in objects.items_of(value))
    return isinstance(value, Array | Scalar)


def _new_from(objects: Objects, a: Any, dtype: Any = None) -> Any:
    if type_of(a) not in (list, tuple):
        return _like(a, objects, a, dtype)
    if not _is_computed(objects, a):
        return _table(objects, np.array, _nested(objects, a), objects.constant(dtype))
    if dtype is not None:
        raise UnsupportedError("it converts a list of what the plan computes")
    parts = objects.items_of(a)
    if not all(isinstance(part, Scalar) or is_number(part) for part in parts):
        return _stack(objects, tuple(_as_array(objects, part) for part in parts))
    common = np.result_type(*map(type_of, parts))
    line = _filled(objects, (len(parts),), None, common, [])
    for at, part in enumerate(parts):
        objects.set_item(line, at, part)
    return line


def _arange(objects: Objects, *bounds: Any, dtype: Any = None) -> Any:
    numbers = (_nested(objects, bound) for bound in bounds)
    return _table(objects, _numbers_in, objects.constant(dtype), *numbers)


def _numbers_in(dtype: Any, *bounds: Any) -> Any:
    return np.arange(*bounds, dtype=dtype)


def _joined(objects: Objects, parts: Sequence[Array], axis: int) -> Array:
    others = {(*part.shape[:axis], *part.shape[axis + 1 :]) for part in parts}
    if len(others) != 1 or any(map(views.order_like, parts)):
        raise UnsupportedError("it joins arrays of different shapes or orders")
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    whole, start = _filled(objects, tuple(shape), None, ufuncs.common_type(*parts), []), 0
    for part in parts:
        objects.set_item(whole, _along(axis, start, start := start + part.shape[axis]), part)
    return whole


def _concatenate(objects: Objects, arrays: Any, axis: Any = 0) -> Array:
    parts = [_as_array(objects, part) for part in objects.items_of(arrays)]
    return _joined(objects, parts, _axis(objects, axis, len(parts[0].shape)))


def _stack(objects: Objects, arrays: Any, axis: Any = 0) -> Array:
    parts = [_expand_dims(objects, part, axis) for part in objects.items_of(arrays)]
    return _joined(objects, parts, _axis(objects, axis, len(parts[0].shape)))


def _along(axis: int, start: int | None, stop: int | None, step: int = 1) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop, step))


def _is_roll(node: Node) -> bool:
    if node.operation != "extend" or node.detail != "wrap":
        return False
    source, indices = node.operands[0]
    return (
        tuple(source.shape[at] for at, i in enumerate(indices) if i.axis is not None) == node.shape
    )


def _extended(objects: Objects, a: Array, shape: Shape, shifts: Sequence[int], mode: str) -> Any:
    """The element at each cell less `shifts`, where the mode says what lies outside."""
    recording, source = objects.recording, views.read(a)
    recording.charge(shape, a.dtype, 2)
    recording.numpy_time += 5000
    node = source.node
    axes = [index.axis for index in source.indices if index.axis is not None]
    is_plain = all(
        index.axis is None or (index[1:] == (1, 0, ()) and extent == a.shape[index.axis])
        for index, extent in zip(source.indices, node.shape, strict=True)
    )
    if not is_plain or len(axes) != len(a.shape):
        source = Read(views.as_node(recording, source, a.shape), identity(a.shape))
    elif _is_roll(node) and mode == "wrap" and is_whole(source, shape):
        source = node.operands[0]
    cell = [
        Index(axis, 1, -shift) if shape[axis] > 1 else fixed(0) for axis, shift in enumerate(shifts)
    ]
    moved = Read(source.node, tuple(index.at(tuple(cell)) for index in source.indices))
    node = recording.node("extend", a.dtype, shape, [moved], mode, 1)
    return views.copied(recording, Read(node, identity(shape)), shape, views.order_like(a))


def _roll(objects: Objects, a: Any, shift: Any, axis: Any = None) -> Any:
    shape = _array(a).shape
    shifts = [0] * len(shape)
    axes = 0 if axis is None and len(shape) == 1 else axis
    for by, along in np.broadcast(_integers(objects, shift), _integers(objects, axes)):
        shifts[along] += int(by)
    nearest = [(by + n // 2) % n - n // 2 for by, n in zip(shifts, shape, strict=True)]
    return _extended(objects, a, shape, nearest, "wrap")


def _pad(
    objects: Objects, array: Any, pad_width: Any, mode: Any = "constant", **keywords: Any
) -> Any:
    widths = np.broadcast_to(objects.constant(pad_width), (len(_array(array).shape), 2))
    if widths.dtype.kind != "i" or widths.min() < 0 or views.order_like(array):
        raise UnsupportedError("it pads by odd widths, or a transposed array")
    shape = tuple(map(int, widths.sum(axis=1) + array.shape))
    starts = widths[:, 0].tolist()
    if mode != "constant":
        if keywords or (widths.max(axis=1) >= array.shape).any():
            raise UnsupportedError("it pads by more than the array's size")
        return _extended(objects, array, shape, starts, _PAD_MODES[mode])
    value = keywords.pop("constant_values", 0)
    if keywords or not is_number(value):
        raise UnsupportedError("it pads with several values")
    whole = _filled(objects, shape, value, array.dtype, [])
    inside = (slice(start, start + n) for start, n in zip(starts, array.shape, strict=True))
    objects.set_item(whole, tuple(inside), array)
    return whole


# ---- Views ----


def _transpose(objects: Objects, a: Any, axes: Any = None) -> Array:
    rank = len(_array(a).shape)
    given = range(rank)[::-1] if axes is None else _integers(objects, axes)
    order = [range(rank)[axis] for axis in given]
    if sorted(order) != list(range(rank)):
        raise ValueError("the axes do not match the array")
    return views.transposed(a, order)


def _swapaxes(objects: Objects, a: Any, axis1: Any, axis2: Any) -> Array:
    order = list(range(len(_array(a).shape)))
    first, second = objects.constant((axis1, axis2))
    order[first], order[second] = order[second], order[first]
    return views.transposed(a, order)


def _reshape(objects: Objects, a: Any, shape: Any) -> Array:
    extents = _integers(objects, shape)
    if extents.count(-1) == 1:
        missing = _array(a).size // -math.prod(extents)
        extents = tuple(missing if extent == -1 else extent for extent in extents)
    if not extents:
        raise UnsupportedError("it makes an array with no axes")
    if views.squeezed(extents) == views.squeezed(_array(a).shape):
        return views.reshaped(a, extents)
    return views.as_mirror(views.regrouped(objects.recording, a, extents), a)


def _ravel(objects: Objects, a: Any) -> Array:
    """NumPy gives a view or a copy, as the strides allow. A mirror will do for either."""
    if len(_array(a).shape) > 1:
        return views.as_mirror(views.regrouped(objects.recording, a, (a.size,)), a)
    return views.as_mirror(views.copied(objects.recording, views.read(a), a.shape), a)


def _expand_dims(objects: Objects, a: Any, axis: Any) -> Array:
    at = _axis(objects, axis, len(_array(a).shape) + 1)
    return views.reshaped(a, (*a.shape[:at], 1, *a.shape[at:]))


def _flip(objects: Objects, m: Any, axis: Any = None) -> Any:
    if axis is None:
        return objects.item(m, (slice(None, None, -1),) * len(_array(m).shape))
    return objects.item(m, _along(_axis(objects, axis, len(_array(m).shape)), None, None, -1))


def _spread(function: Function) -> Function:
    """For a method that takes a tuple or its items."""
    return lambda objects, a, *items: function(objects, a, *([items] if len(items) > 1 else items))


# ---- Arithmetic ----


def _where(objects: Objects, condition: Any, x: Any, y: Any, /) -> Any:
    if not any(isinstance(value, Array) for value in (condition, x, y)):
        raise UnsupportedError("it makes an array with no axes")
    return ufuncs.select(objects.recording, condition, x, y, ufuncs.common_type(x, y))


def _clip(objects: Objects, a: Any, a_min: Any, a_max: Any, out: Any = None) -> Any:
    bounds = [(text, v) for text, v in (("max", a_min), ("min", a_max)) if v is not None]
    values = [a, *(value for _, value in bounds)]
    dtype, text = ufuncs.common_type(*values), "{0}"
    if dtype.kind not in "iuf" or not bounds or isinstance(ufuncs.promotion_type(a), type):
        raise UnsupportedError(f"it clips {dtype}")
    for at, (function, _) in enumerate(bounds):
        text = f"{function}({text}, {{{at + 1}}})"
    result = ufuncs.formula(objects.recording, text, 4, values, [dtype] * len(values), dtype)
    return _delivered(objects, result, out)


def _delivered(objects: Objects, result: Any, out: Any) -> Any:
    if out is None:
        return result
    ufuncs.assign_result(objects.recording, out, result)
    return out


def call_ufunc(
    objects: Objects, ufunc: np.ufunc, *values: Any, out: Any = None, where: Any = True
) -> Any:
    if len(values) == ufunc.nin + 1 and out is None:
        values, out = values[:-1], values[-1]
    result = ufuncs.apply_ufunc(objects.recording, ufunc, values)
    if where is not True:
        if _array(where).dtype.kind != "b" or _array(out).dtype != _array(result).dtype:
            raise UnsupportedError("its `where` is no mask, or its `out` has another type")
        result = ufuncs.select(objects.recording, where, result, out, result.dtype)
    return _delivered(objects, result, out)


def _outer_of(objects: Objects, ufunc: np.ufunc, a: Any, b: Any, /) -> Any:
    first = views.reshaped(_array(a), a.shape + (1,) * len(_array(b).shape))
    return call_ufunc(objects, ufunc, first, b)


def _outer(objects: Objects, a: Any, b: Any) -> Any:
    return _outer_of(objects, np.multiply, _reshape(objects, a, -1), _reshape(objects, b, -1))


def _diff(objects: Objects, a: Any, n: Any = 1, axis: Any = -1) -> Any:
    along = _axis(objects, axis, len(_array(a).shape))
    if objects.constant(n) < 1 or a.dtype.kind == "b":
        raise UnsupportedError("it takes no difference of numbers")
    for _ in range(objects.constant(n)):
        ends = objects.item(a, _along(along, 1, None)), objects.item(a, _along(along, None, -1))
        a = operate(objects.recording, ast.Sub, *ends)
    return a


def _fill(objects: Objects, a: Any, value: Any, /) -> None:
    if isinstance(value, Array):
        raise UnsupportedError("it fills with an array")
    ufuncs.assign(objects.recording, _array(a), value)


def _copy_to(objects: Objects, dst: Any, src: Any) -> None:
    ufuncs.assign_result(objects.recording, dst, src)


def _attribute(name: str) -> Function:
    def read(objects: Objects, a: Any) -> Any:
        is_known = name in _OF_NUMBERS and _is_scalar(objects, a)
        return _OF_NUMBERS[name] if is_known else objects.attribute(_array(a), name)

    return read


def _is_scalar(objects: Objects, element: Any) -> bool:
    if isinstance(element, Scalar) or is_number(element):
        return True
    if element is None or type_of(element) in (np.ndarray, list, tuple):
        return False
    raise refuse("asks whether a scalar is", element)


def _result_type(objects: Objects, *values: Any) -> DType:
    return ufuncs.common_type(*values)


def _of_constants(function: Function) -> Function:
    return lambda objects, *values: function(*objects.constant(values))


def _repeat(objects: Objects, a: Any, repeats: Any, axis: Any) -> Array:
    at, count = _axis(objects, axis, len(_array(a).shape)), objects.constant(repeats)
    if not is_integer(repeats) or (a.shape[at] > 1 and not 0 < count <= MOST_REPEATS):
        raise UnsupportedError("it repeats elements many times, or by an array of counts")
    shape = (*a.shape[:at], a.shape[at] * count, *a.shape[at + 1 :])
    if a.shape[at] == 1:
        return _filled(objects, shape, a, a.dtype, [])
    recording, repeated = objects.recording, _filled(objects, shape, None, a.dtype, [])
    for first in range(count):
        places = views.subscript(recording, repeated, _along(at, first, None, count))
        ufuncs.assign(recording, places, a)
    return repeated


_BOTH: dict[str, Function] = {
    "swapaxes": _swapaxes,
    "repeat": _repeat,
    "ravel": _ravel,
    "dot": _of_arrays(products.dot, 2),
    **{name: _reduction(function) for name, function in reductions.FUNCTIONS.items()},
}
_BY_NAME: dict[str, Function] = {
    **_BOTH,
    **{
        name: functools.partial(_new, v) for name, v in (("zeros", 0), ("ones", 1), ("empty", None))
    },
    "zeros_like": functools.partial(_like, 0),
    "ones_like": functools.partial(_like, 1),
    "empty_like": functools.partial(_like, None),
    "ndarray": _ndarray,
    "full": _full,
    "full_like": _full_like,
    "copy": _copy,
    "copyto": _copy_to,
    "array": _new_from,
    "asarray": _as_array,
    "arange": _arange,
    "linspace": _linspace,
    "meshgrid": _meshgrid,
    "concatenate": _concatenate,
    "stack": _stack,
    "roll": _roll,
    "pad": _pad,
    "transpose": _transpose,
    "reshape": _reshape,
    "expand_dims": _expand_dims,
    "flip": _flip,
    "where": _where,
    "clip": _clip,
    "outer": _outer,
    "diff": _diff,
    "amax": _BOTH["max"],
    "amin": _BOTH["min"],
    "matmul": _of_arrays(products.matmul, 2),
    "tensordot": _of_arrays(products.tensordot, 2),
    "einsum": _of_arrays(products.einsum, 8, start=1),
    "isscalar": _is_scalar,
    "result_type": _result_type,
    **{name: _attribute(name) for name in ("shape", "size", "ndim", "real", "imag")},
    **{
        name: _of_constants(getattr(np, name))
        for name in ("dtype", "finfo", "iinfo", "broadcast_shapes")
    },
}
FUNCTIONS: dict[Any, Function] = {getattr(np, name): each for name, each in _BY_NAME.items()}
FUNCTIONS |= composites.FUNCTIONS
ARRAY_METHODS: dict[str, Function] = {
    **_BOTH,
    "copy": _copy_method,
    "astype": _astype,
    "fill": _fill,
    "flatten": composites.flatten,
    "round": composites.round_,
    "squeeze": composites.squeeze,
    "clip": lambda objects, a, min=None, max=None, out=None: _clip(objects, a, min, max, out),
    "conj": lambda objects, a: call_ufunc(objects, np.conjugate, a) if a.dtype.kind == "c" else a,
    "transpose": _spread(_transpose),
    "reshape": _spread(_reshape),
}
UFUNC_METHODS: dict[str, Function] = {"outer": _outer_of, "reduce": composites.reduce}
