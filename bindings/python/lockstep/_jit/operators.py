"""Python's operators on recorded values."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lockstep._jit import ufuncs
from lockstep._jit.nodes import BOOL, F64, I64, Node
from lockstep._jit.outside import refuse
from lockstep._jit.recording import Recording
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import Array, Bounds, Scalar, Selection, is_mixed, is_number, type_of

OPERATORS: dict[type[ast.AST], tuple[Callable[..., Any], np.ufunc]] = {
    ast.Add: (operator.add, np.add),
    ast.Sub: (operator.sub, np.subtract),
    ast.Mult: (operator.mul, np.multiply),
    ast.MatMult: (operator.matmul, np.matmul),
    ast.Div: (operator.truediv, np.divide),
    ast.FloorDiv: (operator.floordiv, np.floor_divide),
    ast.Mod: (operator.mod, np.remainder),
    ast.Pow: (operator.pow, np.power),
    ast.LShift: (operator.lshift, np.left_shift),
    ast.RShift: (operator.rshift, np.right_shift),
    ast.BitAnd: (operator.and_, np.bitwise_and),
    ast.BitOr: (operator.or_, np.bitwise_or),
    ast.BitXor: (operator.xor, np.bitwise_xor),
    ast.Eq: (operator.eq, np.equal),
    ast.NotEq: (operator.ne, np.not_equal),
    ast.Lt: (operator.lt, np.less),
    ast.LtE: (operator.le, np.less_equal),
    ast.Gt: (operator.gt, np.greater),
    ast.GtE: (operator.ge, np.greater_equal),
    ast.USub: (operator.neg, np.negative),
    ast.UAdd: (operator.pos, np.positive),
    ast.Invert: (operator.invert, np.invert),
}
COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
EXACT_BITS = 52
"""Python's integers are kept to what both an i64 and an f64 hold."""
PYTHON_TYPES = {bool: BOOL, int: I64, float: F64}
_PYTHON_KINDS = {"b": bool, "i": int, "f": float}
_MAY_RAISE = (ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)


def operate(recording: Recording, symbol: type[ast.AST], *values: Any) -> Any:
    """An operator on numbers and arrays."""
    function, ufunc = OPERATORS[symbol]
    if all(map(is_number, values)):
        result = recording.tape.compute(function, *values)
        if symbol is ast.Pow and type(result) is Host:  # whose type depends on the signs
            recording.tape.pin(recording.tape.apply(type, result))
        return result
    if all(type_of(value) in PYTHON_TYPES for value in values):
        return _on_python_numbers(recording, symbol, values)
    if any(map(is_mixed, values)) and all(
        is_mixed(v) or type_of(v) in PYTHON_TYPES for v in values
    ):
        return _on_mixed_numbers(recording, symbol, values)
    if symbol is ast.Pow and ufuncs.promotion_type(values[0]) == BOOL:
        raise UnsupportedError("it raises booleans to a power")
    if not any(isinstance(value, Array | Selection) for value in values):
        for value in values:
            if type_of(value) is complex:  # which takes a float64 as Python's own float
                raise refuse("combines a computed number with", 1j)
    return ufuncs.apply_ufunc(recording, ufunc, values)


def _on_python_numbers(recording: Recording, symbol: type[ast.AST], values: Any) -> Scalar:
    """Python raises errors where NumPy gives infinities, and its integers do not wrap."""
    kinds = {type_of(value) for value in values}
    is_whole = float not in kinds
    if (
        symbol is ast.Pow
        and is_whole
        and is_number(values[1])
        and recording.tape.pin(values[1]) == 2
    ):
        symbol, values = ast.Mult, (values[0], values[0])
    may_fail = symbol is ast.Pow
    if symbol in (ast.Div, ast.FloorDiv, ast.Mod):
        may_fail = not is_number(values[1]) or not recording.tape.test(bool, values[1])
    elif symbol not in (ast.Add, ast.Sub, ast.Mult, ast.Pow, ast.USub, ast.UAdd, *COMPARISONS):
        raise UnsupportedError("it takes the bits of a Python number that changes")
    if may_fail and is_whole and symbol is not ast.Div:
        raise UnsupportedError("it divides by, or takes a power of, a Python integer that changes")
    bits = [bits_of(recording, value) for value in values]
    needed = sum(bits) if symbol is ast.Mult else max(bits) + (symbol in (ast.Add, ast.Sub))
    if needed > EXACT_BITS:
        raise UnsupportedError("a Python integer may grow too large")
    dtype = I64 if is_whole and symbol is not ast.Div else F64
    typed = [
        v if is_number(v) else Scalar(node_of(recording, v, dtype), dtype.type) for v in values
    ]
    node = ufuncs.apply_ufunc(recording, OPERATORS[symbol][1], typed).node
    kind = _PYTHON_KINDS[node.dtype.kind]
    if kind is not int:
        return Scalar(checked(recording, node) if may_fail else node, kind)
    return Scalar(node, int, _bounds(recording, symbol, values), needed)


