"""Runs a function: its regions as plans, and the rest in Python."""

import ast
import functools
import types
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from lockstep._errors import RunError, UnavailableError
from lockstep._jit import float_errors, pieces
from lockstep._jit.float_errors import Policy
from lockstep._jit.loops import Resume
from lockstep._jit.region import NO_GAIN, Compiled, Declined, Settings, Site
from lockstep._jit.report import JitReport, Stretch
from lockstep._jit.source import Source, is_followed, source_of
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.trial import Trial
from lockstep._jit.values import Jump, Return

Signal = Jump | Return | None
IDLE_ROUNDS = 2
"""If so many rounds have saved nothing, Python runs the rest of a loop by itself."""
SITE_SECONDS = 25e-6
SLOWDOWN, SHORT_CALL = 4, 300e-6
DEEPEST_HELPER = 12
"""Deeper calls are plain, since the driver uses several frames for each."""
MOST_VERDICTS = 64
DOUBT = 2
"""A round or a call that takes this many times what it should save is timed against NumPy."""


@dataclass(slots=True)
class Verdict:
    """That calls of one size save nothing."""

    size: int
    limit: float
    """A call that takes more seconds has other work after all."""
    report: JitReport


class Call:
    """One call of a jitted function."""

    def __init__(self, routines: "Routines", explains: bool = False) -> None:
        self.routines, self.explains = routines, explains
        self.weighs = not (explains or routines.settings.always)
        """Whether NumPy may be timed against plans."""
        self.saving = 0.0
        """The seconds that plans should have saved so far, less those spent looking for them."""
        self.preparations = 0
        """Recordings and first runs so far. A time that includes one says nothing of the rest."""
        self.failures: dict[Compiled, str] = {}
        """Why plans failed. They are not tried again in this call."""
        self._depth = 0
        self._stretches: dict[tuple[Any, ...], Stretch] = {}

    @property
    def report(self) -> JitReport:
        return JitReport(list(self._stretches.values()))

    def note(self, *key: Any) -> Stretch:
        """Takes the file, the first and last lines, and the reason."""
        if key not in self._stretches:
            self._stretches[key] = Stretch(*key)
        self._stretches[key].times += 1
        return self._stretches[key]

    def callee(self, function: Any) -> Any:
        """What to call in place of a function that a piece calls."""
        plain = function.__func__ if type(function) is types.MethodType else function
        if self._depth == DEEPEST_HELPER or not is_followed(plain, self.routines.settings.package):
            return function
        driven = functools.partial(self._call_helper, plain)
        return driven if plain is function else functools.partial(driven, function.__self__)

    def _call_helper(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        routine = self.routines.of(function)
        size = size_of(arguments, keywords)
        if (verdict := routine.verdicts.get(size)) and not self.explains:
            return routine.call_plain(verdict, function, arguments, keywords)
        self._depth += 1
        try:
            return routine.drive(self, size, function, arguments, keywords)
        finally:
            self._depth -= 1


def size_of(arguments: Sequence[Any], keywords: dict[str, Any]) -> int:
    """A number that changes when a call's amount of work may have."""
    size = 0
    for each in (*arguments, *keywords.values()) if keywords else arguments:
        if type(each) is np.ndarray:
            size += each.size
        elif type(each) is int:
            size += each.bit_length() << 40
    return size


class Routines:
    """The functions that one jitted function has reached."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._routines: dict[int, Routine] = {}

    def of(self, function: types.FunctionType) -> "Routine":
        code = function.__code__
        if id(code) not in self._routines:
            self._routines[id(code)] = Routine(self.settings, code)
        return self._routines[id(code)]


class Routine:
    """One function's sites and pieces."""

    def __init__(self, settings: Settings, code: types.CodeType) -> None:
        self.settings, self.code = settings, code
        self._sites: dict[Any, Site] = {}
        self.pieces: dict[Any, types.CodeType] = {}
        self.verdicts: dict[int, Verdict] = {}
        self._trials: dict[int, Trial] = defaultdict(Trial)
        self._source: Source | None = None

    def site(self, key: Any, body: Any, is_watched: bool) -> Site:
        if (key, is_watched) not in self._sites:
            assert self._source
            self._sites[key, is_watched] = Site(self.settings, self._source, body, is_watched)
        return self._sites[key, is_watched]

    def call_plain(self, verdict: Verdict, function: Any, arguments: Any, keywords: Any) -> Any:
        start = perf_counter()
        value = function(*arguments, **keywords)
        limit = SLOWDOWN * (seconds := perf_counter() - start) + SHORT_CALL
        if seconds > verdict.limit:
            self.verdicts.pop(verdict.size, None)
        elif limit < verdict.limit:
            verdict.limit = limit
        return value

    def drive(self, call: Call, size: int, function: Any, arguments: Any, keywords: Any) -> Any:
        if len(self._trials) >= MOST_VERDICTS:
            self._trials.clear()
            self.verdicts.clear()
        trial, saving, start = self._trials[size], call.saving, perf_counter()
        if trial.wants_numpy and call.weighs:
            self._note_plain(call, "it is timed against its plans")
            value = function(*arguments, **keywords)
            trial.note_numpy(perf_counter() - start)
            is_plain = trial.is_lost
        else:
            preparations = call.preparations
            frame = self._frame(call, function, arguments, keywords)
            value = frame.run() if frame else function(*arguments, **keywords)
            # A call that is one region has that region's trial.
            if frame and frame.sites > 2 and call.preparations == preparations:
                trial.note_plans(perf_counter() - start, DOUBT * (call.saving - saving))
            is_plain = call.saving <= saving and not self.settings.always
        if is_plain:
            limit = SLOWDOWN * (perf_counter() - start) + SHORT_CALL
            self.verdicts[size] = Verdict(size, limit, call.report)
            self._trials.pop(size, None)
        return value

    def _note_plain(self, call: Call, reason: str) -> None:
        line = self.code.co_firstlineno
        call.note(self.code.co_filename, line, line, reason)

    def _frame(self, call: Call, function: Any, arguments: Any, keywords: Any) -> "_Frame | None":
        try:
            if np.__version__.startswith("1."):
                raise UnsupportedError("it needs NumPy 2")
            source = self._source = self._source or source_of(function)
            if source.is_generator:
                raise UnsupportedError("it is a generator")
            bind = source.binder(function.__defaults__, function.__kwdefaults__)
            values = bind(*arguments, **keywords)
        except (UnsupportedError, TypeError) as error:
            self._note_plain(call, str(error))
            return None
        cells = {name: types.CellType() for name in source.locals}
        for name, value in zip(source.parameters, values, strict=True):
            cells[name].cell_contents = value
        cells.update(zip(self.code.co_freevars, function.__closure__ or (), strict=True))
        return _Frame(call, self, source, function, cells)


class _Frame:
    def __init__(
        self, call: Call, routine: Routine, source: Source, function: Any, cells: dict[str, Any]
    ) -> None:
        self._call, self._routine, self.source = call, routine, source
        self._function, self._cells = function, cells
        self._passing: Counter[Site] = Counter()
        self.sites = 0
        """How often it has looked for a region."""

    def run(self) -> Any:
        signal = self.block(self.source.body)
        return signal.value if isinstance(signal, Return) else None

    def block(self, body: Sequence[ast.stmt], at: int = 0) -> Signal:
        while at < len(body):
            region, resume, value = self._region(body[at], body[at:], None)
            taken = body[at : at + region.length]
            if isinstance(region, Compiled) and resume is Trial:
                signal = self._try_numpy(taken, region.trial, region.saving)
            elif isinstance(region, Compiled):
                signal = Return(value) if resume is Return else resume
            elif region.length > 1 or (region.reason == NO_GAIN and not _has_body(taken[0])):
                self._note(taken, region)
                signal = self._statements(taken, follows=False)
            else:
                signal = self._statement(taken[0], region)
            if signal:
                return signal
            at += region.length
        return None

    # ---- Plans ----

    def _region(self, key: Any, body: Any, numbers: range | None) -> tuple[Any, Any, Any]:
        """Runs the region that starts here, unless it is declined."""
        call, start, policy = self._call, perf_counter(), float_errors.policy()
        call.saving -= SITE_SECONDS
        self.sites += 1
        site = self._routine.site(key, body, policy is Policy.WATCHED)
        recordings = site.recordings
        region, slots = site.find((self._cells, self._function, numbers), self._passing)
        call.preparations += site.recordings - recordings
        if isinstance(region, Declined):
            return region, None, None
        failure = region.failure or call.failures.get(region)
        if reason := "NumPy is set to act on underflow" if policy is Policy.UNDERFLOW else failure:
            return Declined(region.length, reason), None, None
        if region.trial.wants_numpy and isinstance(body, list) and call.weighs:
            return region, Trial, None
        explanation, is_prepared = None, region.is_compiled
        try:
            if call.explains and region.plan:
                explanation = region.plan.explain(*region.arguments(slots)).text
            ending = region.run(slots)
        except (UnavailableError, RunError) as error:  # a plan that fails has changed nothing
            reason = call.failures[region] = _failure(error)
            region.failure = reason if isinstance(error, UnavailableError) else None
            return Declined(region.length, reason), None, None
        if is_prepared:
            region.trial.note_plans(perf_counter() - start, region.numpy_seconds)
        call.preparations += not is_prepared
        call.saving += 1 if self._routine.settings.always else region.saving
        if ending.report:
            stretch = self._note([body] if isinstance(body, ast.stmt) else body[: region.length])
            stretch.source, stretch.run = region.program.source, ending.report
            stretch.explanation = explanation
            if ending.float_errors:
                place = stretch.file, stretch.first_line, stretch.last_line
                float_errors.warn(ending.float_errors, self._function.__globals__, *place)
        return region, ending.resume, ending.value

    def _try_numpy(self, body: Sequence[ast.stmt], trial: Trial, saving: float = 0) -> Signal:
        reason = "its plan proved no faster" if trial.is_lost else "it is timed against its plan"
        self._note(body, Declined(len(body), reason))
        self._code((body[0], len(body), False), _maker(body, follows=False))
        start = perf_counter()
        signal = self._statements(body, follows=False)
        trial.note_numpy(perf_counter() - start)
        self._call.saving += 0 if trial.is_lost else saving
        return signal

    def _note(self, body: Sequence[ast.stmt], declined: Declined | None = None) -> Stretch:
        file, first, last = self.source.file, body[0].lineno, body[-1].end_lineno or 0
        reason = declined and declined.reason
        if declined and declined.place and declined.place != (file, first):
            reason = "{}, at {}:{}".format(reason, *declined.place)
        return self._call.note(file, first, last, reason)

    # ---- Python ----

    def _code(self, key: Any, make: Callable[..., types.CodeType]) -> types.CodeType:
        codes = self._routine.pieces
        if key not in codes:
            codes[key] = make(self.source, self._routine.code)
        return codes[key]

    def _run(
        self, key: Any, make: Callable[..., types.CodeType], block: Any = None, items: Any = None
    ) -> Any:
        code = self._code(key, make)
        closure = tuple(self._cells[name] for name in code.co_freevars)
        piece = types.FunctionType(code, self._function.__globals__, None, None, closure)
        try:
            return piece(self._call.callee, block, items, pieces.SIGNAL_VALUES)
        except NameError as error:
            if type(error) is NameError and self._is_own_unbound(error, code):
                raise UnboundLocalError(_UNBOUND.format(error.name)).with_traceback(
                    error.__traceback__
                ) from None
            raise

    def _is_own_unbound(self, error: NameError, code: types.CodeType) -> bool:
        """To a piece, the function's variables are free ones, for which the error differs."""
        place = error.__traceback__
        while place and place.tb_next:
            place = place.tb_next
        is_here = place is not None and place.tb_frame.f_code is code
        return is_here and error.name in self.source.locals

    def _statements(self, body: Sequence[ast.stmt], follows: bool) -> Signal:
        return self._run((body[0], len(body), follows), _maker(body, follows))  # type: ignore[no-any-return]

    def _value(self, node: ast.expr) -> Any:
        return self._run(node, functools.partial(pieces.compile_expression, node=node))

    def _with_items(self, loop: Any, derive: Callable[[Any], ast.stmt], items: Any) -> Signal:
        def make(source: Source, code: types.CodeType) -> types.CodeType:
            return pieces.compile_statements(source, code, [derive(loop)], follows=False)

        return self._run((loop, derive), make, items=items)  # type: ignore[no-any-return]

    def _statement(self, node: ast.stmt, declined: Declined) -> Signal:
        match node:
            case ast.If(test=test, body=body, orelse=orelse):
                return self.block(body if self._value(test) else orelse)
            case ast.For():
                return self._for(node, declined)
            case ast.While():
                return self._while(node)
            case ast.With(body=body) | ast.Try(body=body):
                make = functools.partial(pieces.compile_shell, node=node)
                return self._run(node, make, lambda: self.block(body))  # type: ignore[no-any-return]
        self._note([node], declined)
        return self._statements([node], follows=True)

    # ---- Loops ----

    def _for(self, loop: ast.For, declined: Declined) -> Signal:
        items = self._value(loop.iter)
        numbers = items if type(items) is range else None
        iterator: Iterator[Any] = iter(items)
        del items
        pace = _Pace(self._call)
        while not pace.is_hopeless:
            if numbers:
                region, resume, counter = self._region((loop, "rolled"), loop, numbers)
                if isinstance(region, Declined):
                    declined, numbers = region, numbers[1:]
                elif resume is None:
                    return self.block(loop.orelse)
                else:
                    numbers = range(counter + numbers.step, numbers.stop, numbers.step)
                    iterator = iter(numbers)
                    if signal := _ending(self._resume(resume)):
                        return signal[0]
                    continue
            for item in iterator:
                self._with_items(loop, pieces.binding, item)
                del item
                break
            else:
                return self.block(loop.orelse)
            if signal := _ending(self._round(loop, pace)):
                return signal[0]
        self._note([loop], declined)
        return self._with_items(loop, pieces.remainder, iterator)

    def _while(self, loop: ast.While) -> Signal:
        pace, declined = _Pace(self._call), None
        while not pace.is_hopeless:
            region, resume, _ = self._region((loop, "rolled"), loop, None)
            if isinstance(region, Compiled) and resume:
                signal = self._resume(resume)
            elif isinstance(region, Declined) and self._value(loop.test):
                declined, signal = region, self._round(loop, pace)
            else:
                return self.block(loop.orelse)
            if ending := _ending(signal):
                return ending[0]
        self._note([loop], declined)
        return self._with_items(loop, pieces.remainder, None)

    def _round(self, loop: ast.For | ast.While, pace: "_Pace") -> Signal:
        call, trial = self._call, pace.trial
        if trial.wants_numpy and call.weighs:
            return self._try_numpy(loop.body, trial)
        preparations, start = call.preparations, perf_counter()
        signal = self.block(loop.body)
        if call.preparations == preparations:
            trial.note_plans(perf_counter() - start, DOUBT * pace.saving_a_round)
        return signal

    def _resume(self, resume: Resume) -> Signal:
        for body, at in resume:
            if signal := self.block(body, at):
                return signal
        return None


class _Pace:
    """Watches the rounds of a loop, to tell when looking for plans in it only costs time."""

    def __init__(self, call: Call) -> None:
        self._call, self._saving, self._idle = call, call.saving, -1
        self.trial = Trial()

    @property
    def saving_a_round(self) -> float:
        return (self._call.saving - self._saving) / (self._idle + 1)

    @property
    def is_hopeless(self) -> bool:
        """To be asked before each round."""
        self._idle += 1
        is_idle = self._idle >= IDLE_ROUNDS and self._call.saving <= self._saving
        if self.trial.is_lost:
            self._call.saving = min(self._call.saving, self._saving)
        return is_idle or self.trial.is_lost


def _maker(body: Sequence[ast.stmt], follows: bool) -> Callable[..., types.CodeType]:
    return functools.partial(pieces.compile_statements, body=body, follows=follows)


def _ending(signal: Signal) -> tuple[Signal] | None:
    """What a loop gives, if the signal from its body ends it."""
    if signal is None or signal is Jump.CONTINUE:
        return None
    return (None if signal is Jump.BREAK else signal,)


def _failure(error: UnavailableError | RunError) -> str:
    if error.fault == "assert":
        return "its plan met what may be an error or a warning"
    return f"its plan could not run: {error.cause}"


def _has_body(node: ast.stmt) -> bool:
    return isinstance(node, ast.For | ast.While)


_UNBOUND = "cannot access local variable '{}' where it is not associated with a value"
