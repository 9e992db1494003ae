"""Turns a loop into arrays with one more axis, if each round sets one plane of some arrays.

A cell of a plane may depend only on itself in earlier rounds. Whatever does so becomes an output of
a sweep in the language. All the rest is ordinary nodes, so a loop over rows becomes a stencil.
"""

from collections.abc import Callable
from typing import Any

from lockstep._jit import views
from lockstep._jit.nodes import (
    I32,
    MOST_AXES,
    Carried,
    Index,
    Indices,
    Loop,
    Node,
    Part,
    Read,
    Segment,
    Shape,
    Sweep,
    compose,
    fixed,
    identity,
)
from lockstep._jit.recording import Recording

LONGEST_LAG = 4
"""Rounds back that a sweep may read."""


class _NoSweepError(Exception):
    pass


def _insert(items: tuple[Any, ...], at: int, item: Any) -> tuple[Any, ...]:
    return (*items[:at], item, *items[at:])


class _Finder:
    """Checks that a loop is a sweep, and finds which of its reads are of earlier rounds."""

    def __init__(self, loop: Loop, nodes: list[Node]) -> None:
        assert loop.counter
        self.counter = loop.counter
        self.stored = [each for each in loop.carried if each.next.operation == "store"]
        self.planes = [each for each in loop.carried if each not in self.stored]
        shapes = {each.next.detail.shape for each in self.stored}
        shapes |= {each.variable.shape for each in self.planes}
        if not self.stored or len(shapes) != 1:
            raise _NoSweepError
        self.shape: Shape = shapes.pop()
        self.owners = {node: each for each in self.stored for node in (each.variable, each.next)}
        for node in nodes:
            owner = self.owners.get(node.operands[0].node) if node.operation == "store" else None
            if owner and node.operands[0].node is owner.variable:
                self.owners[node] = owner
        self.values = {each: each.next.operands[1] for each in self.stored}
        self.values |= {each: Read(each.next, identity(self.shape)) for each in self.planes}
        """What each round gives."""
        self.lags = dict.fromkeys(self.planes, 1)
        """For what depends on earlier rounds, how far back it is read."""
        self.own = {each.variable for each in self.planes}
        """Nodes that depend on earlier rounds, which a cell has only for itself."""
        self.varying = {self.counter.variable, *self.owners, *self.own}
        self.nodes = self._used(nodes)
        self._check()

    def _used(self, nodes: list[Node]) -> list[Node]:
        used = {value.node for value in self.values.values()}
        for node in reversed(nodes):
            if node in used and node not in self.owners:
                used.update(each.node for each in node.operands)
        return [node for node in nodes if node in used and node not in self.owners]

    def _check(self) -> None:
        is_patched_twice = any(e.next.operands[0].node is not e.variable for e in self.stored)
        axes = [self.axis_of(each.next.detail) for each in self.stored]
        # A plane is kept for every round, which only pays where rows would be strided.
        is_across = axes[0] == len(self.stored[0].variable.shape) - 1
        if is_patched_twice or (self.planes and not is_across):
            raise _NoSweepError
        for node in self.nodes:
            is_own = [self._note(each, node.shape) for each in node.operands]
            if any(each.node in self.varying or self.moves(each.indices) for each in node.operands):
                if node.operation != "apply" or len(node.shape) == MOST_AXES:
                    raise _NoSweepError
                self.varying.add(node)
            self.own.update([node] * any(is_own))
        for value in self.values.values():
            self._note(value, self.shape)

    def times(self, index: Index) -> int:
        """How far the index moves when the counter grows by one."""
        return int(sum(times for node, times in index.terms if node is self.counter.variable))

    def moves(self, indices: Indices) -> bool:
        return any(node is self.counter.variable for each in indices for node, _ in each.terms)

    def axis_of(self, part: Part) -> int:
        """The one on which the counter says where a store goes."""
        moving = [axis for axis, index in enumerate(part.indices) if self.times(index)]
        if len(moving) != 1:
            raise _NoSweepError
        index = part.indices[moving[0]]
        if index.axis is not None or abs(self.times(index)) != 1:
            raise _NoSweepError
        return moving[0]

    def _note(self, read: Read, shape: Shape) -> bool:
        """Returns whether the read depends on earlier rounds."""
        if any(self.times(index) and index.axis is not None for index in read.indices):
            raise _NoSweepError
        if read.node in self.owners:
            if not (lag := self.lag(read, shape)):
                return False
            owner = self.owners[read.node]
            self.lags[owner] = max(self.lags.get(owner, 0), lag)
            return True
        if read.node in self.own and (shape, read.indices) != (self.shape, identity(shape)):
            raise _NoSweepError
        return read.node in self.own

    def lag(self, read: Read, shape: Shape) -> int:
        """How many rounds ago its elements were stored, or 0 if they are as before the loop."""
        owner = self.owners[read.node]
        part: Part = owner.next.detail
        axis, is_changed = self.axis_of(part), read.node is not owner.variable
        if is_changed and read.node.detail != part:
            raise _NoSweepError
        stored, taken = part.indices[axis], read.indices[axis]
        moved = (*read.indices[:axis], stored, *read.indices[axis + 1 :])
        if views.are_apart(part, Part(shape, moved)):
            return 0
        if (taken.axis, taken.terms) != (None, stored.terms):
            raise _NoSweepError
        lag = int(stored.start - taken.start) * self.times(stored) * self.counter.step
        if lag < 0 or (lag == 0 and not is_changed):
            return 0
        if not 0 < lag <= LONGEST_LAG or (shape, moved) != (self.shape, part.indices):
            raise _NoSweepError
        return lag


