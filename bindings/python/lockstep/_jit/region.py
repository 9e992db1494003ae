"""Records a region, decides whether its plan is worth running, and runs it."""

import ast
import functools
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lockstep._code import Math, Recipe, compile_code
from lockstep._engine import Engine
from lockstep._errors import CompileError
from lockstep._findings import Report
from lockstep._jit import float_errors, loops, outcome, plans
from lockstep._jit.float_errors import KINDS
from lockstep._jit.liveness import Names
from lockstep._jit.nodes import Exit, Loop, Sweep
from lockstep._jit.operators import python_number
from lockstep._jit.recording import Recording
from lockstep._jit.scopes import Scope
from lockstep._jit.source import Source
from lockstep._jit.statements import Recorder
from lockstep._jit.tape import Replay, UnsupportedError
from lockstep._jit.trial import Trial
from lockstep._jit.values import Range, Return, Scalar
from lockstep._options import DEFAULT_OPTIONS, Options
from lockstep._plan import Plan

LEAST_GAIN = 1.3
NO_GAIN = "a plan would be no faster"
MOST_KEPT, FREE_RECORDINGS, MOST_PASSING = 8, 6, 4


@dataclass(frozen=True)
class Settings:
    options: Options
    engine: Engine
    math: Math
    always: bool
    package: str


class Declined(NamedTuple):
    """Python is to run this many statements."""

    length: int
    reason: str
    place: tuple[str, int] | None = None
    """Where the cause is, which may be in a helper."""


class Ending(NamedTuple):
    """How a region's run ended."""

    resume: Any
    """Where Python goes on."""
    value: Any
    """What is returned, or the counter of the round that was left."""
    report: Report | None = None
    float_errors: int = 0


class Compiled:
    def __init__(
        self,
        program: plans.Program,
        length: int,
        plan: Plan | None,
        recording: Recording,
    ) -> None:
        self.program, self.length, self.plan = program, length, plan
        self.trial, self.numpy_seconds = Trial(), recording.numpy_time / 1e9
        self.saving = self.numpy_seconds - program.time / 1e9
        """An estimate, in seconds."""
        self.failure: str | None = None
        """Why its backend could not run it, after which it is not tried again."""
        self._has_run, self.is_compiled = False, plan is None
        ignored = recording.ignored
        self._harmless = sum(bit for bit, (name, _) in KINDS.items() if {name, "all"} & ignored)
        """Floating-point exceptions that are not looked into, since that takes a pass."""
        results = [] if program.has_choice else program.exits[0][0].results
        self._new_results = [
            (each.shape, each.dtype) if each.shape and each not in program.patched else None
            for each in results
        ]

    def arguments(self, slots: list[Any]) -> list[Any]:
        return [*map(slots.__getitem__, self.program.slots), *self.program.sizes]

    def run(self, slots: list[Any]) -> Ending:
        program = self.program
        results, report = self._execute(self.plan, slots) if self.plan else ((), None)
        errors = 0
        if report and (raised := report.float_exceptions & ~self._harmless):
            errors = float_errors.confirmed(raised, self.arguments(slots), results)
            self._harmless |= raised & ~errors
        exit, start = program.exits[results[-1] if program.has_choice else 0]
        first = len(results) - len(program.lists) - program.has_choice
        for (slot, kind), numbers in zip(program.lists.items(), results[first:], strict=False):
            if kind is float:
                slots[slot].extend(map(python_number, numbers[::2], numbers[1::2]))
            else:
                slots[slot].extend(map(kind, numbers))
        value = exit.outcome.deliver(slots, results[start:])
        return Ending(exit.outcome.resume, value, report, errors)

    def _execute(self, plan: Plan, slots: list[Any]) -> tuple[Sequence[Any], Report]:
        out = [slots[slot] for slot in self.program.updated]
        out += [each and np.empty(*each) for each in self._new_results]
        out += [None] * (len(plan.results) - len(out))
        if self._has_run and not self.is_compiled:  # a first run may have been interpreted
            plan.compile(*self.arguments(slots))
        value, report = plan.run(*self.arguments(slots), out=tuple(out))
        self.is_compiled, self._has_run = self._has_run or not report.interpreted_steps, True
        return value if len(out) > 1 else (value,), report


