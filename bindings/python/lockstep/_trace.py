"""The decorator that runs a Python function's kernel calls as one plan.

The function itself runs at every call, since nothing else can tell what it would do. Only the plan
is kept, to be used again when a call makes the same recording.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from lockstep import _native
from lockstep._errors import ArgumentError
from lockstep._findings import Findings
from lockstep._handle import Handle
from lockstep._options import DEFAULT_OPTIONS, OPTION_NAMES, changed
from lockstep._outputs import outputs_by_name
from lockstep._plan import Arguments, Keywords, Outcome, Plan
from lockstep._recorder import Recorder, refuse_on_emit
from lockstep._recording import Recording, build

MOST_PLANS = 8

Runner = Callable[..., tuple[Any, Any]]
"""Calls a plan with the other arguments, and returns its value and a report."""


class _Job(NamedTuple):
    """A recording that is ready to run."""

    plan: Plan
    arrays: list[NDArray[Any]]
    keywords: Keywords
    handles: list[Handle]
    """One for each of the plan's results."""
    has_kept_handles: bool
    """Whether the function stored some, beside those that it returned alone or in a tuple."""

    def execute(self, runner: Runner) -> Any:
        value, report = runner(self.plan, *self.arrays, **self.keywords)
        values = value if len(self.handles) > 1 else [value]
        for handle, each in zip(self.handles, values, strict=False):
            handle._owner, handle._value = None, each
        return report


class Traced:
    """A function that runs as one plan. See `trace`."""

    __qualname__: str

    def __init__(self, function: Callable[..., Any], options: Keywords) -> None:
        functools.update_wrapper(self, function)
        changed(DEFAULT_OPTIONS, options)
        self._function, self._options = function, options
        self._name = getattr(function, "__name__", "traced")
        self._signature = inspect.signature(function)
        self._instance: Arguments = ()
        self._plan_for = functools.lru_cache(MOST_PLANS)(_new_plan)

    def __reduce__(self) -> str | tuple[Any, ...]:
        return (getattr, (*self._instance, self._name)) if self._instance else self.__qualname__

    def __get__(self, instance: object, owner: type | None = None) -> "Traced":
        if instance is None or self._instance:
            return self
        method = object.__new__(Traced)
        vars(method).update(vars(self), _instance=(instance,))
        return method

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if _native.recorder.get(None) is not None:
            return self._function(*self._instance, *arguments, **keywords)
        return self._call(arguments, keywords, _without_report)[0]

    def run(self, /, *arguments: Any, **keywords: Any) -> Outcome:
        """As `Plan.run`."""
        return Outcome(*self._call(arguments, keywords, Plan.run))

    def explain(self, /, *arguments: Any, **keywords: Any) -> Findings:
        """As `Plan.explain`, but with real arrays."""
        job = self._prepare(*self._record(arguments, keywords))
        return job.plan.explain(*job.arrays, **job.keywords)

    def profile(self, /, *arguments: Any, **keywords: Any) -> Findings:
        """As `Plan.profile`."""
        job = self._prepare(*self._record(arguments, keywords))
        return job.plan.profile(*job.arrays, **job.keywords)

    def _call(self, arguments: Arguments, keywords: Keywords, runner: Runner) -> tuple[Any, Any]:
        recorder, returned, extras = self._record(arguments, keywords)
        job = self._prepare(recorder, returned, extras)
        report = job.execute(runner)
        seen: set[int] = set()
        if job.has_kept_handles:
            # Where they are easily found, plain values take their place.
            for holder in (*self._instance, *arguments, *keywords.values(), returned):
                _fill_in(holder, seen)
                _fill_in(getattr(holder, "__dict__", None), seen)
        return _fill_in(returned, seen), report

    def _record(self, arguments: Arguments, keywords: Keywords) -> tuple[Recorder, Any, Keywords]:
        """Calls the function. Returns what it returned, and the keywords that were not for it."""
        extras = {
            name: keywords.pop(name)
            for name in ("out", *OPTION_NAMES)
            if name in keywords and name not in self._signature.parameters
        }
        recorder = Recorder(
            self._name, lambda ended: self._prepare(ended, None, {}).execute(Plan.run)
        )
        bound = self._signature.bind(*self._instance, *arguments, **keywords)
        for name, value in bound.arguments.items():
            if self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                handles = _with_handles(name, tuple(value.values()), recorder)
                bound.arguments[name] = dict(zip(value, handles, strict=True))
            else:
                bound.arguments[name] = _with_handles(name, value, recorder)
        token = _native.recorder.set(recorder)
        try:
            return recorder, self._function(*bound.args, **bound.kwargs), extras
        finally:
            _native.recorder.reset(token)
            recorder.close()

    def _prepare(self, recorder: Recorder, returned: Any, extras: Keywords) -> _Job:
        if isinstance(returned, tuple):
            names = getattr(returned, "_fields", [f"result{i}" for i in range(len(returned))])
            items = dict(zip(names, returned, strict=True))
        else:
            items = {"result": returned}
        out = extras.pop("out", None)
        outputs = {} if out is None else outputs_by_name(self._name, list(items), out)
        results = {
            name: item
            for name, item in items.items()
            if isinstance(item, Handle) and (item._owner is recorder or name in outputs)
        }
        if missing := outputs.keys() - results.keys():
            raise ArgumentError(f"no kernel computes '{missing.pop()}', so it takes no output")
        listed = set(map(id, results.values()))
        kept = [handle for handle in recorder.pending() if id(handle) not in listed]
        results |= {f"_kept{i}": handle for i, handle in enumerate(kept)}

        options = changed(recorder.options, self._options | extras)
        refuse_on_emit(recorder, options)
        plan = self._plan_for(recorder.recording(results.items()))
        keywords = {
            name: value
            for name, value in vars(options).items()
            if value is not getattr(DEFAULT_OPTIONS, name)
        }
        if outputs:
            keywords["out"] = tuple(map(outputs.get, results))
        return _Job(plan, recorder.arrays, keywords, list(results.values()), bool(kept))


