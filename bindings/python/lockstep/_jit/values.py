"""What stands for Python's objects while a region is recorded.

Immutable constants stand for themselves, as do tuples and slices of values. A number that may
differ in another call is a `Host`. All that can change lies in a `Box`, so it can be undone.
"""

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lockstep._jit.nodes import DType, Indices, Node, Part, Read, Shape
from lockstep._jit.tape import Host

UNBOUND: Any = object()
UNREAD: Any = object()
PYTHON_NUMBERS = (bool, int, float, complex)
NUMBERS = frozenset(PYTHON_NUMBERS) | {np.dtype(code).type for code in "?bhilqBHILQefdFD"}


class Home(NamedTuple):
    """Where Python keeps a box's value. It is stored by `store(holder, key, value)`."""

    store: Callable[[Any, Any, Any], None]
    holder: Host
    key: Any
    load: Callable[[], Any]


@dataclass(eq=False, slots=True)
class Box:
    value: Any
    born: int = 0
    """The recording's clock when it was made. What Python made is older than all."""
    home: Home | None = None

    def get(self) -> Any:
        return self.home.load() if self.value is UNREAD and self.home else self.value


@dataclass(eq=False, slots=True)
class Buffer:
    """The memory behind an array and its views, in C order."""

    shape: Shape
    dtype: DType
    contents: Box
    memory: Host | None = None
    """The array itself, if Python holds it."""
    written: set[Part] = field(default_factory=set)
    """Every part that any path has stored to."""
    is_frozen: bool = False
    """Whether an iterator has read it ahead of time."""
    mirrors: tuple["Buffer", Node] | None = None
    """For a copy that stands for one of NumPy's views: the other buffer, and what that held."""


@dataclass(eq=False, slots=True)
class Array:
    buffer: Buffer
    shape: Shape
    indices: Indices
    """For each axis of the buffer."""
    is_writable: bool = True
    is_view: bool = True
    original: Host | None = None

    @property
    def dtype(self) -> DType:
        return self.buffer.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Bounds(NamedTuple):
    """An integer that is `times * base + offset`, and lies from `low` to `high`."""

    base: Node
    times: int
    offset: int
    low: Any
    high: Any


@dataclass(eq=False, slots=True)
class Scalar:
    """A number that only the plan knows."""

    node: Node
    kind: type
    """Python's `bool`, `int` or `float`, or one of NumPy's scalar types."""
    bounds: Bounds | None = None
    bits: int = 0
    """That a Python `int` is sure to fit in."""
    is_python: Node | None = None
    """For a `float64` or NumPy's `bool`: whether it is in fact Python's own, if the plan decides
    that. `min(dt, end - t)` gives such a number."""


@dataclass(eq=False, slots=True)
class Selection:
    """`array[mask]`. It keeps the array's shape, until it is stored under the same mask."""

    mask: Read
    array: Array
    axes: range
    """Those of the array that the mask runs along."""

    @property
    def is_flat(self) -> bool:
        return len(self.axes) == len(self.array.shape)

    def is_like(self, other: "Selection") -> bool:
        is_same_mask = (self.mask, self.axes) == (other.mask, other.axes)
        return is_same_mask and self.array.shape == other.array.shape


@dataclass(eq=False, slots=True)
class Outside:
    """An object that Python holds, of a known type."""

    host: Host


@dataclass(eq=False, slots=True)
class Items:
    """A list or a dict that the region made. The box's value is replaced, never changed."""

    kind: type
    box: Box


@dataclass(eq=False, slots=True)
class Instance:
    """An object that the region made. Its box holds a dict of its attributes, as for `Items`."""

    kind: type
    box: Box


@dataclass(eq=False, slots=True)
class Record:
    """A named tuple."""

    kind: Any
    fields: tuple[Any, ...]


@dataclass(eq=False, slots=True)
class Range:
    start: Any
    stop: Any
    step: int
    is_iterator: bool = False
    element: Callable[[Any], Any] | None = None
    """What an iterator gives for each number, if not that."""


@dataclass(eq=False, slots=True)
class Stream:
    """What an iterator will give. It is worked out at once, and may be used once."""

    box: Box
    state: int | None = None
    """For a generator, how many changes had been made when it was worked out."""


@dataclass(eq=False, slots=True)
class Method:
    function: Any
    owner: Any


@dataclass(eq=False, slots=True)
class Closure:
    """A function that the region defined."""

    definition: Any
    scope: Any
    defaults: tuple[Any, ...]
    keyword_defaults: dict[str, Any] = field(default_factory=dict)


class Jump(enum.Enum):
    BREAK = enum.auto()
    CONTINUE = enum.auto()


class Return(NamedTuple):
    value: Any


def is_number(value: Any) -> bool:
    """Whether it is a number that is known before the plan runs."""
    return type(value) is Host or type(value) in NUMBERS


def type_of(value: Any) -> type:
    """What `type` would give for the object."""
    match value:
        case Host():
            return type(value.value)
        case Array() | Selection():
            return np.ndarray
        case Scalar() | Items() | Instance() | Record():
            return value.kind
        case Outside():
            return type(value.host.value)
        case Range():
            return range
    return type(value)


def is_mixed(value: Any) -> bool:
    """Whether the plan decides which of two types a number has."""
    return type(value) is Scalar and value.is_python is not None


def is_integer(value: Any) -> bool:
    return type_of(value) is int or issubclass(type_of(value), np.integer)
