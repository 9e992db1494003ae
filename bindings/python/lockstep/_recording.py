"""A recording as plain data, and the plan that is built from it."""

from typing import Any, NamedTuple

import numpy as np

from lockstep import _native
from lockstep._code import Code
from lockstep._engine import Engine, engine_handle
from lockstep._values import DTYPES


class Parameter(NamedTuple):
    slot: int
    name: str
    dtype: np.dtype[Any]
    ndim: int


class Constant(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    data: bytes


class Recording(NamedTuple):
    """All that decides a plan, so equal recordings share one. Each value has a numbered slot."""

    name: str
    engine: Engine
    parameters: tuple[Parameter, ...]
    constants: tuple[tuple[Constant, int], ...]
    calls: tuple[tuple[Any, ...], ...]
    """For each: its code, its entry there, its first result's slot, and its arguments' slots."""
    results: tuple[tuple[str, int], ...]


def build(recording: Recording) -> Code:
    trace = _native.trace_create(engine_handle(recording.engine), recording.name)
    slots: dict[int, tuple[int, int]] = {}
    for slot, name, dtype, ndim in recording.parameters:
        slots[slot] = _native.trace_parameter(trace, name, DTYPES.index(dtype), ndim)
    for (dtype, shape, data), slot in recording.constants:
        array = np.frombuffer(data, dtype).reshape(shape)
        slots[slot] = _native.trace_constant(trace, array, DTYPES.index(dtype))
    for code, index, first, *arguments in recording.calls:
        given, count = [slots[slot] for slot in arguments], len(code.entries[index].results)
        made = _native.trace_call(trace, (code.handle, index), given, count)
        slots.update(enumerate(made, first))
    for name, slot in recording.results:
        _native.trace_result(trace, name, slots[slot])
    return Code(recording.engine, _native.trace_finish(trace))
