"""`einsum`, `dot` and their kin, where they are sums of a few planes or one pass over the arrays.

Other products are left to NumPy, whose BLAS is made for them.
"""

import ast
import functools
import math
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lockstep._jit import reductions, ufuncs, views
from lockstep._jit.indexing import MOST_LISTED
from lockstep._jit.nodes import Index, Shape
from lockstep._jit.objects import Objects
from lockstep._jit.operators import operate
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import Array

LEAST_CELLS = 1024
"""Of a grid, as against a small matrix."""
_LETTERS = string.ascii_letters


def _extents(name: str, arrays: Sequence[Array], inputs: Sequence[str]) -> dict[str, int]:
    extents: dict[str, int] = {}
    for array, letters in zip(arrays, inputs, strict=True):
        for letter, extent in zip(letters, array.shape, strict=True):
            if extents.setdefault(letter, extent) != extent or letters.count(letter) > 1:
                raise UnsupportedError(f"it calls `{name}` with extents that differ or repeat")
    return extents


def _aligned(array: Array, letters: str, order: str, shape: Shape) -> Array:
    """With an axis for each letter of `order`."""
    return views.view(array, shape, [Index(order.index(letter), 1, 0) for letter in letters])


def _contracted(
    objects: Objects,
    name: str,
    function: Callable[..., Any],
    arrays: Sequence[Array],
    inputs: Sequence[str],
    output: str,
) -> Any:
    """`function` is NumPy's own, which is asked how the result lies in memory."""
    recording, extents = objects.recording, _extents(name, arrays, inputs)
    order = output + "".join(letter for letter in extents if letter not in output)
    shape, dtype = tuple(extents[letter] for letter in order), ufuncs.common_type(*arrays)
    terms, largest = math.prod(shape[len(output) :]), max(array.size for array in arrays)
    is_short = bool(output) and terms <= MOST_LISTED and math.prod(shape) <= MOST_LISTED * largest
    is_one_pass = math.prod(shape) == largest and (name == "einsum" or not output)
    if name == "tensordot" and not output:
        raise UnsupportedError("it makes an array with no axes")
    is_view = len(arrays) == 1 and order == output
    if not (is_short or is_one_pass) or largest < LEAST_CELLS or dtype.kind not in "fc" or is_view:
        raise UnsupportedError(f"it calls `{name}`")
    time = recording.numpy_time
    factors = [
        _aligned(
            ufuncs.formula(recording, "{0}", 0, [array], [dtype], dtype), letters, order, shape
        )
        for array, letters in zip(arrays, inputs, strict=True)
    ]
    total = _total(objects, factors, len(output), is_short)
    recording.numpy_time = time
    recording.charge(shape, dtype, 2 if name == "einsum" else 1)
    if not output:
        return total
    return views.copied(
        recording, views.read(total), total.shape, views.order_from(function, arrays)
    )


def _total(objects: Objects, factors: list[Array], kept: int, is_short: bool) -> Any:
    """The sum of their product over all but their first few axes."""
    multiply = functools.partial(operate, objects.recording, ast.Mult)
    shape = factors[0].shape
    if not is_short:
        product = functools.reduce(multiply, factors)
        return reductions.FUNCTIONS["sum"](objects, product, tuple(range(kept, len(shape))))
    terms = (
        functools.reduce(multiply, (objects.item(factor, (..., *cell)) for factor in factors))
        for cell in np.ndindex(shape[kept:])
    )
    return functools.reduce(functools.partial(operate, objects.recording, ast.Add), terms)


def einsum(objects: Objects, subscripts: Any, *arrays: Array) -> Any:
    text = objects.constant(subscripts)
    function = functools.partial(np.einsum, text)
    given, arrow, output = text.replace(" ", "").partition("->")
    parts = given.split(",")
    if not arrow:
        once = (letter for letter in given if letter in _LETTERS and given.count(letter) == 1)
        output = "..." * ("..." in given) + "".join(sorted(once))
    ranks = [len(a.shape) - len(p.replace("...", "")) for a, p in zip(arrays, parts, strict=True)]
    spare = string.digits[: max(ranks)]
    inputs = [p.replace("...", spare[len(spare) - n :]) for p, n in zip(parts, ranks, strict=True)]
    views.order_from(function, arrays)  # which refuses what NumPy does
    return _contracted(objects, "einsum", function, arrays, inputs, output.replace("...", spare))


def _paired(
    objects: Objects, name: str, function: Any, a: Array, b: Array, axes: Sequence[Sequence[int]]
) -> Any:
    first, second = _LETTERS[: len(a.shape)], list(_LETTERS[-len(b.shape) :])
    for one, other in zip(*axes, strict=True):
        second[other] = first[one]
    both = first + "".join(second)
    output = "".join(letter for letter in both if both.count(letter) == 1)
    return _contracted(objects, name, function, [a, b], [first, "".join(second)], output)


def tensordot(objects: Objects, a: Array, b: Array, axes: Any = 2) -> Any:
    given = objects.constant(axes)
    pairs = (range(-given, 0), range(given)) if type(given) is int else given
    lists = [[each] if type(each) is int else list(each) for each in pairs]
    return _paired(objects, "tensordot", functools.partial(np.tensordot, axes=given), a, b, lists)


def dot(objects: Objects, a: Array, b: Array, name: str = "dot") -> Any:
    if len(a.shape) == len(b.shape) == 1 and a.shape == b.shape:
        first, second = (views.ungrouped(objects.recording, each) for each in (a, b))
        a, b = (first, second) if first.shape == second.shape else (a, b)
        return _paired(objects, name, np.vdot, a, b, [range(len(a.shape))] * 2)
    return _paired(objects, name, getattr(np, name), a, b, [[-1], [-min(len(b.shape), 2)]])


def matmul(objects: Objects, a: Array, b: Array) -> Any:
    if len(b.shape) > 2:
        raise UnsupportedError("it calls `matmul`")
    return dot(objects, a, b, "matmul")
