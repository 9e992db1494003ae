"""The decorator that turns a Python function of kernel calls into a plan."""

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple, overload

from numpy.typing import NDArray

from lockstep import _native
from lockstep._errors import ArgumentError
from lockstep._findings import Findings
from lockstep._options import OPTION_NAMES, Options, changed
from lockstep._plan import Arguments, Keywords, Outcome, Plan
from lockstep._recorder import Handle, Recorder
from lockstep._values import as_array, is_array

MOST_PLANS = 64


class _Recording(NamedTuple):
    plan: Plan
    repack: Callable[[Any], Any]
    """From what the plan returns to what the function did."""


class Traced:
    """A function that runs as one plan. See `trace`."""

    __qualname__: str

    def __init__(self, function: Callable[..., Any], options: Keywords) -> None:
        functools.update_wrapper(self, function)
        changed(Options(), options)
        self._function, self._options = function, options
        self._signature = inspect.signature(function)
        self._recordings: dict[object, _Recording] = {}

    def __reduce__(self) -> str:
        return self.__qualname__

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if _native.recorder.get(None) is not None:
            return self._function(*arguments, **keywords)
        recording, arrays, extras = self._prepare(arguments, keywords)
        return recording.repack(recording.plan(*arrays, **extras))

    def run(self, /, *arguments: Any, **keywords: Any) -> Outcome:
        """As `Plan.run`."""
        recording, arrays, extras = self._prepare(arguments, keywords)
        value, report = recording.plan.run(*arrays, **extras)
        return Outcome(recording.repack(value), report)

    def explain(self, /, *arguments: Any, **keywords: Any) -> Findings:
        """As `Plan.explain`, but with real arrays."""
        recording, arrays, extras = self._prepare(arguments, keywords)
        return recording.plan.explain(*arrays, **extras)

    def profile(self, /, *arguments: Any, **keywords: Any) -> Findings:
        """As `Plan.profile`."""
        recording, arrays, extras = self._prepare(arguments, keywords)
        return recording.plan.profile(*arrays, **extras)

    def _prepare(
        self, arguments: Arguments, keywords: Keywords
    ) -> tuple[_Recording, list[NDArray[Any]], Keywords]:
        """Finds or makes the plan for a call, and picks out its arrays and its options."""
        extras = {
            name: keywords.pop(name)
            for name in ("out", *OPTION_NAMES)
            if name in keywords and name not in self._signature.parameters
        }
        bound = self._signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        arrays: list[NDArray[Any]] = []
        key = tuple(_key(name, value, arrays) for name, value in bound.arguments.items())
        # The dict is in order of use, with the stalest first.
        recording = self._recordings.pop(key, None) or self._record(bound)
        self._recordings[key] = recording
        for stale in list(self._recordings)[:-MOST_PLANS]:
            self._recordings.pop(stale, None)
        return recording, arrays, extras

    def _record(self, bound: inspect.BoundArguments) -> _Recording:
        recorder = Recorder(getattr(self._function, "__name__", "traced"))
        for name, value in bound.arguments.items():
            bound.arguments[name] = _with_handles(name, value, recorder)
        token = _native.recorder.set(recorder)
        try:
            returned = self._function(*bound.args, **bound.kwargs)
        finally:
            _native.recorder.reset(token)

        values = returned if isinstance(returned, tuple) else (returned,)
        names = getattr(type(returned), "_fields", [f"result{i}" for i in range(len(values))])
        results = dict(zip(names, values, strict=True)) if values is returned else {}
        code = recorder.finish(results or {"result": returned})
        plan = Plan(code, 0, changed(recorder.options, self._options))
        if isinstance(returned, Handle):
            return _Recording(plan, lambda value: value)
        make = getattr(type(returned), "_make", tuple)
        return _Recording(plan, make if len(values) > 1 else lambda value: make([value]))


def _items(name: str, value: Any) -> list[tuple[Any, str, Any]] | None:
    """The key, name and value of each item of a list, tuple or dict. None for anything else."""
    if not isinstance(value, list | tuple | dict):
        return None
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return [(key, f"{name}_{place}", item) for place, (key, item) in enumerate(pairs)]


def _key(name: str, value: Any, arrays: list[NDArray[Any]]) -> object:
    """All that the function can learn of an argument. Adds the arrays in it to `arrays`."""
    if (items := _items(name, value)) is not None:
        return type(value), *((key, _key(label, item, arrays)) for key, label, item in items)
    if is_array(value):
        arrays.append(as_array(value, name))
        return arrays[-1].dtype, arrays[-1].shape
    try:
        hash(value)
    except TypeError:
        raise ArgumentError(
            f"'{name}' is neither an array nor hashable, so a plan cannot be kept for it"
        ) from None
    # The text tells -0.0 from 0.0, and finds a NaN again.
    return type(value), repr(value) if isinstance(value, numbers.Real) else value


def _with_handles(name: str, value: Any, recorder: Recorder) -> Any:
    """The argument, with a handle in place of each array."""
    if (items := _items(name, value)) is None:
        return recorder.parameter(name, as_array(value, name)) if is_array(value) else value
    replaced = {key: _with_handles(label, item, recorder) for key, label, item in items}
    if isinstance(value, dict):
        return replaced
    return getattr(value, "_make", type(value))(replaced.values())


@overload
def trace(function: Callable[..., Any], /, **options: Any) -> Traced: ...
@overload
def trace(**options: Any) -> Callable[[Callable[..., Any]], Traced]: ...
def trace(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes a function that calls kernels and plans run as one plan.

    The function is called with a `Handle` for each array, and its calls are recorded. That happens
    again only for new shapes or types, or for new values of its other arguments. Arrays that it
    reaches in any other way are copied into the plan. The keywords are `Options`.
    """
    return functools.partial(trace, **options) if function is None else Traced(function, options)