class _Lifter:
    """Gives nodes an axis along the rounds, and along the planes that come before the first."""

    def __init__(self, recording: Recording, found: _Finder, start: int, rounds: int) -> None:
        self._recording, self._found, self._start, self._rounds = recording, found, start, rounds
        part = found.stored[0].next.detail
        along = found.axis_of(part)
        self._axis = sum(index.axis is not None for index in part.indices[:along])
        self._way = found.times(part.indices[along]) * found.counter.step
        lag = max(found.lags.values(), default=0)
        self._length, self._origin = rounds + lag, lag if self._way > 0 else rounds - 1
        self._shape = self._lifted_shape(found.shape)
        self._outputs = {e: Node("variable", e.variable.dtype, self._shape) for e in found.lags}
        self._planes = {each.variable: each for each in found.planes}
        self._position = Read(recording.node("index", I32, (self._length,)), (Index(0, 1, 0),))
        self._lifted: dict[Node, Node] = {}
        self._inside: list[Node] = []

    def results(self) -> dict[Node, Node]:
        """What each of the loop's variables holds after it."""
        found, recording = self._found, self._recording
        first = recording.size(self._counter_at(0))
        text = f"i32({{1}}) + {self._way * found.counter.step} * {{0}}"
        self._lifted[found.counter.variable] = recording.node(
            "apply", I32, (self._length,), [self._position, Read(first)], text
        )
        for node in (each for each in found.nodes if each not in found.own):
            self._lift(node, recording.node)
        own = [node for node in found.nodes if node in found.own]
        if self._outputs:
            for node in own:
                self._lift(node, self._private)
            cells = {output: self._cell(each) for each, output in self._outputs.items()}
            recording.add_item(Sweep(self._axis, self._way, self._inside, cells))
        made = {found.values[each]: output for each, output in self._outputs.items()}
        for node in own:
            self._lift(node, recording.node)
            self._lifted[node] = made.get(Read(node, identity(node.shape)), self._lifted[node])
        return {each.variable: self._result(each) for each in found.values}

    def _counter_at(self, position: int) -> int:
        return self._start + self._found.counter.step * self._way * (position - self._origin)

    def _lifted_shape(self, shape: Shape) -> Shape:
        return _insert(shape, self._axis, self._length)

    def _private(self, *fields: Any) -> Node:
        self._inside.append(Node(*fields))
        return self._inside[-1]

    def _lift(self, node: Node, make: Callable[..., Node]) -> None:
        if node in self._found.varying:
            shape = self._lifted_shape(node.shape)
            reads = tuple(self._read(each, node.shape) for each in node.operands)
        else:
            shape = node.shape
            reads = tuple(Read(self._lifted.get(n, n), indices) for n, indices in node.operands)
        self._lifted[node] = make(node.operation, node.dtype, shape, reads, node.detail, node.cost)

    def _indices(self, indices: Indices, shape: Shape, along: Index) -> Indices:
        """Of a reader of this shape, once it is lifted. `along` gives the position."""
        found, cell = self._found, identity(self._lifted_shape(shape))
        axis = min(self._axis, len(shape))
        lifted = []
        for index in compose(indices, cell[:axis] + cell[axis + 1 :]):
            times, counter = found.times(index), found.counter
            terms = tuple(each for each in index.terms if each[0] is not counter.variable)
            start = index.start + times * self._counter_at(0)
            moving = Index(0, times * self._way * counter.step, start, terms)
            lifted.append(moving.at((along,)) if times else index._replace(terms=terms))
        return tuple(lifted)

    def _read(self, read: Read, shape: Shape) -> Read:
        found, node = self._found, read.node
        along = Index(min(self._axis, len(shape)), 1, 0)
        owner = found.owners.get(node) or self._planes.get(node)
        lag = 1 if node in self._planes else owner and found.lag(read, shape)
        if owner and lag:
            cell = list(identity(self._shape))
            cell[self._axis] = along._replace(start=-self._way * lag)
            return Read(self._outputs[owner], tuple(cell))
        indices = self._indices(read.indices, shape, along)
        if owner:
            return Read(owner.first, indices)
        if node in found.varying:
            indices = _insert(indices, self._axis, along)
        return Read(self._lifted.get(node, node), indices)

    def _cell(self, carried: Carried) -> Node:
        """An output's element: what a round gives, or else what was there before the first."""
        found, dtype = self._found, carried.variable.dtype
        value = self._read(found.values[carried], found.shape)
        position = Read(self._position.node, (Index(self._axis, 1, 0),))
        indices = identity(found.shape) if carried in found.planes else carried.next.detail.indices
        for lag in range(1, found.lags[carried] + 1):
            at = self._origin - self._way * lag
            before = Read(carried.first, self._indices(indices, found.shape, fixed(at)))
            operands = position, Read(self._recording.size(at)), before, value
            text = "{0} == i32({1}) ? {2} : {3}"
            node = self._private("apply", dtype, self._shape, operands, text, 1)
            value = Read(node, identity(self._shape))
        return value.node

    def _result(self, carried: Carried) -> Node:
        found, recording, axis = self._found, self._recording, self._axis
        output, cell = self._outputs.get(carried), identity(found.shape)
        if output and carried in found.planes:
            last = fixed(self._origin + self._way * (self._rounds - 1))
            return views.as_node(recording, Read(output, _insert(cell, axis, last)), found.shape)
        # The planes that were read are stored back too, so that an output can be a whole array.
        count = self._rounds + found.lags.get(carried, 0)
        along = Index(axis, 1, self._length - count if self._way > 0 else 0)
        shape = _insert(found.shape, axis, count)
        whole = identity(self._shape)
        source = Read(output, whole) if output else self._read(found.values[carried], found.shape)
        indices = compose(source.indices, (*whole[:axis], along, *whole[axis + 1 :]))
        part = Part(shape, self._indices(carried.next.detail.indices, found.shape, along))
        return views.stored(recording, carried.first, part, Read(source.node, indices))


def as_sweep(
    recording: Recording, loop: Loop, bounds: Callable[[], tuple[int, int]]
) -> dict[Node, Node] | None:
    """Records the loop as arrays, and returns what its variables hold after it.

    `bounds` gives its counter's first value and its rounds, and the recording then holds for those.
    """
    (segment, *others), counter = loop.body, loop.counter
    if others or not isinstance(segment, Segment) or not counter or abs(counter.step) != 1:
        return None
    if recording.is_watched or any(node.operation == "forbid" for node in segment.nodes):
        return None
    try:
        found = _Finder(loop, segment.nodes)
    except _NoSweepError:
        return None
    start, rounds = bounds()
    return _Lifter(recording, found, start, rounds).results() if rounds > 1 else None