@functools.lru_cache(maxsize=256)
def _plan_for(source: str, engine: Engine, mode: Math) -> Plan:
    code = compile_code(engine, Recipe(source, "<lockstep.jit>", mode, ()))
    return Plan(code, [entry.name for entry in code.entries].index("region"), DEFAULT_OPTIONS)


def _reason(error: Exception) -> str:
    if isinstance(error, UnsupportedError):
        return str(error)
    return f"recording it met {type(error).__name__}: {error}"


class _Attempt:
    """One recording. The roots are the frame's cells, its function, and a loop's numbers."""

    def __init__(
        self, site: "Site", roots: Sequence[Any], joins: bool, integers_vary: bool
    ) -> None:
        self.recording = Recording(roots, site.is_watched)
        self.recorder = Recorder(self.recording, joins, site.settings.package)
        self.recorder.world.integers_vary = integers_vary
        self._source = source = site.source
        cells, function = self.recording.tape.roots[:2]
        self._scope = Scope(source, function, source.locals, cells=cells)
        self.count = 0
        """Statements that were followed to their ends."""
        self.endings = [0]
        """The counts of statements after which Python could take over."""
        self.is_complete = False
        self.loops: list[int] = []
        """Those of them that have loops."""

    def straight(self, body: Sequence[ast.stmt]) -> None:
        signal, recording = None, self.recording
        for statement in body:
            items = len(recording.items)
            signal = self.recorder.statement(self._scope, statement)
            if any(isinstance(item, Loop | Sweep) for item in recording.items[items:]):
                self.loops.append(self.count)
            self.count += 1
            if self._can_end_after(statement):
                self.endings.append(self.count)
            if signal:
                break
        self.is_complete = True
        liveness, value = self._source.liveness, None
        live = liveness.after[statement]
        if isinstance(signal, Return):
            live, value = liveness.at_return[statement], signal.value
        elif signal:
            live = frozenset(self._scope.names)
        self._end(live, value, signal and (Return if isinstance(signal, Return) else signal))

    def _can_end_after(self, statement: ast.stmt) -> bool:
        boxes = self._scope.boxes
        live = self._source.liveness.after[statement] & boxes.keys()
        return not any(outcome.is_recorded_only(boxes[name].value) for name in live)

    def loop(self, loop: ast.For | ast.While) -> None:
        tape, items = self.recording.tape, None
        self.recorder.place = self._source.file, loop.lineno
        if isinstance(loop, ast.For):
            start, stop, step = (tape.apply(getattr, tape.roots[2], n) for n in _RANGE_FIELDS)
            items = Range(start, stop, tape.pin(step))
        loops.Roller(self.recorder, self._scope, loop, items, self._leave).roll()
        last = self.recording.items[-2] if len(self.recording.items) > 1 else None
        if not isinstance(last, Loop):
            self._end(self._source.liveness.at_head[loop], None, None)
        self.count = 1

    def _exit(self, live: Names, value: Any, resume: Any) -> Exit:
        world = self.recorder.world
        return outcome.make_exit(self.recording, world, self._scope, live, value, resume)

    def _end(self, live: Names, value: Any, resume: Any) -> None:
        self.recording.add_item(self._exit(live, value, resume))

    def _leave(self, condition: Scalar, live: Names, resume: Any, counter: Any) -> None:
        exit = self._exit(live, counter, resume)
        exit.condition = condition.node
        self.recording.add_item(exit)

    def program(self) -> plans.Program | None:
        """None if arrays that it stores to overlap others."""
        world, recording = self.recorder.world, self.recording
        given = {
            slot: recording.parameter(buffer.memory, buffer.dtype, buffer.shape)
            for slot, buffer in world.buffers.items()
            if buffer.memory
        }
        written = {slot for slot, each in world.buffers.items() if each.written}
        if not world.guard_aliases(written):
            return None
        if recording.is_watched:
            float_errors.watch(recording.items)
        return plans.write_program(recording.items, given)


