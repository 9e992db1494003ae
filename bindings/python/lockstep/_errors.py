"""The exceptions, one for each kind of fault that the library reports."""

import difflib
import os
from collections.abc import Iterable, Sequence


class Error(Exception):
    """Any fault that Lockstep reports.

    The message has the place, the source line and a caret. `cause` has none of those. `line` and
    `column` count from 1, and are None where the fault has no place in the source. `fault`
    is "index", "assert", "shape", "overflow" or None. The first two have the `function` and the
    `cell` that failed, and a bad index also has its `array`, the `index` and the array's `shape`.
    """

    file: str | None = None
    fault: str | None = None
    function: str | None = None
    cell: tuple[int, ...] = ()
    array: str | None = None
    index: tuple[int, ...] = ()
    shape: tuple[int, ...] = ()

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.cause = message
        self.line: int | None = None
        self.column: int | None = None


class CompileError(Error):
    """The source is not a valid program."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument or option is missing or unknown, or has the wrong type, value or shape."""


class RunError(Error):
    """A bad index, a failed assert, or shapes that do not fit on the way."""


class OutOfMemoryError(Error, MemoryError):
    """Memory or threads ran out, or the engine's limit would be passed."""


class RunTimeoutError(Error, TimeoutError):
    """The run's timeout passed."""


class UnavailableError(Error):
    """The backend is missing, or cannot run this plan."""


class DeviceError(Error):
    """The GPU or its driver failed."""


class CheckpointError(Error):
    """The checkpoint is another run's, is in use or damaged, or cannot be written."""


class TraceError(Error):
    """A traced function did something that cannot be recorded, such as reading a handle."""


class ConversionWarning(UserWarning):
    """An array was copied to the type that its parameter declares."""


_BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: CompileError,
    3: ArgumentError,
    4: RunError,
    5: OutOfMemoryError,
    7: RunTimeoutError,
    8: UnavailableError,
    9: DeviceError,
    11: CheckpointError,
}


# In the order of lk_fault.
_FAULTS = (None, "index", "assert", "shape", "overflow")
_Numbers = tuple[int, ...]


def from_status(
    status: int,
    message: bytes,
    cause: bytes,
    place: tuple[bytes, int, int],
    values: tuple[int, str, _Numbers, str, _Numbers, _Numbers],
) -> Error:
    """The exception for an lk_status. A message may quote a source that is not valid UTF-8."""
    error = _BY_STATUS.get(status, Error)(message.decode(errors="replace"))
    error.cause = cause.decode(errors="replace")
    file, line, column = place
    error.file, error.line, error.column = os.fsdecode(file) or None, line or None, column or None
    fault, function, error.cell, array, error.index, error.shape = values
    error.fault, error.function, error.array = _FAULTS[fault], function or None, array or None
    return error


def advice(wrong: str, names: Iterable[str]) -> str:
    """The end of a message about a name that does not exist."""
    close = difflib.get_close_matches(wrong, list(names), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def choice(what: str, value: str, choices: Sequence[str]) -> int:
    """The number of a choice, as the C enumeration has it."""
    if value not in choices:
        raise ArgumentError(f"{what} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)