def checked(recording: Recording, node: Node) -> Node:
    """Where Python would raise an error, a float is not finite. The plan then fails."""
    recording.forbid(recording.scalar("!isfinite({0})", BOOL, node))
    return node


def _on_mixed_numbers(recording: Recording, symbol: type[ast.AST], values: Any) -> Scalar:
    """The result is one of Python's numbers if all the operands are."""
    if any(type_of(value) is np.bool_ for value in values):
        raise UnsupportedError("the type of a result depends on what the plan computes")
    result: Scalar = ufuncs.apply_ufunc(recording, OPERATORS[symbol][1], values)
    first, second = (python_flag(recording, value) for value in (values[0], values[-1]))
    result.is_python = recording.scalar("{0} && {1}", BOOL, first, second)
    if symbol in _MAY_RAISE:
        text = "{0} && !isfinite({1})"
        recording.forbid(recording.scalar(text, BOOL, result.is_python, result.node))
    return result


def python_flag(recording: Recording, value: Any) -> Node:
    """Whether a number is one of Python's own."""
    flag = value.is_python if isinstance(value, Scalar) else None
    return flag or recording.literal(type_of(value) in PYTHON_TYPES, BOOL)


def python_number(value: np.generic, is_python: bool) -> Any:
    return value.item() if is_python else value


def _bits_class(number: int) -> int:
    return max(abs(number).bit_length(), 20)


def bits_of(recording: Recording, value: Any) -> int:
    if type_of(value) is not int:
        return 0
    if isinstance(value, Scalar):
        return value.bits
    if type(value) is int:
        return abs(value).bit_length()
    return int(recording.tape.pin(recording.tape.apply(_bits_class, value)))


def _bounds(recording: Recording, symbol: type[ast.AST], values: Any) -> Bounds | None:
    """Of a multiple of a counter plus a number, which a kernel can index by with no check."""
    tape = recording.tape
    if symbol is ast.USub:
        symbol, values = ast.Sub, (0, values[0])
    moving = [value for value in values if isinstance(value, Scalar)]
    if symbol not in (ast.Add, ast.Sub, ast.Mult) or len(moving) > 1 or not moving[0].bounds:
        return None
    base, times, offset, low, high = moving[0].bounds
    is_first = values[0] is moving[0]
    number = values[is_first]
    if type(number) is Host and number.varies:
        return None
    shift = int(tape.pin(number))
    if symbol is ast.Mult:
        ends = [tape.compute(operator.mul, end, shift) for end in (low, high)]
        low, high = ends if shift > 0 else ends[::-1]
        return Bounds(base, times * shift, offset * shift, low, high) if shift else None
    if symbol is ast.Sub and is_first:
        shift = -shift
    elif symbol is ast.Sub:
        low, high = tape.compute(operator.neg, high), tape.compute(operator.neg, low)
        times, offset = -times, -offset
    low, high = (tape.compute(operator.add, end, shift) for end in (low, high))
    return Bounds(base, times, offset + shift, low, high)


def node_of(recording: Recording, value: Any, dtype: Any = None) -> Node:
    """A number as a node, by default of the type that holds it."""
    dtype = np.dtype(type_of(value)) if dtype is None else dtype
    return ufuncs.operand(recording, value, dtype, ()).node


def truth_of(recording: Recording, value: Scalar, is_negated: bool = False) -> Scalar:
    text = "!{0}" if is_negated else "{0}"
    return Scalar(ufuncs.formula(recording, text, 1, [value], [BOOL], BOOL).node, bool)


def are_alike(first: Any, second: Any) -> bool:
    """Whether they are numbers that one `Scalar` can stand for."""
    if not all(isinstance(value, Scalar) or is_number(value) for value in (first, second)):
        return False
    kinds = {type_of(first), type_of(second)}
    return len(kinds) == 1 or kinds in ({float, np.float64}, {bool, np.bool_})


def either(
    recording: Recording, first: Any, second: Any, join: Callable[[Node, Node], Node]
) -> Scalar:
    """A number that is one or the other. `join` makes each of its nodes from theirs."""
    if not are_alike(first, second):
        raise UnsupportedError("the type of a value depends on what the plan computes")
    kind, node = type_of(first), join(node_of(recording, first), node_of(recording, second))
    if kind is complex:
        raise UnsupportedError("it changes one of Python's complex numbers")
    if kind is type_of(second) and not (is_mixed(first) or is_mixed(second)):
        return Scalar(node, kind, bits=max(bits_of(recording, first), bits_of(recording, second)))
    is_python = join(python_flag(recording, first), python_flag(recording, second))
    return Scalar(node, node.dtype.type, is_python=is_python)


def choose(recording: Recording, condition: Scalar, chosen: Any, other: Any) -> Scalar:
    """`chosen if condition else other`, where the plan decides."""
    test = truth_of(recording, condition).node
    return either(
        recording,
        chosen,
        other,
        lambda a, b: recording.scalar("{0} ? {1} : {2}", a.dtype, test, a, b),
    )
