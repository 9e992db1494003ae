"""Sums, means and extremes, of whole arrays and along axes."""

import ast
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lockstep._jit import ufuncs, views
from lockstep._jit.nodes import BOOL, F64, I64, MOST_COMPONENTS, DType, Read, Reduction
from lockstep._jit.objects import Objects
from lockstep._jit.operators import operate
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import Array, Scalar, Selection

_U8 = np.dtype(np.uint8)


def _axes(objects: Objects, a: Any, axis: Any) -> tuple[int, ...]:
    if not isinstance(a, Array) or a.dtype.kind == "c":
        raise UnsupportedError("it reduces what is no array of real numbers")
    rank = len(a.shape)
    given = (
        range(rank) if axis is None else objects.constant(axis if type(axis) is tuple else (axis,))
    )
    axes = tuple(range(rank)[operator.index(each)] for each in given)
    if len(set(axes)) < len(axes):
        raise ValueError("an axis is given twice")
    return axes


def _fold(objects: Objects, kind: str, a: Array, dtype: DType, axis: int, keeps: bool) -> Any:
    """Over a few components, a reduction is arithmetic that fuses with its neighbours."""
    before, count = (slice(None),) * axis, a.shape[axis]
    parts = [objects.item(a, (*before, slice(at, at + 1) if keeps else at)) for at in range(count)]
    text = "{0}"
    for at in range(1, count):
        text = f"{text} + {{{at}}}" if kind == "sum" else f"{kind}({text}, {{{at}}})"
    return ufuncs.formula(objects.recording, text, count, parts, [dtype] * count, dtype)


def _reduce(objects: Objects, kind: str, a: Array, dtype: DType, axis: Any, keepdims: Any) -> Any:
    recording, axes = objects.recording, sorted(_axes(objects, a, axis))
    if len(axes) == 1 < len(a.shape) and a.shape[axes[0]] <= MOST_COMPONENTS:
        return _fold(objects, kind, a, dtype, axes[0], objects.is_true(keepdims))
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


def _mask_of(objects: Objects, selection: Selection) -> Array:
    return views.copied(objects.recording, selection.mask, selection.array.shape)


def _sum(objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    if isinstance(a, Selection) and axis is None and keepdims is False:
        a = ufuncs.select(objects.recording, _mask_of(objects, a), a.array, False, a.array.dtype)
    _axes(objects, a, axis)
    if a.dtype.kind == "f":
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
    if isinstance(a, Selection) and axis is None and keepdims is False and a.array.dtype == F64:
        return operate(
            objects.recording, ast.Div, _sum(objects, a), _sum(objects, _mask_of(objects, a))
        )
    count = math.prod(a.shape[each] for each in _axes(objects, a, axis))
    total = _reduce(objects, "sum", a, a.dtype if a.dtype.kind == "f" else F64, axis, keepdims)
    return operate(objects.recording, ast.Div, total, objects.size(count))


def _var(objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    centred = operate(objects.recording, ast.Sub, a, _mean(objects, a, axis, keepdims=True))
    return _mean(objects, operate(objects.recording, ast.Pow, centred, 2), axis, keepdims=keepdims)


def _std(objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    variance = _var(objects, a, axis, keepdims=keepdims)
    return ufuncs.apply_ufunc(objects.recording, np.sqrt, [variance])


def _extreme(
    kind: str, objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False
) -> Any:
    _axes(objects, a, axis)
    if a.dtype == BOOL:
        return _converted(objects, _reduce(objects, kind, a, _U8, axis, keepdims), BOOL)
    return _reduce(objects, kind, a, a.dtype, axis, keepdims)


def _truth(kind: str, objects: Objects, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    _axes(objects, a, axis)
    return _extreme(kind, objects, _converted(objects, a, BOOL), axis, keepdims=keepdims)


def norm(objects: Objects, x: Any) -> Any:
    _axes(objects, x, None)
    real = x if x.dtype.kind == "f" else _converted(objects, x, F64)
    total = _sum(objects, operate(objects.recording, ast.Pow, real, 2))
    return ufuncs.apply_ufunc(objects.recording, np.sqrt, [total])


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": _sum,
    "mean": _mean,
    "var": _var,
    "std": _std,
    "max": functools.partial(_extreme, "max"),
    "min": functools.partial(_extreme, "min"),
    "any": functools.partial(_truth, "max"),
    "all": functools.partial(_truth, "min"),
}
