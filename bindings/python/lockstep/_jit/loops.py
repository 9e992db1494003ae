"""Rolls a loop: records its body once, on variables that stand for every round's values.

A trial round shows what the body changes. Those things become the loop's variables, and the body
is recorded on them. That works once a round leaves the state as it found it, but for the numbers
in it: the same types, shapes and aliases. Until then, first rounds are *peeled* off. Where names
trade arrays, as in `a, b = b, a`, the plan's body is a *period* of several rounds.
"""

import ast
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from lockstep._jit import operators
from lockstep._jit.liveness import Names, names_read
from lockstep._jit.nodes import I32, I64, Carried, Counter, Loop, Node, Segment
from lockstep._jit.objects import Objects
from lockstep._jit.outside import World
from lockstep._jit.recording import Mark, Recording
from lockstep._jit.scopes import Scope
from lockstep._jit.sweeps import as_sweep
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import (
    UNBOUND,
    UNREAD,
    Array,
    Bounds,
    Box,
    Buffer,
    Jump,
    Range,
    Record,
    Return,
    Scalar,
    is_number,
    type_of,
)

MOST_PEELED, LONGEST_PERIOD = 3, 4
MOST_UNROLLED, SHORT = 32, 12
GUESSED_ROUNDS = 100
CARRIED_BITS = 40


class Follower(Protocol):
    recording: Recording
    world: World
    objects: Objects

    def statement(self, scope: Scope, node: ast.stmt) -> Jump | Return | None: ...
    def block(self, scope: Scope, body: list[ast.stmt]) -> Jump | Return | None: ...
    def assign(self, scope: Scope, target: ast.expr, value: Any) -> None: ...
    def condition(self, scope: Scope, node: ast.expr) -> bool | Scalar: ...


class Resume(NamedTuple):
    """Where Python takes over from a loop's plan: in a branch of this statement of the body."""

    at: int
    branch: list[ast.stmt]


Leave = Callable[[Scalar, Names, Resume | None, Any], None]
"""Adds an exit: its condition, the names that are live, where Python goes on, and the counter."""


class _UnsteadyError(UnsupportedError):
    def __init__(self) -> None:
        super().__init__("its rounds differ in their types, shapes or aliases")


class _PermutedError(UnsupportedError):
    def __init__(self) -> None:
        super().__init__("its names trade arrays in too long a cycle")


def is_short(objects: Objects, loop: ast.For, items: Range) -> bool:
    """Whether it counts through a few components or directions, which the source spells out."""
    if items.element:
        return bool(objects.tape.test(operator.le, objects.length(items), SHORT))
    if type(items.start) is not int or type(items.stop) is not int:
        return False
    used = frozenset().union(*map(names_read, loop.body))
    is_used = any(isinstance(n, ast.Name) and n.id in used for n in ast.walk(loop.target))
    return len(range(items.start, items.stop, items.step)) <= (SHORT if is_used else 1)


def may_unroll(objects: Objects, items: Range) -> bool:
    return objects.tape.test(operator.le, objects.length(items), MOST_UNROLLED)


def _leaves(value: Any) -> Iterator[Any]:
    """What a value is made of. The lengths and keys come too, so equal lists mean equal forms."""
    if isinstance(value, tuple | dict | Record):
        parts = _parts(value)
        yield type_of(value), len(parts), tuple(value) if isinstance(value, dict) else None
        for part in parts:
            yield from _leaves(part)
    else:
        yield value


def _parts(value: Any) -> tuple[Any, ...]:
    if isinstance(value, dict):
        return tuple(value.values())
    return value.fields if isinstance(value, Record) else tuple(value)


def _rebuilt(value: Any, leaves: Iterator[Any]) -> Any:
    leaf = next(leaves)
    if not isinstance(value, tuple | dict | Record):
        return leaf
    parts = tuple(_rebuilt(part, leaves) for part in _parts(value))
    if isinstance(value, dict):
        return dict(zip(value, parts, strict=True))
    return Record(value.kind, parts) if isinstance(value, Record) else parts


