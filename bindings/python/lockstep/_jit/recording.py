"""The state of one recording: its tape, its graph, and a journal by which changes are undone."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from lockstep._jit.nodes import (
    I64,
    MOST_AXES,
    TYPE_NAMES,
    DType,
    Item,
    Node,
    Operation,
    Read,
    Segment,
    Shape,
)
from lockstep._jit.tape import Host, Tape, UnsupportedError
from lockstep._jit.values import Box

MOST_NODES = 40_000
MOST_EXTENT = 2**30

# What NumPy takes, in nanoseconds: for a call, for a byte moved, and for an addition's worth of a
# costly function.
CALL_TIME, BYTE_TIME, ARITHMETIC_TIME = 700, 0.05, 0.08


class Mark(NamedTuple):
    changes: int
    items: list[Item]
    item_count: int
    node_count: int
    numpy_time: float
    clock: int


class Recording:
    def __init__(self, roots: Sequence[Any], is_watched: bool) -> None:
        self.tape = Tape(roots)
        self.is_watched = is_watched
        """Whether its plan is to fail where NumPy would warn."""
        self.ignored: set[str] = set()
        """The floating-point errors that some `np.errstate` in it ignores."""
        self.has_moving_slice = False
        """Whether it holds for only one round of a loop that Python runs."""
        self.items: list[Item] = [Segment()]
        """Of the loop being recorded, or of the region. The last is a segment."""
        self.journal: list[tuple[Box, Any]] = []
        self.clock = 0
        self.numpy_time = 0.0
        """An estimate of what NumPy would have taken so far, in nanoseconds."""
        self.hosts: dict[int, Host] = {}
        """What the parameters stand for, by their slots."""
        self._parameters: dict[int, Node] = {}
        self._literals: dict[tuple[float, DType], Node] = {}
        self._node_count = 0

    def box(self, value: Any) -> Box:
        self.clock += 1
        return Box(value, self.clock)

    def put(self, box: Box, value: Any) -> None:
        self.journal.append((box, box.value))
        box.value = value

    def mark(self) -> Mark:
        counts = len(self.items), len(self._segment.nodes)
        return Mark(len(self.journal), self.items, *counts, self.numpy_time, self.clock)

    def changed_since(self, mark: Mark) -> dict[Box, Any]:
        """The boxes that are older than the mark and were stored to, with what they held then."""
        changes: dict[Box, Any] = {}
        for box, old in self.journal[mark.changes :]:
            if box.born <= mark.clock:
                changes.setdefault(box, old)
        return changes

    def values_since(self, mark: Mark) -> dict[Box, Any]:
        """What each box that was stored to holds, to be looked at once that has been undone."""
        return {box: box.value for box, _ in self.journal[mark.changes :]}

    def undo(self, mark: Mark) -> None:
        while len(self.journal) > mark.changes:
            box, old = self.journal.pop()
            box.value = old
        self.items, self.numpy_time = mark.items, mark.numpy_time
        del self.items[mark.item_count :]
        while len(self._segment.nodes) > mark.node_count:
            self._segment.nodes.pop()
            self._segment.known.popitem()

    def add_item(self, item: Item) -> None:
        self.items += [item, Segment()]

    def node(
        self,
        operation: Operation,
        dtype: DType,
        shape: Shape = (),
        operands: Sequence[Read] = (),
        detail: Any = None,
        cost: int = 0,
    ) -> Node:
        check_array(shape, dtype)
        segment, key = self._segment, (operation, dtype, shape, tuple(operands), detail)
        if key not in segment.known:
            self._node_count += 1
            if self._node_count > MOST_NODES:
                raise UnsupportedError("it has too many operations for one plan")
            segment.known[key] = Node(*key, cost)
            segment.nodes.append(segment.known[key])
        return segment.known[key]

    def scalar(self, text: str, dtype: DType, *operands: Node) -> Node:
        return self.node("apply", dtype, (), [Read(each) for each in operands], text, 1)

    def forbid(self, fault: Node) -> None:
        """Where Python would raise an error. A plan that fails changes nothing, so it then does."""
        self.node("forbid", fault.dtype, (), [Read(fault)])

    def size(self, number: int) -> Node:
        """A number that follows from shapes, so that it must not become a literal."""
        return self.parameter(self.tape.constant(number), I64)

    def literal(self, number: float, dtype: DType) -> Node:
        return self._literals.setdefault((number, dtype), Node("literal", dtype, detail=number))

    def parameter(self, host: Host, dtype: DType, shape: Shape = ()) -> Node:
        check_array(shape, dtype)
        if host.slot not in self._parameters:
            self.hosts[host.slot] = host
            self._parameters[host.slot] = Node("parameter", dtype, shape, detail=host.slot)
        return self._parameters[host.slot]

    def charge(self, shape: Shape, dtype: DType, arrays: int, cost: int = 0) -> None:
        """Counts one call of NumPy's, which goes through this many arrays."""
        each = arrays * dtype.itemsize * BYTE_TIME + cost * ARITHMETIC_TIME
        self.numpy_time += CALL_TIME + math.prod(shape) * each if shape else CALL_TIME / 10

    @property
    def _segment(self) -> Segment:
        segment = self.items[-1]
        assert isinstance(segment, Segment)
        return segment


def check_array(shape: Shape, dtype: DType) -> None:
    if dtype not in TYPE_NAMES:
        raise UnsupportedError(f"it has elements of type {dtype}")
    if len(shape) > MOST_AXES or not all(0 < extent <= MOST_EXTENT for extent in shape):
        raise UnsupportedError(f"it has an array of shape {shape}")