def _new_plan(recording: Recording) -> Plan:
    return Plan(build(recording), 0, DEFAULT_OPTIONS)


def _without_report(plan: Plan, /, *arrays: Any, **keywords: Any) -> tuple[Any, None]:
    return plan(*arrays, **keywords), None


def _rebuild(original: tuple[Any, ...], items: list[Any]) -> Any:
    """A tuple of the original's type with these items. It is the original if none has changed."""
    if all(new is old for new, old in zip(items, original, strict=True)):
        return original
    return getattr(original, "_make", type(original))(items)


def _with_handles(name: str, value: Any, recorder: Recorder) -> Any:
    """The argument, with handles for NumPy arrays. What the function could change is left alone."""
    if isinstance(value, tuple):
        items = [_with_handles(f"{name}_{i}", item, recorder) for i, item in enumerate(value)]
        return _rebuild(value, items)
    is_plain = type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "biuf"
    return recorder.argument(name, value) if is_plain else value


def _fill_in(value: Any, seen: set[int]) -> Any:
    """The value, with each handle's value in its place. Lists and dicts are changed in place."""
    if isinstance(value, Handle):
        return value._value if value._owner is None else value
    if isinstance(value, tuple):
        return _rebuild(value, [_fill_in(item, seen) for item in value])
    if isinstance(value, list | dict) and id(value) not in seen:
        seen.add(id(value))
        types = set(map(type, value.values() if isinstance(value, dict) else value))
        if not any(issubclass(each, Handle | tuple | list | dict) for each in types):
            return value
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (filled := _fill_in(item, seen)) is not item:
                value[key] = filled
    return value


@overload
def trace(function: Callable[..., Any], /, **options: Any) -> Traced: ...
@overload
def trace(**options: Any) -> Callable[[Callable[..., Any]], Traced]: ...
def trace(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes a function that calls kernels and plans run them as one plan.

    At each call the function runs with a `Handle` for each NumPy array argument. Its calls are
    recorded, and are executed when it returns. The keywords are `Options`.
    """
    return functools.partial(trace, **options) if function is None else Traced(function, options)
