"""`out=`: gets each result into the object that the caller gave for it, or refuses that object."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lockstep import _native
from lockstep._errors import ArgumentError, advice
from lockstep._ports import Port
from lockstep._values import FOREIGN_ERRORS, import_array, is_array


class Outputs:
    """The outputs of one call."""

    def __init__(
        self, plan: str, results: Sequence[Port], out: Any, arguments: Sequence[Any]
    ) -> None:
        self._outputs: list[_Output] = []
        self.arrays: tuple[NDArray[Any] | None, ...] | None = None
        """What the run is to write: an array or None for each result."""
        if out is None:
            return
        names = [port.name for port in results]
        given = outputs_by_name(plan, names, out)
        outputs = {name: _Output(name, value) for name, value in given.items()}
        self._outputs += outputs.values()
        for first, second in itertools.combinations(self._outputs, 2):
            if first.given is second.given or np.shares_memory(first.seen, second.seen):
                raise ArgumentError(
                    f"the output for '{second.name}' overlaps the output for '{first.name}'; "
                    "give it memory of its own"
                )
        for output in self._outputs:
            if isinstance(output.array, np.memmap) and _are_elsewhere(arguments, output.array):
                output.array = np.asarray(output.array)  # which the run writes directly
        self.arrays = tuple(outputs[name].array if name in outputs else None for name in names)

    def deliver(self, run: _native.Run) -> Any:
        """Completes the outputs of a run that has succeeded, and returns its results."""
        results = run.results()
        for output in self._outputs:
            output.store()
        for output in self._outputs:
            output.verify()
        maps = {id(o.array): o.given for o in self._outputs if isinstance(o.given, np.memmap)}
        if isinstance(results, tuple):
            return tuple(maps.get(id(result), result) for result in results)
        return maps.get(id(results), results)


def outputs_by_name(plan: str, names: Sequence[str], out: Any) -> dict[str, Any]:
    """From any form of `out`. Results that have no output are left out."""
    if isinstance(out, Mapping):
        for name in out:
            if name not in names:
                raise ArgumentError(
                    f"'{plan}' has no result called '{name}'{advice(str(name), names)}"
                )
        return {name: value for name, value in out.items() if value is not None}
    given = out if isinstance(out, tuple) else (out,)
    if len(given) != len(names):
        raise ArgumentError(
            f"'{plan}' has {len(names)} results, but 'out' has {len(given)}; "
            "give None for one that needs none"
        )
    return {name: value for name, value in zip(names, given, strict=True) if value is not None}


class _Output:
    """The run writes `array`. That is the caller's memory, or else is assigned to it afterwards."""

    def __init__(self, name: str, given: Any) -> None:
        self.name, self.given = name, given
        if not is_array(given):
            raise self._error(f"must be an array, not {type(given).__name__}")
        try:
            self.seen = import_array(given)
            shared = _shared_memory(given, self.seen)
        except FOREIGN_ERRORS as error:
            raise self._error(f"cannot be used as an array: {error}") from error
        if shared is None and not hasattr(given, "__setitem__"):
            raise self._error(
                f"must be a writable array, but this {type(given).__name__} gives only a copy or a "
                "read-only view of its elements"
            )
        self._is_staged = shared is None
        self.array = np.empty(self.seen.shape, self.seen.dtype) if shared is None else shared
        if getattr(self.seen, "hardmask", False) and np.ma.is_masked(self.seen):
            raise self._error("has a hard mask, which would hide part of the result")
        if self.array.flags.writeable and _overlaps_itself(self.array):
            raise self._error("has elements that share memory")

    def store(self) -> None:
        if self._is_staged:
            try:
                self.given[:] = self.array
            except FOREIGN_ERRORS as error:
                raise self._error(f"cannot be assigned to: {error}") from error
        elif np.ma.is_masked(self.array):
            np.ma.getmaskarray(self.array)[...] = False

    def verify(self) -> None:
        """Another library may drop an assignment, or round it. Two outputs may be one dataset."""
        if self._is_staged:
            stored = np.asarray(import_array(self.given))
            if not np.array_equal(stored, self.array, equal_nan=True):
                raise self._error("was assigned the result, but does not hold it")

    def _error(self, problem: str) -> ArgumentError:
        return ArgumentError(f"the output for '{self.name}' {problem}")


def _shared_memory(given: Any, seen: NDArray[Any]) -> NDArray[Any] | None:
    """An array over the object's own memory, if it has some that can be trusted to be that."""
    if isinstance(given, np.ndarray):
        return given
    try:
        memoryview(given)
    except TypeError:
        pass
    else:
        return seen
    try:
        if hasattr(given, "__dlpack__"):
            again = np.from_dlpack(given, copy=False)
        elif hasattr(given, "__setitem__"):
            return None
        else:
            again = _array_without_copy(given)
    except FOREIGN_ERRORS:
        return None
    # A producer may ignore copy=False. Two copies that exist at once have different addresses.
    is_shared = again.ctypes.data == seen.ctypes.data or seen.size == 0
    return again if is_shared and again.flags.writeable else None


def _are_elsewhere(arguments: Sequence[Any], mapped: "np.memmap[Any, Any]") -> bool:
    """Whether no argument can lie in the map's file. Addresses do not show that."""
    for argument in filter(is_array, arguments):
        owner = argument
        while isinstance(owner, np.ndarray) and isinstance(owner.base, np.ndarray):
            owner = owner.base
        if isinstance(owner, np.ndarray) and owner.flags.owndata:
            continue
        try:
            if not isinstance(owner, np.memmap) or os.path.samefile(
                owner.filename or "", mapped.filename or ""
            ):
                return False
        except OSError:
            return False
    return True


def _array_without_copy(given: Any) -> NDArray[Any]:
    try:
        array: NDArray[Any] = given.__array__(copy=False)
    except (AttributeError, TypeError):  # the older protocols cannot be asked
        array = import_array(given)
    return array


def _overlaps_itself(array: NDArray[Any]) -> bool:
    """Whether some axis has a stride that is shorter than what the finer axes span."""
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return array.size > 0
        span += stride * (extent - 1)
    return False
