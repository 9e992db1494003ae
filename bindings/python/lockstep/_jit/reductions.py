"""Sums, means and extremes, of whole arrays and along axes."""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lockstep._jit import ufuncs, views
from lockstep._jit.indexing import mask_of
from lockstep._jit.nodes import BOOL, F64, I32, I64, MOST_COMPONENTS, U8, DType, Read, Reduction
from lockstep._jit.objects import Objects
from lockstep._jit.operators import operate
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import Array, Scalar, Selection


def _axes(objects: Objects, a: Any, axis: Any) -> tuple[int, ...]:
    if not isinstance(a, Array):
        raise UnsupportedError("it reduces what is no array")
    rank = len(a.shape)
    given = (
        range(rank) if axis is None else objects.constant(axis if type(axis) is tuple else (axis,))
    )
    axes = tuple(range(rank)[operator.index(each)] for each in given)
    if len(set(axes)) < len(axes):
        raise ValueError("an axis is given twice")
    return axes


def _fold(objects: Objects, kind: str, a: Array, dtype: DType, axes: list[int], keeps: bool) -> Any:
    """Over a few components, a reduction is arithmetic that fuses with its neighbours."""
    key: list[Any] = [slice(None)] * len(a.shape)
    parts = []
    for cell in np.ndindex(*(a.shape[axis] for axis in axes)):
        for axis, at in zip(axes, cell, strict=True):
            key[axis] = slice(at, at + 1) if keeps else at
        parts.append(objects.item(a, tuple(key)))
    text, count = "{0}", len(parts)
    for at in range(1, count):
        text = f"{text} + {{{at}}}" if kind == "sum" else f"{kind}({text}, {{{at}}})"
    return ufuncs.formula(objects.recording, text, count, parts, [dtype] * count, dtype)


def _reduce(objects: Objects, kind: str, a: Array, dtype: DType, axis: Any, keepdims: Any) -> Any:
    recording, axes = objects.recording, sorted(_axes(objects, a, axis))
    if 0 < len(axes) < len(a.shape) and math.prod(a.shape[i] for i in axes) <= MOST_COMPONENTS:
        return _fold(objects, kind, a, dtype, axes, objects.is_true(keepdims))
    if len(axes) == len(a.shape) and not objects.is_true(keepdims):
        a = views.ungrouped(recording, a)
        axes = list(range(len(a.shape)))
    in_memory = views.order_like(a) or range(len(a.shape))
    kept = [each for each in in_memory if each not in axes]
    moved = views.transposed(a, kept + [each for each in in_memory if each in axes])
    source = ufuncs.operand(recording, moved, dtype, moved.shape)
    recording.charge(a.shape, a.dtype, 1, 2)
    recording.numpy_time += 2000
    shape = moved.shape[: len(kept)]
    node = recording.node("reduce", dtype, shape, [source], Reduction(kind, moved.shape))
    if objects.is_true(keepdims):
        final = tuple(1 if each in axes else n for each, n in enumerate(a.shape))
    elif not kept:
        return Scalar(node, dtype.type)
    else:
        final = tuple(a.shape[each] for each in sorted(kept))
    if not kept:
        return views.copied(recording, Read(node), final)
    held = views.transposed(views.holding(recording, node), np.argsort(kept).tolist())
    result = views.reshaped(held, final)
    if kept == sorted(kept):
        return views.copied(recording, Read(node, result.indices), final)
    return result


def _converted(objects: Objects, value: Any, dtype: DType) -> Any:
    return ufuncs.formula(objects.recording, "{0}", 0, [value], [dtype], dtype)


