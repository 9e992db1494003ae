"""Rolls a loop: records its body once, on variables that stand for every round's values.

A trial round shows what the body changes. Those things become the loop's variables, and the body
is recorded on them. That works once a round leaves the state as it found it, but for the numbers
in it: the same types, shapes and aliases. Until then, first rounds are *peeled* off. Where names
trade arrays, as in `a, b = b, a`, the plan's body is a *period* of several rounds.
"""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

from lockstep._jit import branches, operators
from lockstep._jit.branches import Follower, Signal
from lockstep._jit.carried import PermutedError, State
from lockstep._jit.liveness import Names, names_read
from lockstep._jit.merging import UnsteadyError
from lockstep._jit.nodes import I32, I64, Break, Counter, Loop, Node, Segment
from lockstep._jit.objects import Objects
from lockstep._jit.recording import Mark
from lockstep._jit.scopes import Scope
from lockstep._jit.sweeps import as_sweep
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import Bounds, Box, Jump, Range, Scalar

MOST_PEELED, LONGEST_PERIOD = 3, 4
MOST_UNROLLED, SHORT = 32, 12
GUESSED_ROUNDS = 100


Resume = tuple[tuple[list[ast.stmt], int], ...]
"""Where Python takes over from a loop's plan: the rest of the round, as places in blocks."""
Leave = Callable[[Scalar, Names, Resume | None, Any], None]
"""Adds an exit: its condition, the names that are live, where Python goes on, and the counter."""


def is_short(objects: Objects, loop: ast.For, items: Range) -> bool:
    """Whether it counts through a few components or directions, which the source spells out."""
    if items.element:
        return bool(objects.tape.test(operator.le, objects.length(items), SHORT))
    if type(items.start) is Host and type(items.stop) is Host:  # as in `range(n - 1, n)`
        return bool(objects.tape.test(operator.le, objects.length(items), 1))
    if type(items.start) is not int or type(items.stop) is not int:
        return False
    used = frozenset().union(*map(names_read, loop.body))
    is_used = any(isinstance(n, ast.Name) and n.id in used for n in ast.walk(loop.target))
    return len(range(items.start, items.stop, items.step)) <= (SHORT if is_used else 1)


