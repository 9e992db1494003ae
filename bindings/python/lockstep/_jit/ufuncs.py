"""NumPy's element-wise functions as expressions of the language, with NumPy's types."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lockstep._jit import views
from lockstep._jit.nodes import (
    BOOL,
    TYPE_NAMES,
    DType,
    Indices,
    Node,
    Read,
    Shape,
    compose,
    identity,
)
from lockstep._jit.outside import refuse
from lockstep._jit.recording import Recording, check_array
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import Array, Scalar, Selection, is_mixed, is_number, type_of

_DIVISION, _FUNCTION = 8, 30
_NARROW = set(map(np.dtype, "efF"))
"""The types that a Python float gives way to, and a float64 does not."""
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_SAME_NAMES = "cbrt exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh"

# For each ufunc: the kinds of its operands, the expression, and its cost. T is the result's type.
_FORMS: dict[str, list[tuple[str, str, int]]] = {
    "add": [("b", "{0} | {1}", 1), ("iufc", "{0} + {1}", 1)],
    "subtract": [("iufc", "{0} - {1}", 1)],
    "multiply": [("b", "{0} & {1}", 1), ("iuf", "{0} * {1}", 1), ("c", "product_T({0}, {1})", 6)],
    "divide": [("f", "{0} / {1}", _DIVISION), ("c", "quotient_T({0}, {1})", _FUNCTION)],
    "floor_divide": [("iu", "{0} / {1}", _FUNCTION)],
    "remainder": [("iuf", "{0} % {1}", _FUNCTION)],
    "fmod": [("iuf", "rem({0}, {1})", _FUNCTION)],
    "power": [("f", "pow({0}, {1})", 2 * _FUNCTION)],
    "negative": [("ifc", "-{0}", 1), ("u", "T(0) - {0}", 1)],
    "positive": [("iufc", "{0}", 0)],
    "absolute": [("bu", "{0}", 0), ("if", "abs({0})", 1), ("c", "modulus_T({0})", _FUNCTION)],
    "fabs": [("f", "abs({0})", 1)],
    "sign": [("iu", "sign({0})", 2), ("f", "{0} > 0 ? T(1) : {0} < 0 ? T(-1) : abs({0})", 3)],
    "square": [("iuf", "{0} * {0}", 1), ("c", "product_T({0}, {0})", 6)],
    "reciprocal": [("f", "T(1) / {0}", _DIVISION)],
    "sqrt": [("f", "sqrt({0})", 2 * _DIVISION)],
    "conjugate": [("iuf", "{0}", 0), ("c", "conj({0})", 1)],
    "maximum": [("b", "{0} | {1}", 1), ("iuf", "max({0}, {1})", 2)],
    "minimum": [("b", "{0} & {1}", 1), ("iuf", "min({0}, {1})", 2)],
    "fmax": [("iuf", "{0} >= {1} || {1} != {1} ? {0} : {1}", 3)],
    "fmin": [("iuf", "{0} <= {1} || {1} != {1} ? {0} : {1}", 3)],
    "heaviside": [("f", "{0} == 0 ? {1} : {0} > 0 ? T(1) : {0} < 0 ? T(0) : {0}", 3)],
    "equal": [("biufc", "{0} == {1}", 1)],
    "not_equal": [("biufc", "{0} != {1}", 1)],
    "logical_and": [("biuf", "bool({0}) & bool({1})", 1)],
    "logical_or": [("biuf", "bool({0}) | bool({1})", 1)],
    "logical_xor": [("biuf", "bool({0}) ^ bool({1})", 1)],
    "logical_not": [("biuf", "!bool({0})", 1)],
    "bitwise_and": [("biu", "{0} & {1}", 1)],
    "bitwise_or": [("biu", "{0} | {1}", 1)],
    "bitwise_xor": [("biu", "{0} ^ {1}", 1)],
    "invert": [("b", "!{0}", 1), ("iu", "~{0}", 1)],
    "left_shift": [("iu", "{1} >= 0 && {1} < BITS ? {0} << {1} : T(0)", 2)],
    "right_shift": [("iu", "{1} >= 0 && {1} < BITS ? {0} >> {1} : {0} >> (BITS - 1) >> 1", 2)],
    "isnan": [("f", "isnan({0})", 1), ("biu", "false", 0)],
    "isinf": [("f", "isinf({0})", 1), ("biu", "false", 0)],
    "isfinite": [("f", "isfinite({0})", 1), ("biu", "true", 0)],
    "rint": [("f", "round({0})", 1)],
    "copysign": [("f", "copysign({0}, {1})", 1)],
    "hypot": [("f", "hypot({0}, {1})", _FUNCTION)],
    "arctan2": [("f", "atan2({0}, {1})", _FUNCTION)],
    **{name: [("f", "{0} * (T(pi) / T(180))", 1)] for name in ("deg2rad", "radians")},
    **{name: [("f", name + "({0})", 1), ("biu", "{0}", 0)] for name in ("floor", "ceil", "trunc")},
    **{name: [("f", "{0} * (T(180) / T(pi))", 1)] for name in ("rad2deg", "degrees")},
    "exp": [("f", "exp({0})", _FUNCTION), ("c", "exponential_T({0})", 10 * _FUNCTION)],
    **{name: [("f", name + "({0})", _FUNCTION)] for name in _SAME_NAMES.split()},
    **{
        "arc" + name: [("f", "a" + name + "({0})", _FUNCTION)]
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{
        name: [("iuf", f"{{0}} {sign} {{1}}", 1), ("b", f"u8({{0}}) {sign} u8({{1}})", 1)]
        for name, sign in _COMPARISONS.items()
    },
}
_POWERS: dict[float, tuple[str, str, int]] = {
    1: ("iufc", "{0}", 0),
    2: ("iuf", "{0} * {0}", 1),
    3: ("iuf", "{0} * {0} * {0}", 2),
    4: ("iuf", "({0} * {0}) * ({0} * {0})", 2),
    0.5: ("f", "sqrt({0})", 2 * _DIVISION),
    -1: ("f", "T(1) / {0}", _DIVISION),
}


def promotion_type(value: Any) -> Any:
    """A dtype, or the type of a Python number, which gives way to any dtype of its kind."""
    if isinstance(value, Selection):
        return value.array.dtype
    if isinstance(value, Array):
        return value.dtype
    if not (isinstance(value, Scalar) or is_number(value)):
        raise refuse("computes with", value)
    kind = type_of(value)
    return kind if kind in (int, float, complex) else np.dtype(kind)


def _promotion_types(values: Sequence[Any]) -> list[Any]:
    kinds = list(map(promotion_type, values))
    if any(map(is_mixed, values)) and not _NARROW.isdisjoint(kinds):
        raise UnsupportedError("the type of a result depends on what the plan computes")
    return kinds


def common_type(*values: Any) -> DType:
    kinds = _promotion_types(values)
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in kinds))


def _converted(number: Any, dtype: DType) -> Any:
    holder = np.empty(1, dtype)
    holder[0] = number
    return holder.item()


def _is_writable_as_literal(number: Any) -> bool:
    if isinstance(number, float):
        return 1e-30 < abs(number) < 1e30 or (number == 0 and math.copysign(1, number) > 0)
    return isinstance(number, int) and abs(number) < 2**62


def number_node(recording: Recording, number: Any, dtype: DType) -> Node:
    """Only what the source spells out becomes a literal, so another value compiles nothing."""
    check_array((), dtype)
    if issubclass(type_of(number), complex | np.complexfloating) and dtype.kind != "c":
        raise UnsupportedError("it drops the imaginary part of a number")
    if type(number) is not Host and _is_writable_as_literal(_converted(number, dtype)):
        return recording.literal(_converted(number, dtype), dtype)
    return recording.parameter(recording.tape.apply(_converted, number, dtype), dtype)


def _cast_text(source: DType, target: DType) -> str:
    check_array((), target)
    name = TYPE_NAMES[target]
    if source.kind == "c" and target.kind != "c":
        raise UnsupportedError("it drops the imaginary part of an array")
    if source.kind != "f" or target.kind not in "iu":
        return name + "({0})"
    if target.kind == "u" and target.itemsize >= 4:
        raise UnsupportedError(f"it converts floats to {target}")
    # C leaves a float that is out of range undefined. This is what x86 makes of it.
    bits = max(8 * target.itemsize, 32)
    least = f"i{bits}(1) << {bits - 1}"
    return f"{name}(abs({{0}}) < {2.0 ** (bits - 1)} ? i{bits}({{0}}) : {least})"


def operand(recording: Recording, value: Any, dtype: DType, shape: Shape) -> Read:
    """The value in this type, for each cell of `shape`."""
    promotion_type(value)
    if is_number(value):
        return Read(number_node(recording, value, dtype))
    if isinstance(value, Scalar):
        if value.kind is int and dtype.kind in "iu" and not _fits(recording, value, dtype):
            raise UnsupportedError(f"a Python integer may not fit in {dtype}")
        if value.node.dtype == dtype:
            return Read(value.node)
        if value.node.dtype.kind == "f" and dtype.kind in "iu":
            raise UnsupportedError("it converts a float to an integer, which may raise an error")
        text = _cast_text(value.node.dtype, dtype)
        return Read(recording.node("apply", dtype, (), [Read(value.node)], text, 1))
    if isinstance(value, Selection):
        raise UnsupportedError("the length of a selection depends on the mask")
    if value.dtype != dtype:
        value = formula(recording, _cast_text(value.dtype, dtype), 1, [value], [value.dtype], dtype)
    if math.prod(shape) >= 16 * value.size > 16 and any(each.terms for each in value.indices):
        # A row that the counter picks is copied out, or the array could not be updated in place.
        row = views.reshaped(value, views.squeezed(value.shape))
        node = recording.node("apply", dtype, row.shape, [views.read(row)], "{0}", 2)
        value = views.reshaped(views.holding(recording, node), value.shape)
    return views.read(views.broadcast(value, shape))


def _fits(recording: Recording, value: Scalar, dtype: DType) -> bool:
    limits = np.iinfo(dtype)
    if value.bounds:
        inside = range(limits.min, limits.max + 1).__contains__
        return all(recording.tape.test(inside, end) for end in value.bounds[-2:])
    return dtype.kind == "i" and value.bits < limits.bits


def formula(
    recording: Recording,
    text: str,
    cost: int,
    values: Sequence[Any],
    dtypes: Sequence[DType],
    dtype: DType,
) -> Any:
    """An expression of the values, each in its type: a new array, a selection or a scalar."""
    selections = [value for value in values if isinstance(value, Selection)]
    if selections:
        first = selections[0]
        if not all(map(first.is_like, selections)) or any(
            isinstance(value, Array) for value in values
        ):
            raise UnsupportedError("it combines selections by different masks")
        wholes = [value.array if isinstance(value, Selection) else value for value in values]
        whole = formula(recording, text, cost, wholes, dtypes, dtype)
        return Selection(first.mask, whole, first.axes)
    arrays = [value for value in values if isinstance(value, Array)]
    shapes = {array.shape for array in arrays}
    grids = {array: views.ungrouped(recording, array) for array in arrays}
    if (
        len(shapes) == len({each.shape for each in grids.values()}) == 1
        and not grids.keys() & grids.values()
    ):
        # Reshaping comes last, since a reduction has no need of it.
        values = [grids[value] if isinstance(value, Array) else value for value in values]
        grid = formula(recording, text, cost, values, dtypes, dtype)
        return views.regrouped(recording, grid, shapes.pop())
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    reads = [operand(recording, *each, shape) for each in zip(values, dtypes, strict=True)]
    check_array(shape, dtype)
    text = text.replace("BITS", str(8 * dtype.itemsize)).replace("T(", TYPE_NAMES[dtype] + "(")
    recording.charge(shape, dtype, len(arrays) + 1, cost)
    if not arrays:
        return Scalar(recording.node("apply", dtype, (), reads, text, cost), dtype.type)

    def make(stored: Shape, cell: Indices) -> Node:
        moved = [Read(node, compose(indices, cell)) for node, indices in reads]
        stacks = (each.node for each in moved if each.node.operation == "stack")
        stack = next((node for node in stacks if node.shape == stored), None)
        if stack is None:
            return recording.node("apply", dtype, stored, moved, text, cost)
        # Component by component, so that the operand need not be put together.
        plane = stack.detail.plane
        operands = zip(*(views.planes_of(each, stack.detail) for each in moved), strict=True)
        nodes = (recording.node("apply", dtype, plane, each, text, cost) for each in operands)
        planes = [Read(node, identity(plane)) for node in nodes]
        return recording.node("stack", dtype, stored, planes, stack.detail)

    return views.new_array(recording, shape, views.result_order(arrays), make)


def apply_ufunc(recording: Recording, ufunc: np.ufunc, values: Sequence[Any]) -> Any:
    if all(map(is_number, values)) and ufunc.nout == 1:
        return recording.tape.compute(ufunc, *values)
    if ufunc.__name__ not in _FORMS or getattr(np, ufunc.__name__) is not ufunc:
        raise refuse("calls", ufunc)
    kinds = _promotion_types(values)
    if all(isinstance(kind, type) for kind in kinds):
        kinds = [np.dtype(kind) for kind in kinds]
    *dtypes, dtype = ufunc.resolve_dtypes((*kinds, None))
    forms = _FORMS[ufunc.__name__]
    if ufunc is np.power:
        forms = _power_forms(recording, values) + forms
    for letters, text, cost in forms:
        if dtypes[0].kind in letters and len(set(dtypes)) == 1:
            return formula(recording, text, cost, values, dtypes, dtype)
    raise UnsupportedError(f"it takes `{ufunc.__name__}` of {dtypes[0]}")


def _power_forms(recording: Recording, values: Sequence[Any]) -> list[tuple[str, str, int]]:
    base, exponent = values
    if not is_number(exponent) or not recording.tape.test(_POWERS.__contains__, exponent):
        return []
    exponent = recording.tape.pin(exponent)
    # As `pow` does, a scalar's root gives 0 for -0 and infinity for minus infinity.
    if exponent == 0.5 and isinstance(base, Scalar):
        return []
    return _FORMS["square"] if exponent == 2 else [_POWERS[exponent]]


def select(recording: Recording, condition: Any, chosen: Any, other: Any, dtype: DType) -> Any:
    values = [condition, chosen, other]
    return formula(recording, "{0} ? {1} : {2}", 1, values, [BOOL, dtype, dtype], dtype)


def assign(recording: Recording, target: Array, value: Any) -> None:
    """`target[...] = value`"""
    if isinstance(value, Array):
        extra = max(len(value.shape) - len(target.shape), 0)
        if extra and not target.shape:
            raise UnsupportedError("it stores an array to an element")
        if extra:
            value = views.reshaped(value, value.shape[extra:])
        if views.is_copied_in_order(target, value):
            raise UnsupportedError("it copies a line over itself with another stride")
    is_narrowed = isinstance(value, Scalar) and not np.can_cast(value.node.dtype, target.dtype)
    if is_narrowed and value.kind is not int and target.dtype.kind in "iu":
        raise UnsupportedError(f"it stores a number that may not fit in {target.dtype}")
    recording.charge(target.shape, target.dtype, 1 + isinstance(value, Array))
    views.write(recording, target, operand(recording, value, target.dtype, target.shape))


def assign_result(recording: Recording, target: Any, result: Any) -> None:
    """Stores a ufunc's result, as `out=` and `+=` do."""
    if not isinstance(target, Array) or not isinstance(result, Array):
        raise UnsupportedError("its `out` or its operands are no arrays")
    if not np.can_cast(result.dtype, target.dtype, "same_kind"):
        raise TypeError(f"cannot cast {result.dtype} to {target.dtype}")
    views.write(recording, target, operand(recording, result, target.dtype, target.shape))
