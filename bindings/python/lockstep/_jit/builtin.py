"""Python's built-in functions, those of `math`, and the methods of lists and dicts."""

import ast
import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lockstep._jit import operators, ufuncs
from lockstep._jit.nodes import BOOL, F64, I64, Append
from lockstep._jit.objects import Objects
from lockstep._jit.outside import refuse
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import (
    NUMBERS,
    UNBOUND,
    Array,
    Closure,
    Items,
    Method,
    Outside,
    Range,
    Scalar,
    Stream,
    is_integer,
    is_mixed,
    is_number,
    type_of,
)

Function = Callable[..., Any]
WHOLE_BITS = 31
_MATH = """acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh degrees erf erfc exp expm1
fabs floor fmod gamma hypot isfinite isinf isnan log log10 log1p log2 pow radians sin sinh sqrt tan
tanh trunc"""


def _on_numbers(function: Function, otherwise: Function | None = None) -> Function:
    """The tape works out a function of numbers, exactly as Python does."""

    def call(objects: Objects, *values: Any) -> Any:
        if values and all(map(is_number, values)):
            result = objects.tape.compute(function, *values)
            objects.tape.pin(objects.tape.compute(type, result))
            return result
        if function in (float, complex) and all(type(value) is str for value in values):
            return function(*values)
        if otherwise is None:
            raise refuse("passes what the plan computes to", function)
        return otherwise(objects, *values)

    return call


def _convert(kind: type, objects: Objects, value: Any) -> Any:
    dtype = np.dtype(kind)
    if isinstance(value, Array) and issubclass(kind, np.generic) and value.dtype != dtype:
        return ufuncs.formula(objects.recording, "{0}", 0, [value], [dtype], dtype)
    if kind is bool and not isinstance(value, Scalar):
        return objects.is_true(value)
    if kind is int and isinstance(value, Scalar):
        return _rounded("trunc", objects, value)
    if not isinstance(value, Scalar) or dtype.kind not in "bf":
        raise refuse("passes what the plan computes to", kind)
    return Scalar(operators.node_of(objects.recording, value, dtype), kind)


def _rounded(rounding: str, objects: Objects, value: Any) -> Scalar:
    """One of Python's integers. The plan fails on one that is too large to compute with."""
    if type_of(value) is int:
        return value  # type: ignore[no-any-return]
    if not isinstance(value, Scalar) or (value.kind is np.bool_ and rounding != "trunc"):
        raise refuse("rounds", value)
    recording = objects.recording
    number = recording.scalar(rounding + "({0})", F64, operators.node_of(recording, value, F64))
    recording.forbid(recording.scalar(f"!(abs({{0}}) < {2.0**WHOLE_BITS})", BOOL, number))
    return Scalar(recording.scalar("i64({0})", I64, number), int, bits=WHOLE_BITS)


def _abs(objects: Objects, value: Any) -> Any:
    if type_of(value) in (bool, int):
        raise UnsupportedError("it takes `abs` of a Python integer that changes")
    result = ufuncs.apply_ufunc(objects.recording, np.absolute, [value])
    if is_mixed(value) and value.kind is np.bool_:
        raise UnsupportedError("the type of a result depends on what the plan computes")
    if is_mixed(value):
        result.is_python = value.is_python
    return Scalar(result.node, float) if type_of(value) is float else result


def _in_plan(ufunc: np.ufunc, objects: Objects, value: Any) -> Scalar:
    if not isinstance(value, Scalar):
        raise refuse("passes an array to", ufunc)
    number = Scalar(operators.node_of(objects.recording, value, F64), np.float64)
    result = ufuncs.apply_ufunc(objects.recording, ufunc, [number])
    return Scalar(operators.checked(objects.recording, result.node), float)


def _extreme(symbol: type[ast.cmpop], objects: Objects, *values: Any) -> Any:
    best, *others = objects.items_of(values[0]) if len(values) == 1 else values
    for other in others:
        wins = operators.operate(objects.recording, symbol, other, best)
        if isinstance(wins, Scalar):
            best = operators.choose(objects.recording, wins, other, best)
        elif objects.is_true(wins):
            best = other
    return best


def _sum(objects: Objects, items: Any, start: Any = 0) -> Any:
    values = objects.items_of(items)
    if any(type_of(value) is float or is_mixed(value) for value in values):
        raise UnsupportedError("Python has its own way to sum its floats")
    add = functools.partial(operators.operate, objects.recording, ast.Add)
    return functools.reduce(add, values, start)


def _range(objects: Objects, *bounds: Any) -> Range:
    if not all(is_number(bound) and is_integer(bound) for bound in bounds):
        raise UnsupportedError("the length of a loop depends on what the plan computes")
    whole = objects.tape.compute(range, *bounds)
    start, stop, step = (objects.tape.compute(getattr, whole, n) for n in ("start", "stop", "step"))
    is_spelt_out = len(bounds) == 1 or type(bounds[0]) is int
    return Range(objects.tape.pin(start) if is_spelt_out else start, stop, objects.tape.pin(step))


