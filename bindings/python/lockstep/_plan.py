"""Plans and kernels as Python callables."""

import inspect
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from lockstep import _native
from lockstep._code import Code
from lockstep._errors import ArgumentError, TraceError, advice, choice
from lockstep._findings import Findings, Report
from lockstep._options import OPTION_NAMES, Options, changed, new_run, tell_progress
from lockstep._outputs import Outputs
from lockstep._ports import Port, make_signature, python_names, results_type

Listing = Literal["ir", "llvm", "assembly", "wgsl", "graph"]
Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


class Outcome(NamedTuple):
    """What `Plan.run` returns."""

    value: Any
    """What a plain call returns."""
    report: Report


class Plan(_native.Caller):
    """A plan or kernel, to be called with its arguments.

    A call returns its one result, or else a named tuple. It also takes `out`, and each of
    `Options`, as keywords, unless a parameter has that name.
    """

    def __init__(self, code: Code, index: int, options: Options) -> None:
        self._code, self._index = code, index
        entry = code.entries[index]
        self.options: Options = options
        self.name: str = entry.name
        self.is_kernel: bool = entry.is_kernel
        self.parameters: tuple[Port, ...] = entry.parameters
        self.results: tuple[Port, ...] = entry.results
        self.__name__ = entry.name
        self.__signature__: inspect.Signature = make_signature(self.parameters, self.results)

        names = [port.name for port in self.parameters]
        self._positions = {
            name: i for each in (names, python_names(names)) for i, name in enumerate(each)
        }
        result_names = tuple(port.name for port in self.results)
        self._results_type = None if len(result_names) == 1 else results_type(result_names)
        # Without this, every call comes to _call(). A run that is kept would hide its callbacks
        # from the garbage collector.
        extras = (options.progress, options.on_emit, options.on_print, options.checkpoint)
        if all(extra is None for extra in extras):
            super().__init__(self._positions, self._results_type)

    def __repr__(self) -> str:
        return f"<{'kernel' if self.is_kernel else 'plan'} {self.name}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self._code, self._index, self.options)

    def with_options(self, **options: Any) -> "Plan":
        """The same plan, with some of its `Options` changed."""
        return Plan(self._code, self._index, changed(self.options, options))

    def run(self, /, *arguments: Any, **keywords: Any) -> Outcome:
        """Calls the plan, and also reports how it ran."""
        if done := self._run_if_plain(arguments, keywords):
            return Outcome(done[0], Report(*done[1]))
        value, run = self._execute(arguments, keywords)
        return Outcome(value, Report(*run.report()))

    def compile(self, /, *arguments: Any, **keywords: Any) -> None:
        """Makes the machine code that such a call needs. It takes the arguments of `explain`."""
        self._bind(arguments, keywords, takes_shapes=True)[0].compile()

    def explain(self, /, *arguments: Any, **keywords: Any) -> Findings:
        """Says what a call would cost, and why. A shape, as a tuple, may stand for an array."""
        run, _, _ = self._bind(arguments, keywords, takes_shapes=True)
        return Findings(*run.explain())

    def profile(self, /, *arguments: Any, **keywords: Any) -> Findings:
        """Runs the plan, and measures each kernel."""
        run, _, outputs = self._bind(arguments, keywords)
        findings = Findings(*run.profile())
        outputs.deliver(run)
        return findings

    def compare(self, other: "Plan", /, *arguments: Any, **keywords: Any) -> Findings:
        """Runs both plans, checks that they agree, and accounts for the ratio of their times.

        `versus` is a dict of values and options for the second run alone. A plan that is compared
        with itself need not agree.
        """
        versus = {} if "versus" in self._positions else keywords.pop("versus", {})
        first, _, outputs = self._bind(arguments, keywords)
        # If both wrote to one output, they would always agree.
        no_output = {} if "out" in other._positions else {"out": None}
        names = (port.name for port in other.parameters)
        others = tuple(versus.get(next(names, None), argument) for argument in arguments)
        by_name = {
            k: v for k, v in versus.items() if other._positions.get(k, len(others)) >= len(others)
        }
        second, _, _ = other._bind(others, keywords | by_name | no_output)
        findings = Findings(*first.compare(second))
        outputs.deliver(first)
        return findings

    def listing(
        self, kind: Listing = "ir", *arguments: Any, target: str | None = None, **keywords: Any
    ) -> str:
        """The plan's kernels as compiled for this machine, or for a "TRIPLE" or "TRIPLE:CPU".

        The "graph" is of its steps instead, and takes the arguments that `explain` does.
        """
        number = choice("a listing", kind, ("ir", "llvm", "assembly", "wgsl", "graph"))
        run = (
            self._bind(arguments, keywords, takes_shapes=True)[0]
            if kind == "graph"
            else self._new_run()
        )
        return run.listing(number, target).decode(errors="replace")

    def _new_run(self) -> _native.Run:
        return new_run((self._code.handle, self._index), self._positions, self.options)

    def _call(self, arguments: Arguments, keywords: Keywords) -> Any:
        recorder = _native.recorder.get(None)
        if recorder is None:
            return self._execute(arguments, keywords)[0]
        if keywords and (extras := self._extras(keywords)):
            raise TraceError(
                f"'{self.name}' is being recorded, not run, so it takes no '{next(iter(extras))}'; "
                "give that to the traced function"
            )
        values = self._in_order(arguments, keywords)
        return self._pack(recorder.call(self._code, self._index, self.options, values))

    def _execute(self, arguments: Arguments, keywords: Keywords) -> tuple[Any, _native.Run]:
        run, options, outputs = self._bind(arguments, keywords)
        run.execute()
        value = outputs.deliver(run)
        tell_progress(options, 1.0)
        return value if self._results_type is None else self._results_type(*value), run

    def _bind(
        self, arguments: Arguments, keywords: Keywords, takes_shapes: bool = False
    ) -> tuple[_native.Run, Options, Outputs]:
        extras = self._extras(keywords)
        values = (*arguments, *(keywords[name] for name in keywords if name not in extras))
        outputs = Outputs(self.name, self.results, extras.pop("out", None), values)
        options = changed(self.options, extras)
        run = new_run((self._code.handle, self._index), self._positions, options)
        run.bind(arguments, keywords, outputs.arrays, takes_shapes)
        return run, options, outputs

    def _extras(self, keywords: Keywords) -> Keywords:
        """The keywords that are not parameters."""
        extras = {name: value for name, value in keywords.items() if name not in self._positions}
        known = ("out", *OPTION_NAMES)
        for name in extras:
            if name not in known:
                hint = advice(name, [*self._positions, *known])
                raise ArgumentError(f"'{self.name}' has no parameter called '{name}'{hint}")
        return extras

    def _in_order(self, arguments: Arguments, keywords: Keywords) -> Sequence[Any]:
        """A value for each parameter."""
        if len(arguments) == len(self.parameters) and not keywords:
            return arguments
        if len(arguments) > len(self.parameters):
            raise ArgumentError(
                f"'{self.name}' takes at most {len(self.parameters)} arguments, "
                f"but was given {len(arguments)}"
            )
        values = dict(enumerate(arguments))
        for name, value in keywords.items():
            if self._positions[name] in values:
                raise ArgumentError(f"'{self.name}' was given '{name}' twice")
            values[self._positions[name]] = value
        for i, port in enumerate(self.parameters):
            if i not in values and port.default is None:
                raise ArgumentError(
                    f"missing argument: '{self.name}' needs '{port.name}: {port.declared}'"
                )
        return [values.get(i, port.default) for i, port in enumerate(self.parameters)]

    def _pack(self, values: list[Any]) -> Any:
        return values[0] if self._results_type is None else self._results_type(*values)
