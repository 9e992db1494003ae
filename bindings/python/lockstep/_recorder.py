"""Records the calls of kernels and plans in one call of a traced function."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lockstep import _native
from lockstep._code import Code
from lockstep._engine import Engine
from lockstep._errors import TraceError
from lockstep._handle import Handle
from lockstep._options import DEFAULT_OPTIONS, OPTION_NAMES, Options
from lockstep._ports import Port
from lockstep._recording import Constant, Parameter, Recording
from lockstep._values import DTYPES, as_argument

# A captured array up to this size is a constant, so that a loop over the rows of a table still
# becomes a loop. A larger one is a parameter, so that new contents need no new plan.
MOST_CONSTANT_BYTES = 1 << 14

_DEFAULT_ENGINE = Engine()
_SCALARS = frozenset((bool, int, float, np.float32, np.float64))


class Recorder:
    """Takes calls while `is_open`. `run` is to give the pending handles their values."""

    def __init__(self, name: str, run: Callable[["Recorder"], object]) -> None:
        self.name, self._run = name, run
        self.is_open = True
        # Those of the first plan that is called.
        self._engine, self.options = _DEFAULT_ENGINE, DEFAULT_OPTIONS
        self.emitter: str | None = None
        """The name of a called plan that emits items."""
        self.arrays: list[NDArray[Any]] = []
        """The argument for each parameter of the recording."""
        self._slot_count = 0
        self._parameters: dict[str, Parameter] = {}
        self._constants: dict[Constant, int] = {}
        self._calls: list[tuple[Any, ...]] = []
        self._known: dict[tuple[object, ...], int] = {}
        self._arguments: list[Handle] = []
        self._fingerprints: dict[int, bytes] = {}
        self._computed: list[weakref.ref[Handle]] = []

    def argument(self, name: str, array: NDArray[Any]) -> Handle:
        """A handle for an array that the plan will read in place."""
        dtype = array.dtype.newbyteorder("=")
        handle = Handle(self, (name,), len(self._arguments), dtype, array.ndim)
        handle._value = array
        self._arguments.append(handle)
        return handle

    def call(self, code: Code, index: int, options: Options, values: Sequence[Any]) -> list[Handle]:
        entry = code.entries[index]
        for port in entry.results:
            if port.streamed:
                self.emitter = entry.name
                refuse_on_emit(self, options)
        arguments = list(map(self._slot_of, values, entry.parameters))
        if not self._calls:
            self._engine, self.options = code.engine, options
        self._calls.append((code, index, self._slot_count, *arguments))
        handles = [
            Handle(self, (port.name, entry.name), self._new_slot(), port.dtype, port.ndim)
            for port in entry.results
        ]
        self._computed += map(weakref.ref, handles)
        return handles

    def close(self) -> None:
        self.is_open = False
        for handle in self._arguments:
            handle._owner = None

    def evaluate(self) -> None:
        """For a handle that is read although the plan was not run, as after an exception."""
        self._run(self)

    def pending(self) -> list[Handle]:
        """The handles that something still refers to, and that have no value yet."""
        alive = [handle for reference in self._computed if (handle := reference()) is not None]
        return [handle for handle in alive if handle._owner is self]

    def recording(self, results: Iterable[tuple[str, Handle]]) -> Recording:
        slots = tuple((name, self._result_slot(handle)) for name, handle in results)
        # A plan must have a result.
        slots = slots or (("nothing", self._capture(np.zeros((), np.int32), "nothing")),)
        for number, fingerprint in self._fingerprints.items():
            if _fingerprint(self._arguments[number]._value) != fingerprint:
                raise TraceError(
                    f"{self._arguments[number]._describe()} of '{self.name}' was changed after a "
                    "kernel was given it, and before the plan ran; pass a copy"
                )
        parameters, constants = tuple(self._parameters.values()), tuple(self._constants.items())
        return Recording(self.name, self._engine, parameters, constants, tuple(self._calls), slots)

    def _new_slot(self) -> int:
        self._slot_count += 1
        return self._slot_count - 1

    def _result_slot(self, handle: Handle) -> int:
        if handle._owner is self:
            return handle._slot
        port = Port(handle._origin[0], handle.dtype, handle.ndim, str(handle.dtype), None, False)
        return self._parameter(_convert(handle._value, port), port.name)

    def _slot_of(self, value: Any, port: Port) -> int:
        if isinstance(value, Handle):
            if value._owner is not self:
                value = value._read("use in another trace")
            elif value._value is None:
                return value._slot
            else:
                return self._argument_slot(value, port)
        if type(value) in _SCALARS:
            key = (port.dtype, type(value), value or repr(value))  # -0.0 equals 0.0
            if key not in self._known:
                self._known[key] = self._capture(_convert(value, port), port.name)
            return self._known[key]
        return self._capture(_convert(value, port), port.name)

    def _argument_slot(self, handle: Handle, port: Port) -> int:
        key = (port.dtype, handle._slot)
        if key not in self._known:
            self._known[key] = self._parameter(_convert(handle._value, port), handle._origin[0])
            self._fingerprints.setdefault(handle._slot, _fingerprint(handle._value))
        return self._known[key]

    def _capture(self, array: NDArray[Any], name: str) -> int:
        """The slot for the array's present contents, which the function may go on to change."""
        if array.nbytes <= MOST_CONSTANT_BYTES:
            constant = Constant(array.dtype, array.shape, array.tobytes())
            if constant not in self._constants:
                self._constants[constant] = self._new_slot()
            return self._constants[constant]
        key = (array.dtype, array.shape, _fingerprint(array))
        if key not in self._known:
            self._known[key] = self._parameter(array.copy(), f"{name}_{len(self.arrays)}")
        return self._known[key]

    def _parameter(self, array: NDArray[Any], name: str) -> int:
        while name in self._parameters or name in ("out", *OPTION_NAMES):
            name += "_"
        self._parameters[name] = Parameter(self._new_slot(), name, array.dtype, array.ndim)
        self.arrays.append(array)
        return self._parameters[name].slot


def refuse_on_emit(recorder: Recorder, options: Options) -> None:
    if recorder.emitter and options.on_emit:
        raise TraceError(
            f"'{recorder.name}' is traced, so the items that '{recorder.emitter}' emits are "
            "gathered into an array and cannot go to on_emit"
        )


def _convert(value: Any, port: Port) -> NDArray[Any]:
    return as_argument(value, port.name, DTYPES.index(port.dtype), port.declared)


def _fingerprint(array: NDArray[Any]) -> bytes:
    return _native.fingerprint(array.ravel("K"))
