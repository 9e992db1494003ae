"""Records the calls that a traced function makes, and the handles that stand for their values."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from lockstep import _native
from lockstep._code import Code
from lockstep._engine import Engine, engine_handle
from lockstep._errors import ArgumentError, TraceError
from lockstep._options import Options
from lockstep._ports import Port
from lockstep._values import DTYPES, as_argument


class Handle:
    """An array or scalar that a traced function's plan will compute. It has no elements yet."""

    def __init__(
        self,
        recorder: "Recorder",
        origin: str,
        dtype: np.dtype[Any],
        ndim: int,
        shape: tuple[int, ...] | None = None,
    ) -> None:
        self._recorder, self._origin, self._shape = recorder, origin, shape
        self.dtype: np.dtype[Any] = dtype
        self.ndim: int = ndim

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an argument. That of a computed array is not known until the plan runs."""
        if self._shape is None:
            self._refuse("ask for the shape of")
        return self._shape

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<handle for {self._origin}: {self.ndim}-D {self.dtype}>"

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a handle has no attribute '{name}'")
        self._refuse(f"use .{name} of")

    def _refuse(self, action: str) -> NoReturn:
        raise TraceError(
            f"cannot {action} {self._origin}: '{self._recorder.name}' is traced, so this is a "
            "handle, which has no value yet. Pass it to a kernel or return it; to branch on data, "
            "write that part as a plan"
        )


def _forbid(action: str, methods: str) -> None:
    def refuse(self: Handle, *_arguments: object, **_keywords: object) -> NoReturn:
        self._refuse(action)

    for method in methods.split():
        setattr(Handle, f"__{method}__", refuse)


_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_forbid("branch on", "bool")
_forbid("compare", "lt le gt ge eq ne")
_forbid("read", "float int index complex round getitem iter contains array array_function")
_forbid("write to", "setitem")
_forbid("compute with", f"neg pos abs invert array_ufunc {_OPERATORS}")
_forbid("compute with", " ".join(f"r{name}" for name in _OPERATORS.split()))


class Recorder:
    """One trace. The library's side starts at the first call, whose plan names the engine."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.options = Options()
        """Those of the first plan that was called."""
        self._engine = Engine()
        self._trace: object = None
        self._parameters: list[tuple[str, Handle]] = []
        # By id, since handles refuse comparison. Each is held so that its id stays its own.
        self._recorded: dict[int, tuple[Handle, tuple[int, int]]] = {}
        self._constants: dict[tuple[object, ...], tuple[int, int]] = {}

    def parameter(self, name: str, array: NDArray[Any]) -> Handle:
        if array.dtype.newbyteorder("=") not in DTYPES:
            raise ArgumentError(f"'{name}' is an array of {array.dtype}, which no kernel takes")
        dtype = array.dtype.newbyteorder("=")
        handle = Handle(self, f"the argument '{name}'", dtype, array.ndim, array.shape)
        while any(name == taken for taken, _ in self._parameters):
            name += "_"
        self._parameters.append((name, handle))
        return handle

    def call(self, code: Code, index: int, options: Options, values: list[Any]) -> list[Handle]:
        if self._trace is None:
            self._engine, self.options = code.engine, options
            self._start()
        entry = code.entries[index]
        arguments = list(map(self._argument, values, entry.parameters))
        made = _native.trace_call(self._trace, (code.handle, index), arguments, len(entry.results))
        handles = []
        for port, native in zip(entry.results, made, strict=True):
            origin = f"'{port.name}' from '{entry.name}'"
            handles.append(Handle(self, origin, port.dtype, port.ndim))
            self._recorded[id(handles[-1])] = (handles[-1], native)
        return handles

    def finish(self, results: dict[str, object]) -> Code:
        if self._trace is None:
            self._start()
        for name, value in results.items():
            if not isinstance(value, Handle):
                raise TraceError(
                    f"'{self.name}' must return handles, alone or in a tuple, "
                    f"but returned {type(value).__name__}"
                )
            _native.trace_result(self._trace, name, self._find(value))
        return Code(self._engine, _native.trace_finish(self._trace))

    def _start(self) -> None:
        self._trace = _native.trace_create(engine_handle(self._engine), self.name)
        for name, handle in self._parameters:
            type_number = DTYPES.index(handle.dtype)
            native = _native.trace_parameter(self._trace, name, type_number, handle.ndim)
            self._recorded[id(handle)] = (handle, native)

    def _find(self, handle: Handle) -> tuple[int, int]:
        if handle._recorder is not self:
            raise TraceError(f"{handle!r} is from another trace, of '{handle._recorder.name}'")
        return self._recorded[id(handle)][1]

    def _argument(self, value: object, port: Port) -> tuple[int, int]:
        if isinstance(value, Handle):
            return self._find(value)
        type_number = DTYPES.index(port.dtype)
        array = as_argument(value, port.name, type_number, port.declared)
        # By content, so that a loop captures an array once, and yet sees it change.
        key = (type_number, array.shape, array.tobytes())
        if key not in self._constants:
            self._constants[key] = _native.trace_constant(self._trace, array, type_number)
        return self._constants[key]
