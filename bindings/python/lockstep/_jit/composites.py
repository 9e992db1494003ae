"""Functions of NumPy's, written in the NumPy that the recorder follows.

They are recorded as a user's helpers are, and never run. Each rounds as the original does, and
raises for any use in which it would differ, which NumPy then runs.
"""

import types
from collections.abc import Callable
from typing import Any

import numpy as np

Function = Callable[..., Any]
FUNCTIONS: dict[Any, Function] = {}
"""By what each stands for."""


def is_one(function: Any) -> bool:
    return type(function) is types.FunctionType and function.__module__ == __name__


def _stands_for(*originals: Any) -> Callable[[Function], Function]:
    def note(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(originals, function))
        return function

    return note


def _require(condition: Any) -> None:
    if not condition:
        raise NotImplementedError


def _is_array(value: Any, kinds: str) -> Any:
    return isinstance(value, np.ndarray) and value.dtype.kind in kinds


def _line(value: Any) -> Any:
    """With at least one axis."""
    return np.array([value]) if np.isscalar(value) else np.asarray(value)


# ---- Shapes ----


@_stands_for(np.hstack)
def _hstack(tup: Any) -> Any:
    parts = [_line(each) for each in tup]
    return np.concatenate(parts, 0 if parts[0].ndim == 1 else 1)


@_stands_for(np.vstack)
def _vstack(tup: Any) -> Any:
    return np.concatenate([a[None] if a.ndim == 1 else a for a in [_line(each) for each in tup]])


@_stands_for(np.column_stack)
def _column_stack(tup: Any) -> Any:
    return np.concatenate([a[:, None] if a.ndim == 1 else a for a in tup], 1)


@_stands_for(np.dstack)
def _dstack(tup: Any) -> Any:
    return np.concatenate([a[:, :, None] if a.ndim == 2 else a for a in tup], 2)


@_stands_for(np.append)
def _append(arr: Any, values: Any, axis: Any = None) -> Any:
    if axis is None:
        return np.concatenate([_line(arr).ravel(), _line(values).ravel()])
    return np.concatenate([arr, values], axis)


@_stands_for(np.tile)
def _tile(A: Any, reps: Any) -> Any:
    counts = tuple(reps) if isinstance(reps, (tuple, list)) else (reps,)
    counts = (1,) * (A.ndim - len(counts)) + counts
    pairs = list(zip((1,) * (len(counts) - A.ndim) + A.shape, counts, strict=True))
    _require(all(min(pair) == 1 for pair in pairs) and max(counts) > 1)
    tiled = np.empty([max(pair) for pair in pairs], A.dtype)
    tiled[...] = A
    return tiled


@_stands_for(np.moveaxis)
def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    moved, place = range(a.ndim)[source], range(a.ndim)[destination]
    others = [axis for axis in range(a.ndim) if axis != moved]
    return a.transpose([*others[:place], moved, *others[place:]])


@_stands_for(np.squeeze)
def squeeze(a: Any) -> Any:
    _require(1 in a.shape)
    return a.reshape([extent for extent in a.shape if extent != 1])


@_stands_for(np.flipud)
def _flipud(m: Any) -> Any:
    return np.flip(m, 0)


@_stands_for(np.fliplr)
def _fliplr(m: Any) -> Any:
    return np.flip(m, 1)


def flatten(a: Any) -> Any:
    return a.ravel().copy()


def _diagonals(a: Any) -> Any:
    """For each element of a matrix, how far it is above the diagonal."""
    return np.arange(a.shape[-1]) - np.arange(a.shape[-2])[:, None]


@_stands_for(np.triu)
def _triu(m: Any, k: Any = 0) -> Any:
    return np.where(_diagonals(m) >= k, m, False)


@_stands_for(np.tril)
def _tril(m: Any, k: Any = 0) -> Any:
    return np.where(_diagonals(m) <= k, m, False)


@_stands_for(np.fill_diagonal)
def _fill_diagonal(a: Any, val: Any) -> None:
    _require(a.ndim == 2 and np.isscalar(val))
    a[_diagonals(a) == 0] = val


# ---- Arithmetic ----


def _slope(f: Any, h: Any, axis: int, edge_order: int) -> Any:
    slopes = np.empty_like(f)
    given, made = np.moveaxis(f, axis, 0), np.moveaxis(slopes, axis, 0)
    made[1:-1] = (given[2:] - given[:-2]) / (2.0 * h)
    if edge_order == 1:
        made[:1] = (given[1:2] - given[:1]) / h
        made[-1:] = (given[-1:] - given[-2:-1]) / h
    else:
        made[:1] = -1.5 / h * given[:1] + 2.0 / h * given[1:2] + -0.5 / h * given[2:3]
        made[-1:] = 0.5 / h * given[-3:-2] + -2.0 / h * given[-2:-1] + 1.5 / h * given[-1:]
    return slopes


