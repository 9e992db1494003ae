"""The graph that a recording makes. A node is a value: an array or a scalar that never changes."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np

Shape = tuple[int, ...]
DType = np.dtype[Any]
Rational = int | Fraction

BOOL, U8, I32, I64, F64 = map(np.dtype, (bool, np.uint8, np.int32, np.int64, np.float64))
MOST_AXES = 7
MOST_COMPONENTS = 10
NEAR = 5
"""The distance from the end of an axis, or from a cell, that does not grow with the grid."""
_CODES = ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16")
TYPE_NAMES = {
    dtype: "bool" if dtype == BOOL else f"{dtype.kind}{8 * dtype.itemsize}"
    for dtype in map(np.dtype, _CODES)
}


class Index(NamedTuple):
    """`start + step * cell[axis]`, plus a multiple of each scalar in `terms`.

    Inside a store with a stride, `start` and `step` are fractions. The index is then whole
    wherever it matters.
    """

    axis: int | None
    step: Rational
    start: Rational
    terms: tuple[tuple["Node", Rational], ...] = ()

    @property
    def is_constant(self) -> bool:
        return self.axis is None and not self.terms

    def at(self, cell: "Indices") -> "Index":
        """The same index, where the cell is itself given by indices."""
        if self.axis is None:
            return self
        inner, step = cell[self.axis], self.step
        terms = self.terms + tuple((node, step * times) for node, times in inner.terms)
        return Index(inner.axis, step * inner.step, self.start + step * inner.start, terms)


Indices = tuple[Index, ...]


def fixed(start: Rational) -> Index:
    return Index(None, 0, start)


def identity(shape: Shape) -> Indices:
    return tuple(fixed(0) if n == 1 else Index(axis, 1, 0) for axis, n in enumerate(shape))


def compose(indices: Indices, cell: Indices) -> Indices:
    return tuple([index.at(cell) for index in indices])


class Read(NamedTuple):
    """An operand: which element of `node` each cell of its reader takes."""

    node: "Node"
    indices: Indices = ()


class Part(NamedTuple):
    """The cells that a store changes: for each cell of `shape`, the one at `indices`."""

    shape: Shape
    indices: Indices
    is_in_place: bool = False
    """Whether it is a *patch*, which has a kernel over its own cells."""


class Components(NamedTuple):
    """A few short axes, at the start or the end of an array's, which a cell has all of."""

    axes: range
    shape: Shape
    plane: Shape
    """The extents of the other axes."""

    def split(self, indices: Indices) -> tuple[int | None, Indices]:
        """Which component the indices are in, if that is known, and where in its plane."""
        own = [indices[axis] for axis in self.axes]
        rest = indices[: self.axes.start] + indices[self.axes.stop :]
        if not all(index.is_constant for index in own):
            return None, rest
        return int(np.ravel_multi_index([int(index.start) for index in own], self.shape)), rest

    def cells(self) -> list[Indices]:
        """For each component, the array's cell at each cell of the plane."""
        plane, at = identity(self.plane), self.axes.start
        return [(*plane[:at], *map(fixed, each), *plane[at:]) for each in np.ndindex(self.shape)]


class Reduction(NamedTuple):
    kind: str
    shape: Shape
    """The node's own, and then the extents that are reduced."""


Operation = Literal[
    "parameter",  # detail: a slot of the tape
    "literal",  # detail: the number
    "variable",  # of a loop
    "empty",
    "index",  # a line whose elements are their own indices
    "apply",  # detail: the text of an expression, with {0} for the first operand
    "forbid",  # the plan fails unless its scalar operand is zero, and Python runs the region
    "builtin",  # detail: the text of a call in the plan, which takes its operands whole
    "gather",  # operands: an array, and an index for each of the axes that `detail` lists
    "extend",  # detail: the boundary mode of its one operand
    "store",  # operands: the array before, and the new elements. detail: a Part
    "stack",  # operands: a plane for each component, in C order. detail: Components
    "reduce",  # detail: a Reduction
]


@dataclass(eq=False, slots=True, repr=False)
class Node:
    operation: Operation
    dtype: DType
    shape: Shape = ()
    operands: tuple[Read, ...] = ()
    detail: Any = None
    cost: int = 0
    """Of one cell, in additions."""

    @property
    def cells(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False)
class Segment:
    """Nodes with no control flow between them, each after its operands."""

    nodes: list[Node] = field(default_factory=list)
    known: dict[Any, Node] = field(default_factory=dict)
    """By what they compute, so that equal expressions are one node."""


