"""Finds loops that are sweeps: each round sets one plane of some arrays from earlier planes.

The cells of a plane are then independent, so a kernel's cell can run the loop along its own line,
with the earlier planes in registers.
"""

from lockstep._jit.nodes import (
    Carried,
    Index,
    Loop,
    Node,
    Part,
    Plane,
    Read,
    Segment,
    Sweep,
    identity,
)
from lockstep._jit.recording import Recording

LONGEST_LAG = 4
"""Rounds back that a sweep may read."""
ROUNDS_A_CALL = 8
"""Across rows, a cell that went further would leave the processor's prefetching behind."""


class _NoSweepError(Exception):
    pass


class _Finder:
    def __init__(self, loop: Loop, segment: Segment) -> None:
        assert loop.counter
        self._counter, self._nodes = loop.counter, segment.nodes
        self._swept = [each for each in loop.carried if each.next.operation == "store"]
        self._planes = [each for each in loop.carried if each not in self._swept]
        self._owners = {node: each for each in self._swept for node in (each.variable, each.next)}
        for node in self._nodes:
            owner = self._owners.get(node.operands[0].node) if node.operation == "store" else None
            if owner and node.operands[0].node is owner.variable:
                self._owners[node] = owner
        shapes = {each.next.detail.shape for each in self._swept}
        shapes |= {each.variable.shape or (0,) for each in self._planes}
        if not self._swept or len(shapes) != 1:
            raise _NoSweepError
        self._shape = shapes.pop()
        self._cell = identity(self._shape or (1,))
        self._own = {each.variable for each in self._planes}
        """Nodes that depend on earlier rounds, which a cell has only for itself."""
        self._lags: dict[Carried, list[Node]] = {each: [] for each in self._swept}

    def sweep(self, recording: Recording, rounds: int) -> Sweep:
        for each in self._swept:
            if each.next.operands[0].node is not each.variable:
                raise _NoSweepError
        operands = {node: self._operands(node) for node in self._used()}
        values = [self._read(each.next.operands[1], self._shape) for each in self._swept]
        if any(each.next in self._owners for each in self._planes):
            raise _NoSweepError
        axes = [self._axis(each.next.detail) for each in self._swept]

        for node, reads in operands.items():
            node.operands = reads
        planes = [Plane(v, first, Read(new, self._cell)) for v, first, new in self._planes]
        for each, value in zip(self._swept, values, strict=True):
            for lag, variable in enumerate(self._lags[each], 1):
                planes.append(Plane(variable, self._before(recording, each, lag), value))
                value = Read(variable, self._cell)
        is_last = any(
            a == len(e.variable.shape) - 1 for a, e in zip(axes, self._swept, strict=True)
        )
        return Sweep(
            self._counter,
            self._shape or (1,),
            list(operands),
            planes,
            [(each, value) for each, value in zip(self._swept, values, strict=True)],
            rounds,
            None if is_last else ROUNDS_A_CALL,
        )

    def _used(self) -> list[Node]:
        used = {each.next.operands[1].node for each in self._swept}
        used |= {each.next for each in self._planes}
        for node in reversed(self._nodes):
            if node in used and node not in self._owners:
                used.update(each.node for each in node.operands)
        return [node for node in self._nodes if node in used and node not in self._owners]

    def _axis(self, part: Part) -> int:
        """The one on which the counter says where a store goes."""
        moving = [axis for axis, index in enumerate(part.indices) if self._sign(index)]
        if len(moving) != 1 or part.indices[moving[0]].axis is not None:
            raise _NoSweepError
        return moving[0]

    def _sign(self, index: Index) -> int:
        return int(sum(times for node, times in index.terms if node is self._counter.variable))

    def _operands(self, node: Node) -> tuple[Read, ...]:
        if node.operation != "apply":
            raise _NoSweepError
        reads = tuple(self._read(each, node.shape) for each in node.operands)
        if any(each.node in self._own for each in reads):
            self._own.add(node)
        return reads

    def _read(self, read: Read, shape: tuple[int, ...]) -> Read:
        owner = self._owners.get(read.node)
        if (owner or read.node in self._own) and shape != self._shape:
            raise _NoSweepError
        if owner is None:
            if read.node in self._own and read.indices != identity(shape):
                raise _NoSweepError
            return read
        part = owner.next.detail
        axis = self._axis(part)
        stored, taken = part.indices[axis], read.indices[axis]
        if (
            *read.indices[:axis],
            taken._replace(start=stored.start),
            *read.indices[axis + 1 :],
        ) != part.indices:
            raise _NoSweepError
        lag = (stored.start - taken.start) * self._sign(stored) * self._counter.step
        is_stored = read.node is not owner.variable
        if lag > LONGEST_LAG or (is_stored and (lag == 0 or read.node.detail != part)):
            raise _NoSweepError
        if lag <= 0:
            return Read(owner.first, read.indices)
        lags = self._lags[owner]
        while len(lags) < lag:
            lags.append(Node("variable", owner.variable.dtype, self._shape or (1,)))
        self._own.update(lags)
        return Read(lags[int(lag) - 1], self._cell)

    def _before(self, recording: Recording, array: Carried, lag: int) -> Node:
        """The plane that lies this many rounds before the first."""
        counter, indices = self._counter, list(array.next.detail.indices)
        axis = self._axis(array.next.detail)
        index = indices[axis]
        terms = tuple((counter.start if n is counter.variable else n, k) for n, k in index.terms)
        indices[axis] = Index(None, 0, index.start - lag * counter.step * self._sign(index), terms)
        source = Read(array.first, tuple(indices))
        return recording.node("apply", array.first.dtype, self._shape or (1,), [source], "{0}")


def as_sweep(recording: Recording, loop: Loop) -> Sweep | None:
    (segment, *others), counter = loop.body, loop.counter
    if others or not isinstance(segment, Segment) or not counter or abs(counter.step) != 1:
        return None
    try:
        return _Finder(loop, segment).sweep(recording, loop.rounds)
    except _NoSweepError:
        return None