def may_unroll(objects: Objects, items: Range, copies: int) -> bool:
    """`copies` is how many times the loops round it have been unrolled for want of rolling."""
    return objects.tape.test(operator.le, objects.length(items), MOST_UNROLLED // copies)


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
        self._is_left, self._last = self._recording.box(False), self._recording.box(0)
        """For an inner loop: whether a round has met `break`, and the counter of the latest."""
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
            except PermutedError:
                period += 1
                if period > LONGEST_PERIOD:
                    raise
                self._recording.undo(mark)
            except UnsteadyError:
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

    def _bounds(self) -> tuple[int, int]:
        """Of the rounds that are left: the first counter, and how many they are."""
        return self._tape.pin(self._number_at(self._done)), self._tape.pin(self._count) - self._done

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
            self._recording.put(self._target, self._last.value or last)

    # ---- Rounds ----

    def _peel(self, counter: Scalar | None) -> None:
        """Its own segments give it the kernels that the loop has."""
        self._recording.items.append(Segment())
        self._round(counter, is_at_head=False)
        self._recording.items.append(Segment())

    def _round(self, counter: Scalar | None, is_at_head: bool) -> None:
        follower, scope, loop = self._follower, self._scope, self._loop
        self._break_if(self._is_left.value, is_at_head)
        if isinstance(loop, ast.For):
            element = self._items and self._items.element
            follower.assign(scope, loop.target, element(counter) if element else counter)
        else:
            self._test(loop.test, is_at_head)
        if self._block(loop.body, 0, counter, ()) not in (None, Jump.CONTINUE):
            raise UnsupportedError("it is left in its first round")
        if self._target and self._target.value is not counter:
            raise UnsupportedError("it changes its own counter")

    def _test(self, test: ast.expr, is_at_head: bool) -> None:
        mark = self._recording.mark()
        goes_on = self._follower.condition(self._scope, test)
        if goes_on is False:
            raise UnsupportedError("it ends after a round or two")
        if self._leave:
            self._exit_unless(goes_on, self._live, None, None)
        elif self._recording.changed_since(mark):
            raise UnsupportedError("the test of a loop has a side effect")
        elif isinstance(goes_on, Scalar):
            self._break_if(operators.truth_of(self._recording, goes_on, True), is_at_head)

    def _break_if(self, condition: Any, is_at_head: bool) -> None:
        """Only at the head of the plan's loop do its variables hold all of the state."""
        if isinstance(condition, Scalar):
            if not is_at_head:
                raise UnsupportedError("it may end before its rounds are alike")
            self._exits += 1
            self._recording.add_item(Break(condition.node))

    def _block(self, body: list[ast.stmt], start: int, counter: Any, outer: Resume) -> Signal:
        """`outer` is what is left of the round after this block."""
        follower, scope = self._follower, self._scope
        for at, statement in enumerate(body[start:], start):
            if not isinstance(statement, ast.If):
                signal = follower.statement(scope, statement)
            elif isinstance(test := follower.condition(scope, statement.test), bool):
                side = statement.body if test else statement.orelse
                signal = self._block(side, 0, counter, ((body, at + 1), *outer))
            elif self._leave:
                signal = self._branch_or_exit(statement, test, counter, ((body, at + 1), *outer))
            elif isinstance(statement.body[-1], ast.Break | ast.Continue) and not statement.orelse:
                return self._skip(statement.body, test, counter, ((body, at + 1), *outer))
            else:
                signal = follower.branch(scope, statement, test)
            if signal:
                return signal
        return None

    def _skip(self, side: list[ast.stmt], test: Scalar, counter: Any, rest: Resume) -> Jump:
        """In an inner loop, a `break` skips the rest of its round, and the next head acts."""
        if isinstance(side[-1], ast.Break):
            if self._loop.orelse:
                raise UnsupportedError("an inner loop has both `break` and `else`")
            self._recording.put(self._is_left, test)
            self._recording.put(self._last, counter or 0)

        def go_on() -> Signal:
            for at, (body, start) in enumerate(rest):
                if signal := self._block(body, start, counter, rest[at + 1 :]):
                    return None if signal is Jump.CONTINUE else signal
            return None

        if side[:-1] or any(body[start:] for body, start in rest):
            leave = functools.partial(self._follower.block, self._scope, side[:-1])
            if branches.join(self._recording, self._scope, test, (leave, go_on), self._live):
                raise UnsupportedError("it is left in its first round")
        return Jump.CONTINUE

    def _branch_or_exit(self, node: ast.If, test: Scalar, counter: Any, rest: Resume) -> Signal:
        """If the plan cannot take both sides, it takes the usual one, and exits for the other."""
        usual, other = node.orelse, node.body
        if not (_leaves_loop(usual) or _leaves_loop(other)):
            mark = self._recording.mark()
            try:
                return self._follower.branch(self._scope, node, test)
            except Exception:  # Python will raise it again, if it is the program's own
                self._recording.undo(mark)
                if usual and not isinstance(usual[0], ast.If):
                    raise
        if _leaves_loop(usual):
            usual, other = other, usual
        else:
            test = operators.truth_of(self._recording, test, is_negated=True)
        live = self._scope.source.liveness.before[other[0]]
        self._exit_unless(test, live, ((other, 0), *rest), counter)
        return self._block(usual, 0, counter, rest)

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
            self._round(counter, is_at_head=position == 0)

    # ---- The loop ----

    def _changes(self, mark: Mark) -> dict[Box, Any]:
        changes = self._recording.changed_since(mark)
        changes.pop(self._target, None)  # type: ignore[arg-type]
        return changes

    def _roll(self, period: int) -> None:
        recording, base = self._recording, Node("variable", I32)
        trial = recording.mark()
        self._period(base, period)
        changed = self._changes(trial)
        dead, values = self._scope.dead_boxes(self._live), recording.values_since(trial)
        recording.undo(trial)
        boxes = (box for box in changed | self._changes(self._start) if box not in dead)
        ends = {box: values.get(box, box.value) for box in boxes}

        state = State(recording, ends, values, trial.clock, self._start.clock)
        may_end_early = self._leave or not self._items or self._is_left in changed
        if state.borrowed_rounds and (may_end_early or not self._outlasts(state, period)):
            raise UnsteadyError
        state.generalise([box for box in changed if box not in ends])
        head, self._exits = recording.mark(), 0
        recording.items = [Segment()]
        body = recording.items
        self._period(base, period)
        if not self._changes(head).keys() <= changed.keys() | state.role_boxes:
            raise UnsteadyError
        carried = state.close(head, self._changes(head))
        if not self._items and not self._exits:
            raise UnsupportedError("nothing that it computes can end it")
        body_time = recording.numpy_time - head.numpy_time
        recording.undo(head)
        self._add_loop(Loop(None, carried, body, GUESSED_ROUNDS), state, base, period, body_time)

    def _outlasts(self, state: State, period: int) -> bool:
        return self._has_rounds(self._done + state.borrowed_rounds * period)

    def _add_loop(self, loop: Loop, state: State, base: Node, period: int, time: float) -> None:
        """`time` is NumPy's, for one period."""
        recording, tape, items = self._recording, self._tape, self._items
        extra = 0
        if items:
            left = tape.compute(operator.sub, self._count, self._done)
            # What the loop is worth depends on its length.
            tape.pin(tape.compute(_magnitude if self._leave else int.bit_length, left))
            rounds = max((left.value if type(left) is Host else left) // period, 1)
            loop.rounds = rounds if self._leave or not self._exits else min(rounds, GUESSED_ROUNDS)
            # A loop with exits ends by one, after its last round.
            extra = -1 if self._leave else tape.pin(tape.compute(operator.mod, left, period))
            end = tape.compute(operator.sub, self._count, extra)
            start, stop = (
                operators.node_of(recording, self._number_at(at), I32) for at in (self._done, end)
            )
            loop.counter = Counter(base, start, stop, period * items.step)
        recording.numpy_time += loop.rounds * time
        if results := as_sweep(recording, loop, self._bounds):
            state.finish(results)
        else:
            recording.add_item(loop)
        for back in range(extra, 0, -1):
            self._peel(self._counter_at(tape.compute(operator.sub, self._count, back)))
        self._finish()


def _leaves_loop(body: list[ast.stmt]) -> bool:
    return bool(body) and isinstance(body[-1], ast.Break | ast.Return | ast.Raise)


def _counted(start: int, step: int, position: int) -> int:
    return start + step * position


def _magnitude(count: int) -> int:
    """Coarse, since a loop with exits is entered again with each count that is left."""
    return min(count.bit_length() // 2, 6)