class Carried(NamedTuple):
    variable: Node
    first: Node
    next: Node


class Counter(NamedTuple):
    variable: Node
    start: Node
    stop: Node
    step: int


@dataclass(eq=False)
class Loop:
    """Without a counter, an exit or a break ends it. Its variables keep their last values."""

    counter: Counter | None
    carried: list[Carried]
    body: list["Item"]
    rounds: int
    """In this recording, or a guess."""


@dataclass(eq=False)
class Sweep:
    """Arrays of one shape, whose elements follow from those that come before on one axis."""

    axis: int
    way: int
    """1 if it ascends, or else -1."""
    nodes: list[Node]
    """Those that read its outputs, each after its operands."""
    outputs: dict[Node, Node]
    """Each variable, with the node that gives its elements."""


@dataclass(eq=False)
class Branch:
    """Afterwards each variable holds its `first` if the condition was true, or else its `next`."""

    condition: Node
    sides: tuple[list["Item"], list["Item"]]
    joined: list[Carried]


@dataclass(eq=False)
class Break:
    """Ends a loop, before its round has changed anything, if the condition is true."""

    condition: Node


@dataclass(eq=False)
class Exit:
    """Ends the plan with these results, if the condition is true or there is none."""

    condition: Node | None
    results: list[Node]
    updates: dict[int, Node]
    """The new contents of arrays that Python holds, by their slots on the tape."""
    outcome: Any


@dataclass(eq=False)
class Append:
    """Adds a number to one of Python's lists, by its slot on the tape."""

    slot: int
    kind: type
    nodes: list[Node]
    """The number. A float is followed by whether it is Python's, and not NumPy's."""


Item = Segment | Loop | Sweep | Branch | Break | Append | Exit


def walk(items: list[Item]) -> Iterator[Item]:
    """The items, and those inside their loops and branches."""
    for item in items:
        yield item
        if isinstance(item, Loop):
            yield from walk(item.body)
        elif isinstance(item, Branch):
            yield from walk([*item.sides[0], *item.sides[1]])


def is_whole(read: Read, shape: Shape) -> bool:
    """Whether each cell of `shape` reads its own element, and all are read."""
    return read.node.shape == shape and read.indices == identity(shape)


def is_blank(node: Node) -> bool:
    """Whether zeros will do for it."""
    if node.operation != "apply" or node.detail != "{0}":
        return node.operation == "empty"
    return node.operands[0].node.operation == "literal" and node.operands[0].node.detail == 0


def span(index: Index, shape: Shape) -> tuple[Rational, Rational]:
    """The least and greatest values over the cells, leaving aside any terms."""
    last = index.start if index.axis is None else index.start + index.step * (shape[index.axis] - 1)
    return min(index.start, last), max(index.start, last)


def within_part(part: Part, indices: Indices) -> Indices:
    """The cell of the part that lies at these indices of its array, if one does."""
    cell = [fixed(0)] * len(part.shape)
    for placed, index in zip(part.indices, indices, strict=True):
        if placed.axis is not None:
            scale = placed.step if abs(placed.step) == 1 else 1 / Fraction(placed.step)
            cell[placed.axis] = Index(0, scale, -scale * placed.start).at((index,))
    return tuple(cell)


def components_in(part: Part, shape: Shape) -> Components | None:
    """The short axes on which a store picks one component, to change most of its plane."""
    for axes in (range(len(shape))[::-1], range(len(shape))):
        run = sorted(itertools.takewhile(lambda axis: part.indices[axis].is_constant, axes))
        while math.prod(shape[axis] for axis in run) > MOST_COMPONENTS:
            run.remove(max(run, key=axes.index))
        own = tuple(shape[axis] for axis in run)
        plane = tuple(extent for axis, extent in enumerate(shape) if axis not in run)
        if math.prod(own) > 1 and 2 * math.prod(part.shape) > math.prod(plane) > MOST_COMPONENTS:
            return Components(range(run[0], run[-1] + 1), own, plane)
    return None


def is_patch(part: Part, shape: Shape) -> bool:
    """Whether a store is better made in place than by a pass over its whole array.

    The pass fuses with its neighbours, and its tests cost nothing away from the edges. So it suits
    a store to most of an array, or to an edge.
    """
    for index, extent in zip(part.indices, shape, strict=True):
        low, high = span(index, part.shape)
        is_most = 2 * (high - low + 1) > extent
        is_edge = extent >= 12 and (high < NEAR or low >= extent - NEAR)
        if index.terms or not (is_most or is_edge):
            return True
    return False