def _pairs(before: Any, after: Any) -> list[tuple[Any, Any]]:
    first, second = list(_leaves(before)), list(_leaves(after))
    if len(first) != len(second):
        raise _UnsteadyError
    return list(zip(first, second, strict=True))


def _are_like_scalars(before: Any, after: Any) -> bool:
    return (isinstance(before, Scalar) or is_number(before)) and type_of(before) is type_of(after)


def _is_unchanged(before: Any, after: Any) -> bool:
    is_constant = type(before) is type(after) and isinstance(before, tuple | str | int)
    return before is after or (is_constant and before == after)


def _form(array: Array) -> tuple[Any, ...]:
    buffer = array.buffer
    if buffer.mirrors:
        raise _UnsteadyError
    return array.shape, array.indices, array.is_writable, buffer.shape, buffer.dtype


def _successors(pairs: list[tuple[Any, Any]]) -> dict[Buffer, Buffer]:
    """For each buffer that names hold as a round begins, the other that they hold as it ends."""
    found: dict[Buffer, Buffer] = {}
    for before, after in pairs:
        if isinstance(before, Array) and isinstance(after, Array):
            is_consistent = found.setdefault(before.buffer, after.buffer) is after.buffer
            if not is_consistent or (before is not after and _form(before) != _form(after)):
                raise _UnsteadyError
            is_new_view = before is not after and before.buffer is after.buffer
            if is_new_view and any(each.original or not each.is_view for each in (before, after)):
                raise _UnsteadyError
        elif not _is_unchanged(before, after) and not _are_like_scalars(before, after):
            raise _UnsteadyError
    if len(set(found.values())) < len(found):
        raise _UnsteadyError
    return {before: after for before, after in found.items() if before is not after}


def _longest_chain(successors: dict[Buffer, Buffer], clock: int) -> int:
    """The rounds after which all those names hold arrays that the loop made."""
    longest = 0
    for start in successors:
        buffer, length = start, 0
        while buffer.contents.born <= clock:
            if buffer not in successors:
                raise _UnsteadyError
            buffer, length = successors[buffer], length + 1
            if buffer is start:
                raise _PermutedError
        longest = max(longest, length)
    return longest


def _counts_slowly(node: Node, variable: Node) -> bool:
    """Whether an integer is the variable plus small numbers, so that it cannot soon overflow."""
    while node is not variable:
        if node.detail not in ("{0} + {1}", "{0} - {1}"):
            return False
        step = node.operands[1].node
        if step.operation != "literal" or abs(step.detail) > 256:
            return False
        node = node.operands[0].node
    return True


