"""Records both sides of a test that the plan decides, and joins the states that they leave."""

import ast
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from lockstep._jit import operators
from lockstep._jit.liveness import Names
from lockstep._jit.merging import Merger, UnsteadyError, Values, form, is_unchanged
from lockstep._jit.nodes import Branch, Carried, Item, Node, Segment
from lockstep._jit.objects import Objects
from lockstep._jit.outside import World
from lockstep._jit.recording import Recording
from lockstep._jit.scopes import Scope
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import UNBOUND, Array, Box, Buffer, Jump, Return, Scalar

Signal = Jump | Return | None


class Follower(Protocol):
    recording: Recording
    world: World
    objects: Objects

    def statement(self, scope: Scope, node: ast.stmt) -> Signal: ...
    def block(self, scope: Scope, body: list[ast.stmt]) -> Signal: ...
    def branch(self, scope: Scope, node: ast.If, test: Scalar) -> Signal: ...
    def assign(self, scope: Scope, target: ast.expr, value: Any) -> None: ...
    def condition(self, scope: Scope, node: ast.expr) -> bool | Scalar: ...


class _Side(NamedTuple):
    items: list[Item]
    signal: Signal
    changed: list[Box]
    values: Values
    numpy_time: float

    def value_in(self, box: Box) -> Any:
        return self.values[box] if box in self.values else box.get()


def _recorded(recording: Recording, follow: Callable[[], Signal]) -> _Side:
    mark = recording.mark()
    items = recording.items = [Segment()]
    try:
        signal, changed = follow(), list(recording.changed_since(mark))
        time = recording.numpy_time - mark.numpy_time
        return _Side(items, signal, changed, recording.values_since(mark), time)
    finally:
        recording.undo(mark)


class _Joiner:
    def __init__(self, recording: Recording, clock: int, sides: tuple[_Side, _Side]) -> None:
        self._recording, self._clock, self._sides = recording, clock, sides
        self.merger = Merger(recording, self._join, clock, (sides[0].values, sides[1].values))
        self.joined: list[Carried] = []
        self._made: dict[Any, Any] = {}

    def _variable(self, first: Node, second: Node) -> Node:
        self.joined.append(Carried(Node("variable", first.dtype, first.shape), first, second))
        return self.joined[-1].variable

    def _join(self, first: Any, second: Any) -> Any:
        if is_unchanged(first, second):
            return first
        if isinstance(first, Node):
            return self._variable(first, second)
        if not (isinstance(first, Array) and isinstance(second, Array)):
            return operators.either(self._recording, first, second, self._variable)
        is_old = any(each.buffer.contents.born <= self._clock for each in (first, second))
        if is_old or form(first) != form(second) or first.is_view != second.is_view:
            raise UnsteadyError
        self.merger.pair_off(first, second)
        buffer = self._buffer(first.buffer, second.buffer)
        array = Array(buffer, first.shape, first.indices, first.is_writable, first.is_view)
        return self._made.setdefault(first, array)

    def _buffer(self, first: Buffer, second: Buffer) -> Any:
        self.merger.pair_off(first, second)
        if first not in self._made:
            one, other = self._sides
            variable = self._variable(one.value_in(first.contents), other.value_in(second.contents))
            self._made[first] = Buffer(first.shape, first.dtype, self._recording.box(variable))
        return self._made[first]


def join(
    recording: Recording,
    scope: Scope,
    test: Scalar,
    follows: tuple[Callable[[], Signal], Callable[[], Signal]],
    live: Names,
) -> Return | None:
    """Both sides must go on, with these names live, or both must return."""
    if scope.source.is_generator:
        raise UnsupportedError("a generator branches on what the plan computes")
    clock = recording.clock
    first, second = (_recorded(recording, follow) for follow in follows)
    if isinstance(first.signal, Jump) or type(first.signal) is not type(second.signal):
        raise UnsupportedError("where it goes on depends on what the plan computes")
    joiner, dead = _Joiner(recording, clock, (first, second)), scope.dead_boxes(live)
    values = {
        box: UNBOUND
        if box in dead
        else joiner.merger.merged(first.value_in(box), second.value_in(box))
        for box in dict.fromkeys(first.changed + second.changed)
    }
    result = first.signal and Return(
        *joiner.merger.merged(tuple(first.signal), tuple(second.signal or ()))
    )
    recording.add_item(Branch(test.node, (first.items, second.items), joiner.joined))
    recording.numpy_time += (first.numpy_time + second.numpy_time) / 2
    for box, value in values.items():
        recording.put(box, value)
    return result
