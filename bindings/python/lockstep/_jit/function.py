"""The decorator."""

import copy
import functools
import types
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from lockstep._code import Math
from lockstep._engine import Engine
from lockstep._errors import ArgumentError, choice
from lockstep._jit.driver import Call, Routines, size_of
from lockstep._jit.region import Settings
from lockstep._jit.report import JitReport
from lockstep._jit.source import package_of
from lockstep._options import Options, changed

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class Jitted(Protocol[P, R]):
    """What `jit` returns: an ordinary function, with these attributes."""

    report: JitReport
    """Of the last call."""

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R: ...

    def explain(self, *arguments: P.args, **keywords: P.kwargs) -> JitReport:
        """Calls the function on copies of the arguments, and reports on each plan in detail."""

    def with_options(self, **options: Any) -> "Jitted[P, R]":
        """The same function, with some of the keywords of `jit` changed."""


@overload
def jit(function: Callable[P, R], /, **options: Any) -> Jitted[P, R]: ...
@overload
def jit(**options: Any) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(function: Any = None, /, **options: Any) -> Any:
    """Makes a NumPy function run its array statements as compiled plans.

    It does what the plain function does. The keywords are `engine`, `math` ("strict" on a CPU),
    `always` (to compile even what would gain nothing), and the `Options` of a plan.
    """
    if function is None:
        return functools.partial(jit, **options)
    if type(function) is types.MethodType:
        return types.MethodType(jit(function.__func__, **options), function.__self__)
    if type(function) is not types.FunctionType:
        raise ArgumentError(f"jit takes a Python function, not {type(function).__name__}")
    return _wrap(function, options)


def _settings(
    function: types.FunctionType,
    /,
    engine: Engine | None = None,
    math: Math | None = None,
    always: bool = False,
    **options: Any,
) -> Settings:
    math = math or ("fast" if options.get("backend") == "webgpu" else "strict")
    choice("math", math, ("fast", "strict"))
    for name in ("checkpoint", "on_emit"):
        if options.get(name) is not None:
            raise ArgumentError(f"jit takes no '{name}'; write the solver as a plan to use that")
    return Settings(
        changed(Options(), options), engine or Engine(), math, always, package_of(function)
    )


def _wrap(function: types.FunctionType, options: dict[str, Any]) -> Any:
    routines = Routines(_settings(function, **options))
    routine = routines.of(function)
    verdicts, call_plain = routine.verdicts, routine.call_plain

    def drive(call: Call, size: int, arguments: Any, keywords: Any) -> Any:
        try:
            return routines.of(function).drive(call, size, function, arguments, keywords)
        finally:
            jitted.report = call.report

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        size = size_of(arguments, keywords)
        if (verdict := verdicts.get(size)) is None:
            return drive(Call(routines), size, arguments, keywords)
        jitted.report = verdict.report
        return call_plain(verdict, function, arguments, keywords)

    def explain(*arguments: Any, **keywords: Any) -> JitReport:
        call = Call(routines, explains=True)
        drive(call, size_of(arguments, keywords), *copy.deepcopy((arguments, keywords)))
        return call.report

    jitted = cast(Any, wrapper)
    jitted.report, jitted.explain, jitted._jit_code = JitReport(), explain, jitted.__code__
    jitted.with_options = lambda **changes: _wrap(function, options | changes)
    return jitted