def _reversed(objects: Objects, items: Any) -> Any:
    if isinstance(items, Range) and not items.is_iterator:
        whole = objects.tape.compute(range, items.start, items.stop, items.step)
        back = objects.tape.compute(operator.getitem, whole, slice(None, None, -1))
        start, stop = (objects.tape.compute(getattr, back, name) for name in ("start", "stop"))
        return Range(start, stop, -items.step, is_iterator=True)
    if type_of(items) not in (tuple, list):
        raise refuse("reverses", items)
    return objects.stream(objects.items_of(items)[::-1])


def _settled(objects: Objects, items: Any) -> tuple[Any, ...]:
    """For an iterator that reads its source later, which must not matter."""
    if isinstance(items, Array) and len(items.shape) == 1:
        items.buffer.is_frozen = True
    return objects.items_of(items)


def _zip(objects: Objects, *iterables: Any, strict: bool = False) -> Stream:
    return objects.stream(zip(*(_settled(objects, each) for each in iterables), strict=strict))


def _enumerate(objects: Objects, items: Any, start: Any = 0) -> Stream | Range:
    if isinstance(items, Array) and type(start) is int and start == 0:
        return Range(0, objects.length(items), 1, True, lambda at: (at, objects.item(items, at)))
    return objects.stream(enumerate(_settled(objects, items), objects.constant(start)))


def _product(objects: Objects, *iterables: Any, repeat: Any = 1) -> Stream:
    pools = [objects.items_of(each) for each in iterables] * objects.constant(repeat)
    if math.prod(map(len, pools)) > 256:
        raise UnsupportedError("it has a long loop that cannot be rolled")
    return objects.stream(itertools.product(*pools))


def _type(objects: Objects, value: Any) -> type:
    if isinstance(value, Stream | Method | Closure) or getattr(value, "is_iterator", False):
        raise UnsupportedError("it asks for the type of a function or an iterator")
    if is_mixed(value):
        raise UnsupportedError("the type of a value depends on what the plan computes")
    return type_of(value)


def _isinstance(objects: Objects, value: Any, kinds: Any) -> bool:
    return issubclass(_type(objects, value), objects.constant(kinds))


def _getattr(objects: Objects, owner: Any, name: Any) -> Any:
    return objects.attribute(owner, objects.constant(name))


FUNCTIONS: dict[Any, Function] = {
    **{getattr(math, name): _on_numbers(getattr(math, name)) for name in _MATH.split()},
    **{kind: _on_numbers(kind, functools.partial(_convert, kind)) for kind in NUMBERS},
    **{
        getattr(math, name): _on_numbers(
            getattr(math, name), functools.partial(_in_plan, getattr(np, name))
        )
        for name in (
            "sqrt",
            "exp",
            "log",
            "log10",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "fabs",
        )
    },
    **{
        each: _on_numbers(each, functools.partial(_rounded, each.__name__))
        for each in (math.floor, math.ceil, round)
    },
    pow: _on_numbers(pow),
    abs: _on_numbers(abs, _abs),
    min: _on_numbers(min, functools.partial(_extreme, ast.Lt)),
    max: _on_numbers(max, functools.partial(_extreme, ast.Gt)),
    sum: _sum,
    any: lambda objects, items: any(map(objects.is_true, objects.items_of(items))),
    all: lambda objects, items: all(map(objects.is_true, objects.items_of(items))),
    len: Objects.length,
    range: _range,
    slice: lambda objects, *bounds: slice(*bounds),
    tuple: lambda objects, items=(): objects.items_of(items),
    list: lambda objects, items=(): objects.new_list(objects.items_of(items)),
    dict: lambda objects, /, **entries: Items(dict, objects.recording.box(entries)),
    reversed: _reversed,
    zip: _zip,
    enumerate: _enumerate,
    itertools.product: _product,
    type: _type,
    isinstance: _isinstance,
    getattr: _getattr,
}


def _append(objects: Objects, items: Items | Outside, value: Any) -> None:
    recording = objects.recording
    if isinstance(items, Items):
        recording.put(items.box, (*items.box.value, value))
        return
    if (
        not (isinstance(value, Scalar) or is_number(value))
        or operators.bits_of(recording, value) > 62
    ):
        raise UnsupportedError("it appends what is no number to a list")
    kind, nodes = type_of(value), [operators.node_of(recording, value)]
    if kind in (float, np.float64):
        flag = operators.python_flag(recording, value)
        kind, nodes = float, [*nodes, recording.scalar("f64({0})", F64, flag)]
    elif is_mixed(value):
        raise UnsupportedError("the type of a value depends on what the plan computes")
    objects.world.note_list(items.host, kind)
    recording.put(objects.world.appends, None)
    recording.add_item(Append(items.host.slot, kind, nodes))


def _get(objects: Objects, table: Items | Outside, key: Any, default: Any = None) -> Any:
    key = objects.constant(key)
    if isinstance(table, Items):
        return table.box.value.get(key, default)
    found = objects.world.item(table.host, key).get()
    return default if found is UNBOUND else found


def _entries(objects: Objects, table: Any) -> list[tuple[Any, Any]]:
    return [(key, objects.item(table, key)) for key in objects.items_of(table)]


METHODS: dict[tuple[type, str], Function] = {
    (list, "append"): _append,
    (dict, "get"): _get,
    (dict, "keys"): lambda objects, table: objects.view(objects.items_of(table)),
    (dict, "items"): lambda objects, table: objects.view(_entries(objects, table)),
    (dict, "values"): lambda objects, table: objects.view(v for _, v in _entries(objects, table)),
}