_RANGE_FIELDS = ("start", "stop", "step")


class Site:
    """A place where a region may start, with what has been recorded there."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        body: Sequence[ast.stmt] | ast.stmt,
        is_watched: bool,
    ) -> None:
        self.settings, self.source, self._body, self.is_watched = settings, source, body, is_watched
        self.recordings = self._misses = 0
        self._is_worth_recording = True
        self._kept: list[tuple[Replay, Compiled | Declined]] = []

    def find(
        self, roots: Sequence[Any], passing: Counter["Site"]
    ) -> tuple[Compiled | Declined, list[Any]]:
        """What to do here, and the values of its tape.

        `passing` counts the recordings in this call of the function that did not repay their
        time at once. One whose slices move with a counter counts twice.
        """
        # An error or a warning of NumPy's is left for Python to meet again.
        with np.errstate(all="raise", under="ignore"):
            for replay, region in self._kept:
                if (slots := replay(roots)) is not None:
                    return region, slots
            self._misses += 1
            is_due = self._is_worth_recording or self._misses.bit_count() == 1
            if not is_due or passing[self] >= MOST_PASSING:
                return Declined(1, "its shapes or indices keep changing"), []
            start = time.perf_counter_ns()
            integers_vary = self.recordings > FREE_RECORDINGS or passing[self] > 1
            attempt, region = self._record(roots, integers_vary)
            replay = attempt.recording.tape.finish()
            self.recordings += 1
            is_cheap = 2 * (time.perf_counter_ns() - start) < attempt.recording.numpy_time
            is_free = self.settings.always or (is_cheap and isinstance(region, Compiled))
            self._is_worth_recording = is_free or self.recordings <= 2 * FREE_RECORDINGS
            passing[self] += 0 if is_free else 1 + attempt.recording.has_moving_slice
            self._kept = [(replay, region), *self._kept[: MOST_KEPT - 1]]
            slots = replay(roots)
        return (
            (Declined(1, "its objects changed meanwhile"), []) if slots is None else (region, slots)
        )

    def _record(
        self, roots: Sequence[Any], integers_vary: bool
    ) -> tuple[_Attempt, Compiled | Declined]:
        body, joins = self._body, False
        while True:
            attempt = _Attempt(self, roots, joins, integers_vary)
            try:
                if isinstance(body, ast.For | ast.While):
                    attempt.loop(body)
                else:
                    attempt.straight(body)  # type: ignore[arg-type]
                program = attempt.program()
                if program is None and not joins:
                    joins = True
                    continue
                if program is None:
                    raise UnsupportedError("its arrays overlap in a way that slices cannot")
                region = self._compile(attempt, program)
            except Exception as error:  # Python will raise it again, if it is the program's own
                region = Declined(1, _reason(error), attempt.recorder.place)
                most = attempt.count - attempt.is_complete
                shorter = max((each for each in attempt.endings if each <= most), default=0)
            else:
                is_mixed = isinstance(region, Declined) and attempt.loops and attempt.count > 1
                shorter = max(attempt.loops[0], 1) if is_mixed else 0
            if isinstance(body, ast.stmt) or shorter < 1:
                return attempt, region
            body = body[:shorter]

    def _compile(self, attempt: _Attempt, program: plans.Program) -> Compiled | Declined:
        settings = self.settings
        gains = attempt.recording.numpy_time > LEAST_GAIN * program.time
        if not (gains or settings.always):
            return Declined(attempt.count, NO_GAIN)
        if not (
            program.updated or program.lists or program.has_choice or program.exits[0][0].results
        ):
            return Compiled(program, attempt.count, None, attempt.recording)
        try:
            plan = _plan_for(program.source, settings.engine, settings.math)
        except CompileError as error:
            return Declined(attempt.count, f"its plan did not compile: {error.cause}")
        plan = Plan(plan._code, plan._index, settings.options)
        return Compiled(program, attempt.count, plan, attempt.recording)