class Roller:
    """Rolls one loop. With `leave` it is a whole region, which may have exits."""

    def __init__(
        self,
        follower: Follower,
        scope: Scope,
        loop: ast.For | ast.While,
        items: Range | None,
        leave: Leave | None = None,
    ) -> None:
        self._follower, self._scope, self._loop = follower, scope, loop
        self._items, self._leave = items, leave
        self._recording, self._tape = follower.recording, follower.recording.tape
        self._live = scope.source.liveness.at_head[loop]
        self._start = self._recording.mark()
        self._target: Box | None = None
        self._exits = 0
        self._done = 0
        """Rounds that have been recorded outside the plan's loop."""
        if isinstance(loop, ast.For) and items and not items.element:
            if not isinstance(loop.target, ast.Name):
                raise UnsupportedError("its counter is no plain name")
            self._target = scope.box(self._recording, follower.world, loop.target.id)

    def roll(self) -> None:
        if self._items and not self._has_rounds(1):
            return
        period = 1
        while True:
            mark = self._recording.mark()
            try:
                self._roll(period)
                return
            except _PermutedError:
                period += 1
                if period > LONGEST_PERIOD:
                    raise
                self._recording.undo(mark)
            except _UnsteadyError:
                if self._done == MOST_PEELED:
                    raise
                self._recording.undo(mark)
                self._peel(self._counter_at(self._done))
                self._done += 1
                if self._items and not self._has_rounds(self._done + 1):
                    self._finish()
                    return

    # ---- Counters ----

    @property
    def _count(self) -> Any:
        return self._follower.objects.length(self._items)

    def _has_rounds(self, count: int) -> bool:
        return self._tape.test(operator.ge, self._count, count)

    def _number_at(self, position: Any) -> Any:
        assert self._items
        return self._tape.apply(_counted, self._items.start, self._items.step, position)

    def _counter(self, base: Node, offset: int) -> Scalar:
        """The counter when it is `base + offset`. Its bounds are those of the whole loop."""
        ends = self._number_at(0), self._number_at(self._tape.compute(operator.sub, self._count, 1))
        low, high = self._tape.apply(min, *ends), self._tape.apply(max, *ends)
        bits = max(operators.bits_of(self._recording, end) for end in ends)
        if bits > 30:
            raise UnsupportedError("its counter is too large")
        counter = Scalar(operators.node_of(self._recording, Scalar(base, I32.type), I64), int)
        if offset:
            counter = operators.operate(self._recording, ast.Add, counter, offset)
        return Scalar(counter.node, int, Bounds(base, 1, offset, low, high), bits)

    def _counter_at(self, position: Any) -> Scalar | None:
        if not self._items:
            return None
        return self._counter(operators.node_of(self._recording, self._number_at(position), I32), 0)

    def _finish(self) -> None:
        """Leaves the counter as the last round did."""
        if self._target:
            last = self._number_at(self._tape.compute(operator.sub, self._count, 1))
            self._recording.put(self._target, last)

    # ---- Rounds ----

    def _peel(self, counter: Scalar | None) -> None:
        """Its own segments give it the kernels that the loop has."""
        self._recording.items.append(Segment())
        self._round(counter)
        self._recording.items.append(Segment())

    def _round(self, counter: Scalar | None) -> None:
        follower, scope, loop = self._follower, self._scope, self._loop
        if isinstance(loop, ast.For):
            element = self._items and self._items.element
            follower.assign(scope, loop.target, element(counter) if element else counter)
        else:
            goes_on = follower.condition(scope, loop.test)
            if goes_on is False:
                raise UnsupportedError("it ends after a round or two")
            self._exit_unless(goes_on, self._live, None, None)
        for at, statement in enumerate(loop.body):
            if isinstance(statement, ast.If) and self._leave:
                signal = self._branch(at, statement, counter)
            else:
                signal = follower.statement(scope, statement)
            if signal is Jump.CONTINUE:
                break
            if signal:
                raise UnsupportedError("it is left in its first round")
        if self._target and self._target.value is not counter:
            raise UnsupportedError("it changes its own counter")

    def _branch(self, at: int, statement: ast.If, counter: Scalar | None) -> Jump | Return | None:
        """Where the plan decides a branch, it takes the usual side, and exits for the other."""
        test = self._follower.condition(self._scope, statement.test)
        usual, other = statement.orelse, statement.body
        if isinstance(test, bool):
            return self._follower.block(self._scope, other if test else usual)
        if usual and _leaves_loop(usual):
            usual, other = other, usual
        elif usual and not _leaves_loop(other):
            raise UnsupportedError("it branches on what the plan computes")
        else:
            test = operators.truth_of(self._recording, test, is_negated=True)
        live = self._scope.source.liveness.before[other[0]]
        self._exit_unless(test, live, Resume(at, other), counter)
        return self._follower.block(self._scope, usual)

    def _exit_unless(self, stays: Any, live: Names, resume: Resume | None, counter: Any) -> None:
        if isinstance(stays, Scalar):
            assert self._leave
            self._exits += 1
            leaves = operators.truth_of(self._recording, stays, is_negated=True)
            self._leave(leaves, live, resume, counter)

    def _period(self, base: Node, period: int) -> None:
        for position in range(period):
            counter = self._counter(base, position * self._items.step) if self._items else None
            if self._items and self._leave:
                symbol = ast.Lt if self._items.step > 0 else ast.Gt
                stays = operators.operate(self._recording, symbol, counter, self._items.stop)
                self._finish()
                self._exit_unless(stays, self._live, None, None)
            self._round(counter)

    # ---- The loop ----

    def _changes(self, mark: Mark) -> dict[Box, Any]:
        changes = self._recording.changed_since(mark)
        changes.pop(self._target, None)  # type: ignore[arg-type]
        return changes

    def _is_dead(self, box: Box) -> bool:
        scope = self._scope
        return any(
            each is box and name in scope.names and name not in self._live
            for name, each in scope.boxes.items()
        )

    def _held(self, box: Box, value: Any) -> Any:
        return box.home.load() if value is UNREAD and box.home else value

    def _roll(self, period: int) -> None:
        recording, base = self._recording, Node("variable", I32)
        trial = recording.mark()
        self._period(base, period)
        changed = self._changes(trial)
        ends = {box: box.value for box in changed if not self._is_dead(box)}
        recording.undo(trial)
        for box in self._changes(self._start):
            if box not in changed and not self._is_dead(box):
                ends[box] = box.value

        state = _State(recording, ends, trial.clock, self._start.clock)
        if state.borrowed_rounds and (self._leave or not self._outlasts(state, period)):
            raise _UnsteadyError
        state.generalise([box for box in changed if box not in ends])
        head, self._exits = recording.mark(), 0
        recording.items = [Segment()]
        body = recording.items
        self._period(base, period)
        if not self._changes(head).keys() <= changed.keys() | state.role_boxes:
            raise _UnsteadyError
        carried = state.close(head, self._changes(head))
        if not self._items and not self._exits:
            raise UnsupportedError("nothing that it computes can end it")
        body_time = recording.numpy_time - head.numpy_time
        recording.undo(head)
        self._add_loop(base, period, carried, body, body_time)

    def _outlasts(self, state: "_State", period: int) -> bool:
        return self._has_rounds(self._done + state.borrowed_rounds * period)

    def _add_loop(self, base: Node, period: int, carried: Any, body: Any, body_time: float) -> None:
        recording, tape, items = self._recording, self._tape, self._items
        counter, rounds, extra = None, GUESSED_ROUNDS, 0
        if items:
            left = tape.compute(operator.sub, self._count, self._done)
            # What the loop is worth depends on its length.
            tape.pin(tape.compute(_magnitude if self._leave else int.bit_length, left))
            rounds = max((left.value if type(left) is Host else left) // period, 1)
            # A loop with exits ends by one, after its last round.
            extra = -1 if self._leave else tape.pin(tape.compute(operator.mod, left, period))
            end = tape.compute(operator.sub, self._count, extra)
            start, stop = (
                operators.node_of(recording, self._number_at(at), I32) for at in (self._done, end)
            )
            counter = Counter(base, start, stop, period * items.step)
        recording.numpy_time += rounds * body_time
        loop = Loop(counter, carried, body, rounds)
        recording.add_item(as_sweep(recording, loop) or loop)
        for back in range(extra, 0, -1):
            self._peel(self._counter_at(tape.compute(operator.sub, self._count, back)))
        self._finish()


class _State:
    """What a loop carries from round to round."""

    def __init__(self, recording: Recording, ends: dict[Box, Any], clock: int, start: int) -> None:
        self._recording = recording
        self._contents = [
            b for b, end in ends.items() if isinstance(end, Node) and end is not b.value
        ]
        self._pairs = {
            box: _pairs(box.get(), end) for box, end in ends.items() if not isinstance(end, Node)
        }
        self._moving = _successors([pair for pairs in self._pairs.values() for pair in pairs])
        chain = _longest_chain(self._moving, clock)
        is_borrowed = any(buffer.contents.born <= start for buffer in self._moving)
        self.borrowed_rounds = chain if is_borrowed else 0
        """Names that are given new arrays may start with ones that others hold too. The loop reads
        copies of those, which is right if it changes none in place, and runs this many rounds."""
        self._roles: dict[Buffer, Buffer] = {}
        self._firsts: dict[Node, Node] = {}
        self._heads: dict[Box, Any] = {}

    @property
    def role_boxes(self) -> set[Box]:
        return {role.contents for role in self._roles.values()}

    def _variable(self, first: Node) -> Node:
        variable = Node("variable", first.dtype, first.shape)
        self._firsts[variable] = first
        return variable

    def generalise(self, dead: list[Box]) -> None:
        recording = self._recording
        for buffer in self._moving:
            contents = recording.box(self._variable(buffer.contents.value))
            self._roles[buffer] = Buffer(buffer.shape, buffer.dtype, contents)
        arrays: dict[Array, Array] = {}
        for box, pairs in self._pairs.items():
            leaves = [self._general(before, after, arrays) for before, after in pairs]
            self._heads[box] = _rebuilt(box.get(), iter(leaves))
            recording.put(box, self._heads[box])
        for box in self._contents:
            self._heads[box] = self._variable(box.value)
            recording.put(box, self._heads[box])
        for box in dead:
            recording.put(box, UNBOUND)

    def _general(self, before: Any, after: Any, arrays: dict[Array, Array]) -> Any:
        if isinstance(before, Array):
            if before is after:
                return before
            role = Array(
                self._roles.get(before.buffer, before.buffer), before.shape, before.indices
            )
            role.is_writable, role.is_view = before.is_writable, after.is_view
            return arrays.setdefault(after, role)
        if _is_unchanged(before, after):
            return before
        if operators.bits_of(self._recording, before) > CARRIED_BITS + 8:
            raise UnsupportedError("a Python integer may grow too large")
        if type_of(before) is complex:
            raise UnsupportedError("it changes one of Python's complex numbers")
        variable = self._variable(operators.node_of(self._recording, before))
        return Scalar(variable, type_of(before), bits=CARRIED_BITS)

    def close(self, head: Mark, changes: dict[Box, Any]) -> list[Carried]:
        """Each variable, with its first value and its next."""
        nexts = {self._heads[box]: box.value for box in self._contents}
        pairs = [pair for box in self._pairs for pair in _pairs(self._heads[box], box.value)]
        successors = _successors(pairs)
        chain = _longest_chain(successors, head.clock)
        if successors.keys() != set(self._roles.values()):
            raise _UnsteadyError
        if self.borrowed_rounds:
            is_written = any(b.contents in changes for b in (*self._moving, *successors))
            if is_written or chain > self.borrowed_rounds:
                raise _UnsteadyError
        for role, successor in successors.items():
            nexts[changes.get(role.contents, role.contents.value)] = successor.contents.value
        for before, after in pairs:
            if isinstance(before, Scalar) and before.node in self._firsts:
                nexts[before.node] = self._next_scalar(before, after)
            elif not isinstance(before, Array) and not _is_unchanged(before, after):
                raise _UnsteadyError
        is_accounted = (b in self._heads or b in self.role_boxes for b in changes if _is_node(b))
        if not all(is_accounted):
            raise _UnsteadyError
        return [Carried(each, first, nexts[each]) for each, first in self._firsts.items()]

    def _next_scalar(self, before: Scalar, after: Any) -> Node:
        node = operators.node_of(self._recording, after)
        grows = operators.bits_of(self._recording, after) > CARRIED_BITS
        if grows and not _counts_slowly(node, before.node):
            raise UnsupportedError("a Python integer may grow too large")
        return node


def _is_node(box: Box) -> bool:
    return isinstance(box.value, Node)


def _leaves_loop(body: list[ast.stmt]) -> bool:
    return isinstance(body[-1], ast.Break | ast.Return | ast.Raise)


def _counted(start: int, step: int, position: int) -> int:
    return start + step * position


def _magnitude(count: int) -> int:
    """Coarse, since a loop with exits is entered again with each count that is left."""
    return min(count.bit_length() // 2, 6)