@_stands_for(np.gradient)
def _gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    _require(_is_array(f, "fc") and edge_order in (1, 2) and all(np.isscalar(h) for h in varargs))
    given = range(f.ndim) if axis is None else axis if isinstance(axis, (tuple, list)) else [axis]
    axes = [range(f.ndim)[each] for each in given]
    _require(len({each: 0 for each in axes}) == len(axes))  # noqa: C420, as the recorder has no sets
    steps = varargs if len(varargs) > 1 else (varargs or (1.0,)) * len(axes)
    slopes = [_slope(f, h, each, edge_order) for h, each in zip(steps, axes, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@_stands_for(np.round, np.around)
def round_(a: Any) -> Any:
    _require(a.dtype.kind == "f")
    return np.rint(a)


@_stands_for(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    _require(len(condlist) > 0 and all(_is_array(each, "b") for each in condlist))
    dtype = np.result_type(*choicelist, default)
    _require(dtype.kind == "f")
    shape = np.broadcast_shapes(*[np.shape(each) for each in [*condlist, *choicelist, default]])
    chosen = np.full(shape, default, dtype)
    for condition, choice in list(zip(condlist, choicelist, strict=True))[::-1]:
        chosen[...] = np.where(condition, choice, chosen)
    return chosen


@_stands_for(np.nan_to_num)
def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    _require(_is_array(x, "f"))
    largest, finite = np.finfo(x.dtype).max, np.copy(x)
    finite[np.isnan(x)] = nan
    finite[x == np.inf] = largest if posinf is None else posinf
    finite[x == -np.inf] = -largest if neginf is None else neginf
    return finite


@_stands_for(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    _require(_is_array(a, "f") and (_is_array(b, "f") or type(b) in (int, float, np.float64)))
    with np.errstate(invalid="ignore"):
        return (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)


@_stands_for(np.allclose)
def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> bool:
    return bool(np.isclose(a, b, rtol, atol).all())


@_stands_for(np.array_equal)
def _array_equal(a1: Any, a2: Any) -> bool:
    _require(_is_array(a1, "biufc") and _is_array(a2, "biufc"))
    return a1.shape == a2.shape and bool((a1 == a2).all())


@_stands_for(np.angle)
def _angle(z: Any) -> Any:
    _require(_is_array(z, "c"))
    return np.arctan2(z.imag, z.real)


@_stands_for(np.cross)
def _cross(a: Any, b: Any) -> Any:
    _require(a.shape[-1] == b.shape[-1] == 3 and a.dtype == b.dtype)
    if a.ndim != b.ndim:
        a, b = (a[None], b) if a.ndim < b.ndim else (a, b[None])
    crossed = np.empty(np.broadcast_shapes(a.shape, b.shape), a.dtype)
    for k, (i, j) in enumerate(((1, 2), (2, 0), (0, 1))):
        crossed[..., k] = a[..., i] * b[..., j] - a[..., j] * b[..., i]
    return crossed


# ---- Reductions ----


@_stands_for(np.ptp)
def _ptp(a: Any, axis: Any = None) -> Any:
    return np.subtract(np.max(a, axis), np.min(a, axis))


@_stands_for(np.average)
def _average(a: Any, axis: Any = None) -> Any:
    return np.mean(a, axis)


@_stands_for(np.vdot)
def _vdot(a: Any, b: Any) -> Any:
    return np.dot((np.conj(a) if a.dtype.kind == "c" else a).ravel(), b.ravel())


@_stands_for(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    is_of_vectors = np.isscalar(axis) or (axis is None and x.ndim == 1)
    is_of_matrix = axis is None and x.ndim == 2 and ord == "fro"
    _require(is_of_vectors or is_of_matrix or (ord is None and axis is None))
    sizes = x if x.dtype.kind == "f" else abs(x) if x.dtype.kind == "c" else x.astype(float)
    if ord is None or is_of_matrix or ord == 2:
        return np.sqrt(np.sum(sizes * sizes, axis, keepdims=keepdims))
    if ord == 1:
        return np.sum(abs(sizes), axis, keepdims=keepdims)
    _require(ord == np.inf)
    return np.max(abs(sizes), axis, keepdims=keepdims)


def reduce(ufunc: Any, array: Any, axis: Any = 0) -> Any:
    _require(ufunc in (np.add, np.maximum, np.minimum, np.logical_and, np.logical_or))
    if ufunc in (np.maximum, np.minimum):
        return np.max(array, axis) if ufunc == np.maximum else np.min(array, axis)
    if ufunc == np.add:
        return np.sum(array, axis)
    return np.all(array, axis) if ufunc == np.logical_and else np.any(array, axis)