def _sum(objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    if isinstance(a, Selection) and axis is None and keepdims is False:
        mask = mask_of(objects.recording, a)
        a = ufuncs.select(objects.recording, mask, a.array, False, a.array.dtype)
    _axes(objects, a, axis)
    if a.dtype.kind in "fc":
        return _reduce(objects, "sum", a, a.dtype, axis, keepdims)
    dtype = np.zeros(1, a.dtype).sum().dtype
    if a.dtype.itemsize < 8:
        return _converted(objects, _reduce(objects, "sum", a, I64, axis, keepdims), dtype)
    # NumPy's total wraps, where the engine's would be an error. Those of the halves fit.
    halves = [
        ufuncs.formula(objects.recording, text, 1, [a], [I64], I64)
        for text in ("{0} >> 32", "{0} & 0xFFFFFFFF")
    ]
    totals = [_reduce(objects, "sum", half, I64, axis, keepdims) for half in halves]
    return ufuncs.formula(objects.recording, "T(({0} << 32) + {1})", 2, totals, [I64, I64], dtype)


def _mean(objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    is_selected = isinstance(a, Selection) and a.is_flat and a.array.dtype == F64
    if is_selected and axis is None and keepdims is False:
        selected = _sum(objects, mask_of(objects.recording, a))
        return operate(objects.recording, ast.Div, _sum(objects, a), selected)
    count = math.prod(a.shape[each] for each in _axes(objects, a, axis))
    total = _reduce(objects, "sum", a, a.dtype if a.dtype.kind in "fc" else F64, axis, keepdims)
    return operate(objects.recording, ast.Div, total, objects.size(count))


def _var(objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    if ufuncs.promotion_type(a) in (np.complex64, np.complex128):
        raise UnsupportedError("it takes the variance of complex numbers")
    centred = operate(objects.recording, ast.Sub, a, _mean(objects, a, axis, keepdims=True))
    return _mean(objects, operate(objects.recording, ast.Pow, centred, 2), axis, keepdims=keepdims)


def _std(objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    variance = _var(objects, a, axis, keepdims=keepdims)
    return ufuncs.apply_ufunc(objects.recording, np.sqrt, [variance])


def _extreme(
    kind: str, objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False
) -> Any:
    _axes(objects, a, axis)
    if a.dtype.kind == "c":
        raise UnsupportedError("it orders complex numbers")
    if a.dtype == BOOL:
        return _converted(objects, _reduce(objects, kind, a, U8, axis, keepdims), BOOL)
    return _reduce(objects, kind, a, a.dtype, axis, keepdims)


def _truth(kind: str, objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    _axes(objects, a, axis)
    return _extreme(kind, objects, _converted(objects, a, BOOL), axis, keepdims=keepdims)


def _search(name: str, objects: Objects, a: Any, axis: Any = None) -> Any:
    recording, axes = objects.recording, _axes(objects, a, axis)
    if type(axis) is tuple or a.dtype.kind not in "iuf" or a.size >= 2**31:
        raise UnsupportedError(f"it takes `{name}` of {a.dtype}, or along several axes")
    shape = tuple(extent for at, extent in enumerate(a.shape) if at not in axes)
    text = f"{name}({{0}}, axis = {axes[0]})" if shape else f"{name}({{0}})"
    recording.charge(a.shape, a.dtype, 1, 20)
    node = views.builtin(recording, text, a, shape, I32)
    return _converted(
        objects, views.holding(recording, node) if shape else Scalar(node, np.int32), I64
    )


def _cumsum(objects: Objects, a: Any, axis: Any = None) -> Array:
    recording, axes = objects.recording, _axes(objects, a, axis)
    if len(axes) > 1 or type(axis) is tuple or a.dtype.kind != "f" or views.order_like(a):
        raise UnsupportedError("its running sum is not of floats in C order, along one axis")
    recording.charge(a.shape, a.dtype, 2, 30)
    text = f"scan({{0}}, axis = {axes[0]})"
    return views.holding(recording, views.builtin(recording, text, a, a.shape, a.dtype))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": _sum,
    "mean": _mean,
    "var": _var,
    "std": _std,
    "max": functools.partial(_extreme, "max"),
    "min": functools.partial(_extreme, "min"),
    "any": functools.partial(_truth, "max"),
    "all": functools.partial(_truth, "min"),
    "argmax": functools.partial(_search, "argmax"),
    "argmin": functools.partial(_search, "argmin"),
    "cumsum": _cumsum,
}
